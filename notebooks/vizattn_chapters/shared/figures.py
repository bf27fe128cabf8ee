"""The two plots that the appendices draw again and again: sets with a fit's line, and intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_core.data.wordnet import category_name
from vizattn_core.measures import Estimate, Fit
from vizattn_core.report import prose, style, verdicts

AXES = {"difficulty": "Difficulty", "size": "Size (categories)", "similarity": "Visual similarity"}
GAIN = "Gain in in-set accuracy"
TITLES = AXES | {
    "delta_in": GAIN,
    "delta_out": "Change in out-of-set accuracy",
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
    return TITLES.get(column, style.label(column.replace("_", " ").capitalize()))


def hover_texts(table: pd.DataFrame, limit: int = 24) -> list[str]:
    """For each row of a results table, its set's name and its first members."""
    texts = []
    for number, row in zip(table.index, table.to_dict("records"), strict=True):
        members = [category_name(one) for one in row.get("categories", "").split()]
        name = style.label(row.get("set", number))
        texts.append(f"<b>{name}</b><br>{style.hover_list(members, limit)}")
    return texts


def property_figure(name: str, y: str, heading: str = "", **layout: Any) -> go.Figure:
    """An empty figure with a column along x, where each doubling of size is one step."""
    figure = style.figure(title(name), y, layout.pop("title", heading), **layout)
    return figure.update_xaxes(type="log", dtick=np.log10(2)) if name == "size" else figure


def add_points(
    figure: go.Figure, x: Any, y: Any, hover: Any, meaning: str, name: str = ""
) -> go.Figure:
    """Markers in the colour and shape that `meaning` has throughout the book."""
    return figure.add_scatter(
        x=list(x),
        y=list(y),
        text=list(hover),
        mode="markers",
        name=name or meaning,
        marker=style.marker(meaning),
        hovertemplate="%{text}<br>(%{x:.3~f}, %{y:.3f})<extra></extra>",
    )


def fitted(
    fit: Fit, x: str, beside: Fit | None = None, meaning: str = "", **layout: Any
) -> go.Figure:
    """The fit's sets, line and 95% band against `x`. `beside` is a second fit, drawn dashed."""
    meaning = meaning or (x if x in style.COLORS else "attention")
    figure = property_figure(x, title(fit.outcome), showlegend=beside is not None, **layout)
    figure.update_yaxes(rangemode="tozero")
    names = ["", ""]
    if beside is not None and beside.outcome != fit.outcome:
        names = [title(one.outcome).lower() for one in (fit, beside)]
        _add_sets(figure, beside, x, "thesis", names[1])
        add_line(figure, *_line(beside.curve(x), x), "baseline", dash="dash")
    elif beside is not None:
        for one, color, dash in ((fit, meaning, "solid"), (beside, "baseline", "dash")):
            others = prose.listing(column for column in one.columns if column != x)
            name = f"{others} held fixed" if others else "alone"
            add_line(figure, *_line(one.curve(x), x), color, name, dash)
    add_band(figure, fit.curve(x), x, meaning)
    return _add_sets(figure, fit, x, meaning, names[0])


def against(table: pd.DataFrame, x: str, y: str, by: str, height: int = 420) -> go.Figure:
    """A point a set, in a colour for each value of the column `by`, and the line where y = x."""
    figure = property_figure(x, title(y), height=height)
    ends = [table[[x, y]].min(axis=None), table[[x, y]].max(axis=None)]
    add_line(figure, ends, ends, "baseline", dash="dash")
    for number, (key, rows) in enumerate(table.groupby(by, sort=False)):
        meaning = str(key) if key in style.COLORS else "attention"
        hover = hover_texts(rows)
        add_points(figure, rows[x], rows[y], hover, meaning, style.label(key))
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
        value, low, high = shown = Estimate(*estimate).scaled(scale)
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


def _add_sets(figure: go.Figure, fit: Fit, x: str, meaning: str, name: str) -> go.Figure:
    rows = fit.rows
    add_points(figure, rows[x], rows[fit.outcome], hover_texts(rows), meaning, name)
    figure.data[-1].showlegend = bool(name)
    return figure
