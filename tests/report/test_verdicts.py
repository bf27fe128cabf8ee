"""Computed sentences say no more than their intervals do, whichever way the numbers fall."""

from math import nan

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from vizattn_core import VizattnError, measures
from vizattn_core.report import plots, verdicts


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        ((0.02, 0.01, 0.03), "leads: +2.0 points (95% interval 1.0 to 3.0)."),
        ((-0.02, -0.03, -0.01), "trails: −2.0 points (95% interval −3.0 to −1.0)."),
        (
            (-0.005, -0.011, 0.002),
            "ties: −0.5 points (95% interval −1.1 to 0.2). This design would usually find an effect"
            " of 0.9 points or more.",
        ),
        ((0.02, nan, nan), "ties: +2.0 points (too little data for an interval)."),
        ((nan, nan, nan), "ties: not measurable here."),
    ],
)
def test_a_sentence_follows_its_interval(estimate, expected):
    assert verdicts.sentence(estimate, ("leads", "trails", "ties")) == expected


def test_other_units_are_shown_as_they_are():
    assert verdicts.amount((0.1, -0.2, 0.4), verdicts.PLAIN) == "0.10 (95% interval −0.20 to 0.40)"


def experiment(slope):
    """A difficulty experiment with a known slope, in which similarity drifts and has an effect."""
    x, wobble = np.linspace(0.1, 0.8, 8), np.array([1, -1, -1, 1, 1, -1, -1, 1]) / 100
    similarity = 0.5 + 0.3 * x + wobble
    gain = 0.2 + slope * x - (similarity - 0.5) + np.array([1, 1, -1, -1, -1, -1, 1, 1]) / 500
    return pd.DataFrame({"difficulty": x, "size": 10, "similarity": similarity, "delta_in": gain})


@pytest.mark.parametrize(
    ("slope", "formula", "words"),
    [
        (0.9, "delta_in ~ difficulty", "The gain rises with difficulty: +6.0 points for each 0.1"),
        (0, "delta_in ~ difficulty", "The gain falls with difficulty: −3.0 points"),
        (0, "delta_in ~ difficulty + similarity", "With similarity held fixed, the gain shows no"),
        (0, "delta_in ~ difficulty + similarity", "leaves open a slope of up to"),
        (0, "delta_in ~ np.sqrt(difficulty)", "of difficulty, on average"),
        (0, "similarity ~ difficulty", "The outcome similarity rises with difficulty: +0.030 for"),
        (0, "delta_in ~ similarity", "leaves out difficulty"),
    ],
)
def test_words_follow_the_readers_formula(slope, formula, words):
    assert words in verdicts.slope_sentence(smf.ols(formula, experiment(slope)).fit(), "difficulty")


def test_words_follow_a_resampled_formula():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    table = pd.DataFrame({"x": np.linspace(0, 1, 12), "size": 5})
    scores = measures.Scores(table, labels, np.arange(60).reshape(12, 5), 100)
    scores.add("lead", table.x.to_numpy()[:, None] + rng.random(len(labels)) / 1000)
    said = {
        "lead ~ x": "The lead rises with x: +32.8 points for each standard deviation of x",
        "-lead ~ x": "The outcome -lead falls with x: −0.33 for",
        "lead ~ x + size": "These sets are too few, or too alike in x",
    }
    for formula, start in said.items():
        found = verdicts.slope_sentence(scores.ols(formula), "x", {"lead": "the lead"})
        assert found.startswith(start)


def test_the_figure_follows_the_readers_formula():
    table = experiment(0.6)
    gain = plots.fitted(smf.ols("delta_in ~ difficulty + similarity", table).fit(), x="difficulty")
    printed, _, line, _ = gain.data
    assert np.polyfit(line.x, line.y, 1)[0] == pytest.approx(0.6) and "thesis" in printed.name
    fit = smf.ols("similarity ~ difficulty", table[2:]).fit()
    _, _, points = plots.fitted(fit, x="difficulty", color="delta_in").data
    assert points.y == tuple(table.similarity[2:])
    assert points.marker.color == tuple(table.delta_in[2:])
    with pytest.raises(VizattnError, match=r"Did you mean.*delta_in"):
        plots.scatter(table, x="difficulty", y="delta")


def test_two_sets_claim_nothing():
    fit = smf.ols("delta_in ~ difficulty", experiment(0.6)[:2]).fit()
    assert "too few" in verdicts.slope_sentence(fit, "difficulty")
    assert len(plots.fitted(fit, x="difficulty").data[-1].x) == 2
