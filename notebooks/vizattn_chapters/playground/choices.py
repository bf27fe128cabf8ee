"""What the reader may pick, and where the picked set lands among the study's."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from vizattn_core.analysis.regression import fit_gain, property_values
from vizattn_core.data.wordnet import ancestors, category_name
from vizattn_core.report import style
from vizattn_core.report.plots import AXES, GAIN, add_points, hover_texts, property_figure
from vizattn_core.sets import Categories
from vizattn_core.study import Network, Study


def placement(study: Study, studied: Sequence[Network], mine: pd.DataFrame) -> list[go.Figure]:
    """The gain against each property, with the rows of `mine` among the study's networks."""
    table = study.table(studied).assign(family=[one.category_set.family for one in studied])
    figures = [property_figure(name, GAIN, height=260, showlegend=False) for name in AXES]
    for name, figure in zip(AXES, figures, strict=True):
        varied = table.family == name
        ends = table[varied].agg({name: ["min", "max"]})
        line, _, _ = fit_gain(table[varied], name).band(property_values(ends, name))
        look = {"mode": "lines", "line_color": style.COLORS[name], "hoverinfo": "skip"}
        figure.add_scatter(x=list(ends[name]), y=list(line), name="regression", **look)
        for rows, meaning in (
            (table[~varied], "baseline"),
            (table[varied], name),
            (mine, "attention"),
        ):
            add_points(figure, rows[name], rows.delta_in, hover_texts(rows), meaning)
        figure.data[1].marker.update(symbol="circle", size=5, opacity=0.4)
        figure.data[-1].marker.update(symbol="star", size=17)
    return figures


def branches(categories: Categories) -> dict[str, list[str]]:
    """The ids under each WordNet concept that has several of the categories, but not all."""
    below: dict[str, list[str]] = {}
    for id in categories.ids:
        for concept in sorted(ancestors(id)):
            below.setdefault(concept, []).append(id)
    named = {f"{category_name(concept)} ({len(ids)})": ids for concept, ids in below.items()}
    order = sorted(named, key=str.casefold)
    return {name: named[name] for name in order if 1 < len(named[name]) < len(categories)}


def labels(categories: Categories) -> dict[str, str]:
    """Each id's name, made unique: ImageNet has two cranes and two maillots."""
    repeats = Counter(categories.names)
    return {
        id: name if repeats[name] == 1 else f"{name} ({id})"
        for id, name in zip(categories.ids, categories.names, strict=True)
    }
