"""Formulas on resampled tables, against statsmodels and against worlds with a known answer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from vizattn_core import VizattnError, measures
from vizattn_core.measures import Scores

LABELS = np.repeat(np.arange(60), 10)


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    sets = [rng.permutation(60)[: rng.integers(2, 20)] for _ in range(30)]
    table = pd.DataFrame({"size": map(len, sets), "x": rng.random(30), "kind": list("abc") * 10})
    made = Scores(table, LABELS, sets, 100)
    made.add("gain", rng.random((30, len(LABELS))) + made.table.x.to_numpy()[:, None])
    made.add("room", rng.random(len(LABELS)))
    return made


@pytest.mark.parametrize(
    "formula", ["gain ~ x", "I(gain / room) ~ x * np.log2(size) + kind", "gain ~ 0 + room + x"]
)
def test_the_coefficients_are_statsmodels(scores, formula):
    rows = scores.table[3:].sort_values("x")
    fit = scores.ols(formula, rows, weights=rows["size"], remeasured=["room"])
    expected = smf.wls(formula, rows, weights=rows["size"]).fit().params
    assert [fit.coefficient(term).value for term in expected.index] == pytest.approx(list(expected))


def test_a_combination_is_resampled_as_its_parts_are(scores):
    fit = scores.ols("gain ~ x")
    assert scores.combine(np.subtract, "gain", "room") == pytest.approx(scores.mean("gain - room"))
    assert scores.combine(np.add, (fit, "x"), (fit, "x")) == pytest.approx(fit.slope("x").scaled(2))
    assert scores.combine(np.divide, "gain", "2 * gain") == pytest.approx([0.5] * 3)


@pytest.mark.parametrize("copies", [1, 12], ids=["one set a side", "paired sets"])
@pytest.mark.parametrize("lead", [0, 0.5])
def test_only_a_real_lead_is_clear(copies, lead):
    sets = np.arange(60).reshape(12, 5).repeat(copies, 0)
    table, clear = pd.DataFrame({"kind": np.tile(range(12), copies)}), []
    for seed in range(5):
        scores, noise = Scores(table, LABELS, sets, 50), np.random.default_rng(seed)
        chance = 0.3 + lead * (table.kind.to_numpy()[:, None] == 0)
        scores.add("gain", noise.random((len(sets), len(LABELS))) < chance)
        best, over = scores.leads("gain", by="kind")
        clear.append(all(one.low > 0 for one in over.values()))
        assert best == 0 or not lead
    assert sum(clear) >= 4 if lead else not any(clear)


def test_a_slope_is_the_same_however_its_formula_is_written(scores):
    plain = scores.ols("gain ~ np.log2(size) + x")
    other = scores.ols("gain ~ standardize(x) + np.log(size)")
    for name, term in (("x", "x"), ("size", "np.log2(size)")):
        assert other.slope(name) == pytest.approx(plain.coefficient(term))
    both = scores.ols("gain ~ center(x) * center(np.log2(size))")
    *_, x, _, product = map(both.coefficient, both.coefficients().term)
    assert both.slope("x") == pytest.approx(x) and both.slope("x", "size") == pytest.approx(product)
    bent = scores.ols("gain ~ x + I(x**2)")
    assert bent.curvature("x") == pytest.approx(bent.coefficient("I(x ** 2)"))
    line = plain.curve("x")
    assert np.polyfit(line.x, line.value, 1)[0] == pytest.approx(plain.slope("x").value)


def test_outside_means_are_over_the_other_images(scores):
    values = np.random.default_rng(0).random(len(LABELS))
    scores.add("out", values, outside=True)
    assert scores.table.out[0] == pytest.approx(values[~scores.inside[0]].mean())
    value, low, high = scores.mean("out")
    assert high - value == pytest.approx(value - low) and 0.02 < high - value < 0.05


def test_what_the_rows_cannot_tell_is_missing(scores):
    for fit in (scores.ols("gain ~ x", scores.table[:0]), scores.ols("gain ~ room")):
        assert np.isnan(fit.slope("x")).all() and fit.curve("x").empty
    scores.define(share="gain / (size > 5)")
    assert len(scores.ols("share ~ x").rows) == scores.table.share.count() < 30


def test_a_change_that_resampling_would_miss_is_refused(scores):
    table = scores.table
    with pytest.raises(VizattnError, match=r"scores\.define"):
        scores.ols("lead ~ x", table.assign(lead=table.gain - table.room))
    for changed in (table.assign(gain=100 * table.gain), table[5:].reset_index()):
        with pytest.raises(VizattnError, match="no longer hold"):
            scores.ols("gain ~ x", changed)
    with pytest.raises(VizattnError, match="The table has size, x"):
        scores.ols("gain ~ y")


def test_a_standardised_column_is_standardised_within_each_weighting(scores):
    plain = scores.ols("gain ~ room + x", remeasured=["room"]).slope("x")
    centred = scores.ols("gain ~ I(room - room.mean()) + x", remeasured=["room"])
    assert centred.slope("x") == pytest.approx(plain)


def test_a_studys_scores_hold_its_table_and_the_restricted_accuracy(make_study):
    study = make_study()
    ids, labels = study.categories.ids, study.test_labels
    networks = study.train([study.category_set(ids[n : n + 2], f"set {n}") for n in range(3)])
    found, table = measures.scores(study, networks, 50), study.table(networks)
    pd.testing.assert_frame_equal(found.table[list(table)], table)
    by_hand = study.baseline_logits[labels < 2, :2].argmax(1) == labels[labels < 2]
    assert found.table.masked_in[0] == by_hand.mean()
    for side in ("in", "out"):
        change = found.mean(f"attn_{side} - base_{side}")
        assert found.mean(f"delta_{side}") == pytest.approx(change, abs=1e-6)
