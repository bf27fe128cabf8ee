"""Which sets are searched for, and which photos each display holds."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from vizattn_core import CategorySet, NotApplicableError, Trials

SET_SIZE = 10
FEWEST_CATEGORIES = 4  # two sets of two, so that one's cue can be invalid for the other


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


def labels_of(photos: Trials, ids: Sequence[str]) -> np.ndarray:
    """Each trial's target, as an index into `ids`."""
    return pd.Index(ids).get_indexer(photos.table["target"])


def require_validation(trials: Trials) -> None:
    if not (trials.splits == "val").any():
        raise NotApplicableError(
            "It needs two training photos of each category, so that one can validate."
        )


def target_first(photos: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Turn each row of `photos`, which starts with the target, until that is at its place."""
    items = photos.shape[1]
    return np.take_along_axis(photos, (np.arange(items) - places[:, None]) % items, 1)


def composed_trials(
    photos: Trials,
    ids: Sequence[str],
    chosen: CategorySet,
    items: int,
    seed: int,
    among: Sequence[int] | None = None,
    redraws: int = 1,
    absent: Sequence[str] = ("test",),
) -> Trials:
    """A display for each of the set's photos, and in the splits `absent` as many with no target.

    Distractors come from the target's own split, from outside the set and, if given, from `among`
    these categories. Each training and validation photo is shown `redraws` times, with new ones.
    """
    rng, labels = np.random.default_rng([seed, items, *chosen.members]), labels_of(photos, ids)
    inside, splits = np.isin(labels, chosen.members), photos.splits
    outside = ~inside if among is None else ~inside & np.isin(labels, among)
    for side in (inside, outside):
        require_validation(photos[side])
    shown, parts = [], []
    for split, present in [*product(["train", "val", "test"], [True]), *product(absent, [False])]:
        times = redraws if items > 1 and split != "test" else 1
        targets = np.tile(np.flatnonzero(inside & (splits == split)), times)
        rows = rng.choice(np.flatnonzero(outside & (splits == split)), (len(targets), items))
        rows[:, 0] = targets if present else rows[:, 0]
        places = rng.integers(items, size=len(rows))
        shown.append(target_first(rows, places))
        columns = {"target": np.array(ids)[labels[targets]], "place": places}
        parts.append(pd.DataFrame(columns | {"split": split, "present": present}))
    return photos.compose(np.concatenate(shown), **pd.concat(parts, ignore_index=True))
