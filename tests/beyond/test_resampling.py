"""Intervals and artefact tests, on simulated test images whose truth is known."""

import numpy as np
import pytest

from vizattn_chapters.slopes.artefacts import ceiling, cross_fit, split_images
from vizattn_core.analysis.regression import regress
from vizattn_core.analysis.resampling import Resampler

CATEGORIES = 60
LABELS = np.repeat(np.arange(CATEGORIES), 10)
DISJOINT = np.arange(CATEGORIES).reshape(20, 3)
# Windows that slide along the categories, so that neighbours share most of their members.
SLIDING = [np.arange(start, start + 8) for start in range(CATEGORIES - 8)]


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_the_estimate_is_ordinary_least_squares():
    rng = np.random.default_rng(0)
    values, x = rng.random((20, len(LABELS))), rng.random(20)
    resampler = Resampler(LABELS, DISJOINT, 50)
    y = [row[np.isin(LABELS, one)].mean() for row, one in zip(values, DISJOINT, strict=True)]
    assert resampler.slope(resampler.means(values), x).value == pytest.approx(regress(x, y).slope)
    assert resampler.average(resampler.means(values)).value == pytest.approx(np.mean(y))


@pytest.mark.parametrize("truth", [0, 0.5])
def test_intervals_cover_where_overlap_misleads_the_textbook(truth):
    x, ours, textbook, found = np.linspace(0, 1, len(SLIDING)), [], [], []
    resampler = Resampler(LABELS, SLIDING, 200)
    for seed in range(200):
        rng = np.random.default_rng(seed)
        luck = rng.normal(0, 0.2, CATEGORIES)[LABELS] + rng.normal(0, 0.3, len(LABELS))
        y = resampler.means(truth * x[:, None] + luck)
        estimate, fit = resampler.slope(y, x), regress(x, y[0])
        ours.append(covers(estimate, truth))
        textbook.append(fit.slope_low <= truth <= fit.slope_high)
        found.append(estimate.low > 0)
    assert 0.92 <= np.mean(ours) < 1
    assert np.mean(textbook) < 0.7
    assert np.mean(found) > 0.9 if truth else np.mean(found) < 0.05


def test_intervals_cover_when_each_set_has_luck_of_its_own():
    x, resampler, rng = np.arange(20), Resampler(LABELS, DISJOINT, 200), np.random.default_rng(0)
    found = [resampler.slope(resampler.means(rng.normal(size=(20, 1))), x) for _ in range(400)]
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
            found[:] = covers(resampler.slope(y, x), 0), covers(resampler.average(y), 0)
    assert covered.mean(0).min() >= 0.92


def test_drawing_the_same_sets_again_does_not_narrow_the_interval():
    values, widths = np.random.default_rng(0).normal(size=(20, 1)), []
    for copies in (1, 4):
        resampler = Resampler(LABELS, np.tile(DISJOINT, (copies, 1)), 1000)
        mean = resampler.average(resampler.means(np.tile(values, (copies, 1))))
        widths.append(mean.high - mean.low)
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_noise_that_a_resampled_covariate_explains_does_not_widen_the_interval():
    rng, resampler = np.random.default_rng(0), Resampler(LABELS, SLIDING, 200)
    cause, x = rng.normal(size=CATEGORIES)[LABELS], rng.normal(size=len(SLIDING))
    y = resampler.means(cause + rng.normal(0, 0.1, len(LABELS)))
    covariate = resampler.means(cause)
    moving, fixed = resampler.slope(y, x, covariate), resampler.slope(y, x, covariate[0])
    assert covers(moving, 0) and moving.value == pytest.approx(fixed.value)
    assert moving.high - moving.low < (fixed.high - fixed.low) / 5


def test_what_the_sets_cannot_tell_is_missing():
    resampler = Resampler(LABELS, DISJOINT, 50)
    y, x = resampler.means(np.random.default_rng(0).random(len(LABELS))), np.arange(20)
    assert np.isnan(resampler.slope(y, np.full(20, 0.3))).all()
    assert np.isnan(resampler.slope(y, x, rows=x < 0)).all()
    two = resampler.slope(y, x, rows=x < 2)
    assert np.isfinite(two.value) and np.isnan(two.low)


def test_halves_split_every_category_evenly():
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(4), [2, 3, 7, 10]))
    half = split_images(labels, 0)
    assert (np.abs(np.bincount(labels, 2 * half - 1)) <= 1).all()


def simulated_cross_fit(after):
    """`after(rng, error rate, errors)` marks the images that are wrong with attention."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(600), 12)
    rate = rng.uniform(0.25, 0.75, 600)[labels]
    errors, half = rng.random(len(labels)) < rate, split_images(labels, 0)
    gains = errors.astype(int) - after(rng, rate, errors)
    seen = [np.bincount(labels, errors & used) for used in (True, half == 0, half == 1)]
    sets = np.vstack([np.lexsort([rng.random(600), one]).reshape(20, 30) for one in seen])
    return cross_fit(Resampler(labels, sets, 100), errors, gains, half, np.repeat([-1, 0, 1], 20))


def test_the_correction_recovers_a_true_slope():
    found = simulated_cross_fit(lambda rng, _, errors: errors & (rng.random(len(errors)) < 0.4))
    assert found.uncorrected.high < 0.4  # a bias that is not there
    assert found.corrected.value == pytest.approx(0.6, abs=0.1)
    assert covers(found.corrected, 0.6) and covers(found.inflation, 0)


def test_cross_fitting_removes_a_slope_that_is_only_shared_noise():
    found = simulated_cross_fit(lambda rng, rate, _: rng.random(len(rate)) < rate - 0.1)
    assert found.plain.low > 0.2
    assert covers(found.corrected, 0) and found.inflation.low > 0


@pytest.mark.parametrize(
    ("share", "curvature", "share_slope"),
    [(lambda d: 0.5, 0, 0), (lambda d: 0.9 - 0.6 * d, -0.6, -0.6), (lambda d: 0.8 * d, 0.8, 0.8)],
)
def test_the_ceiling_tests_find_a_known_shape(share, curvature, share_slope):
    rng, labels = np.random.default_rng(1), np.repeat(np.arange(200), 100)
    rate = np.linspace(0.1, 0.9, 200)[labels]
    errors = rng.random(len(labels)) < rate
    gains = errors & (rng.random(len(labels)) < share(rate))
    found = ceiling(Resampler(labels, np.arange(200).reshape(20, 10), 100), errors, gains)
    for estimate, truth in ((found.curvature, curvature), (found.share_slope, share_slope)):
        assert covers(estimate, truth)
        assert covers(estimate, 0) == (truth == 0)
    assert found.share.value == pytest.approx(share(0.5), abs=0.02)
