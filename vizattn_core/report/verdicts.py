"""Claims worded from their 95% intervals, so that none says more than its data do.

For example::

    sentence(lead, ("It beats the rival", "It trails the rival", "The two cannot be told apart"))
    # It beats the rival: +2.1 points (95% interval 1.5 to 2.7).

An estimate is any (value, low, high). By default it is a change in accuracy, shown in points.
"""

from collections.abc import Iterable, Mapping
from math import floor, isnan, log10
from typing import Any, NamedTuple

import pandas as pd

from vizattn_core.measures import Fit
from vizattn_core.report import prose

Interval = tuple[float, float, float]


class Units(NamedTuple):
    """How an estimate is shown: multiplied by `scale`, to `digits` places, with `name` after it."""

    scale: float = 1
    digits: int = 2
    name: str = ""


PLAIN, POINTS = Units(), Units(100, 1, " points")
TREND = ("rises", "falls", "shows no clear trend")
# The usual step for which a slope on a set's property is quoted. Size is in doublings.
STEPS = {"difficulty": 0.1, "size": 1, "similarity": 0.1}
# The columns of `Study.table` that are accuracies, and so are quoted in points.
ACCURACIES = {
    "delta_in": "the gain",
    "delta_out": "the change in out-of-set accuracy",
    "attn_in": "in-set accuracy",
    "attn_out": "out-of-set accuracy",
    "base_in": "the baseline's in-set accuracy",
    "base_out": "the baseline's out-of-set accuracy",
}


def by_sign(estimate: Interval, above: str, below: str, unclear: str) -> str:
    """The words that the interval supports."""
    _, low, high = estimate
    return above if low > prose.ROUNDING else below if high < -prose.ROUNDING else unclear


def is_clear(estimate: Interval) -> bool:
    """Whether the interval excludes zero."""
    return bool(by_sign(estimate, "above", "below", ""))


def amount(estimate: Interval, units: Units = POINTS) -> str:
    """As "+2.1 points (95% interval 1.5 to 2.7)"."""
    value, low, high = (units.scale * number for number in estimate)
    if isnan(value):
        return "not measurable here"
    shown = prose.number(value, units.digits, signed=bool(units.name)) + units.name
    if isnan(low):
        return f"{shown} (too little data for an interval)"
    return f"{shown} (95% interval {prose.interval(low, high, units.digits)})"


def could_find(estimate: Interval) -> float:
    """The size of effect that a design with this interval would find four times in five."""
    _, low, high = estimate
    return (high - low) / 2 * (1.96 + 0.84) / 1.96


def sentence(estimate: Interval, words: Iterable[str], units: Units = POINTS) -> str:
    """Of the three `words` of `by_sign`, those that the interval supports, and then the estimate.

    A null is followed by what the design could have found.
    """
    said = f"{by_sign(estimate, *words)}: {amount(estimate, units)}."
    if is_clear(estimate) or isnan(size := units.scale * could_find(estimate)):
        return said
    shown = prose.number(size, units.digits) + units.name
    return f"{said} This design would usually find an effect of {shown} or more."


def slope_sentence(
    fit: Any, column: str, outcomes: Mapping[str, str] | None = None, step: float | None = None
) -> str:
    """What a formula says about one column, as plain text that follows any edit of the formula.

    ``fit`` is a ``measures.Fit``, or the results of a formula from statsmodels. The slope is quoted
    for a ``step``: by default 0.1 of difficulty or similarity, a doubling of size, or a standard
    deviation of any other column. Accuracies are quoted in points. ``outcomes`` names those that
    ``Study.table`` lacks, as in ``{"lead": "the lead over the rival"}``.
    """
    fit, name = Fit.of(fit), column.replace("_", " ")
    if column not in fit.columns:
        return f"This formula leaves out {name}, and so says nothing of its effect."
    held = prose.listing(other.replace("_", " ") for other in fit.columns if other != column)
    slope = fit.slope(column)
    if isnan(slope.low):
        apart = f" apart from that of {held}" if held else ""
        return f"These sets are too few, or too alike in {name}, to measure its effect{apart}."

    step = step or STEPS.get(column)
    if step is None:
        step, each = fit.rows[column].std(), f"standard deviation of {name}"
    elif column == "size":
        each = "doubling of the set" if step == 1 else f"{step:.2g} doublings of the set"
    else:
        each = f"{step:.2g} of {name}"
    if not fit.is_straight(column):
        each += ", on average"
    slope = slope.scaled(step)
    largest = max(abs(slope.low), abs(slope.high))

    accuracies = {**ACCURACIES, **(outcomes or {})}
    subject = accuracies.get(fit.outcome, f"the outcome {fit.outcome}")
    subject = f"With {held} held fixed, {subject}" if held else subject[0].upper() + subject[1:]
    units = POINTS if fit.outcome in accuracies else _two_figures(largest)
    shown = slope.scaled(units.scale)
    r2 = "" if isnan(fit.r2) else f" R² = {prose.number(fit.r2)};"
    said = (
        f"{subject} {by_sign(slope, *TREND)} with {name}:"
        f" {prose.number(shown.value, units.digits, signed=True)}{units.name} for each {each} (95%"
        f" interval {prose.interval(shown.low, shown.high, units.digits)};{r2}"
        f" n = {len(fit.rows)})."
    )
    if is_clear(slope):
        return said
    bound = prose.number(units.scale * largest, units.digits)
    return f"{said} That leaves open a slope of up to {bound}{units.name}."


def _two_figures(size: float) -> Units:
    return Units(digits=max(0, 1 - floor(log10(size)))) if size > prose.ROUNDING else PLAIN


def table(estimates: Mapping[str, Interval], units: Units = POINTS) -> pd.DataFrame:
    """A row for each named estimate, with its interval, its verdict and what it could find."""
    return pd.DataFrame(
        {
            "Comparison": name,
            units.name.strip().capitalize() or "Estimate": units.scale * one[0],
            "95% interval": prose.interval(
                units.scale * one[1], units.scale * one[2], units.digits
            ),
            "Verdict": by_sign(one, "above zero", "below zero", "unclear"),
            "Could find": units.scale * could_find(one),
        }
        for name, one in estimates.items()
    )
