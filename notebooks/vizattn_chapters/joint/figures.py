"""The three properties together: the regression, its test, and the reader's own prediction."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.joint.prediction import STEPS, GainModel
from vizattn_chapters.shared import estimates, figures, statements
from vizattn_chapters.shared.published import PROPERTIES
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit, frame
from vizattn_core.analysis.terms import along
from vizattn_core.report import plots, prose, verdicts
from vizattn_core.report.widget import Widget

SLIDER_STEPS = 41
FINE, SQUARED = verdicts.Units(100, 2, " points"), verdicts.Units(1e4, 1, " squared points")


def spread(table: pd.DataFrame, color: str = "delta_in") -> list[go.Figure]:
    """The sets from three sides, with one key to their colours."""
    sides = (("size", "difficulty"), ("size", "similarity"), ("difficulty", "similarity"))
    found = [plots.scatter(table, x, y, color, height=280, showlegend=False) for x, y in sides]
    for figure in found:
        key = {"colorbar_title_text": "gain" if color == "delta_in" else color}
        marker = {"size": 6, "symbol": "circle", "showscale": figure is found[-1], **key}
        figure.update_traces(marker=marker)
    return found


def design(table: pd.DataFrame) -> str:
    """The range of the sets' properties, and how far those move together."""
    values = pd.DataFrame({name: along(table, name) for name in PROPERTIES})
    pairs = values.corr().where(np.tri(3, k=-1, dtype=bool)).stack().dropna()
    return (
        f"The {len(table)} sets run {statements.span(table['size'], 0)} categories,"
        f" {statements.span(table.difficulty)} in difficulty and"
        f" {statements.span(table.similarity)} in similarity. "
        + " ".join(
            f"The most closely tied pair is {a} and {b} (r = {prose.number(pairs[a, b])})."
            for a, b in pairs.abs().nlargest(1).index
        )
    )


def _interactions(fit: Fit) -> dict[tuple[str, str], Estimate]:
    """For a step of each of two properties that share a term."""
    pairs = (tuple(two) for two in fit.terms.groups if len(two) == 2 and set(two) <= set(STEPS))
    return {(a, b): estimates.scaled(fit.slope(a, b), STEPS[a] * STEPS[b]) for a, b in pairs}


def _effects(fit: Fit) -> dict[str, Estimate]:
    products = {" × ".join(pair): estimate for pair, estimate in _interactions(fit).items()}
    return {one.name: one.estimate for one in estimates.slopes(fit)} | products


def coefficients(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """A row for each outcome and term."""
    rows = {(y, term): one for y, fit in fits.items() for term, one in _effects(fit).items()}
    return frame(rows, "outcome", "term")


def forest(fit: Fit) -> go.Figure:
    """The fit's coefficients, with their intervals."""
    effects, title = _effects(fit), estimates.capital(estimates.outcome(fit))
    meanings = {term: term if term in PROPERTIES else "attention" for term in effects}
    return figures.forest(effects, "Points a step", meanings, title, scale=100)


def _trends(fit: Fit) -> str:
    return f"{estimates.outcome(fit)} {estimates.trends(estimates.slopes(fit))}"


def regression(gain: Fit, left: Fit) -> list[str]:
    """The paragraphs that describe both fits."""
    lines = []
    for (first, second), both in _interactions(gain).items():
        change = estimates.scaled(both, float(np.sign(gain.slope(first).value)))
        verb = verdicts.by_sign(change, "grows", "shrinks", "does not clearly change")
        lines.append(
            f"- The effect of {first} {verb} as {second} goes up: the coefficient is"
            f" {verdicts.evidence(both, FINE)}."
        )
    return [
        f"In a typical set, with the others held fixed, {_trends(gain)}.",
        "\n".join(lines),
        f"Once both attention and the baseline are restricted to the set, {_trends(left)}."
        + "".join(
            f" For {one.step} of {one.name}, it changes by {verdicts.amount(one.estimate, FINE)}."
            for one in estimates.slopes(left)
            if verdicts.is_clear(one.estimate)
        ),
    ]


def calibration(table: pd.DataFrame) -> go.Figure:
    """`table` has the columns of `held_out`."""
    where = np.where(table.covered, "inside", "outside") + " its 95% interval"
    ordered = table.assign(where=where).sort_values("where")
    figure = figures.against(ordered, "predicted", "delta_in", by="where")
    return figure.update_traces({"marker": {"size": 6, "opacity": 0.6}}, selector=1)


def test(table: pd.DataFrame, errors: pd.DataFrame) -> str:
    """`errors` is `held_out_scores`."""
    full, guess = errors.iloc[-1], errors.set_index("model").rmse["mean gain"]
    halves = table.groupby("half").covered.mean().map(prose.percent)
    short = " They are too narrow for unseen categories." if full.coverage_95 < 0.9 else ""
    return (
        f"On categories that it never saw, the model is typically off by"
        f" {prose.points(full.rmse)} (root mean square; R² = {prose.number(full.r2)}), against"
        f" {prose.number(100 * guess, 1)} for guessing the mean. Its 95% intervals"
        f" cover {prose.percent(full.coverage_95)} of the gains ({prose.listing(halves)} in the"
        f" two halves), and its 50% intervals {prose.percent(full.coverage_50)}.{short}"
    )


def against_simpler(saved: Estimate) -> str:
    """`saved` is `error_saved` over the three properties with no products."""
    words = ("predicts better than", "predicts worse than", "cannot be told from")
    return (
        f"Set by set, it {verdicts.by_sign(saved, *words)} the three properties without their"
        f" products: the squared error that it saves is {verdicts.evidence(saved, SQUARED)}."
    )


def finding(gain: Fit, errors: pd.DataFrame) -> str:
    """The chapter's answer."""
    full = errors.iloc[-1]
    return (
        "For categories that it has never seen, a formula predicts the gain with a typical error"
        " of"
        f" {prose.points(full.rmse)}. Over {len(gain.rows)} sets that vary in all three properties,"
        f" {_trends(gain)}."
    )


def predictor(model: GainModel) -> Widget:
    """Sliders that predict the gain of a set that the reader describes."""
    table = model.table
    sliders = {
        name: np.unique(np.linspace(min(table[name]), max(table[name]), SLIDER_STEPS).round(2))
        for name in PROPERTIES
    }
    sliders["size"] = np.unique(np.geomspace(2, table["size"].max(), SLIDER_STEPS).round())
    data = {
        "sliders": {name: values.tolist() for name, values in sliders.items()},
        "sets": table[[*PROPERTIES, "delta_in"]].round(4).to_dict("records"),
        "hover": plots.hover_texts(table),
        "model": model.in_steps(),
    }
    return Widget("joint", data, Path(__file__).with_suffix(".js"))
