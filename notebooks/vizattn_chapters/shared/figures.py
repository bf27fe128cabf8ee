"""The two plots that part two draws again and again: sets with a fit's line, and intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import estimates
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit
from vizattn_core.report import plots, style, verdicts

TITLES = plots.TITLES | {
    "restriction": "Gain from only restricting the answers",
    "left": "Left for attention",
    "share": "Share of errors removed",
    "restriction_share": "Share of errors removed",
    "clutter": "Clutter (share of edge pixels)",
    "scale": "Object scale (share of photo)",
    "expected": "Gain expected from the other concepts",
    "predicted": "Gain predicted from the other half",
}


def title(column: str) -> str:
    return TITLES.get(column, style.label(estimates.capital(estimates.name(column))))


def fitted(
    fit: Fit, x: str, beside: Fit | None = None, meaning: str = "", **layout: Any
) -> go.Figure:
    """The fit's sets, line and 95% band against `x`. `beside` is a second fit, drawn dashed."""
    meaning = meaning or (x if x in style.COLORS else "attention")
    figure = _axes(x, fit.outcome, showlegend=beside is not None, **layout)
    figure.update_yaxes(rangemode="tozero")
    names = ["", ""]
    if beside is not None and beside.outcome != fit.outcome:
        names = [title(one.outcome).lower() for one in (fit, beside)]
        _add_sets(figure, beside, x, "thesis", names[1])
        add_line(figure, *_line(beside.curve(x), x), "baseline", dash="dash")
    elif beside is not None:
        for one, color, dash in ((fit, meaning, "solid"), (beside, "baseline", "dash")):
            held = estimates.held_fixed(one, x).removeprefix("with ").removesuffix(", ")
            add_line(figure, *_line(one.curve(x), x), color, held or "alone", dash)
    add_band(figure, fit.curve(x), x, meaning)
    return _add_sets(figure, fit, x, meaning, names[0])


def against(table: pd.DataFrame, x: str, y: str, by: str, height: int = 420) -> go.Figure:
    """A point a set, in a colour for each value of the column `by`, and the line where y = x."""
    figure, ends = _axes(x, y, height=height), table[[x, y]].agg(["min", "max"]).to_numpy()
    ends = [ends.min(), ends.max()]
    add_line(figure, ends, ends, "baseline", dash="dash")
    for number, (key, rows) in enumerate(table.groupby(by, sort=False)):
        meaning = str(key) if key in style.COLORS else "attention"
        hover = plots.hover_texts(rows)
        plots.add_points(figure, rows[x], rows[y], hover, meaning, style.label(key))
        if key not in style.COLORS and number:
            figure.data[-1].marker.update(
                color=style.SERIES[number % len(style.SERIES)], symbol="x"
            )
    return figure


def forest(
    rows: Mapping[str, Estimate],
    x: str,
    meanings: str | Mapping[str, str],
    title: str = "",
    scale: float = 1,
) -> go.Figure:
    """A marker and an interval for each row, in the colour of its meaning (by default, control).

    Labels stand above their markers, so that a long one takes no width from a narrow figure.
    """
    traces, labels = [], []
    for place, (name, estimate) in enumerate(rows.items()):
        value, low, high = shown = estimates.scaled(estimate, scale)
        meaning = meanings if isinstance(meanings, str) else meanings.get(name, "control")
        error = {"array": [high - value], "arrayminus": [value - low], "width": 0}
        traces.append(
            go.Scatter(
                x=[value],
                y=[place],
                name=style.label(name),
                mode="markers",
                marker=style.marker(meaning, 9),
                error_x=error | {"color": style.COLORS[meaning], "thickness": 2},
                hovertext=[verdicts.amount(shown, verdicts.PLAIN)],
                hoverinfo="text",
            )
        )
        spot = {"xref": "paper", "x": 0, "xanchor": "left", "y": place, "yshift": 14}
        labels.append(spot | {"text": style.label(name), "showarrow": False, "font_size": 12})
    height = 90 + 38 * len(rows)
    figure = style.figure(x, title=title, height=height, showlegend=False, annotations=labels)
    figure.add_traces(traces).update_xaxes(rangemode="tozero")
    span = [len(rows) - 0.6, -0.7]
    return figure.update_yaxes(range=span, dtick=1, showticklabels=False, zeroline=False)


def add_line(
    figure: go.Figure, x: Any, y: Any, meaning: str, name: str = "", dash: str = "solid"
) -> go.Figure:
    line = {"color": style.COLORS[meaning], "width": 1.5, "dash": dash}
    shown = {"name": name, "showlegend": bool(name), "hoverinfo": "skip"}
    return figure.add_scatter(x=list(x), y=list(y), mode="lines", line=line, **shown)


def add_band(figure: go.Figure, curve: pd.DataFrame, x: str, meaning: str) -> go.Figure:
    """A line's `value`, between its `low` and `high`."""
    figure.add_scatter(
        x=[*curve[x], *curve[x][::-1]],
        y=[*curve.low, *curve.high[::-1]],
        mode="lines",
        fill="toself",
        fillcolor=style.translucent(style.COLORS[meaning]),
        line_width=0,
        showlegend=False,
        hoverinfo="skip",
    )
    return add_line(figure, *_line(curve, x), meaning)


def _line(curve: pd.DataFrame, x: str) -> tuple[np.ndarray, np.ndarray]:
    return curve[x].to_numpy(), curve.value.to_numpy()


def _axes(x: str, y: str, **layout: Any) -> go.Figure:
    return plots.property_figure(x, title(y), **layout).update_xaxes(title_text=title(x))


def _add_sets(figure: go.Figure, fit: Fit, x: str, meaning: str, name: str) -> go.Figure:
    rows = fit.rows
    plots.add_points(figure, rows[x], rows[fit.outcome], plots.hover_texts(rows), meaning, name)
    figure.data[-1].showlegend = bool(name)
    return figure
