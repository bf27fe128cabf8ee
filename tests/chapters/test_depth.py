"""The experiment on real pixels, with made-up photos and a small random network."""

import numpy as np
import pandas as pd
import pytest
import torch

from vizattn_chapters.depth.displays import as_composed, real_displays
from vizattn_chapters.depth.results import check_scores, depth_scores
from vizattn_chapters.shared.recorded import Results, folder_of
from vizattn_core import Attention, NotApplicableError, VizattnError, region
from vizattn_core.engine.stopping import Progress
from vizattn_core.stimuli import Array


@pytest.fixture
def depth(small, run_cells, short_searches):
    design = {"depths": "layer3,layer4", "depth_sets": 2, "depth_epochs": 1, "noise": "0.1"}
    values = small | design | {"max_epochs": 1, "resamples": 50}
    return lambda **changes: run_cells("depth", **values | changes)


def test_real_and_composed_arrays_hold_the_same_photos_and_none_from_the_set_or_another_split(
    depth,
):
    cells = depth(until="frozen")
    study, chosen, frozen = cells["study"], cells["category_sets"][0], cells["frozen"]["layer4"]
    real, ids = real_displays(study, chosen, Array(4)), study.categories.ids
    table = real.table
    assert table.split.value_counts().to_dict() == {"train": 10, "val": 2, "test": 6}
    for trial in table.itertuples():
        folders, kinds, _ = zip(
            *(name.split("/") for name in trial.distractors.split("; ")), strict=True
        )
        assert set(folders) == {"val" if trial.split == "test" else "train"}
        assert not set(kinds) & {ids[member] for member in chosen.members}
    alone = frozen.activations(study.photo_trials(chosen), None, pooled=True)
    composed = frozen.activations(as_composed(study.photo_trials(), real), None).reshape(
        len(real), 4, -1
    )
    np.testing.assert_allclose(composed[range(len(real)), table.place], alone[:, 0, 0], atol=1e-6)


class Shift(Attention):
    def __init__(self, shape):
        super().__init__()
        self.shift = torch.nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h, cue):
        return h + self.shift * region(cue["place"], h)


@pytest.mark.slow
def test_a_stopped_run_resumes_with_a_users_mechanism_and_what_it_saves_reads_back(
    depth, tmp_path, monkeypatch
):
    epochs, record = [], Progress.record
    monkeypatch.setattr(Progress, "record", lambda *given: epochs.append(1) or record(*given))
    given = {"Shift": Shift, "edit": ("own = {}", "own = {'Shift': Shift}")}
    results = depth(**given)["results"]

    saved = Results.read("depth", tmp_path / "out/results")
    table = saved.table.fillna("")
    assert list(table) == ["set", "stimulus", "layer", "mechanism", "cue", "accuracy"]
    cued = table[table.layer != ""].groupby(["stimulus", "layer", "mechanism"]).cue.agg(set)
    assert len(cued) == 3 * (4 + 3 + 3) and (cued == {"valid", "neutral"}).all()
    assert set(table[table.mechanism == "Shift"].layer) == {"layer3", "layer4", "all"}
    assert str(tmp_path) not in saved.facts["command"] and "--data DIR" in saved.facts["command"]
    assert saved.facts["finished"] and len(saved.parts["check"]) == 2 * 2 * 14
    for read in (depth_scores, check_scores):
        pd.testing.assert_frame_equal(read(saved, 50).table, read(results, 50).table)

    trained, cells = len(epochs), depth(until="real_and_composed", **given)
    rates = {where: {} for where in cells["frozen"]}
    _, (_, where, task, arms), *_ = cells["at_each_depth"]("array", Array(4, seed=0), rates)
    again = task.score(arms).correct.map(np.mean)
    assert trained and len(epochs) == trained
    first = table[(table.stimulus == "array") & (table.layer == where)]
    assert list(again) == pytest.approx(list(first.accuracy))


def test_a_model_without_the_usual_layers_is_left_out_and_a_mistyped_layer_is_refused(depth):
    with pytest.raises(NotApplicableError, match="depths"):
        depth(backbone="test_vit", image_size=None, depths=None)
    with pytest.raises(VizattnError, match="no layer 'layr3'") as caught:
        depth(depths="layr3,layer4")
    assert not isinstance(caught.value, NotApplicableError)


def test_without_photos_the_recorded_results_are_shown(run_cells):
    cells = run_cells("depth", until="results", profile="sample")
    results = cells["results"]
    assert results.recorded and len(results.facts["members"]) >= 6
    assert results.facts["layers"] == list(cells["design"].depths)
    assert "/tmp" not in (folder_of("depth") / "depth.json").read_text()
