"""Computed sentences say no more than their intervals do, in worlds with a known answer."""

from math import nan

import numpy as np
import pytest

from vizattn_chapters.hierarchy import figures as hierarchy
from vizattn_chapters.intensity import detection
from vizattn_chapters.intensity import figures as intensity
from vizattn_chapters.shared import estimates
from vizattn_chapters.slopes import figures as slopes
from vizattn_chapters.slopes.artefacts import ceiling
from vizattn_core.analysis.resampling import Estimate

UP, DOWN = Estimate(0.02, 0.01, 0.03), Estimate(-0.02, -0.03, -0.01)
UNCLEAR = Estimate(-0.01, -0.03, 0.01)
LABELS = np.repeat(np.arange(60), 10)
DISJOINT = np.arange(60).reshape(12, 5)


def test_turning_an_estimate_round_does_not_make_it_clear():
    assert estimates.scaled(UNCLEAR, -1) == (0.01, -0.01, 0.03)


def test_trends_are_grouped_by_what_the_intervals_support():
    found = {"a": UP, "b": UNCLEAR, "c": UP, "d": Estimate(1, nan, nan)}
    assert estimates.trends(estimates.Slope(*one, "each 0.1") for one in found.items()) == (
        "rises with a and c, and shows no clear trend with b (at most 3.0 points for each 0.1),"
        " and has no measurable trend with d"
    )


@pytest.mark.parametrize(
    ("slope", "words"), [(UP, "gain more"), (DOWN, "gain less"), (UNCLEAR, "may be all")]
)
def test_the_verdict_on_the_ceiling_follows_the_share(slope, words):
    assert words in slopes.room_verdict(slope)


@pytest.mark.parametrize(("on_difficulty", "words"), [(0, "may be all"), (0.5, "gain more")])
def test_a_share_that_follows_similarity_is_not_put_down_to_difficulty(
    scores_of, on_difficulty, words
):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(200), 100)
    difficulty = np.linspace(0.2, 0.8, 40)
    similarity = 0.5 + 0.5 * difficulty + rng.normal(0, 0.05, 40)  # r is about 0.86
    share = 1.3 - 1.2 * similarity + on_difficulty * difficulty
    errors = rng.random(len(labels)) < difficulty[labels // 5]
    gains = errors & (rng.random(len(labels)) < share[labels // 5])
    sets = np.arange(200).reshape(40, 5)
    scores = scores_of(sets, labels, difficulty=difficulty, similarity=similarity)
    scores.add("base_in", ~errors)
    scores.add("delta_in", gains)
    scores.define(share="delta_in / (1 - base_in)")
    held = scores.ols("share ~ difficulty + similarity")
    assert held.slope("difficulty").low < on_difficulty < held.slope("difficulty").high
    assert words in slopes.room_verdict(held.slope("difficulty"))
    assert estimates.sentence(held, "difficulty").startswith(
        "With similarity held fixed, the share"
    )
    # With similarity left out, both worlds mislead.
    assert ceiling(scores.resampler, errors, gains).share_slope.high < on_difficulty - 0.2


def test_a_sentence_follows_the_readers_formula(scores_of):
    rng = np.random.default_rng(0)
    scores = scores_of(DISJOINT, difficulty=np.linspace(0, 1, 12), epochs=rng.random(12))
    scores.add("delta_in", scores.table.difficulty.to_numpy()[:, None] + rng.random(len(LABELS)))
    said = {
        "delta_in ~ difficulty": "The gain rises with difficulty: for each 0.1, +",
        "delta_in ~ difficulty + epochs": "With epochs held fixed, the gain rises",
        "-delta_in ~ difficulty": "“-delta_in” falls with difficulty",
        "delta_in ~ epochs": "The formula leaves out difficulty.",
        "delta_in ~ difficulty + size": "With size held fixed, the gain has no slope",
    }
    for formula, start in said.items():
        assert estimates.sentence(scores.ols(formula), "difficulty").startswith(start)


@pytest.mark.parametrize("lead", [0, 0.5])
def test_only_a_real_lead_makes_a_concept_the_winner(scores_of, lead):
    winners = []
    for seed in range(10):
        scores, rng = scores_of(DISJOINT), np.random.default_rng(seed)
        scores.add("delta_in", rng.random(len(LABELS)) < 0.3 + lead * (LABELS < 5))
        text = hierarchy.ranking(scores.table, scores.leads("delta_in", by="set"))
        winners.append("No concept clearly gains most" not in text)
    assert np.mean(winners) >= 0.8 if lead else not any(winners)


@pytest.mark.parametrize(
    ("lead", "words"), [(0, "No intensity clearly does better"), (0.3, "greatest at α = 0.5.")]
)
def test_only_a_real_lead_makes_an_intensity_the_best(scores_of, lead, words):
    rng, alphas = np.random.default_rng(0), np.tile([0.2, 0.5, 1], 12)
    scores = scores_of(DISJOINT.repeat(3, 0), intensity=alphas, step=np.tile([1, 2, 3], 12))
    for measure in detection.MEASURES:
        scores.add(measure, rng.random((36, len(LABELS))) < 0.5 + lead * (alphas == 0.5)[:, None])
        scores.add(f"shift_{measure}", rng.random((36, len(LABELS))) < 0.5)
    peak = scores.leads("hits - shift_hits", by="intensity")
    text = intensity.verdict(detection.advantage(scores, ["shift"]), "shift", "hits", peak)
    assert words in text and text.count("leaves open up to") == (2 if lead else 3)
