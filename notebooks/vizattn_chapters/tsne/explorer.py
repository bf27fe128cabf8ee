"""The t-SNE explorer, which `web/explorer.js` draws, and the chapter's other figure."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.tsne.embedding import map_distances, nearest
from vizattn_core.data.wordnet import ancestors
from vizattn_core.report import style
from vizattn_core.report.plots import add_points
from vizattn_core.report.widget import Widget
from vizattn_core.sets import Categories, CategorySet

HERE = Path(__file__).parent

# A category belongs to the first of these WordNet concepts that is above it.
BRANCHES = {
    "mammal": {"n01861778"},
    "other vertebrate": {"n01471682"},
    "invertebrate": {"n01905661"},
    "vehicle": {"n03100490"},
    "clothing": {"n03051540"},
    "food": {"n00021265", "n07555863", "n13134947"},
    "structure": {"n04341686"},
    "device": {"n03183080"},
}
OTHER = "other"


def branch(id: str) -> str:
    return next((name for name, roots in BRANCHES.items() if roots & ancestors(id)), OTHER)


def explorer(
    categories: Categories, maps: Mapping[float, np.ndarray], sets: Iterable[CategorySet]
) -> Widget:
    """`maps` holds an (N, 2) array for each perplexity."""
    neighbours = nearest(categories.similarity)  # (N, count)

    def describe(perplexity: float, points: np.ndarray) -> dict[str, object]:
        # A category is its own rank 0, so its nearest on the map has rank 1.
        ranks = map_distances(points).argsort(axis=1, kind="stable").argsort(axis=1)
        x, y = points.astype(float).round(2).T.tolist()
        on_map = np.take_along_axis(ranks, neighbours, axis=1)
        return {"perplexity": perplexity, "x": x, "y": y, "ranks": on_map.tolist()}

    data = {
        "names": categories.names,
        "difficulty": (1 - categories.accuracy).round(3).tolist(),
        "branch": list(map(branch, categories.ids)) if categories.in_wordnet else None,
        "branches": [*BRANCHES, OTHER],
        "neighbours": neighbours.tolist(),
        "similarity": np.take_along_axis(categories.similarity, neighbours, 1).round(3).tolist(),
        "maps": [describe(*item) for item in maps.items()],
        "sets": [[one.name, one.members] for one in sets],
    }
    return Widget("explorer", data, HERE / "explorer.js", HERE / "explorer.css")


def adjacency_figure(shares: pd.DataFrame) -> go.Figure:
    """`published.index_neighbours` as a scatter plot."""
    figure = style.figure("Published similarity", "Members next to another in index", height=320)
    add_points(figure, shares.similarity, shares.adjacent_share, shares["set"], "thesis")
    return figure.update_yaxes(tickformat=".0%", rangemode="tozero")
