"""Intervals for overlapping sets, on simulated test images whose truth is known."""

import numpy as np
import pytest

from vizattn_core import regress
from vizattn_core.measures.resampling import Resampler

CATEGORIES = 60
LABELS = np.repeat(np.arange(CATEGORIES), 10)
DISJOINT = np.arange(CATEGORIES).reshape(20, 3)
# Windows that slide along the categories, so that neighbours share most of their members.
SLIDING = [np.arange(start, start + 8) for start in range(CATEGORIES - 8)]


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def average(resampler, y):
    return resampler.average(y, np.arange(y.shape[1])).estimate()


def slope(resampler, y, *xs, rows=None):
    """On the first of `xs`. Each is fixed, or comes from `means` and is resampled with `y`."""
    x = np.stack(np.broadcast_arrays(np.ones((1, y.shape[1])), *xs), axis=-1)
    sets = np.arange(y.shape[1]) if rows is None else np.flatnonzero(rows)
    draws = resampler.solve(y[:, sets], x[:, sets], sets)
    return draws.weighted(np.eye(x.shape[2])[1]).estimate()


def test_the_estimate_is_ordinary_least_squares():
    rng = np.random.default_rng(0)
    values, x = rng.random((20, len(LABELS))), rng.random(20)
    resampler = Resampler(LABELS, DISJOINT, 50)
    y = [row[np.isin(LABELS, one)].mean() for row, one in zip(values, DISJOINT, strict=True)]
    assert slope(resampler, resampler.means(values), x).value == pytest.approx(regress(x, y).slope)
    assert average(resampler, resampler.means(values)).value == pytest.approx(np.mean(y))


@pytest.mark.parametrize("truth", [0, 0.5])
def test_intervals_cover_where_overlap_misleads_the_textbook(truth):
    x, ours, textbook, found = np.linspace(0, 1, len(SLIDING)), [], [], []
    resampler = Resampler(LABELS, SLIDING, 200)
    for seed in range(200):
        rng = np.random.default_rng(seed)
        luck = rng.normal(0, 0.2, CATEGORIES)[LABELS] + rng.normal(0, 0.3, len(LABELS))
        y = resampler.means(truth * x[:, None] + luck)
        estimate, fit = slope(resampler, y, x), regress(x, y[0])
        ours.append(covers(estimate, truth))
        textbook.append(fit.slope_low <= truth <= fit.slope_high)
        found.append(estimate.low > 0)
    assert 0.92 <= np.mean(ours) < 1
    assert np.mean(textbook) < 0.7
    assert np.mean(found) > 0.9 if truth else np.mean(found) < 0.05


def test_intervals_cover_when_each_set_has_luck_of_its_own():
    x, resampler, rng = np.arange(20), Resampler(LABELS, DISJOINT, 200), np.random.default_rng(0)
    found = [slope(resampler, resampler.means(rng.normal(size=(20, 1))), x) for _ in range(400)]
    assert np.mean([covers(estimate, 0) for estimate in found]) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("sets", [SLIDING, [one[:3] for one in SLIDING]], ids=["of 8", "of 3"])
def test_intervals_cover_shared_and_own_luck_together(sets):
    rng, x, resampler = np.random.default_rng(0), np.arange(len(sets)), Resampler(LABELS, sets, 200)
    sizes = [(1, 0), (1, 0.5), (1, 1), (1, 2), (0, 1)]  # only their ratio matters
    covered = np.zeros((300, len(sizes), 2))
    for world in covered:
        shared = resampler.means(rng.normal(size=CATEGORIES)[LABELS])
        own = rng.normal(size=len(sets))
        for found, (a, b) in zip(world, sizes, strict=True):
            y = a * shared + b * own
            found[:] = covers(slope(resampler, y, x), 0), covers(average(resampler, y), 0)
    assert covered.mean(0).min() >= 0.92


def test_drawing_the_same_sets_again_does_not_narrow_the_interval():
    values, widths = np.random.default_rng(0).normal(size=(20, 1)), []
    for copies in (1, 4):
        resampler = Resampler(LABELS, np.tile(DISJOINT, (copies, 1)), 1000)
        mean = average(resampler, resampler.means(np.tile(values, (copies, 1))))
        widths.append(mean.high - mean.low)
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_noise_that_a_resampled_covariate_explains_does_not_widen_the_interval():
    rng, resampler = np.random.default_rng(0), Resampler(LABELS, SLIDING, 200)
    cause, x = rng.normal(size=CATEGORIES)[LABELS], rng.normal(size=len(SLIDING))
    y = resampler.means(cause + rng.normal(0, 0.1, len(LABELS)))
    covariate = resampler.means(cause)
    moving, fixed = slope(resampler, y, x, covariate), slope(resampler, y, x, covariate[0])
    assert covers(moving, 0) and moving.value == pytest.approx(fixed.value)
    assert moving.high - moving.low < (fixed.high - fixed.low) / 5


def test_what_the_sets_cannot_tell_is_missing():
    resampler = Resampler(LABELS, DISJOINT, 50)
    y, x = resampler.means(np.random.default_rng(0).random(len(LABELS))), np.arange(20)
    assert np.isnan(slope(resampler, y, np.full(20, 0.3))).all()
    assert np.isnan(slope(resampler, y, x, rows=x < 0)).all()
    two = slope(resampler, y, x, rows=x < 2)
    assert np.isfinite(two.value) and np.isnan(two.low)
