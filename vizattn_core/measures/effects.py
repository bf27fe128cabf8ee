"""Any measure by its name: its level in each group, its differences and its slope."""

from typing import Any

import numpy as np
import pandas as pd

from vizattn_core.errors import VizattnError, did_you_mean, first_few
from vizattn_core.measures import influence
from vizattn_core.measures.columns import (
    Names,
    as_numbers,
    is_missing,
    require,
    right_and_missed,
    unanswered,
)
from vizattn_core.measures.correctness import accuracy
from vizattn_core.measures.estimates import MISSING, Estimate, mean, student
from vizattn_core.measures.groups import Group, for_each_group, split_by
from vizattn_core.measures.influence import Measured
from vizattn_core.measures.sensitivity import DETECTION, Detection
from vizattn_core.tables import as_text, refuse_rows

DISPLAY_UNITS = ("photo", "file", "trial")
ROUNDING = 1e-12


def summary(
    results: pd.DataFrame, measure: str, by: Names = None, unit: str | None = None
) -> pd.DataFrame:
    """One ``measure`` for each group, as ``estimate``, with its 95% interval, ``low`` to ``high``.

    ``measure`` is ``"accuracy"``, a measure of ``detection`` such as ``"d_prime"``, or a column of
    numbers such as ``"rt"``, whose mean is taken without its empty cells.
    """
    if measure == "accuracy" and "correct" in results:
        return accuracy(results, by, unit).rename(columns={"accuracy": "estimate"})
    read = _Measure(results, measure)

    def level(group: Group) -> dict:
        if read.detection:
            found = read.detection.estimate(measure, group)
        else:
            found = influence.interval(influence.average(read.values[group.rows]), group.units)
        return read.columns(group, "estimate", found)

    return for_each_group(results, by, unit, level)


def compare(
    results: pd.DataFrame,
    measure: str,
    column: str,
    baseline: Any = None,
    by: Names = None,
    unit: str | None = None,
) -> pd.DataFrame:
    """How far ``measure`` lies above the ``baseline``'s, for each other value of ``column``.

    ``measure`` is as for ``summary``, and ``baseline`` is by default the column's first value.
    The result has the ``difference``, and its 95% interval, ``low`` to ``high``.

    Trials are paired by ``unit``. For participants, this is a paired t test on their own values,
    and ``units`` counts those who have both. If they all have just one, the two groups get
    Welch's test. With photos or displays as units, the trials of each condition are pooled.
    """
    require(results, column)
    conditions = results[column]
    refuse_rows(pd.Series(is_missing(conditions)), conditions, f"{column} is empty")
    names = as_text(conditions)
    first = conditions.groupby(names, sort=False).first()
    wanted = names[:1] if baseline is None else as_text(pd.Series([baseline]))
    if len(first) < 2 or wanted[0] not in first:
        raise VizattnError(
            f"compare needs the baseline {baseline!r} and another value of {column}, which has"
            f" {first_few(first.tolist(), 10) or 'none'}."
        )
    is_baseline, tables = names == wanted[0], []
    for name, value in first.drop(wanted[0]).items():
        both = is_baseline | (names == name)
        table = _trend(results[both], measure, 1.0 * ~is_baseline[both], by, unit, "difference")
        if column in table:
            raise VizattnError(f"{column} is compared, so the result cannot also be by it.")
        place = table.columns.get_loc("unit")
        table.insert(place, "baseline", first[wanted[0]])
        table.insert(place, column, value)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def slope(
    results: pd.DataFrame, measure: str, over: str, by: Names = None, unit: str | None = None
) -> pd.DataFrame:
    """The change in ``measure`` for each unit of the column ``over``, such as one more item.

    ``measure`` is as for ``summary``. The result has the ``slope`` of a straight line, and its 95%
    interval, ``low`` to ``high``. For participants, this is a t test on their own slopes, and
    ``units`` counts those who have one. ``over`` may also differ from trial to trial, as a model's
    ``evidence`` does, if the measure is accuracy or a column.
    """
    require(results, over)
    x = as_numbers(results[over])
    refuse_rows(pd.Series(np.isnan(x)), results[over], f"{over} is empty")
    return _trend(results, measure, x, by, unit, "slope")


