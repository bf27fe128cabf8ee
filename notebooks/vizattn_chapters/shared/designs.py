"""Sets that span all three properties, for the chapters `joint` and `competition`."""

import numpy as np

from vizattn_core import Categories, CategorySet, NotApplicableError

MIN_TO_SPLIT = 8  # a half of 4 gives 11 distinct sets, for a model of 7 coefficients


def spanning_sets(categories: Categories, count: int, seed: int) -> list[CategorySet]:
    """Distinct sets that vary freely in size, difficulty and similarity.

    The categories are first split in two at random, and each set's `repeat` is its half.
    """
    if len(categories) < MIN_TO_SPLIT:
        raise NotApplicableError(
            f"It needs at least {MIN_TO_SPLIT} categories; there are {len(categories)}."
        )
    rng = np.random.default_rng([seed, 4])
    sets: list[CategorySet] = []
    for half, pool in enumerate(np.array_split(rng.permutation(len(categories)), 2)):
        found: dict[frozenset[int], None] = {}  # a set that keeps its order
        for _ in range(20 * count):  # few categories may not have that many sets to give
            found[frozenset(_grow(categories, pool, rng))] = None
            if len(found) == (count + half) // 2:
                break
        for members in found:
            name = f"joint-{len(sets) + 1:03}"
            sets.append(CategorySet(name, "joint", half, tuple(sorted(members))))
    return sets


def _grow(categories: Categories, pool: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Add members one by one, with a random taste for hard ones and for those like the rest."""
    size = round(2 ** rng.uniform(0.75, np.log2(max(4.4, len(pool) / 3))))
    for_hard, for_alike = rng.uniform(-2.5, 2.5), rng.uniform(-2, 5)
    hard = _standard(-categories.accuracy[pool])
    members: list[int] = []
    free = np.ones(len(pool), dtype=bool)
    while len(members) < size:
        alike = _standard(categories.similarity[members].sum(0)[pool], free)
        appeal = for_hard * hard + for_alike * alike + rng.gumbel(size=len(pool))
        best = np.where(free, appeal, -np.inf).argmax()
        members.append(int(pool[best]))
        free[best] = False
    return members


def _standard(values: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
    return (values - values.mean(where=among)) / max(values.std(where=among), 1e-12)
