"""t-SNE maps of the categories, and how much of the true neighbourhoods they keep."""

from collections.abc import Iterable
from functools import partial
from importlib.metadata import version

import numpy as np

from vizattn_core.sets.measures import neighbour_order
from vizattn_core.storage import Arrays, content_key, remember


def tsne_maps(
    similarity: np.ndarray, perplexities: Iterable[float], seed: int
) -> dict[float, np.ndarray]:
    """An (N, 2) map of the cosine distances for each perplexity, capped at a third of N."""
    maps = {}
    for perplexity in sorted({min(value, max(1, len(similarity) // 3)) for value in perplexities}):
        key = content_key(similarity, float(perplexity), seed, version("scikit-learn"))
        maps[perplexity] = remember("tsne", key, partial(_tsne, similarity, perplexity, seed))[
            "map"
        ]
    return maps


def _tsne(similarity: np.ndarray, perplexity: float, seed: int) -> Arrays:
    from sklearn.manifold import TSNE  # a second to import, which a stored map does not need

    # Between unit vectors, which t-SNE then squares back into twice the cosine distance.
    distances = np.sqrt(np.clip(2 - 2 * similarity, 0, None))
    tsne = TSNE(perplexity=perplexity, metric="precomputed", init="random", random_state=seed)
    return {"map": tsne.fit_transform(distances)}


def map_distances(points: np.ndarray) -> np.ndarray:
    """(N, N), between the points of a map."""
    return np.linalg.norm(points.astype(float)[:, None] - points, axis=2)


def nearest(similarity: np.ndarray) -> np.ndarray:
    """Each category's nearest others, nearest first: ten, or a third of them if that is fewer."""
    count = np.clip(len(similarity) // 3, 1, 10)
    return neighbour_order(similarity)[:, :count]


def neighbours_kept(similarity: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each category, the share of its true nearest that are also its nearest on the map."""
    true, mapped = nearest(similarity), nearest(-map_distances(points))  # (N, count)
    return (true[:, :, None] == mapped[:, None, :]).any(axis=2).mean(axis=1)
