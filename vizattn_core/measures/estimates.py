"""A number with its 95% interval, and the two plainest ways to get one."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

LEVEL = 0.95


class Estimate(NamedTuple):
    """A ``value`` and its 95% interval, ``low`` to ``high``. What the data cannot give is NaN."""

    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "Estimate":
        """The estimate times a number. A negative one swaps the bounds."""
        return Estimate(factor * self.value, *sorted([factor * self.low, factor * self.high]))


MISSING = Estimate(np.nan, np.nan, np.nan)


def student(value: float, error: float, freedom: float) -> Estimate:
    """The interval from Student's t, for a standard error with these degrees of freedom."""
    margin = float(special.stdtrit(freedom, (1 + LEVEL) / 2) * error)
    return Estimate(value, value - margin, value + margin)


def mean(values: ArrayLike, units: ArrayLike | None = None) -> Estimate:
    """The mean of independent values, with its interval from Student's t.

    To compare paired values, pass their differences. If ``units`` gives each value a label, such
    as its participant, each unit's own mean counts once. Missing values are left out.
    """
    known = pd.Series(np.asarray(values, dtype=float))
    if units is not None:
        known = known.groupby(np.asarray(units)).mean()
    return student(float(known.mean()), known.sem(), known.count() - 1)


def bootstrap(
    statistic: Callable[[np.ndarray], float],
    units: pd.DataFrame,
    resamples: int = 500,
    seed: int = 0,
) -> Estimate:
    """A statistic of observations that share several kinds of unit, such as people and photos.

    ``units`` has a row for each observation, and a column for each kind. Every unit gets a random
    weight, and ``statistic`` is given each row's product of them.
    """
    rng = np.random.default_rng(seed)
    kinds = [pd.factorize(units[name], use_na_sentinel=False)[0] for name in units]
    found = []
    for _ in range(resamples):
        weights = [rng.standard_exponential(codes.max() + 1)[codes] for codes in kinds]
        found.append(statistic(np.prod(weights, axis=0)))
    low, high = np.nanquantile(found, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(float(statistic(np.ones(len(units)))), float(low), float(high))


def tabulate(estimates: Mapping, *keys: str) -> pd.DataFrame:
    """A row for each estimate of a dict: its key, then ``estimate``, ``low`` and ``high``.

    ``keys`` names the key's column, or a column for each part of a key that is a tuple.
    """
    rows = [(*(key if len(keys) > 1 else [key]), *one) for key, one in estimates.items()]
    return pd.DataFrame(rows, columns=[*keys, "estimate", "low", "high"])
