"""The experiment on real pixels, with made-up photos and a small random network."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch

from vizattn_chapters.competition.settings import DepthSettings
from vizattn_chapters.depth import figures as words
from vizattn_chapters.depth.experiment import Depth
from vizattn_chapters.depth.recording import RECORDED, Recording, depth_results
from vizattn_core import Attention, region
from vizattn_core.chapter import Chapter
from vizattn_core.engine.stopping import Progress
from vizattn_core.errors import NotApplicableError, VizattnError
from vizattn_core.settings.loading import load_as
from vizattn_core.stimuli import Array


@pytest.fixture
def settings(small):
    design = {"depths": "layer3,layer4", "depth_sets": 2, "depth_epochs": 1, "noise": "0.1"}
    values = small | design | {"max_epochs": 1}
    profile = values.pop("profile")
    return lambda **changes: load_as(DepthSettings, profile, values | changes)


def test_real_and_composed_arrays_hold_the_same_photos_and_none_from_the_set_or_another_split(
    settings,
):
    depth = Depth(settings())
    real, ids = depth.trials(Array(4))[0], depth.study.categories.ids
    table, frozen = real.table, depth.study.observer().with_settings(layer="layer4")
    assert table.split.value_counts().to_dict() == {"train": 10, "val": 2, "test": 6}
    for trial in table.itertuples():
        folders, kinds, _ = zip(
            *(name.split("/") for name in trial.distractors.split("; ")), strict=True
        )
        assert set(folders) == {"val" if trial.split == "test" else "train"}
        assert not set(kinds) & {ids[member] for member in depth.sets[0].members}
    alone = frozen.activations(depth.study.photo_trials(depth.sets[0]), None, pooled=True)
    composed = frozen.activations(depth.composed(real), None).reshape(len(real), 4, -1)
    np.testing.assert_allclose(composed[range(len(real)), table.place], alone[:, 0, 0], atol=1e-6)


class Shift(Attention):
    def __init__(self, shape):
        super().__init__()
        self.shift = torch.nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h, cue):
        return h + self.shift * region(cue["place"], h)


def test_a_users_mechanism_runs_at_each_depth(settings):
    steps = islice(Depth(settings(), {"Shift": Shift}).steps(), 12)
    mine = pd.concat(step.answers for step in steps).query("mechanism == 'Shift'")
    assert set(mine.layer) == {"layer3", "layer4", "all"} and set(mine.cue) == {"valid", "neutral"}


def test_a_stopped_run_resumes_and_what_it_saves_reads_back(settings, tmp_path, monkeypatch):
    trainings, record = [], Progress.record
    monkeypatch.setattr(Progress, "record", lambda *given: trainings.append(1) or record(*given))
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
    assert len(words.gaps(again.check(50))) == 14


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
