"""The similarity experiment, redone on another measure of how alike categories are.

`x` is the column that holds each set's value of that measure, such as "semantic_similarity".
"""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import estimates, figures, statements
from vizattn_chapters.shared.agreement import Agreement
from vizattn_core.analysis.scores import Fit, frame
from vizattn_core.report import prose, style
from vizattn_core.report.plots import AXES, add_points

PAIRS_SHOWN = 1500
BESIDE = "beside the thesis's measure"


def pairs(found: Agreement, x: str) -> go.Figure:
    """A sample of pairs of categories, by both measures."""
    shown = found.pairs.sample(min(PAIRS_SHOWN, len(found.pairs)), random_state=0).round(4)
    hover = map(style.label, shown["first"] + " and " + shown.second)
    figure = style.figure(
        f"{AXES['similarity']} (the thesis's)", figures.title(x), "Pairs of categories"
    )
    add_points(figure, shown.similarity, shown.other, hover, "similarity")
    return figure.update_traces(marker={"size": 4, "opacity": 0.45, "symbol": "circle"})


def neighbours(found: Agreement, x: str) -> pd.DataFrame:
    """Each category's nearest other, by both measures."""
    names = {"similarity": "the thesis's measure", "other": estimates.name(x)}
    return found.neighbours.rename(columns={k: f"nearest, by {v}" for k, v in names.items()})


def agreement(found: Agreement, x: str) -> str:
    """How far the two measures of similarity agree, in words."""
    nearest = found.neighbours
    same, hubs = nearest.similarity == nearest.other, nearest.other.value_counts()
    return (
        f"Over all {len(found.pairs):,} pairs of categories, the two measures have a rank"
        f" correlation of {prose.number(found.rho)}, and they name the same nearest neighbour"
        f" for {prose.percent(same.mean())} of the categories. By {estimates.name(x)}, the"
        f" commonest nearest neighbour is {prose.plain(hubs.index[0])}"
        f" ({prose.count(int(hubs.iloc[0]), 'time')})."
    )


def _spreads(fit: Fit, x: str) -> pd.Series:
    """Measures have their own scales, so a step is one standard deviation among these sets."""
    return fit.rows[[x, "similarity"]].std(ddof=0)


def slope_table(fits: Mapping[str, Fit], x: str) -> pd.DataFrame:
    """The slope of each fit on `x`, and that on the thesis's measure in the fit named `BESIDE`."""
    asked = {label: (fit, x) for label, fit in fits.items()}
    asked["the thesis's measure beside it"] = fits[BESIDE], "similarity"
    found = {
        label: estimates.slope(fit, column, _spreads(fit, x)).estimate
        for label, (fit, column) in asked.items()
    }
    return frame(found, "slope")


def experiment(fits: Mapping[str, Fit], x: str) -> list[str]:
    """The paragraphs on the similarity experiment, redone with the measure `x`."""
    beside = fits[BESIDE]
    lines = [estimates.sentence(fit, x, _spreads(fit, x)) for fit in fits.values()]
    return [
        f"There are {len(beside.rows)} sets, whose difficulty runs"
        f" {statements.span(beside.rows.difficulty)}. Plain *similarity* is the thesis's measure,"
        " and a standard deviation is that among these sets.",
        "\n".join(f"- {line}" for line in lines),
        f"Turned round: {estimates.sentence(beside, 'similarity', _spreads(beside, x))}",
    ]


def finding(fits: Mapping[str, Fit], x: str) -> str:
    """From the fit named `BESIDE`, which holds the other properties fixed."""
    fit = fits[BESIDE]
    found = estimates.trends([estimates.slope(fit, x, _spreads(fit, x))])
    return estimates.capital(f"{estimates.held_fixed(fit, x)}{estimates.outcome(fit)} {found}.")
