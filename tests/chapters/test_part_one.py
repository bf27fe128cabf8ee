"""Part one's notebooks as a reader changes them: another formula, loop or mechanism."""

import base64
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import torch
from scipy import stats
from torch import nn

from vizattn_chapters import summary
from vizattn_chapters.browser.widget import SetBrowser
from vizattn_chapters.playground import reduced
from vizattn_chapters.playground.live import Playground
from vizattn_chapters.shared import part_one
from vizattn_core import Attention, NotApplicableError, Study, measures, regress


class Affine(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(shape[-1]))
        self.shift = nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h):
        return self.gain * h + self.shift


def record(cells):
    chapter = cells["chapter"]
    return json.loads((chapter.results / f"{chapter.name}.json").read_bytes())


def experiment(slope, drift=0.0):
    """A difficulty experiment with a known slope, and an effect of a drifting similarity."""
    x, wobble = np.linspace(0.1, 0.8, 8), np.array([1, -1, -1, 1, 1, -1, -1, 1]) / 100
    similarity = 0.5 + drift * x + wobble
    gain = 0.2 + slope * x - (similarity - 0.5) + np.array([1, 1, -1, -1, -1, -1, 1, 1]) / 500
    return pd.DataFrame({"difficulty": x, "size": 10, "similarity": similarity, "delta_in": gain})


@pytest.mark.parametrize(
    ("formula", "slope", "answer"),
    [
        ("delta_in ~ difficulty", 0.9, "task is hard. This run finds the thesis's direction for"),
        ("delta_in ~ difficulty", 0, "task is easy. This run finds the opposite"),
        ("delta_in ~ difficulty + similarity", 0, "This run finds no clear trend"),
        ("similarity ~ difficulty", 0, "This run finds nothing to set beside"),
        ("delta_in ~ similarity", 0, "This run finds nothing to set beside"),
    ],
)
def test_the_answer_follows_the_slope_and_the_formula(formula, slope, answer):
    fit = measures.Fit.of(smf.ols(formula, experiment(slope, drift=0.3)).fit())
    said = summary.answer({"difficulty": fit})
    assert answer in said and ("helps most" in said) == ("task is" in answer)


def test_a_property_that_came_along_is_told_from_one_that_stayed():
    size, similarity = part_one.drift(experiment(0.6, drift=0.3), "difficulty").itertuples()
    assert (size.least, size.most) == (10, 10) and np.isnan(size.low)
    assert similarity.low > 0
    _, steady = part_one.drift(experiment(0.6), "difficulty").itertuples()
    assert steady.low < 0 < steady.high


def test_leads_are_paired_and_noise_names_no_winner():
    rng, winners = np.random.default_rng(0), 0
    for _ in range(40):
        # Sets differ far more than rates do.
        losses = pd.DataFrame(10 * np.arange(8)[:, None] + rng.normal(0, 0.1, (8, 3)))
        winners += (part_one.leads(losses).low > 0).sum() == 2
    assert winners <= 2
    found = part_one.leads(losses + np.arange(3), lowest=True)
    assert found.lead.tolist() == pytest.approx([0, 1, 2], abs=0.15) and (found.low[1:] > 0).all()


@pytest.mark.book
def test_a_gains_interval_is_that_of_a_paired_t_test(run_cells):
    cells = run_cells("semantic", until="intervals")
    study, network = cells["study"], cells["networks"][0]
    inside = np.isin(study.test_labels, network.category_set.members)
    answers = network.predictions, study.baseline_predictions
    right = [1.0 * (one == study.test_labels)[inside] for one in answers]
    expected = stats.ttest_rel(*right).confidence_interval()
    assert cells["intervals"].loc[0, ["low", "high"]].tolist() == pytest.approx(expected)


def test_the_opening_page_is_told_of_half_trained_networks(make_study):
    fit = smf.ols("delta_in ~ difficulty", experiment(0.6)).fit()
    study = make_study(max_epochs=1)
    assert not part_one.opening(study, experiment(0.6), fit, "difficulty")["undertrained"]
    study.train([study.category_set(study.categories.ids[:2])])
    assert part_one.opening(study, experiment(0.6), fit, "difficulty")["undertrained"]


@pytest.mark.book
def test_the_opening_page_follows_a_covariate_but_keeps_to_the_gain(run_cells):
    plain = '"delta_in ~ difficulty"'
    chapter = run_cells("difficulty", edit=(plain, '"delta_in ~ difficulty + similarity"'))
    finding = record(chapter)["finding"]
    assert "task is hard. With similarity held fixed, the gain rises" in finding
    assert f"+{10 * chapter['fit'].params['difficulty']:.1f} points" in finding
    run_cells("difficulty", edit=(plain, '"delta_out ~ difficulty"'))
    assert ". The gain rises" in record(chapter)["finding"]


