"""Part one's notebooks as a reader changes them: another formula, loop or mechanism."""

import base64
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import torch
from torch import nn

from vizattn_chapters.browser.widget import Browser
from vizattn_chapters.playground import Playground
from vizattn_chapters.shared import comparisons
from vizattn_core import Attention, regress
from vizattn_core.analysis import formulas
from vizattn_core.errors import NotApplicableError
from vizattn_core.study import Study


class Affine(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(shape[-1]))
        self.shift = nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h):
        return self.gain * h + self.shift


def record(name):
    return json.loads(Path(f"results/{name}.json").read_bytes())


@pytest.mark.book
def test_the_opening_page_follows_a_covariate_but_keeps_to_the_gain(run_chapter):
    plain = '"delta_in ~ difficulty"'
    chapter = run_chapter("difficulty", edit=(plain, '"delta_in ~ difficulty + similarity"'))
    finding = record("difficulty")["finding"]
    assert "task is hard. With similarity held fixed, the gain rises" in finding
    assert f"+{10 * chapter['fit'].params['difficulty']:.1f} points" in finding
    run_chapter("difficulty", edit=(plain, '"delta_out ~ difficulty"'))
    assert ". The gain rises" in record("difficulty")["finding"]


@pytest.mark.book
def test_the_loop_agrees_with_the_package_until_it_is_changed(run_chapter):
    chapter = run_chapter("scratch")
    assert chapter["gap"] < 1e-4 and chapter["after"] > chapter["before"]
    assert chapter["table"].attn_in[0] == pytest.approx(chapter["table"].attn_in[1])
    assert "gives the package's network" in record("scratch")["finding"]
    run_chapter("scratch", edit=("lowest=0.0", "lowest=-1.0"))
    assert "different networks" in record("scratch")["finding"]


def test_the_loop_serves_positions_and_says_where_it_does_not_apply(run_chapter, small):
    for attention in ("element", "spatial"):
        chapter = run_chapter("scratch", **small, attention=attention, batch_size=8)
        assert chapter["gap"] < 1e-3 < (chapter["z"] - 1).abs().max()
    with pytest.raises(NotApplicableError, match="element, channel or spatial"):
        run_chapter("scratch", **small, attention="additive")


def test_the_loop_keeps_its_tensors_on_one_device(run_chapter, small, pretend_cuda):
    with pretend_cuda():
        assert run_chapter("scratch", **small | {"device": "cuda"})["gap"] < 1e-3


def test_any_mechanism_is_counted_and_drawn_and_a_report_trains_nothing(make_study, monkeypatch):
    study = make_study(layer=["layer3", "layer4"]).with_settings(attention=Affine)
    networks = study.train([study.category_set(study.categories.ids[:2])])
    every = np.concatenate([one.ravel() for one in networks[0].state.values()])
    monkeypatch.setattr(Study, "train", None)

    setups = comparisons.setups(study, networks).set_index("What")["This run"]
    assert setups["Trained weights"].startswith(f"{every.size} (")
    assert "layer3 and layer4" in setups["Network"]
    (drawn,) = json.loads(Browser(study, networks, study.table(networks)).json())["sets"]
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


def test_a_set_that_is_trained_twice_is_one_point_and_gives_no_line():
    table = pd.DataFrame({"size": [2, 200, 200], "delta_in": [0.5, 0.04, 0.04]})
    for rows in (table, table[1:]):
        fit = smf.ols("delta_in ~ np.log2(size)", rows).fit()
        assert np.isnan(formulas.effect(fit, "size").r2) and formulas.curve(fit, "size").empty
    assert np.isnan(regress(table["size"], table.delta_in).r2)
