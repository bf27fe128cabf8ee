"""A figure as a journal wants it, and the numbers in it. Each takes a Plotly figure's JSON."""

import base64
import copy
import html
import re
from typing import Any

import numpy as np
import pandas as pd

PIXELS_A_MILLIMETRE = 96 / 25.4
TEXT_SCALE = 0.78  # takes the book's 13 px to about 7.5 pt
POINTS = ("scatter", "scattergl", "bar", "waterfall", "funnel")
GRIDS = ("heatmap", "contour", "surface")
BOX = ("lowerfence", "q1", "median", "q3", "upperfence", "mean", "sd")
# A trace's arrays, and the column that each becomes.
ARRAYS = {name: name for name in ("x", "y", "z", "r", "theta", *BOX)}
ARRAYS |= {"labels": "label", "parents": "parent", "values": "value"}


def for_print(figure: dict[str, Any], millimetres: float) -> dict[str, Any]:
    """Black on white, at this width, with smaller text."""
    figure = copy.deepcopy(figure)
    layout = figure.setdefault("layout", {})
    _scale_text(figure)
    layout.setdefault("font", {}).update(color="#000000", family="Arial, Helvetica, sans-serif")
    size = {
        "width": round(millimetres * PIXELS_A_MILLIMETRE),
        "height": round(0.85 * layout.get("height", 340)),
    }
    margin = {"l": 2, "r": 4, "t": 24 if layout.get("title", {}).get("text") else 4, "b": 2}
    layout.update(size, paper_bgcolor="#FFFFFF", margin=margin | layout.get("margin", {}))
    return figure


def _scale_text(value: Any, key: str = "") -> None:
    if isinstance(value, dict):
        if key.endswith("font") and "size" in value:
            value["size"] *= TEXT_SCALE
        for name, inner in value.items():
            _scale_text(inner, name)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for inner in value:
            _scale_text(inner)


def table_behind(figure: dict[str, Any]) -> pd.DataFrame:
    """A row for each point, cell, sample or slice, with its `series`, and among subplots `panel`.

    The other columns are those that a trace has, of `x`, `y`, `z`, intervals, `label` and `value`.
    Histograms, boxes and violins give their samples, since the browser computes what is drawn.
    A trace that holds no table of these kinds, such as a picture, has no rows.
    """
    layout, traces = figure.get("layout", {}), figure.get("data", [])
    panels = list(dict.fromkeys(map(_panel, traces)))
    tables = []
    for number, trace in enumerate(traces, 1):
        table = pd.DataFrame({name: pd.Series(one) for name, one in _columns(trace).items()})
        if {"x", "y"} <= set(table):
            table = table.dropna(subset=["x", "y"], how="all")  # a gap in a line is no point
        if table.empty:
            continue
        for axis in table.columns.intersection(["x", "y"]):
            if bounds := _interval(table[axis], trace.get(f"error_{axis}", {})):
                table[f"{axis}_low"], table[f"{axis}_high"] = bounds
            own_axis = trace.get(f"{axis}axis", axis).replace(axis, f"{axis}axis")
            table[axis] = _as_ticked(table[axis], layout.get(own_axis, {}))
        for name in table.select_dtypes(exclude="number"):
            table[name] = table[name].map(lambda one: _plain(one) if isinstance(one, str) else one)
        kind = "band" if trace.get("fill") == "toself" else "series"
        table.insert(0, "series", _plain(trace.get("name") or f"{kind} {number}"))
        if len(panels) > 1:
            table.insert(0, "panel", panels.index(_panel(trace)) + 1)
        tables.append(table)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["series"])


def _panel(trace: dict[str, Any]) -> str:
    """What the traces of one subplot share."""
    place = trace.get("domain") or trace.get("scene") or trace.get("subplot")
    return str(place or (trace.get("xaxis", "x"), trace.get("yaxis", "y")))


