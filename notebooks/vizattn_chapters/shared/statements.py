"""Sentences on an experiment's results, worded by what the numbers turn out to be.

A `fit` is the result of a statsmodels formula, or a `Regression`. The sentences are plain text.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vizattn_chapters.shared import published
from vizattn_core.analysis import formulas
from vizattn_core.analysis.formulas import Effect, Fit
from vizattn_core.analysis.regression import Regression
from vizattn_core.report import plots, prose, style, verdicts
from vizattn_core.study.networks import Network, training_notes

if TYPE_CHECKING:
    from vizattn_core.study import Study

# The step in each property for which a slope is quoted, and its name.
STEPS = {
    "difficulty": (0.1, "each 0.1 of difficulty"),
    "size": (1, "each doubling of the set"),
    "similarity": (0.1, "each 0.1 of similarity"),
}
# The outcomes that are accuracies, and so are quoted in points.
OUTCOMES = {
    "delta_in": "the gain",
    "delta_out": "the change in out-of-set accuracy",
    "attn_in": "in-set accuracy",
    "attn_out": "out-of-set accuracy",
    "base_in": "the baseline's in-set accuracy",
    "base_out": "the baseline's out-of-set accuracy",
}
ROUNDING = 0.005  # the thesis printed its slopes to two decimals


def finding(name: str, fit: Fit) -> str:
    """The slope on the property `name`, with its interval."""
    found = formulas.effect(fit, name)
    if not found.in_formula:
        return f"This formula leaves out {name}, and so says nothing of its effect."
    if np.isnan(found.slope_low):
        apart = f" apart from that of {prose.listing(found.held)}" if found.held else ""
        return f"These sets are too few, or too alike in {name}, to measure its effect{apart}."
    step, unit = STEPS.get(name, (1, f"each unit of {name}"))
    slope = _slope(found, step)
    units = _units(found.outcome, slope)
    value, low, high = (prose.number(units.scale * x, units.digits, signed=True) for x in slope)
    subject = OUTCOMES.get(found.outcome, f"the outcome {found.outcome}")
    if found.held:
        subject = f"with {prose.listing(found.held)} held fixed, {subject}"
    r2 = "" if np.isnan(found.r2) else f" R² = {prose.number(found.r2)};"
    sentence = (
        f"{subject[0].upper()}{subject[1:]} {verdicts.by_sign(slope, *verdicts.TREND)} with {name}:"
        f" {value}{units.name} for {unit}{'' if found.straight else ', on average'}"
        f" (95% interval {low} to {high};{r2} {found.n} networks)."
    )
    if verdicts.is_clear(slope):
        return sentence
    largest = prose.number(units.scale * verdicts.largest_open(slope), units.digits)
    return f"{sentence} That leaves open a slope of up to {largest}{units.name}."


def _slope(found: Effect, step: float = 1) -> verdicts.Interval:
    return step * found.slope, step * found.slope_low, step * found.slope_high


def _units(outcome: str, slope: verdicts.Interval) -> verdicts.Units:
    """Points for an accuracy. Anything else gets about two significant figures."""
    if outcome in OUTCOMES:
        return verdicts.POINTS
    magnitude = np.floor(np.log10(verdicts.largest_open(slope) or 1))
    return verdicts.Units(digits=int(max(0, 1 - magnitude)))


def beside_thesis(name: str, fit: Fit) -> str:
    """Whether the slope has the printed one's sign, and how the two compare in size."""
    found = formulas.effect(fit, name)
    if found.outcome != "delta_in" or not found.in_formula:
        return f"The thesis fitted the gain to {name}, so it has no figure to set beside this one."
    (step, unit), printed = STEPS[name], published.TABLE_3.slope[name]
    amount = prose.number(100 * step * printed, 1 if step < 1 else 0, signed=True)
    alone = ", with nothing held fixed" if found.held else ""
    quoted = f"The thesis printed {amount} points for {unit}{alone}."
    if not verdicts.is_clear(_slope(found)):
        return f"{quoted} This run neither confirms that direction nor reverses it."
    if found.slope * printed < 0:
        return f"{quoted} This run finds the opposite direction."
    least, most = sorted(map(abs, (found.slope_low, found.slope_high)))
    if least <= abs(printed) + ROUNDING and most >= abs(printed) - ROUNDING:
        return f"{quoted} This run finds the same direction, and its interval holds that value."
    ratio = prose.interval(least / (abs(printed) + ROUNDING), most / (abs(printed) - ROUNDING), 1)
    steeper = f"by its interval, the slope is {ratio} times as steep"
    return f"{quoted} This run finds the same direction: {steeper}."


def line_caption(name: str, fit: Fit) -> str:
    """What `plots.fitted` has drawn, in Markdown."""
    found = formulas.effect(fit, name)
    held = f", averaged over the sets' {prose.plain(prose.listing(found.held))}" * bool(found.held)
    caption = f"The fitted line with its 95% band{held}."
    if found.outcome != "delta_in":
        return caption
    return f"{caption} The dashed line is the thesis's, for VGG16 on ImageNet (its Figure 15)."


