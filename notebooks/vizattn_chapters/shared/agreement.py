"""Two measures of how alike categories are, side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vizattn_core.sets.measures import Categories, CategorySet, mean_pairwise, neighbour_order


class Agreement(NamedTuple):
    pairs: pd.DataFrame  # `first`, `second`, and their `similarity` by the thesis and the `other`
    neighbours: pd.DataFrame  # each `category`, and its nearest by `similarity` and the `other`
    rho: float  # the rank correlation over all pairs


def agreement(categories: Categories, other: np.ndarray) -> Agreement:
    """How far another measure of similarity agrees with the thesis's."""
    names, index = np.array(categories.names, dtype=object), np.triu_indices(len(other), 1)
    matrices = {"similarity": categories.similarity, "other": other}
    values = pd.DataFrame({name: matrix[index].astype(float) for name, matrix in matrices.items()})
    nearest = {name: names[neighbour_order(matrix)[:, 0]] for name, matrix in matrices.items()}
    return Agreement(
        pairs=values.assign(first=names[index[0]], second=names[index[1]]),
        neighbours=pd.DataFrame({"category": names, **nearest}),
        rho=float(values.corr("spearman").to_numpy()[0, 1]),
    )


def set_similarity(matrix: np.ndarray, sets: Sequence[CategorySet]) -> list[float]:
    """Each set's mean of `matrix` over the pairs of its members."""
    return [float(mean_pairwise(matrix, np.array([one.members]))[0]) for one in sets]
