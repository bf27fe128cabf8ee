"""Figures of a results table. Each is a Plotly figure, whose points name their members on hover.

For example::

    plots.scatter(table, x="size", y=["delta_in", "delta_out"])
    plots.fitted(smf.ols("delta_in ~ difficulty", table).fit(), x="difficulty", color="similarity")

`thesis` is a table of the thesis's own networks, with the same columns, to draw in grey.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from vizattn_core.data.wordnet import category_name
from vizattn_core.errors import VizattnError
from vizattn_core.measures.columns import require
from vizattn_core.measures.fits import Fit, along
from vizattn_core.report import style
from vizattn_core.report.curves import lines as lines

if TYPE_CHECKING:
    from vizattn_core.sets import Categories
    from vizattn_core.study import Network

AXES = {"difficulty": "Difficulty", "size": "Size (categories)", "similarity": "Visual similarity"}
TITLES = AXES | {
    "delta_in": "Gain in in-set accuracy",
    "delta_out": "Change in out-of-set accuracy",
}
# The lines of the gain that the thesis printed in its Table 3: the intercept, the slope, and the
# range of the experiment's sets, outside which the line says nothing.
PRINTED = {
    "difficulty": (0.04, 0.30, (0.06, 0.78)),
    "size": (0.39, -0.04, (2, 256)),
    "similarity": (0.21, -0.11, (0.42, 0.87)),
}
# The key of `style.COLORS` for a column.
MEANINGS = {name: name for name in AXES} | {
    "delta_in": "in-set",
    "attn_in": "in-set",
    "delta_out": "out-of-set",
    "attn_out": "out-of-set",
}
BASELINES = {"base_in": ("baseline, in-set", "dash"), "base_out": ("baseline, out-of-set", "dot")}
Columns = str | Sequence[str]


def _hover_texts(table: pd.DataFrame) -> list[str]:
    """For each row of a results table, its set's name and its first members."""
    members = table.get("categories", [""] * len(table))
    return [
        f"<b>{style.label(name)}</b><br>" + style.hover_list(list(map(category_name, ids.split())))
        for name, ids in zip(table.get("set", table.index), members, strict=True)
    ]


def _property_figure(name: str, y: str, title: str = "", **layout: Any) -> go.Figure:
    """An empty figure with a column along x, where each doubling of size is one step."""
    figure = style.figure(_title([name]), y, title, **layout)
    return figure.update_xaxes(type="log", dtick=np.log10(2)) if name == "size" else figure


