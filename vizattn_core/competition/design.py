"""Which sets are searched for, and which photos each display holds. Needs no torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vizattn_core.errors import NotApplicableError
from vizattn_core.sets import CategorySet

SET_SIZE = 10
FEWEST_CATEGORIES = 4  # two sets of two, so that one's cue can be invalid for the other


@dataclass(frozen=True, eq=False)
class Scenes:
    """Displays as a layer sees them. `read` gives some rows' h: (rows, *positions, channels)."""

    read: Callable[[np.ndarray], np.ndarray]
    labels: np.ndarray  # each target's category
    places: np.ndarray  # each target's place, row by row

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def h(self) -> np.ndarray:
        return self.read(np.arange(len(self)))

    @cached_property
    def averaged(self) -> "Scenes":
        """With one position, the mean of them all."""
        h = self.h
        return self.holding(h.reshape(len(h), -1, h.shape[-1]).mean(1, np.float32, keepdims=True))

    def holding(self, h: np.ndarray) -> "Scenes":
        """The same displays, as another layer sees them."""
        return replace(self, read=h.__getitem__)

    def only(self, rows: np.ndarray) -> "Scenes":
        return Scenes(lambda some: self.read(rows[some]), self.labels[rows], self.places[rows])


class Search(NamedTuple):
    """One set's displays. In `absent`, one more distractor stands in the target's place."""

    category_set: CategorySet
    train: Scenes
    validation: Scenes
    test: Scenes
    absent: Scenes | None = None

    @property
    def members(self) -> list[int]:
        return list(self.category_set.members)

    def changed(self, change: Callable[[Scenes], Scenes]) -> "Search":
        absent = self.absent and change(self.absent)
        return Search(self.category_set, *map(change, self[1:4]), absent)  # type: ignore


class Pool(NamedTuple):
    """Photos that displays are composed of."""

    h: np.ndarray  # (photos, channels)
    labels: np.ndarray

    def only(self, rows: np.ndarray) -> "Pool":
        return Pool(self.h[rows], self.labels[rows])

    def scenes(self, photos: np.ndarray, places: np.ndarray) -> Scenes:
        """`photos` is (displays, items), with the target first. It is moved to its place."""
        items = photos.shape[1]
        placed = np.take_along_axis(photos, (np.arange(items) - places[:, None]) % items, 1)
        return Scenes(lambda rows: self.h[placed[rows]], self.labels[photos[:, 0]], places)


def random_sets(categories: int, count: int, seed: int) -> list[CategorySet]:
    """Sets of ten, or of a quarter of few categories. None overlap until all have been used."""
    if categories < FEWEST_CATEGORIES:
        raise NotApplicableError(
            f"It needs at least {FEWEST_CATEGORIES} categories; there are {categories}."
        )
    size, rng = max(2, min(SET_SIZE, categories // 4)), np.random.default_rng([seed, 6])
    each = categories // size
    rounds = [rng.permutation(categories)[: each * size] for _ in range(-(-count // each))]
    drawn = np.concatenate(rounds).reshape(-1, size)[:count]
    return [CategorySet.of(f"random-{n:02}", "random", one) for n, one in enumerate(drawn, 1)]


def invalid_cues(sets: Sequence[CategorySet]) -> list[int]:
    """For each set, the next one among those that share the fewest categories with it."""

    def other(own: int) -> int:
        later = [(own + step) % len(sets) for step in range(1, len(sets))]
        return min(later, key=lambda one: len({*sets[own].members} & {*sets[one].members}))

    return [other(own) for own in range(len(sets))]


def compose(
    category_set: CategorySet,
    pools: Sequence[Pool],
    items: int,
    seed: int,
    among: Sequence[int] | None = None,
    redraws: int = 1,
) -> Search:
    """A display for each of the set's photos in the training, validation and test `pools`.

    Distractors come from the target's own pool, outside the set and, if given, `among` these.
    Each training and validation photo is shown `redraws` times, with new distractors.
    """
    rng = np.random.default_rng([seed, items, *category_set.members])

    def scenes(pool: Pool, times: int = 1, present: bool = True) -> Scenes:
        inside = np.isin(pool.labels, category_set.members)
        others = ~inside if among is None else ~inside & np.isin(pool.labels, among)
        if not (inside.any() and others.any()):
            raise NotApplicableError(
                "It needs two training photos of each category, so that one can validate."
            )
        photos = rng.choice(np.flatnonzero(others), (times * inside.sum(), items))
        if present:
            photos[:, 0] = np.tile(np.flatnonzero(inside), times)
        return pool.scenes(photos, rng.integers(items, size=len(photos)))

    times = redraws if items > 1 else 1
    train, validation, test = map(scenes, pools, (times, times, 1))
    return Search(category_set, train, validation, test, scenes(pools[-1], present=False))
