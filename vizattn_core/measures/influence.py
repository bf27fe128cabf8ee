"""Intervals from each trial's part in a measure's error, summed within each unit.

This is the delta method with a cluster-robust variance. For a mean of equally many trials from each
unit, it is exactly a t test on the units' own means.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from vizattn_core.measures.estimates import Estimate, student
from vizattn_core.measures.groups import Group

Z_95 = special.ndtri(0.975)


class Measured(NamedTuple):
    """A measure of some trials. Its error is nearly the sum of their `parts`."""

    value: float
    parts: np.ndarray
    unseen: float = 0  # the variance of a share of 0 or 1, whose trials all end alike


def average(values: np.ndarray) -> Measured:
    """Missing values are left out."""
    known = ~np.isnan(values)
    if not known.any():
        return Measured(np.nan, np.zeros(len(values)))
    value = values[known].mean()
    return Measured(value, np.where(known, values - value, 0) / known.sum())


def share(flags: np.ndarray, among: np.ndarray) -> Measured:
    """A share of 0 or 1 is as uncertain as if half a trial had gone the other way."""
    found = average(np.where(among, flags, np.nan))
    return found._replace(unseen=0.5 / among.sum() ** 2) if found.value in (0, 1) else found


def combined(value: float, *terms: tuple[float, Measured]) -> Measured:
    """A function of other measures of the same trials, given its derivative along each."""
    parts = np.sum([weight * one.parts for weight, one in terms], axis=0)
    return Measured(value, parts, sum(weight**2 * one.unseen for weight, one in terms))


def interval(measured: Measured, units: np.ndarray, fitted: int = 1) -> Estimate:
    """`fitted` counts the numbers that were estimated from differences between the units."""
    return student(float(measured.value), *_error(measured, units, fitted))


def share_interval(measured: Measured, group: Group) -> Estimate:
    """For a value between 0 and 1: Wilson's, for as many independent trials as it is worth."""
    value, (error, freedom) = float(measured.value), _error(measured, group.units, 1)
    if value in (0, 1):
        worth = np.sqrt(0.5 / measured.unseen) * group.distinct().sum() / len(group.rows)
    elif error > 0:
        worth = value * (1 - value) * (Z_95 / (special.stdtrit(freedom, 0.975) * error)) ** 2
    else:
        return Estimate(value, np.nan, np.nan)
    return Estimate(value, *wilson(value, worth))


def _error(measured: Measured, units: np.ndarray, fitted: int) -> tuple[float, float]:
    """The standard error, and its degrees of freedom."""
    count = worth_if_alike(np.bincount(units))
    if count - fitted < 0.5:
        return np.nan, np.nan
    variance = np.sum(np.bincount(units, measured.parts) ** 2) * count / (count - fitted)
    return float(np.sqrt(variance + measured.unseen)), count - fitted


def wilson(share: float, trials: float) -> tuple[float, float]:
    centre = (trials * share + Z_95**2 / 2) / (trials + Z_95**2)
    margin = Z_95 * np.sqrt(trials * share * (1 - share) + Z_95**2 / 4) / (trials + Z_95**2)
    return np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)


def worth_if_alike(sizes: np.ndarray) -> float:
    """What clusters of these sizes are worth, if all the trials of a cluster end alike."""
    return sizes.sum() ** 2 / np.sum(sizes.astype(float) ** 2)


def with_bounds(name: str, estimate: Estimate) -> dict[str, float]:
    """An estimate as three columns of a result."""
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
