"""What a cue to the place is worth to an observer that has no limit of capacity."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from vizattn_chapters.shared.checks import mean_interval

_X = np.linspace(-8, 16, 2401)


def d_prime(area: ArrayLike) -> np.ndarray:
    """From the area under the ROC curve, as for normal evidence of equal spread."""
    return np.sqrt(2) * ndtri(area)


def max_rule_ratio(uncued: ArrayLike, items: int = 4) -> np.ndarray:
    """d′ with a cue over d′ without, for an observer that answers by its strongest item.

    Each item gives normal evidence. The cue only lets it ignore the others (Palmer, Verghese and
    Pavel 2000).
    """
    cued = np.linspace(0.01, 7, 300)
    absent, present = ndtr(_X) ** items, ndtr(_X - cued[:, None]) * ndtr(_X) ** (items - 1)
    areas = (np.diff(present) * (absent[1:] + absent[:-1]) / 2).sum(1)
    return np.interp(np.asarray(uncued), d_prime(areas), cued / d_prime(areas))


def cue_ratios(table: pd.DataFrame) -> pd.DataFrame:
    """For each `noise`: the mean d′ without a cue, and how many times it is with one.

    `table` has the `auc` of each `target` and `cue`. The interval takes the targets as independent.
    """
    margin, rows = 1 / table.trials, []  # an area of 1 moves in by half a trial of each kind
    table = table.assign(d_prime=d_prime(table.auc.clip(margin, 1 - margin)))
    for noise, some in table.groupby("noise"):
        wide = some.pivot_table("d_prime", "target", "cue")
        ratio = wide.valid.mean() / wide.none.mean()
        interval = mean_interval(ratio + (wide.valid - ratio * wide.none) / wide.none.mean())
        rows.append((noise, wide.none.mean(), *interval))
    found = pd.DataFrame(rows, columns=["noise", "d_prime", "ratio", "low", "high"])
    return found.assign(unlimited=max_rule_ratio(found.d_prime))