@pytest.mark.book
def test_the_loop_agrees_with_the_package_until_it_is_changed(run_cells):
    chapter = run_cells("scratch")
    assert chapter["gap"] < 1e-4 and chapter["after"] > chapter["before"]
    assert chapter["table"].attn_in[0] == pytest.approx(chapter["table"].attn_in[1])
    assert "the same network" in record(chapter)["finding"]
    run_cells("scratch", edit=("lowest=0.0", "lowest=-1.0"))
    assert "another network" in record(chapter)["finding"]


def test_the_loop_serves_positions_and_says_where_it_does_not_apply(run_cells, small):
    for attention in ("element", "spatial"):
        chapter = run_cells("scratch", **small, attention=attention, batch_size=8)
        assert chapter["gap"] < 1e-3 < (chapter["z"] - 1).abs().max()
    with pytest.raises(NotApplicableError, match="element, channel or spatial"):
        run_cells("scratch", **small, attention="additive")


def test_the_loop_keeps_its_tensors_on_one_device(run_cells, small, pretend_cuda):
    with pretend_cuda():
        assert run_cells("scratch", **small | {"device": "cuda"})["gap"] < 1e-3


def test_any_mechanism_is_counted_and_drawn_and_a_report_trains_nothing(make_study, monkeypatch):
    study = make_study(layer=["layer3", "layer4"]).with_settings(attention=Affine)
    networks = study.train([study.category_set(study.categories.ids[:2])])
    every = np.concatenate([one.ravel() for one in networks[0].state.values()])
    monkeypatch.setattr(Study, "train", None)

    setups = summary.setups(study, networks).set_index("What")["This run"]
    assert setups["Trained weights"] == f"{every.size:,}"
    assert "layer3 and layer4" in setups["Model"]
    (drawn,) = json.loads(SetBrowser(study, networks, study.table(networks)).json())["sets"]
    values = drawn["low"] + drawn["step"] * np.frombuffer(base64.b64decode(drawn["channels"]), "u1")
    assert values == pytest.approx(every, abs=drawn["step"]) and every.min() < 0
    assert "layer3.gain" in drawn["parameters"]


def test_the_playground_is_ready_again_after_an_interrupt(make_study, monkeypatch):
    study = make_study(attention="channel")
    playground = Playground(study, [])
    playground.select_all.click()
    assert len(playground.members.value) == len(study.categories)

    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Study, "train", interrupted)
    playground.train()
    assert playground.status.value.startswith("Stopped") and not playground.button.disabled


def test_a_page_with_little_room_keeps_some_of_each_category(
    make_study, make_photos, tmp_path, monkeypatch
):
    photos = make_photos(tmp_path / "own", "abc", train=14, test=6)
    study = make_study(data=photos, attention="channel")
    channels = study.observer().head.last.in_features
    fixed = 4 * (3 * channels + 3 + 16 * channels)
    monkeypatch.setattr(reduced, "MAX_BYTES", fixed + 3 * 12 * (channels // 2 + 5))
    arrays, images = reduced.reduce_study(study)
    assert images == "36 of the run's 60 images"
    for split, count in {"train": 6, "validation": 1, "test": 5}.items():
        assert np.bincount(arrays[f"{split}_labels"]).tolist() == [count] * 3


def test_the_playground_takes_a_name_in_any_case_and_says_what_it_lacks(make_study):
    playground = Playground(make_study(attention="channel"), [])
    playground.name.value = "school BUS"
    playground.name.value = "goldfsh"
    assert playground.members.value == ["school bus"] and "goldfish" in playground.status.value
    playground.train()
    assert playground.trained.empty and "goldfish" in playground.status.value
    playground.name.value = ""
    playground.train()
    assert list(playground.trained.categories) == ["n04146614"]


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_a_set_that_is_trained_twice_is_one_point_and_gives_no_line():
    table = pd.DataFrame({"size": [2, 200, 200], "delta_in": [0.5, 0.04, 0.04]})
    for rows in (table, table[1:]):
        fit = measures.Fit.of(smf.ols("delta_in ~ np.log2(size)", rows).fit())
        assert np.isnan(fit.line("size").r2) and fit.curve("size").dropna().empty
    assert np.isnan(regress(table["size"], table.delta_in).r2)
