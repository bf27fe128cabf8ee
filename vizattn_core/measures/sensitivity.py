"""Signal detection: how well the answers tell trials with the target from trials without."""

import numpy as np
import pandas as pd
from scipy import special

from vizattn_core.measures import influence
from vizattn_core.measures.columns import Names, as_numbers, is_true, require, unanswered
from vizattn_core.measures.estimates import Estimate, mean
from vizattn_core.measures.groups import Group, for_each_group
from vizattn_core.measures.influence import Measured

DETECTION = ("hits", "false_alarms", "auc", "criterion", "d_prime")


def detection(results: pd.DataFrame, by: Names = None, unit: str | None = None) -> pd.DataFrame:
    """Signal detection, from the columns ``present`` and ``answer``. Missed trials are left out.

    ``hits`` is the share of yes answers with the target there, and ``false_alarms`` without.
    ``d_prime`` is the sensitivity, and a ``criterion`` below 0 leans toward yes. For these two, a
    share of 0 or 1 is moved inward by half a trial, but never past the other share. So an observer
    who always gives one answer has a d′ of 0.

    ``auc`` is the area under the ROC curve, on the ``auc_trials`` that have ``evidence``. It is
    missing for a table that has none, such as people's.

    Those three have 95% intervals, in columns such as ``d_prime_low`` and ``d_prime_high``. For
    several participants they are the means of their own values, since pooling people who lean
    different ways would understate d′. With under 20 trials from each, the trials are pooled.
    """
    read = Detection(results)

    def measure(group: Group) -> dict:
        found: dict = {"missed": read.missed[group.rows].sum()}
        found["auc_trials"] = np.sum(~np.isnan(read.evidence[group.rows]))
        for name in DETECTION[:2]:
            found[name] = read.measure(name, group.rows).value
        for name in DETECTION[2:]:  # pandas prints a wide table's last columns, so d′ comes last
            found |= influence.with_bounds(name, read.estimate(name, group))
        return found

    return for_each_group(results, by, unit, measure)


class Detection:
    """The columns of a table that signal detection needs, and its measures on any of the rows."""

    def __init__(self, table: pd.DataFrame) -> None:
        require(table, ["present", "answer"])
        self.present = is_true(table["present"], np.ones(len(table), bool))
        self.missed = unanswered(table)
        self.yes = is_true(table["answer"], ~self.missed)
        evidence = as_numbers(table["evidence"]) if "evidence" in table else np.nan
        self.evidence = np.where(self.missed, np.nan, evidence)

    def estimate(self, name: str, group: Group) -> Estimate:
        if group.unit == "participant" and group.has_many_trials:
            return mean([self.measure(name, rows).value for rows in group.own_rows()])
        measured = self.measure(name, group.rows)
        if name in ("d_prime", "criterion"):
            return influence.interval(measured, group.units)
        return influence.share_interval(measured, group)

    def measure(self, name: str, rows: np.ndarray) -> Measured:
        present, yes, answered = self.present[rows], self.yes[rows], ~self.missed[rows]
        if name == "auc":
            return _area(self.evidence[rows], present)
        hits = influence.share(yes, answered & present)
        false_alarms = influence.share(yes, answered & ~present)
        if name in ("hits", "false_alarms"):
            return hits if name == "hits" else false_alarms
        found = signal_detection(yes[answered & present], yes[answered & ~present])
        z = np.array([0.5, -0.5]) * found["d_prime"] - found["criterion"]
        steepness = np.sqrt(2 * np.pi) * np.exp(z**2 / 2)  # of z, against its share
        weights = steepness * ([1, -1] if name == "d_prime" else [-0.5, -0.5])
        return influence.combined(found[name], (weights[0], hits), (weights[1], false_alarms))


def _area(evidence: np.ndarray, present: np.ndarray) -> Measured:
    """Each trial's part is that of DeLong and colleagues (1988)."""
    sides = [~np.isnan(evidence) & side for side in (present, ~present)]
    if not all(side.any() for side in sides):
        return Measured(np.nan, np.zeros(len(evidence)))
    with_target, without = evidence[sides[0]], evidence[sides[1]]
    wins, losses = share_beaten(with_target, without), share_beaten(-without, -with_target)
    area, parts = wins.mean(), np.zeros(len(evidence))
    parts[sides[0]] = (wins - area) / len(wins)
    parts[sides[1]] = (losses - area) / len(losses)
    return Measured(area, parts, 0.5 / min(len(wins), len(losses)) ** 2 if area in (0, 1) else 0)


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
