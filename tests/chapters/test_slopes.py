"""The chapter's tests of the difficulty slope, on simulated test images whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from vizattn_chapters.slopes import figures
from vizattn_core.measures import Estimate, Scores


@pytest.fixture(scope="module")
def cells(defined_in):
    return defined_in("slopes")


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_halves_split_every_category_evenly(cells):
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(4), [2, 3, 7, 10]))
    half = cells["halve"](labels, 0)
    assert (np.abs(np.bincount(labels, 2 * half - 1)) <= 1).all()


def simulated(cells, after, sides=(-1, 0, 1)):
    """`after(rng, error rate, errors)` marks the images that are wrong with attention."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(600), 12)
    rate = rng.uniform(0.25, 0.75, 600)[labels]
    errors, half = rng.random(len(labels)) < rate, cells["halve"](labels, 0)
    gains = errors.astype(int) - after(rng, rate, errors)
    seen = [np.bincount(labels, errors & (half == side if side >= 0 else True)) for side in sides]
    sets = np.vstack([np.lexsort([rng.random(600), one]).reshape(20, 30) for one in seen])
    return cells["cross_fit"](labels, sets, errors, gains, half, np.repeat(sides, 20), 100, 0)


def test_the_correction_recovers_a_true_slope(cells):
    found = simulated(cells, lambda rng, _, errors: errors & (rng.random(len(errors)) < 0.4))
    assert found["uncorrected"].high < 0.4  # a bias that is not there
    assert found["corrected"].value == pytest.approx(0.6, abs=0.1)
    assert covers(found["corrected"], 0.6) and covers(found["inflation"], 0)
    assert "perhaps nothing" in figures.noise_verdict(found["inflation"])


def test_cross_fitting_removes_a_slope_that_is_only_shared_noise(cells):
    found = simulated(cells, lambda rng, rate, _: rng.random(len(rate)) < rate - 0.1)
    assert found["plain"].low > 0.2 and covers(found["corrected"], 0)
    assert "inflates" in figures.noise_verdict(found["inflation"])


def test_without_halves_nothing_is_claimed(cells):
    found = simulated(cells, lambda rng, _, errors: errors, sides=[-1])
    assert np.isnan(found["corrected"]).all()
    assert "cannot be tested" in figures.noise_verdict(found["inflation"])


def world(difficulty, share, **columns):
    """Sets of five categories, in which attention removes this share of the errors."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(200), 100)
    errors = rng.random(len(labels)) < difficulty[labels // 5]
    table = pd.DataFrame({"difficulty": difficulty, **columns})
    scores = Scores(table, labels, np.arange(200).reshape(40, 5), 100)
    scores.add("base_in", ~errors)
    scores.add("delta_in", errors & (rng.random(len(labels)) < share[labels // 5]))
    scores.define(share="delta_in / (1 - base_in)")
    return scores


@pytest.mark.parametrize(
    ("start", "truth", "words"),
    [(0.5, 0, "may be all"), (0.9, -0.6, "gain less"), (0, 0.8, "gain more")],
)
def test_the_ceiling_tests_find_a_known_shape(start, truth, words):
    difficulty = np.linspace(0.1, 0.9, 40)
    scores = world(difficulty, start + truth * difficulty)
    bend = scores.ols("delta_in ~ difficulty + I(difficulty**2)").curvature("difficulty")
    slope = scores.ols("share ~ difficulty").slope("difficulty")
    assert covers(bend, truth) and covers(slope, truth) and covers(bend, 0) == (truth == 0)
    assert words in figures.room_verdict(slope)


@pytest.mark.parametrize(("truth", "words"), [(0, "no clear link"), (0.5, "a larger share")])
def test_a_share_that_follows_similarity_is_not_put_down_to_difficulty(truth, words):
    difficulty = np.linspace(0.2, 0.8, 40)
    similarity = 0.5 + 0.5 * difficulty + np.random.default_rng(0).normal(0, 0.05, 40)
    scores = world(difficulty, 1.3 - 1.2 * similarity + truth * difficulty, similarity=similarity)
    held = scores.ols("share ~ difficulty + similarity")
    assert covers(held.slope("difficulty"), truth)
    said = figures.conclusion({}, Estimate(0, -1, 1), scores.mean("share"), held)
    assert "with similarity held fixed" in said["answer"] and words in said["answer"]
    # With similarity left out, both worlds mislead.
    assert scores.ols("share ~ difficulty").slope("difficulty").high < truth - 0.2
