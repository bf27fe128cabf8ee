"""The three slopes under other seeds, overlap, shared noise and a ceiling."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import estimates, figures
from vizattn_chapters.shared.statements import STEPS
from vizattn_chapters.slopes.artefacts import OVERLAP, TEXTBOOK, CrossFit
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit
from vizattn_core.analysis.terms import along
from vizattn_core.report import prose, verdicts

CROSS_FIT = {
    "plain": "all images for both",
    "same_half": "one half for both",
    "uncorrected": "one half each",
    "corrected": "one half each, corrected",
}


def forests(by_seed: pd.DataFrame) -> list[go.Figure]:
    """A figure for each property of `slopes_by_seed`."""
    found = []
    for name in by_seed.property.unique():
        table = by_seed[by_seed.property == name].set_index("method")
        rows = {str(method): estimates.of_row(row) for method, row in table.iterrows()}
        meanings = dict.fromkeys(rows, name) | {TEXTBOOK: "baseline"}
        x = f"Points for {estimates.step(name)}"
        found.append(figures.forest(rows, x, meanings, name.capitalize(), 100 * STEPS[name][0]))
    return found


def reuse(table: pd.DataFrame) -> str:
    """How far the networks are from being independent points."""
    uses = table.categories.str.split().explode().value_counts()
    return (
        f"The {len(table)} networks of {prose.count(table.seed.nunique(), 'seed')} cover"
        f" {table.categories.nunique()} distinct sets, and the median category belongs to"
        f" {uses.median():.0f} of those networks."
    )


def sentences(by_seed: pd.DataFrame, pooled: Mapping[str, Fit]) -> str:
    """A line for each slope, over all the seeds."""
    lines = []
    for name, fit in pooled.items():
        rows = by_seed[by_seed.property == name].set_index("method")
        each = 100 * STEPS[name][0] * rows.estimate.filter(like="seed")
        width = rows.high - rows.low
        lines.append(
            f"- {estimates.sentence(fit, name)} Single seeds give"
            f" {prose.interval(each.min(), each.max(), 1)}. The interval is"
            f" {prose.number(width[OVERLAP] / (width[TEXTBOOK] or np.nan), 1)} times as wide as"
            " the textbook one."
        )
    return "\n".join(lines)


def came_along(adjusted: Mapping[str, Fit]) -> str:
    """Each slope with the others held fixed, and which of those moves with it most."""
    lines = []
    for name, fit in adjusted.items():
        rows = fit.rows[fit.terms.columns].select_dtypes("number")
        rows = rows.assign(**{column: along(rows, column) for column in rows})
        ties = rows.corr().get(name, pd.Series()).drop(name, errors="ignore").dropna()
        closest = (
            f" In these sets, {name} and {estimates.name(other)} have r ="
            f" {prose.number(ties[other])}."
            for other in ties.abs().nlargest(1).index
        )
        lines.append(f"- {estimates.sentence(fit, name)}{''.join(closest)}")
    return "\n".join(lines)


def cross_fit_figure(found: CrossFit) -> go.Figure:
    """The difficulty slope, by the images that give x and y."""
    rows = {label: getattr(found, name) for name, label in CROSS_FIT.items()}
    meanings = dict.fromkeys(rows, "baseline") | {CROSS_FIT["corrected"]: "difficulty"}
    return figures.forest(rows, "Slope of the gain on difficulty", meanings)


def cross_fit_text(found: CrossFit) -> str:
    """Whether shared noise inflates the difficulty slope."""
    if np.isnan(found.uncorrected.value):
        return (
            "This test cannot be run here: it needs at least two test images in every category, and"
            " sets that differ in difficulty."
        )
    start = (
        f"The plain slope is {prose.number(found.plain.value)}. With x and y kept apart it is"
        f" {prose.number(found.uncorrected.value)}, and the reliability of x is"
        f" {verdicts.amount(found.reliability, verdicts.PLAIN)}."
    )
    if np.isnan(found.corrected.value):
        return f"{start} That is too uncertain to divide by, so there is no corrected slope."
    return (
        f"{start} The corrected slope is {verdicts.amount(found.corrected, verdicts.PLAIN)}."
        f" The plain one less the corrected one is"
        f" {verdicts.amount(found.inflation, verdicts.PLAIN)}. **{_noise(found)}**"
    )


def _noise(found: CrossFit) -> str:
    if np.isnan(found.inflation.low):
        return "Shared noise cannot be tested."
    largest = prose.number(found.inflation.high)
    return verdicts.by_sign(
        found.inflation,
        "Shared noise inflates the difficulty slope.",
        "Shared noise hides part of the difficulty slope.",
        f"Shared noise adds at most {largest} to the difficulty slope of"
        f" {prose.number(found.plain.value)}, and perhaps nothing.",
    )


def room_figure(curved: Fit) -> go.Figure:
    """The gain against difficulty, under the line that it cannot pass."""
    ends = [0, curved.rows.difficulty.max()]
    figure = figures.fitted(curved, "difficulty").update_layout(showlegend=True)
    figure.update_traces(marker={"size": 5, "opacity": 0.5})
    return figures.add_line(figure, ends, ends, "baseline", "the ceiling", "dash")


def share_figure(held: Fit, alone: Fit | None = None, title: str = "") -> go.Figure:
    """The share of errors removed, against difficulty."""
    figure = figures.fitted(held, "difficulty", alone, title=title)
    figure.update_traces(marker={"size": 5, "opacity": 0.5})
    low = min(0, held.rows[held.outcome].min())
    return figure.update_yaxes(range=[low, 1.05], tickformat=".0%")


def bend(curvature: Estimate) -> str:
    """`curvature` is the coefficient of difficulty²."""
    words = verdicts.by_sign(
        curvature,
        "bends upward, not downward as the thesis expected of a ceiling",
        "bends downward, as the thesis expected of a ceiling",
        "shows no clear bend",
    )
    evidence = verdicts.evidence(curvature, verdicts.PLAIN)
    return f"The curve {words}: the coefficient of difficulty² is {evidence}."


def shares(fits: Sequence[Fit]) -> str:
    """A line on difficulty for each fit."""
    return "\n".join(f"- {estimates.sentence(fit, 'difficulty')}" for fit in fits)


def room_verdict(slope: Estimate) -> str:
    """`slope` is that of the share of errors removed, on difficulty."""
    if np.isnan(slope.low):
        return "These sets cannot tell whether room to improve explains the slope."
    return verdicts.by_sign(
        slope,
        "So hard sets gain more than their extra room explains.",
        "So room to improve more than explains the slope: for their errors, hard sets gain less.",
        "So room to improve may be all that there is to the slope.",
    )


def ceiling_verdict(held: Fit, lead: Fit) -> str:
    """From the share's fit, and the same fit for its lead over the restriction's share."""
    slope, beyond = held.slope("difficulty"), lead.slope("difficulty")
    if not verdicts.is_clear(slope):
        return room_verdict(slope)
    mark = verdicts.by_sign(
        estimates.scaled(beyond, np.sign(slope.value)),
        "That holds more strongly for attention than for the restriction.",
        "That holds more strongly still for the restriction, so it is no mark of attention.",
        "That is not clearly truer of attention than of the restriction.",
    )
    return f"{room_verdict(slope)} {mark}"


def answer(share: Estimate, slope: Estimate, held: str = "") -> dict[str, str]:
    """What the opening page's answer takes from this chapter, if the share could be measured."""
    how = verdicts.by_sign(
        slope,
        "a larger share in hard tasks",
        "a smaller share in hard tasks",
        "a share with no clear link to the task's difficulty",
    )
    text = f"Attention mends {prose.percent(share.value)} of errors: {held}{how}."
    return {"answer": text} if np.isfinite(slope.low) else {}


def conclusion(
    adjusted: Mapping[str, Fit], crossed: CrossFit, share: Estimate, held: Fit
) -> dict[str, str]:
    """`share` is the mean share of errors removed, and `held` its fit."""
    others = estimates.held_fixed(held, "difficulty")
    finding = f"{overall(adjusted, crossed)} {estimates.sentence(held, 'difficulty')}"
    return {"finding": finding} | answer(share, held.slope("difficulty"), others)


def overall(fits: Mapping[str, Fit], crossed: CrossFit) -> str:
    first = next(iter(fits.values()))
    others = " and for the other properties" * any(len(f.terms.columns) > 1 for f in fits.values())
    return (
        f"Over {prose.count(first.rows.seed.nunique(), 'seed')}, and allowing for overlapping"
        f" sets{others}, {estimates.outcome(first)}"
        f" {estimates.trends(estimates.slope(fit, name) for name, fit in fits.items())}."
        f" {_noise(crossed)}"
    )