class _Measure:
    """Either each trial has a value, which is averaged, or the measure is one of `detection`."""

    def __init__(self, table: pd.DataFrame, name: str) -> None:
        self.name, self.missed = name, unanswered(table)
        self.values, self.detection = np.empty(0), None
        if name == "accuracy" and "correct" in table:
            right, self.missed = right_and_missed(table)
            self.values = right.astype(float)
        elif name in table:
            self.values = as_numbers(table[name])
        elif name in DETECTION:
            self.detection = Detection(table)
        else:
            hint = did_you_mean(name, ["accuracy", *DETECTION, *map(str, table)], 1)
            raise VizattnError(
                f"{name!r} is neither a measure of these trials nor a column of theirs.{hint}"
            )

    def columns(self, group: Group, name: str, found: Estimate) -> dict:
        missed = self.missed[group.rows].sum()
        return {"missed": missed, name: found.value, "low": found.low, "high": found.high}

    def level(self, rows: np.ndarray) -> float:
        if self.detection:
            return self.detection.measure(self.name, rows).value
        return influence.average(self.values[rows]).value

    def slope(self, rows: np.ndarray, x: np.ndarray) -> Measured:
        """On `x`, which has a value for each of `rows`. It is missing if they do not differ."""
        if not self.detection:
            return _line(x, self.values[rows])
        cells = split_by(np.unique(x, return_inverse=True)[1])
        measured = [self.detection.measure(self.name, rows[cell]) for cell in cells]
        levels, values = x[[cell[0] for cell in cells]], np.array([m.value for m in measured])
        weights, parts, unseen = _weights(levels, values), np.zeros(len(rows)), 0
        for weight, cell, one in zip(weights, cells, measured, strict=True):
            if weight:
                parts[cell] = weight * one.parts
                unseen += weight**2 * one.unseen
        return Measured(_line(levels, values).value, parts, unseen)


def _weights(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The weight of each y in the slope of least squares. A missing one has none."""
    known = ~np.isnan(y)
    if not known.any() or not np.ptp(x[known]):
        return np.zeros(len(x))
    centred = np.where(known, x - x[known].mean(), 0)
    return centred / np.sum(centred**2)


def _line(x: np.ndarray, y: np.ndarray) -> Measured:
    weights = _weights(x, y)
    if not weights.any():
        return Measured(np.nan, weights)
    centred = np.nan_to_num(y - np.nanmean(y))
    value = weights @ centred
    if abs(value) < ROUNDING * (abs(weights) @ abs(centred)):  # or an exact tie would seem clear
        value = 0.0
    residuals = centred - value * weights / np.sum(weights**2)
    return Measured(value, weights * residuals)


def _trend(
    table: pd.DataFrame, measure: str, x: np.ndarray, by: Names, unit: str | None, name: str
) -> pd.DataFrame:
    """A difference between two conditions is the slope on an `x` of 0 and 1."""
    read = _Measure(table, measure)

    def trend(group: Group) -> dict:
        count = group.units.max() + 1
        has_many = group.unit not in DISPLAY_UNITS and group.has_many_trials
        if group.unit == "participant" or has_many:
            count, found = _of_own_values(read, group, x)
        else:
            own_x = x[group.rows]
            is_paired = pd.Series(own_x).groupby(group.units).nunique().max() > 1
            measured = read.slope(group.rows, own_x)
            found = influence.interval(measured, group.units, fitted=1 if is_paired else 2)
        return {"units": count} | read.columns(group, name, found)

    return for_each_group(table, by, unit, trend)


def _of_own_values(read: _Measure, group: Group, x: np.ndarray) -> tuple[int, Estimate]:
    """How many units have a part in the slope, and the slope."""
    own_rows = group.own_rows()
    varied = sum(np.ptp(x[rows]) > 0 for rows in own_rows)
    if 0 < varied < len(own_rows) / 2:
        raise VizattnError(
            f"Only {varied} of {len(own_rows)} values of {group.unit} are in more than one"
            " condition, so the trials are neither paired nor in separate groups. Check for a name"
            " that two people used, or leave the others out."
        )
    if varied:
        slopes = np.array([read.slope(rows, x[rows]).value for rows in own_rows])
        return np.isfinite(slopes).sum(), mean(slopes)
    levels = np.array([read.level(rows) for rows in own_rows])
    known = np.isfinite(levels)
    return known.sum(), _between(x[[rows[0] for rows in own_rows]][known], levels[known])


def _between(x: np.ndarray, y: np.ndarray) -> Estimate:
    """The slope across units that each have one `x`."""
    from scipy import stats  # slow to import

    distinct, sizes = np.unique(x, return_counts=True)
    if len(distinct) < 2:
        return MISSING
    line = stats.linregress(x, y)
    if len(distinct) > 2 or sizes.min() == 1:  # a lone unit is taken to vary as the others do
        return student(line.slope, line.stderr, len(x) - 2)
    test = stats.ttest_ind(y[x == distinct[1]], y[x == distinct[0]], equal_var=False)
    low, high = np.divide(test.confidence_interval(), np.ptp(distinct))
    return Estimate(line.slope, low, high)
