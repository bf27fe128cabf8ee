"""Accuracy, with an interval that allows for trials which share a participant or a photo."""

import numpy as np
import pandas as pd
from scipy import special

from vizattn_core.measures.columns import Names, require, right_and_missed
from vizattn_core.measures.groups import Group, for_each_group
from vizattn_core.measures.influence import Z_95, wilson, worth_if_alike


def accuracy(results: pd.DataFrame, by: Names = None, unit: str | None = None) -> pd.DataFrame:
    """The number of ``trials`` and their ``accuracy``, with a 95% interval, ``low`` to ``high``.

    A missed trial is wrong, and so is one whose ``correct`` is empty. A trial with no answer whose
    ``correct`` is true, as in a go/no-go task, is right and is not missed.

    The interval is Wilson's, for the number of independent trials that these are worth. That
    number lies between the number of units and the number of trials. The more the units differ
    from each other, the smaller it is.
    """
    require(results, "correct")
    right, missed = right_and_missed(results)

    def measure(group: Group) -> dict:
        share = right[group.rows].mean()
        low, high = wilson(share, _effective_trials(group, group.count(right)))
        return {"accuracy": share, "low": low, "high": high, "missed": missed[group.rows].sum()}

    return for_each_group(results, by, unit, measure)


def _effective_trials(group: Group, right: np.ndarray) -> float:
    """After Korn and Graubard (1998). `right` has the number of right answers of each unit."""
    sizes, trials = np.bincount(group.units), len(group.rows)
    share, fewest = right.sum() / trials, worth_if_alike(sizes)
    if len(sizes) == 1:
        return fewest
    # The spread between few units is itself uncertain, which Student's t allows for.
    allowance = (Z_95 / special.stdtrit(fewest - 1, 0.975)) ** 2
    if share in (0, 1):  # no spread can be seen, so each unit's distinct displays count once
        worth = allowance * worth_if_alike(group.distinct())
    else:
        variance = np.sum((right - share * sizes) ** 2 / (1 - sizes / trials)) / trials**2
        worth = allowance * share * (1 - share) / variance if variance else trials
    return float(np.clip(worth, fewest, trials))
