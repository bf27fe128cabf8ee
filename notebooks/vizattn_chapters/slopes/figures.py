"""The figures of the chapter `slopes`, and the words of its answer."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from vizattn_chapters.shared import figures
from vizattn_core.measures import Estimate, Fit
from vizattn_core.report import prose, verdicts

TEXTBOOK = "pooled, textbook interval"
# The step in each property for which its slope is shown, and the step's name.
STEPS = {
    "difficulty": (0.1, "each 0.1"),
    "size": (1, "each doubling"),
    "similarity": (0.1, "each 0.1"),
}
CROSS_FIT = {
    "plain": "all images for both",
    "same_half": "one half for both",
    "uncorrected": "one half each",
    "corrected": "one half each, corrected",
}
SHARE = {"share": "the share of errors that attention removes"}


def forest(name: str, slopes: Mapping[str, Estimate]) -> go.Figure:
    """One property's slope, by each method."""
    step, each = STEPS[name]
    meanings = dict.fromkeys(slopes, name) | {TEXTBOOK: "baseline"}
    return figures.forest(slopes, f"Points for {each}", meanings, name.capitalize(), 100 * step)


def cross_fit_figure(crossed: Mapping[str, Estimate]) -> go.Figure:
    """The difficulty slope, by the images that give x and y."""
    rows = {label: crossed[name] for name, label in CROSS_FIT.items()}
    meanings = dict.fromkeys(rows, "baseline") | {CROSS_FIT["corrected"]: "difficulty"}
    return figures.forest(rows, "Slope of the gain on difficulty", meanings)


def room_figure(curved: Fit) -> go.Figure:
    """The gain against difficulty, under the line that it cannot pass."""
    ends = [0, curved.rows.difficulty.max()]
    figure = figures.fitted(curved, "difficulty").update_layout(showlegend=True)
    figure.update_traces(marker={"size": 5, "opacity": 0.5})
    return figures.add_line(figure, ends, ends, "baseline", "the ceiling", "dash")


def share_figure(held: Fit, alone: Fit, title: str) -> go.Figure:
    """The share of errors removed, against difficulty."""
    figure = figures.fitted(held, "difficulty", alone, title=title)
    figure.update_traces(marker={"size": 5, "opacity": 0.5})
    low = min(0, held.rows[held.outcome].min())
    return figure.update_yaxes(range=[low, 1.05], tickformat=".0%")


def noise_verdict(inflation: Estimate) -> str:
    """`inflation` is the plain slope less the corrected one."""
    if np.isnan(inflation.low):
        return (
            "Shared noise cannot be tested here. That needs two test images in every category, and"
            " a reliability that is clearly above zero."
        )
    return verdicts.by_sign(
        inflation,
        "Shared noise inflates the difficulty slope.",
        "Shared noise hides part of the difficulty slope.",
        f"Shared noise adds at most {prose.number(inflation.high)} to the difficulty slope, and"
        " perhaps nothing.",
    )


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


def conclusion(
    adjusted: Mapping[str, Fit], inflation: Estimate, share: Estimate, held: Fit
) -> dict[str, str]:
    """What the opening page takes. `share` is the mean share of errors removed, `held` its fit."""
    trends = prose.listing(
        f"{verdicts.by_sign(fit.slope(name), *verdicts.TREND)} with {name}"
        for name, fit in adjusted.items()
        if fit.outcome == "delta_in" and name in fit.columns
    )
    finding = f"Allowing for overlapping sets, the gain {trends}. " if trends else ""
    finding += f"{noise_verdict(inflation)} {verdicts.slope_sentence(held, 'difficulty', SHARE)}"
    slope = held.slope("difficulty")
    if np.isnan(slope.low) or held.outcome != "share":
        return {"finding": finding}
    how = verdicts.by_sign(
        slope,
        "a larger share in hard tasks",
        "a smaller share in hard tasks",
        "a share with no clear link to the task's difficulty",
    )
    if others := prose.listing(name for name in held.columns if name != "difficulty"):
        how = f"with {others} held fixed, {how}"
    answer = f"Attention mends {prose.percent(share.value)} of errors: {how}."
    return {"finding": finding, "answer": answer}