def _add_points(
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


def scatter(
    table: pd.DataFrame,
    x: str,
    y: Columns,
    color: str | None = None,
    thesis: pd.DataFrame | None = None,
    **layout: Any,
) -> go.Figure:
    """A point a set, for each column of `y`. The baseline's accuracies are drawn as lines."""
    columns, hover = require(table, y), _hover_texts(table)
    require(table, x)
    figure = _property_figure(x, _title(columns), **layout)
    for number, column in enumerate(columns):
        if column in BASELINES:
            name, dash = BASELINES[column]
            line = {"color": style.COLORS["baseline"], "dash": dash, "width": 1.5}
            rows = table.sort_values(x)
            figure.add_scatter(
                x=list(rows[x]), y=list(rows[column]), mode="lines", name=name, line=line
            )
            continue
        meaning = MEANINGS.get(column, "attention")
        _add_points(figure, table[x], table[column], hover, meaning, _legend(column, columns))
        if column not in MEANINGS:
            figure.data[-1].marker.color = style.SERIES[number % len(style.SERIES)]
        _color_by(figure, table, color)
        if thesis is not None and {x, column} <= set(thesis):
            _add_thesis(figure, thesis[x], thesis[column], _hover_texts(thesis), meaning)
    return figure


def panels(table: pd.DataFrame, by: str, **arguments: Any) -> list[go.Figure]:
    """`scatter` for each value of the column `by`, on one y axis."""
    figures = [scatter(rows, title=title, **arguments) for title, rows in _groups(table, by)]
    style.share_y(figures)
    return figures


def fitted(
    fit: Any,
    x: str,
    color: str | None = None,
    thesis: pd.DataFrame | None = None,
    height: int = 340,
) -> go.Figure:
    """A formula's outcome against `x`, with its line and band, over the thesis's if that applies.

    The line is the mean prediction as all the sets are given each value of `x` in turn.
    """
    fit = Fit.of(fit)
    rows, y = fit.rows, fit.outcome
    require(rows, x)
    figure = _property_figure(x, _title([y]), height=height).update_yaxes(rangemode="tozero")
    if y == "delta_in" and x in PRINTED:
        intercept, slope, span = PRINTED[x]
        figure.add_scatter(
            x=span,
            y=list(intercept + slope * along(pd.DataFrame({x: span}), x)),
            mode="lines",
            name="thesis, as printed",
            line={"color": style.COLORS["thesis"], "dash": "dash"},
            hoverinfo="name",
        )
    if thesis is not None and {x, y} <= set(thesis):
        hover = _hover_texts(thesis)
        _add_points(figure, thesis[x], thesis[y], hover, "thesis", "thesis, each network")
    meaning, line = MEANINGS.get(x, "attention"), fit.curve(x, 40).dropna()
    grid, shade = list(line[x]), style.COLORS[meaning]
    quiet = {"mode": "lines", "showlegend": False, "hoverinfo": "skip"}
    band = {"fill": "toself", "fillcolor": style.translucent(shade), "line_width": 0}
    figure.add_scatter(x=grid + grid[::-1], y=[*line.low, *line.high[::-1]], **band, **quiet)
    figure.add_scatter(x=grid, y=list(line.value), line_color=shade, **quiet)
    _add_points(figure, rows[x], rows[y], _hover_texts(rows), meaning, "this run")
    return _color_by(figure, rows, color)


def bars(table: pd.DataFrame, x: Columns, thesis: pd.DataFrame | None = None) -> go.Figure:
    """A row a set, with a bar for each column. Any `low` and `high` are the first's interval."""
    columns = require(table, x)
    figure = style.figure(_title(columns), height=130 + (14 + 12 * len(columns)) * len(table))
    for column in columns:
        figure.add_bar(
            x=list(table[column]),
            y=list(map(style.label, table["set"])),
            hovertext=_hover_texts(table),
            name=_legend(column, columns),
            orientation="h",
            marker_color=style.COLORS.get(MEANINGS.get(column, "")),
            hovertemplate="%{hovertext}<br>%{x:.3~f}<extra></extra>",
        )
    if {"low", "high"} <= set(table):
        value = table[columns[0]]
        figure.data[0].error_x = {
            "array": list(table.high - value),
            "arrayminus": list(value - table.low),
            "color": style.COLORS["baseline"],
            "thickness": 1.5,
            "width": 3,
        }
    if thesis is not None and len(shared := thesis[thesis["set"].isin(table["set"])]):
        for column in (column for column in columns if column in shared):
            meaning = MEANINGS.get(column, "attention")
            _add_thesis(figure, shared[column], shared["set"], _hover_texts(shared), meaning)
        outline = {"size": 10, "line": {"width": 2}}  # to show on top of a bar
        hover = "%{text}<br>%{x:.3~f}<extra></extra>"
        figure.update_traces({"marker": outline, "hovertemplate": hover}, {"type": "scatter"})
    figure.update_yaxes(type="category", autorange="reversed", ticklabelstandoff=6)
    return figure.update_layout(bargap=0.3)


def design(table: pd.DataFrame, sorted_sets: int) -> go.Figure:
    """Each set's difficulty, with the sets of Algorithm 1 told from the sorted ones."""
    figure = style.figure("Sets, from easiest to hardest", AXES["difficulty"], height=300)
    table = table.assign(rank=table.difficulty.rank(method="first"))
    for name, rows in (("sorted", table[:sorted_sets]), ("drawn", table[sorted_sets:])):
        _add_points(figure, rows["rank"], rows.difficulty, _hover_texts(rows), "difficulty", name)
    return figure.update_traces(marker_symbol="x", selector={"name": "drawn"})


def held_still(table: pd.DataFrame, varied: str, categories: "Categories") -> list[go.Figure]:
    """Each property that the design holds fixed, against the one that it varies."""
    similarity = categories.similarity
    singles = {
        "difficulty": 1 - categories.accuracy,
        "similarity": similarity[~np.eye(len(similarity), dtype=bool)],
    }
    figures = []
    for name in (name for name in AXES if name != varied):
        figure = _property_figure(varied, AXES[name], height=260)
        _add_points(figure, table[varied], table[name], _hover_texts(table), varied)
        if name in singles:
            mean, spread = float(singles[name].mean()), float(singles[name].std())
            band = {"fillcolor": style.GRID, "line_width": 0, "layer": "below"}
            figure.add_hrect(mean - spread, mean + spread, **band)
        else:
            figure.update_yaxes(range=[0, 2 * table[name].max()])
        figures.append(figure)
    return figures


def loss_curves(
    table: pd.DataFrame, networks: "Sequence[Network]", color: str | None = None
) -> list[go.Figure]:
    """Training and validation loss by epoch: two figures for each draw of the design."""
    figures = []
    for title, rows in _groups(table.reset_index(drop=True), "repeat"):
        hovers = _hover_texts(rows)
        for label, curve in (("Training loss", "loss"), ("Validation loss", "val_loss")):
            figure = style.figure("Epoch", label, title, height=320)
            shades = _line_colors(figure, rows, color)
            curves = [
                go.Scatter(
                    x0=1,
                    y=[round(float(loss), 4) for loss in getattr(networks[i], curve)],
                    mode="lines",
                    name=style.label(rows["set"][i]),
                    line={"color": shade, "width": 1.5},
                    showlegend=color is None,
                    meta=hover,
                    hovertemplate="%{meta}<br>epoch %{x}: %{y:.3f}<extra></extra>",
                )
                for i, shade, hover in zip(rows.index, shades, hovers, strict=True)
            ]
            if rows.epochs.max() > 5 * rows.epochs.median():  # or most curves would be slivers
                figure.update_xaxes(
                    type="log", tickvals=np.outer(10 ** np.arange(5), [1, 2, 5]).ravel().tolist()
                )
            figures.append(figure.add_traces(curves).update_yaxes(rangemode="tozero"))
    return figures


def _add_thesis(figure: go.Figure, x: Any, y: Any, hover: Any, meaning: str) -> None:
    """The thesis's networks: grey, hollow, and in the shape of `meaning`."""
    _add_points(figure, x, y, hover, "thesis", f"thesis, {meaning}")
    figure.data[-1].marker.symbol = f"{style.marker(meaning)['symbol']}-open"


def _title(columns: list[str]) -> str:
    if len(columns) > 1 and all(column.startswith("delta_") for column in columns):
        return "Change in accuracy"
    if all(column.startswith(("attn_", "base_")) for column in columns):
        return "Accuracy"
    return ", ".join(TITLES.get(column) or style.label(column) for column in columns)


def _legend(column: str, columns: list[str]) -> str:
    """A column's meaning, unless another of `columns` has the same."""
    meanings = [MEANINGS.get(one) for one in columns]
    unique = column in MEANINGS and meanings.count(MEANINGS[column]) == 1
    return MEANINGS[column] if unique else style.label(column)


def _groups(table: pd.DataFrame, by: str) -> list[tuple[str, pd.DataFrame]]:
    groups = list(table.groupby(require(table, by)[0]))
    if by != "repeat":
        return [(style.label(f"{by}: {value}"), rows) for value, rows in groups]
    many = len(groups) > 1
    return [(f"Draw {n} of {len(groups)}" * many, rows) for n, (_, rows) in enumerate(groups, 1)]


def _color_key(table: pd.DataFrame, column: str) -> dict[str, Any]:
    """A marker's colours by a column of numbers, with their key."""
    if not pd.api.types.is_numeric_dtype(table[require(table, column)[0]]):
        raise VizattnError(f"color needs a column of numbers, and {column!r} is not one.")
    title = "log₂ size" if column == "size" else style.label(column)
    return {
        "color": np.nan_to_num(along(table, column)).tolist(),
        "colorscale": style.SEQUENTIAL,
        "colorbar": {"title": {"text": title, "side": "right", "font": {"size": 13}}}
        | style.COLORBAR,
    }


def _color_by(figure: go.Figure, table: pd.DataFrame, column: str | None) -> go.Figure:
    """Colour the points that were added last."""
    if column is not None:
        figure.data[-1].marker.update(_color_key(table, column))
    return figure


def _line_colors(figure: go.Figure, table: pd.DataFrame, column: str | None) -> list[str]:
    """A colour a row. A line cannot show a key, so `figure` gets an empty trace that does."""
    if column is None:
        return [style.SERIES[i % len(style.SERIES)] for i in range(len(table))]
    key = _color_key(table, column)
    values = np.array(key["color"])
    key["color"] = [values.min(), values.max()]
    figure.add_scatter(x=[None], y=[None], mode="markers", marker=key, showlegend=False)
    return sample_colorscale(
        style.SEQUENTIAL, list((values - values.min()) / (np.ptp(values) or 1))
    )


def with_members(table: pd.DataFrame) -> pd.DataFrame:
    """A results table in which a last column, `members`, names each set's categories."""
    names = [", ".join(map(category_name, ids.split())) for ids in table.categories]
    return table.drop(columns="categories").assign(members=names)
