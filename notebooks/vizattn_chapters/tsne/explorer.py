"""The t-SNE explorer, which `explorer.js` draws."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from vizattn_core import Categories, CategorySet
from vizattn_core.data.wordnet import ancestors
from vizattn_core.report.widget import Widget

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
    categories: Categories,
    neighbours: np.ndarray,
    maps: Mapping[float, np.ndarray],
    sets: Iterable[CategorySet],
) -> Widget:
    """`neighbours` has a row of the nearest for each category, and each map a row of x and y."""

    def describe(perplexity: float, points: np.ndarray) -> dict[str, object]:
        distances = np.linalg.norm(points[:, None] - points, axis=2)
        # A category is its own rank 0, so its nearest on the map has rank 1.
        ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1)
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
