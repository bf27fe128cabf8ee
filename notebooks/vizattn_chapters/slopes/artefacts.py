"""Ways in which a slope could arise by itself: one seed, shared noise, and a ceiling."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from vizattn_core.analysis.resampling import Draws, Estimate, Resampler
from vizattn_core.analysis.scores import Fit, Scores, frame

TEXTBOOK, OVERLAP = "pooled, textbook interval", "pooled, allowing for overlap"
ADJUSTED = "pooled, others held fixed"


class CrossFit(NamedTuple):
    plain: Estimate  # x and y from all the test images
    same_half: Estimate  # x and y from one half
    uncorrected: Estimate  # x from one half, y from the other
    reliability: Estimate  # the slope of the other half's difficulty on x
    corrected: Estimate  # uncorrected / reliability
    inflation: Estimate  # plain − corrected


def slopes_by_seed(
    scores: Scores, pooled: Mapping[str, Fit], adjusted: Mapping[str, Fit]
) -> pd.DataFrame:
    """Each property's slope in each `seed` of its fit's rows, and pooled in three ways."""
    found = {}
    for name, fit in pooled.items():
        for seed, rows in fit.rows.groupby("seed"):
            found[name, f"seed {seed}"] = scores.ols(fit.formula, rows).slope(name)
        found[name, TEXTBOOK] = fit.textbook_slope(name)
        found[name, OVERLAP] = fit.slope(name)
        found[name, ADJUSTED] = adjusted[name].slope(name)
    return frame(found, "property", "method")


def every_estimate(
    by_seed: pd.DataFrame, crossed: CrossFit, ceiling: Mapping[str, Estimate]
) -> pd.DataFrame:
    """`slopes_by_seed`, with the two tests of the difficulty slope below it."""
    tests = {"cross-fit": crossed._asdict(), "ceiling": ceiling}
    rows = {
        ("difficulty", f"{test}: {name}"): estimate
        for test, found in tests.items()
        for name, estimate in found.items()
    }
    return pd.concat([by_seed, frame(rows, "property", "method")], ignore_index=True)


def split_images(labels: np.ndarray, seed: int) -> np.ndarray:
    """0 or 1 for each image, halving each category at random."""
    order = np.lexsort([np.random.default_rng(seed).random(len(labels)), labels])
    half = np.empty(len(labels), dtype=int)
    half[order] = np.arange(len(labels)) % 2
    return half


def cross_fit(
    resampler: Resampler, errors: np.ndarray, gains: np.ndarray, half: np.ndarray, by: np.ndarray
) -> CrossFit:
    """The difficulty slope, with x and y kept apart.

    `errors` marks the images that the baseline gets wrong, and `gains` is (sets, images). `half`
    is each image's half, and `by` the half on which each set was drawn, or −1 for all images.
    """
    own = (half == by[:, None]) | (by[:, None] < 0)
    other = half != by[:, None]
    x = resampler.means(errors, own)[0]

    def slope(y: np.ndarray, groups: tuple[int, ...]) -> Draws:
        fits = [resampler.fit(y, x, rows=by == group)[1] for group in groups]
        return fits[0]._replace(values=np.mean([fit.values for fit in fits], axis=0))

    same = resampler.means(gains, own)
    plain, crossed = slope(same, (-1,)), slope(resampler.means(gains, other), (0, 1))
    reliability = slope(resampler.means(errors, other), (0, 1))
    # Dividing by a reliability that may be zero gives no estimate at all.
    divisor = reliability.values if reliability.estimate().low > 0 else np.nan
    corrected = crossed._replace(values=crossed.values / divisor)
    inflation = crossed._replace(values=plain.values - corrected.values)
    found = (plain, slope(same, (0, 1)), crossed, reliability, corrected, inflation)
    return CrossFit(*(draws.estimate() for draws in found))
