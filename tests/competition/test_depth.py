"""The experiment on real pixels, with made-up photos and a small random network."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest

from vizattn_core.chapter import Chapter
from vizattn_core.competition import contest
from vizattn_core.competition.depth import Depth
from vizattn_core.competition.design import Pool
from vizattn_core.competition.recording import RECORDED, Recording, depth_results
from vizattn_core.data.displays import Displays
from vizattn_core.errors import NotApplicableError, VizattnError
from vizattn_core.report.competition import depth as words
from vizattn_core.settings.competition import DepthSettings
from vizattn_core.settings.loading import load_as
from vizattn_core.stimuli import Array


@pytest.fixture
def settings(small):
    design = {"depths": "layer3,layer4", "depth_sets": 2, "depth_epochs": 1, "noise": "0.1"}
    values = small | design | {"max_epochs": 1}
    profile = values.pop("profile")
    return lambda **changes: load_as(DepthSettings, profile, values | changes)


def test_real_and_composed_arrays_hold_the_same_photos_and_none_from_the_set_or_another_split(
    settings, monkeypatch
):
    depth, shown, show = Depth(settings()), [], Displays.show

    def watched(self, photo, split):
        shown.append((self.photos.name(photo), display := show(self, photo, split)))
        return display

    monkeypatch.setattr(Displays, "show", watched)
    pixels, chosen = depth.pixels, depth.sets[0]
    real = pixels.real(chosen, Array(4), depth.study.source.extractor)
    assert [len(part) for part in real[1:4]] == [10, 2, 6] and len(dict(shown)) == 18
    for number, (target, display) in enumerate(shown):
        assert not set(display.distractor_labels) & set(chosen.members)
        folders = {name.split("/")[0] for name in (target, *display.distractors)}
        assert folders == {"train" if number < 12 else "val"}

    # Each photo's h is its own row number.
    names = {split: list(map(pixels.photos.name, one)) for split, one in pixels.readable.items()}
    pools = {
        split: Pool(np.arange(len(photos))[:, None], np.array([one.label for one in photos]))
        for split, photos in pixels.readable.items()
    }
    seen, composed = shown[12:], pixels.composed(chosen, Array(4), pools).test
    assert composed.places.tolist() == real.test.places.tolist()
    for (target, display), rows in zip(seen, composed.h[..., 0], strict=True):
        held = [names["test"][row] for row in rows]
        assert held[display.place] == target and set(held) == {target, *display.distractors}


def test_a_stopped_run_resumes_and_what_it_saves_reads_back(settings, tmp_path, monkeypatch):
    def counted(*given):
        trainings.append(given[2].name)
        return train(*given)

    trainings, train = [], contest.train_plainly
    monkeypatch.setattr(contest, "train_plainly", counted)
    first = list(islice(Depth(settings()).steps(), 4))
    before = len(trainings)
    assert before and len(list(islice(Depth(settings()).steps(), 4))) == 4
    assert len(trainings) == before

    results = depth_results(settings())
    results.save(Chapter("depth", {"out": tmp_path}))
    table = pd.read_csv(tmp_path / "results/depth.csv", keep_default_na=False)
    assert list(table) == ["set", "stimulus", "layer", "mechanism", "cue", "accuracy"]
    assert table.accuracy[:2].tolist() == pytest.approx(
        first[0].answers.correct.map(np.mean).tolist()
    )
    cued = table[table.layer != ""].groupby(["stimulus", "layer", "mechanism"]).cue.agg(set)
    assert len(cued) == 3 * (3 + 2 + 2) and (cued == {"valid", "neutral"}).all()
    assert (
        str(tmp_path) not in results.facts["command"] and "--data DIR" in results.facts["command"]
    )

    again = Recording.read(tmp_path / "results")
    for read in (Recording.by_depth, Recording.check):
        pd.testing.assert_frame_equal(read(again, 50).table, read(results, 50).table)
    assert len(words.gaps(again.check(50))) == 11


def test_a_model_without_the_usual_layers_is_left_out_and_a_mistyped_layer_is_refused(settings):
    with pytest.raises(NotApplicableError, match="depths"):
        Depth(settings(backbone="test_vit", image_size=None, depths=DepthSettings().depths))
    with pytest.raises(VizattnError, match="no layer 'layr3'") as caught:
        Depth(settings(depths="layr3,layer4"))
    assert not isinstance(caught.value, NotApplicableError)


def test_without_photos_the_recorded_results_are_shown():
    results = depth_results(load_as(DepthSettings, "sample", {}))
    assert results.recorded and len(results.facts["members"]) >= 6
    assert results.facts["layers"] == list(DepthSettings().depths)
    assert "/tmp" not in (RECORDED / "depth.json").read_text()
