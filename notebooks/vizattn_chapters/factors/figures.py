"""Clutter and object scale, beside difficulty. `categories` has a row a category."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import estimates, figures
from vizattn_core.analysis import formulas
from vizattn_core.analysis.scores import Fit, frame
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.plots import add_points


def category_figure(fit: formulas.Fit, x: str) -> go.Figure:
    """A statsmodels fit over the categories."""
    rows, y = formulas.fitted_rows(fit), fit.model.endog_names
    figure = style.figure(figures.title(x), figures.title(y), showlegend=False)
    figures.add_band(figure, formulas.curve(fit, x, 15), x, "difficulty")
    add_points(figure, rows[x], fit.model.endog, map(style.label, rows.category), "difficulty")
    return figure.update_traces(marker={"size": 6, "opacity": 0.7})


def category_text(fit: formulas.Fit, x: str) -> str:
    """A factor's extremes, and how much of difficulty it accounts for."""
    rows, found = formulas.fitted_rows(fit), formulas.effect(fit, x)
    ranked = rows.sort_values(x).category.map(prose.plain)
    slope = tuple(rows[x].std() * one for one in (found.slope, found.slope_low, found.slope_high))
    held = f" with {prose.listing(map(estimates.name, found.held))} held fixed," * bool(found.held)
    return (
        f"**{estimates.capital(estimates.name(x))}** is lowest for {prose.listing(ranked[:3])}, and"
        f" highest for {prose.listing(ranked[::-1][:3])}. Over {found.n} categories,{held}"
        f" {found.outcome} {verdicts.by_sign(slope, *verdicts.TREND)} with it: for each standard"
        f" deviation, {verdicts.evidence(slope)}. R² is {prose.number(found.r2)}."
    )


def gain_figures(alone: Mapping[str, Fit]) -> list[go.Figure]:
    """The gain against each factor, on one scale."""
    found = [
        figures.fitted(fit, x, height=300).update_xaxes(title=estimates.capital(estimates.name(x)))
        for x, fit in alone.items()
    ]
    style.share_y(found)
    return found


def slope_table(alone: Mapping[str, Fit], together: Fit, categories: pd.DataFrame) -> pd.DataFrame:
    """Each factor's two slopes, for one standard deviation among the categories."""
    sd = categories.std(numeric_only=True)
    found = {
        (x, how): estimates.slope(one, x, sd).estimate
        for x, fit in alone.items()
        for how, one in (("alone", fit), ("the others held fixed", together))
    }
    return frame(found, "factor", "slope")


def forest(slopes: pd.DataFrame) -> go.Figure:
    """The figure of `slope_table`."""
    rows = {
        f"{estimates.name(row.factor)}, {row.slope}": estimates.of_row(row)
        for _, row in slopes.iterrows()
    }
    meanings = {row: "difficulty" if row.startswith("diff") else "attention" for row in rows}
    return figures.forest(rows, "Points for one SD among categories", meanings, scale=100)


def gain(alone: Mapping[str, Fit], together: Fit, categories: pd.DataFrame) -> str:
    """A line for each factor, alone and with the others held fixed."""
    sd = categories.std(numeric_only=True)
    return "\n".join(
        f"- {estimates.sentence(fit, x, sd)} {estimates.sentence(together, x, sd)}"
        for x, fit in alone.items()
    )


def finding(together: Fit, categories: pd.DataFrame) -> str:
    """The chapter's answer."""
    sd = categories.std(numeric_only=True)
    found = (estimates.slope(together, x, sd) for x in together.terms.columns if x in sd)
    return (
        f"With the other factors held fixed, {estimates.outcome(together)}"
        f" {estimates.trends(found)}."
    )