def _columns(trace: dict[str, Any]) -> dict[str, np.ndarray]:
    kind = trace.get("type", "scatter")
    columns = {
        column: _values(trace[name])
        for name, column in ARRAYS.items()
        if isinstance(trace.get(name), list | dict)
    }
    if isinstance(trace.get("meta"), dict) and "true_x" in trace["meta"]:  # they are drawn apart
        columns["x"] = _values(trace["meta"]["true_x"])
    if kind in ("image", "mesh3d") or not columns:
        return {}
    if kind in GRIDS and columns.get("z", np.empty(0)).ndim == 2:
        return _cells(trace, columns)
    if "q1" in columns:  # boxes from their statistics, beside which samples come in lists
        columns = {name: one for name, one in columns.items() if not np.ndim(one[0])}
    for name, values in columns.items():
        if values.ndim == 2:  # categories in two levels
            columns[name] = np.array([" / ".join(map(str, one)) for one in values.T], object)
    length = max(map(len, columns.values()))
    if kind in POINTS:
        length = min(map(len, columns.values()))  # only whole points are drawn
        columns = {axis: _steps(trace, axis, length) for axis in "xy"} | columns
        columns = {name: values[:length] for name, values in columns.items()}
    labels = trace.get("hovertext", trace.get("text"))
    if isinstance(labels, list) and len(labels) == length:
        columns.setdefault("label", np.array(labels, object))
    return columns


def _steps(trace: dict[str, Any], axis: str, count: int) -> np.ndarray:
    """Where Plotly draws points that have no coordinates on this axis."""
    start, step = trace.get(f"{axis}0", 0), trace.get(f"d{axis}", 1)
    if isinstance(start, str):  # a date or a category, whose steps only the browser knows
        return np.full(count, None)
    return start + step * np.arange(count)


def _cells(trace: dict[str, Any], columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    grid = columns["z"].T if trace.get("transpose") else columns["z"]
    rows, across = np.indices(grid.shape).reshape(2, -1)
    cells = {}
    for axis, count, index in (("x", grid.shape[1], across), ("y", grid.shape[0], rows)):
        places = columns.get(axis, _steps(trace, axis, count))
        if places.ndim == 2:  # a surface may give each cell a place of its own
            cells[axis] = places.ravel()
        elif len(places) == count + 1 and not isinstance(places[0], str):  # the cells' edges
            cells[axis] = (places[index] + places[index + 1]) / 2
        else:
            cells[axis] = pd.Series(places).reindex(index).to_numpy()
    return cells | {"z": grid.ravel()}


def _interval(values: pd.Series, bars: dict[str, Any]) -> tuple[pd.Series, pd.Series] | None:
    """The ends of any error bars. A figure may hide them, and draw a band in their place."""
    kind = bars.get("type", "data" if "array" in bars else "percent")
    name = "array" if kind == "data" else "value"
    if name not in bars and kind != "sqrt":
        return None
    centre = pd.to_numeric(values, errors="coerce").astype(float)

    def length(key: str) -> pd.Series | float:
        if kind == "data":
            return pd.Series(_values(bars[key]).astype(float)).reindex(centre.index)
        if kind == "sqrt":
            return centre.abs() ** 0.5
        return bars[key] if kind == "constant" else centre.abs() * bars[key] / 100

    is_uneven = f"{name}minus" in bars and not bars.get("symmetric")
    return centre - length(f"{name}minus" if is_uneven else name), centre + length(name)


def _values(array: Any) -> np.ndarray:
    """Plotly packs NumPy's arrays into text."""
    if not isinstance(array, dict):
        return np.array(array, object)
    values = np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])
    return values.reshape(list(map(int, array.get("shape", "-1").split(","))))


def _as_ticked(values: pd.Series, axis: dict[str, Any]) -> pd.Series:
    """Where an axis counts its steps from 0 and names them, give the names."""
    names = axis.get("ticktext")
    if not names or axis.get("tickvals") != list(range(len(names))):
        return values
    places = pd.to_numeric(values, errors="coerce")
    is_step = (places - places.round()).abs().max() < 0.2
    is_step = is_step and places.dropna().round().isin(range(len(names))).all()
    return places.round().map(dict(enumerate(names))) if is_step else values


def _plain(text: object) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", str(text).replace("<br>", " ")))
