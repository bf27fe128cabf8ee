"""The designs of part two: sets that span all three properties, and sets on other measures."""

from dataclasses import dataclass, field, replace

import numpy as np

from vizattn_core.errors import NotApplicableError
from vizattn_core.sets.measures import Categories, CategorySet, Design
from vizattn_core.sets.samplers import scale, similarity_sets
from vizattn_core.settings import Settings

MIN_TO_SPLIT = 8  # a half of 4 gives 11 distinct sets, for a model of 7 coefficients


def spanning_sets(categories: Categories, count: int, seed: int) -> list[CategorySet]:
    """Distinct sets that vary freely in size, difficulty and similarity.

    The categories are first split in two at random, and each set's `repeat` is its half.
    """
    if len(categories) < MIN_TO_SPLIT:
        raise NotApplicableError(
            f"It needs at least {MIN_TO_SPLIT} categories; there are {len(categories)}."
        )
    rng, sets = np.random.default_rng([seed, 4]), list[CategorySet]()
    for half, pool in enumerate(np.array_split(rng.permutation(len(categories)), 2)):
        found: dict[frozenset[int], None] = {}
        for _ in range(20 * count):  # few categories may not have that many sets to give
            found[frozenset(_grow(categories, pool, rng))] = None
            if len(found) == (count + half) // 2:
                break
        for members in found:
            sets.append(CategorySet.of(f"joint-{len(sets) + 1:03}", "joint", members, half))
    return sets


def _grow(categories: Categories, pool: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Add members one by one, with a random taste for hard ones and for those like the rest."""
    size = round(2 ** rng.uniform(0.75, np.log2(max(4.4, len(pool) / 3))))
    for_hard, for_alike = rng.uniform(-2.5, 2.5), rng.uniform(-2, 5)
    hard, members = _standard(-categories.accuracy[pool]), list[int]()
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


def blocks_by(values: np.ndarray, family: str, settings: Settings) -> list[CategorySet]:
    """Equal blocks of the categories, from a measure's lowest values to its highest."""
    size, count, *_ = scale("difficulty", len(values), settings)
    order = np.lexsort([np.random.default_rng([settings.seed, 5]).random(len(values)), values])
    starts = np.linspace(0, len(values) - size, count).round().astype(int)
    return [
        CategorySet.of(f"{family}-{number:02}", family, order[start : start + size])
        for number, start in enumerate(starts, 1)
    ]


@dataclass(frozen=True, eq=False)
class _Remeasured(Categories):
    matrix: np.ndarray = field(repr=False)

    @property
    def similarity(self) -> np.ndarray:  # type: ignore
        return self.matrix


def similar_sets(
    categories: Categories, similarity: np.ndarray, family: str, settings: Settings
) -> Design:
    """Algorithm 3, with another matrix in place of the thesis's similarity."""
    fields = (categories.ids, categories.accuracy, categories.representations)
    sets, notes = similarity_sets(_Remeasured(*fields, similarity), settings)
    renamed = [replace(s, name=s.name.replace(s.family, family), family=family) for s in sets]
    return Design(renamed, notes)
