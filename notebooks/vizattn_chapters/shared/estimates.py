"""Slopes as words. A sentence names its fit's outcome, and what that fit holds fixed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit, Leads
from vizattn_core.report import prose, verdicts

OUTCOMES = {
    "delta_in": "the gain",
    "restriction": "the gain from the restriction alone",
    "left": "what is left for attention",
    "left_equal": "the lead over the equal rival",
    "share": "the share of errors that attention removes",
    "restriction_share": "the share of errors that the restriction removes",
    "share_lead": "attention's share less the restriction's",
}
STEPS = {"difficulty": 0.1, "size": 1, "similarity": 0.1}
NAMES = {"scale": "object scale"}
NAMED = 3  # of a list of any length


class Slope(NamedTuple):
    name: str
    estimate: Estimate  # for one step
    step: str
    units: verdicts.Units = verdicts.POINTS


def scaled(estimate: Estimate, factor: float) -> Estimate:
    value, *bounds = (factor * value for value in estimate)
    return Estimate(value, *sorted(bounds))


def of_row(row: pd.Series) -> Estimate:
    return Estimate(row.estimate, row.low, row.high)


def name(column: str) -> str:
    return NAMES.get(column, column.replace("_", " "))


def outcome(fit: Fit) -> str:
    return OUTCOMES.get(fit.outcome, f"“{fit.outcome}”")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def step(column: str) -> str:
    """The usual step of one of the three properties."""
    return "each doubling" if column == "size" else f"each {STEPS[column]}"


def slope(fit: Fit, column: str, sd: pd.Series | None = None) -> Slope:
    """For a property's usual step, or else a standard deviation: that in `sd`, or the fit's own."""
    if sd is not None and column in sd:
        size, unit = sd[column], "each standard deviation"
    elif column in STEPS:
        size, unit = STEPS[column], step(column)
    else:
        size, unit = fit.rows[column].std(), "each standard deviation"
    # A transformed outcome, such as a logarithm, is no longer in points.
    units = verdicts.POINTS if fit.outcome.isidentifier() else verdicts.Units(digits=3)
    return Slope(name(column), scaled(fit.slope(column), size), unit, units)


def slopes(fit: Fit, sd: pd.Series | None = None) -> list[Slope]:
    """On each of the fit's numeric columns."""
    return [
        slope(fit, column, sd) for column in fit.rows[fit.terms.columns].select_dtypes("number")
    ]


def trend(estimate: Estimate) -> str:
    return verdicts.by_sign(estimate, *verdicts.TREND)


def held_fixed(fit: Fit, column: str) -> str:
    """As "with size and similarity held fixed, ", or nothing."""
    others = [name(other) for other in fit.terms.columns if other != column]
    return f"with {prose.listing(others)} held fixed, " if others else ""


def sentence(fit: Fit, column: str, sd: pd.Series | None = None) -> str:
    """As "With size held fixed, the gain rises with difficulty: for each 0.1, +6.9 points (…)."."""
    if column not in fit.terms.columns:
        return f"The formula leaves out {name(column)}."
    found = slope(fit, column, sd)
    start = capital(held_fixed(fit, column) + outcome(fit))
    if np.isnan(found.estimate.value):
        return f"{start} has no slope on {found.name} that these sets can measure."
    evidence = verdicts.evidence(found.estimate, found.units)
    return f"{start} {trend(found.estimate)} with {found.name}: for {found.step}, {evidence}."


def trends(found: Iterable[Slope]) -> str:
    """As "rises with a, and shows no clear trend with c (at most 1.2 points for each 0.1)"."""
    groups: dict[str, list[str]] = {}
    for one in found:
        verb, text = trend(one.estimate), one.name
        if np.isnan(one.estimate.low):
            verb = "has no measurable trend"
        elif not verdicts.is_clear(one.estimate):
            text += f" ({at_most(one.estimate, one.units)} for {one.step})"
        groups.setdefault(verb, []).append(text)
    clauses = [
        f"{verb} with {prose.listing(names, 'or' if ' no ' in verb else 'and')}"
        for verb, names in groups.items()
    ]
    return ", and ".join(clauses) or "is not fitted on any property"


def at_most(estimate: Estimate, units: verdicts.Units = verdicts.POINTS) -> str:
    """The largest effect, either way, that an interval leaves open."""
    if np.isnan(largest := units.scale * verdicts.largest_open(estimate)):
        return "not measurable"
    return f"at most {prose.number(largest, units.digits)}{units.name}"


def level_with_best(leads: Leads) -> list:
    """The highest mean, and all that it does not clearly beat, from the highest down."""
    close = verdicts.contenders(leads.over)
    return [leads.best, *sorted(close, key=lambda key: leads.over[key].value)]


def some(names: Iterable[str]) -> str:
    """As "a, b, c and 4 more"."""
    first, more = (names := list(names))[:NAMED], len(names) - NAMED
    return prose.listing(first + [f"{more} more"] * (more > 0))