def in_plain_words(name: str, fit: Fit) -> str:
    """When attention helps more, with no number."""
    clauses = (
        f"Attention helps more {when}.".replace(" it ", " the task ").replace(
            " its ", " the task's "
        )
        for when in verdicts.CLAUSES[name]
    )
    return verdicts.by_sign(_slope(formulas.effect(fit, name)), *clauses, "")  # type: ignore


def opening(name: str, fit: Fit, study: "Study", networks: Sequence[Network]) -> dict[str, Any]:
    """What an experiment's chapter records for the opening page. `fit` is of the gain on `name`."""
    found, thesis = (
        formulas.effect(fit, name),
        published.load_family(study.settings.published, name),
    )
    figure = plots.fitted(fit, name, thesis=thesis, height=250)
    return {
        "finding": f"{in_plain_words(name, found)} {finding(name, found)}".strip(),
        "trend": prose.trend(found.slope_low, found.slope_high),
        "notes": study.notes,
        "undertrained": bool(training_notes(list(networks), study.recipe)),
        "key_figure": style.as_json(figure.update_layout(showlegend=False)),
    }


def span(values: pd.Series, digits: int = 2) -> str:
    """A column's range as "from 0.21 to 0.74"."""
    return f"from {prose.interval(values.min(), values.max(), digits)}"


def trade(table: pd.DataFrame) -> str:
    """What attention did to accuracy inside the sets and outside them."""
    sentences = []
    for side, column in (("In-set", "delta_in"), ("Out-of-set", "delta_out")):
        if len(change := table[column].dropna()):
            moves = {"goes up": (change > 0).sum(), "goes down": (change < 0).sum()}
            told = prose.listing(f"{verb} in {n}" for verb, n in moves.items() if n)
            sentences.append(
                f"{side} accuracy {told or 'changes in none'} of"
                f" {prose.count(len(change), 'network')}, with a mean change of"
                f" {prose.points(change.mean(), signed=True)}."
            )
    return " ".join(sentences)


def drift(table: pd.DataFrame) -> str:
    """`checks.drift` in words: how far the fixed properties move, and with what."""
    sentences = []
    for row in table.dropna(subset="least").itertuples():
        name, digits = row.property, 0 if row.property == "size" else 3
        if row.least == row.most:
            sentences.append(f"Every set has {name} {prose.number(row.most, digits)}.")
            continue
        rho = (row.rho, row.low, row.high)
        sentences.append(
            f"{name.capitalize()} runs from {prose.interval(row.least, row.most, digits)}, and"
            f" {verdicts.by_sign(rho, *verdicts.TREND)} with {row.varied}:"
            f" ρ is {verdicts.evidence(rho, verdicts.PLAIN)}."
        )
    return " ".join(sentences)


def extremes(table: pd.DataFrame) -> str:
    """The least and the greatest gain, each with its interval from `low` to `high`."""
    least, most = table.iloc[table.delta_in.argmin()], table.iloc[table.delta_in.argmax()]
    first, last = (verdicts.amount((row.delta_in, row.low, row.high)) for row in (least, most))
    if len(table) == 1:
        return f"The gain is {last} for {most['set']}."
    if least.delta_in == most.delta_in:
        return f"The gain is {prose.points(most.delta_in, signed=True)} for every set."
    return (
        f"The gain is least for {least['set']}, at {first}."
        f" It is greatest for {most['set']}, at {last}."
    )


def rank_order(name: str, fit: Regression) -> str:
    """Whether a property puts the sets in the order of their gains."""
    rho = (fit.rho, fit.rho_low, fit.rho_high)
    if np.isnan(fit.rho):
        return f"These sets are too few, or too alike, to rank by {name}."
    verb = verdicts.by_sign(rho, *verdicts.TREND)
    return f"The gain {verb} with {name}: ρ is {verdicts.evidence(rho, verdicts.PLAIN)}."


def rivals(leads: pd.DataFrame, units: verdicts.Units) -> str:
    """`checks.leads` in words, to follow a sentence that names the best mean."""
    others = {f"{label:g}": (lead, low, high) for label, _, lead, low, high in leads[1:].to_numpy()}
    if not others:
        return ""
    if not (close := verdicts.contenders(others)):
        name, lead = next(iter(others.items()))
        return (
            "It is clearly ahead of each of the others, and of the nearest,"
            f" {name}, by {verdicts.amount(lead, units).lstrip('+')}."
        )
    largest = max(others[name][2] for name in close)
    if np.isnan(largest):
        return "There is too little here to tell it from the others."
    return (
        f"It cannot be told from {prose.listing(close, 'or')}, where the 95% intervals leave open a"
        f" lead of up to {prose.number(units.scale * largest, units.digits)}{units.name}."
    )


def training(table: pd.DataFrame, max_epochs: int) -> str:
    """How long the networks trained."""
    capped = int((table.epochs >= max_epochs).sum())
    return (
        f"The median network trained for {table.epochs.median():.0f} epochs and the longest for"
        f" {table.epochs.max()}; {capped or 'none'} of {prose.count(len(table), 'network')}"
        f" reached the cap of {max_epochs}."
    )
