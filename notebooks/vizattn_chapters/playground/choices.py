"""What the reader may pick, and where the picked set lands among the study's."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared.figures import GAIN, add_points, hover_texts, property_figure
from vizattn_chapters.shared.published import PROPERTIES
from vizattn_core import Categories, Network, Study, regress
from vizattn_core.data.wordnet import ancestors, category_name
from vizattn_core.report import style


def placement(study: Study, studied: Sequence[Network], mine: pd.DataFrame) -> list[go.Figure]:
    """The gain against each property, with the rows of `mine` among the study's networks."""
    table = study.table(studied).assign(family=[one.category_set.family for one in studied])
    figures = []
    for name in PROPERTIES:
        varied = table[table.family == name].sort_values(name)
        figure = property_figure(name, GAIN, height=260, showlegend=False)
        x = np.log2(varied[name].astype(float)) if name == "size" else varied[name]
        line, _, _ = regress(x, varied.delta_in).band(x)
        look = {"mode": "lines", "line_color": style.COLORS[name], "hoverinfo": "skip"}
        figure.add_scatter(x=list(varied[name]), y=list(line), name="regression", **look)
        groups = {"baseline": table[table.family != name], name: varied, "attention": mine}
        for meaning, rows in groups.items():
            add_points(figure, rows[name], rows.delta_in, hover_texts(rows), meaning)
        figure.data[1].marker.update(symbol="circle", size=5, opacity=0.4)
        figure.data[-1].marker.update(symbol="star", size=17)
        figures.append(figure)
    return figures


def branches(categories: Categories) -> dict[str, list[int]]:
    """The categories under each WordNet concept that has several of them, but not all."""
    below = defaultdict(list)
    for index, id in enumerate(categories.ids):
        for concept in sorted(ancestors(id)):
            below[concept].append(index)
    named = {f"{category_name(concept)} ({len(some)})": some for concept, some in below.items()}
    order = sorted(named, key=str.casefold)
    return {name: named[name] for name in order if 1 < len(named[name]) < len(categories)}


def labels(categories: Categories) -> list[str]:
    """Each category's name, made unique: ImageNet has two cranes and two maillots."""
    repeats = Counter(categories.names)
    return [
        name if repeats[name] == 1 else f"{name} ({id})"
        for id, name in zip(categories.ids, categories.names, strict=True)
    ]
