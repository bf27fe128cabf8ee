"""The search that Algorithms 1 to 3 share: draw many candidate designs, and keep the best."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from vizattn_core.sets.measures import Categories, mean_pairwise

NEAREST_SHARE = 0.05
CHUNK = 500  # draws held in memory at once
# From a generator and a number of draws to one (draws, size) array for each set of a design.
Draw = Callable[[np.random.Generator, int], list[np.ndarray]]


def choose(rng: np.random.Generator, draws: int, pool: int, size: int) -> np.ndarray:
    """(draws, size) numbers below `pool`, none twice in a row."""
    return rng.random((draws, pool), np.float32).argpartition(size - 1, axis=1)[:, :size]


class Candidates:
    """The properties of every drawn set, as (draws, sets). The winner is drawn again by seed."""

    def __init__(self, categories: Categories, draw: Draw, draws: int, seed: list[int]) -> None:
        self._categories = categories
        self._draw = draw
        self._draws = draws
        self._seed = seed
        accuracy, similarity = [], []
        for start in range(0, draws, CHUNK):
            sets = self._chunk(start)
            accuracy.append([categories.mean_accuracy(members) for members in sets])
            similarity.append([mean_pairwise(categories.similarity, members) for members in sets])
        self.accuracy = np.hstack(accuracy).T
        self.similarity = np.hstack(similarity).T

    def _chunk(self, start: int) -> list[np.ndarray]:
        rng = np.random.default_rng([*self._seed, start])
        return self._draw(rng, min(CHUNK, self._draws - start))

    def difficulty_deviation(self) -> np.ndarray:
        """Eq. 27, for each draw."""
        return _worst_deviation(self.accuracy, self._categories.accuracy)

    def similarity_deviation(self) -> np.ndarray:
        """Eq. 20, for each draw."""
        matrix = self._categories.similarity
        return _worst_deviation(self.similarity, matrix[np.triu_indices(len(matrix), 1)])

    def best(self, deviation: np.ndarray, gap: np.ndarray | None = None) -> list[np.ndarray]:
        """The sets of the draw with the least deviation, among those that leave no gap."""
        if gap is not None:
            # Where all leave one, taking only the nearest draw would leave the deviation to chance.
            allowed = np.quantile(gap, NEAREST_SHARE) if gap.min() > 0 else 0
            deviation = np.where(gap <= allowed, deviation, np.inf)
        winner = int(deviation.argmin())
        row = winner % CHUNK
        return [members[row] for members in self._chunk(winner - row)]


def _worst_deviation(values: np.ndarray, population: np.ndarray) -> np.ndarray:
    deviation = np.abs(values - population.mean()) / max(population.std(), 1e-12)
    return np.nan_to_num(deviation).max(1)  # a set of one has no similarity


def coverage_gap(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each draw, how far the intervals lie from their nearest set: 0 when each holds one."""
    gap = np.zeros(len(values))
    for low, high in pairwise(edges):
        gap += np.maximum(low - values, values - high).clip(min=0).min(1)
    return gap.round(9)
