"""Signal detection: how well the answers tell trials with the target from trials without."""

import numpy as np
import pandas as pd
from scipy import special

from vizattn_core.measures.columns import Names, is_missing, is_true, require, unanswered
from vizattn_core.measures.groups import Group, for_each_group
from vizattn_core.tables import refuse_rows


def detection(results: pd.DataFrame, by: Names = None, unit: str | None = None) -> pd.DataFrame:
    """Signal detection, from the columns ``present`` and ``answer``. Missed trials are left out.

    ``hits`` is the share of yes answers with the target there, and ``false_alarms`` without.
    ``d_prime`` is the sensitivity, and a ``criterion`` below 0 leans toward yes. For these two, a
    share of 0 or 1 is moved inward by half a trial, but never past the other share. So an observer
    who always gives one answer has a d′ of 0.

    ``auc`` is the area under the ROC curve, on the ``auc_trials`` that have ``evidence``. It is
    missing for a table that has none, such as people's.
    """
    require(results, ["present", "answer"])
    present, missed = is_true(results["present"], np.ones(len(results), bool)), unanswered(results)
    yes, evidence = is_true(results["answer"], ~missed), _evidence(results)
    kinds = present & yes, present & ~missed, ~present & yes, ~present & ~missed
    has_evidence = ~missed & ~np.isnan(evidence)

    def measure(group: Group) -> dict:
        counts = np.stack([group.count(kind) for kind in kinds], -1)  # (units, 4)
        rows = group.rows[has_evidence[group.rows]]
        sides = evidence[rows[present[rows]]], evidence[rows[~present[rows]]]
        return {  # pandas prints a wide table's last columns, so those matter most
            "missed": missed[group.rows].sum(),
            "auc_trials": len(rows),
            **{name: float(value) for name, value in from_counts(counts.sum(0)).items()},
            "auc": share_beaten(*sides).mean() if all(map(len, sides)) else np.nan,
        }

    return for_each_group(results, by, unit, measure)


def from_counts(counts: np.ndarray) -> dict[str, np.ndarray]:
    """The rates, d′ and the criterion, for any number of tables of counts.

    The last axis holds the hits, the trials with the target, the false alarms and those without.
    """
    yes, trials = counts[..., 0::2], np.where(counts[..., 1::2] > 0, counts[..., 1::2], np.nan)
    rates, moved = yes / trials, np.clip(yes, 0.5, trials - 0.5) / trials
    moved = np.select(
        [rates == 1, rates == 0],
        [moved.max(-1, keepdims=True), moved.min(-1, keepdims=True)],
        moved,
    )
    z = special.ndtri(moved)
    return {
        "hits": rates[..., 0],
        "false_alarms": rates[..., 1],
        "d_prime": z[..., 0] - z[..., 1],
        "criterion": -(z[..., 0] + z[..., 1]) / 2,
    }


def signal_detection(with_target: np.ndarray, without: np.ndarray) -> dict[str, float]:
    """The rates, d′ and the criterion, from the yes answers on the two kinds of trial."""
    counts = np.array([with_target.sum(), len(with_target), without.sum(), len(without)])
    return {name: float(value) for name, value in from_counts(counts).items()}


def share_beaten(present: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """For each trial with a target, the share of trials without one that had less evidence.

    A tie counts half. The mean is the area under the ROC curve. Missing evidence neither beats
    nor is beaten: such a trial's own share is missing, and no other's counts it.
    """
    ordered = np.sort(np.asarray(absent)[~np.isnan(absent)])
    below = np.searchsorted(ordered, present, "left") + np.searchsorted(ordered, present, "right")
    return np.where(np.isnan(present), np.nan, below / (2 * len(ordered)))


def _evidence(results: pd.DataFrame) -> np.ndarray:
    if "evidence" not in results:
        return np.full(len(results), np.nan)
    column = results["evidence"]
    numbers = pd.to_numeric(column, errors="coerce")
    refuse_rows(numbers.isna() & ~is_missing(column), column, "evidence is not a number")
    return numbers.to_numpy(float, na_value=np.nan)
