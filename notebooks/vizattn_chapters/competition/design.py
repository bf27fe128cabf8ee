"""Which sets are searched for, and which photos each display holds."""

from collections.abc import Sequence
from itertools import product
from math import ceil

import numpy as np
import pandas as pd

from vizattn_core import Categories, CategorySet, NotApplicableError, Trials

SET_SIZE = 10
FEWEST_CATEGORIES = 4  # two sets of two, so that one's cue can be invalid for the other
DISTRACTOR_SHARE = 0.25  # of the outside categories, where their likeness is varied


def draw_sets(categories: int, count: int, seed: int) -> list[CategorySet]:
    """Sets of ten, or of a quarter of few categories. None overlap until all have been used."""
    if categories < FEWEST_CATEGORIES:
        raise NotApplicableError(
            f"It needs at least {FEWEST_CATEGORIES} categories; there are {categories}."
        )
    rng = np.random.default_rng([seed, 6])
    size = max(2, min(SET_SIZE, categories // 4))
    each = categories // size
    rounds = [rng.permutation(categories)[: each * size] for _ in range(ceil(count / each))]
    drawn = np.concatenate(rounds).reshape(-1, size)[:count]
    return [CategorySet.of(f"random-{n:02}", "random", one) for n, one in enumerate(drawn, 1)]


def invalid_cues(sets: Sequence[CategorySet]) -> list[int]:
    """For each set, the next one among those that share the fewest categories with it."""

    def other(own: int) -> int:
        later = [(own + step) % len(sets) for step in range(1, len(sets))]
        return min(later, key=lambda one: len({*sets[own].members} & {*sets[one].members}))

    return [other(own) for own in range(len(sets))]


def graded_distractors(
    categories: Categories, sets: Sequence[CategorySet], seed: int
) -> tuple[dict[str, list[int]], pd.DataFrame]:
    """The categories of each set's distractors, and a table of the sets' properties.

    The outside categories are ranked by their likeness to the set, and a random stretch is taken.
    """
    rng = np.random.default_rng([seed, 7])
    among, rows = {}, []
    for one in sets:
        likeness = categories.similarity[list(one.members)].mean(0)
        outside = [int(other) for other in np.argsort(likeness) if other not in one.members]
        count = max(1, round(DISTRACTOR_SHARE * len(outside)))
        start = rng.integers(len(outside) - count + 1)
        among[one.name] = sorted(outside[start : start + count])
        rows.append(
            {
                "set": one.name,
                "difficulty": categories.difficulty(one.members),
                "similarity": categories.mean_similarity(one.members),
                "likeness": likeness[among[one.name]].mean(),
                "categories": " ".join(categories.ids[member] for member in one.members),
            }
        )
    return among, pd.DataFrame(rows)


def labels_of(photos: Trials, ids: Sequence[str]) -> np.ndarray:
    """Each trial's target, as an index into `ids`."""
    codes, distinct = photos.table["target"].factorize()
    return pd.Index(ids).get_indexer(distinct)[codes]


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
    rng = np.random.default_rng([seed, items, *chosen.members])
    labels, splits = labels_of(photos, ids), photos.splits
    inside = np.isin(labels, chosen.members)
    outside = ~inside if among is None else ~inside & np.isin(labels, among)
    for side in (inside, outside):
        require_validation(photos[side])
    shown, parts = [], []
    for split, present in [*product(["train", "val", "test"], [True]), *product(absent, [False])]:
        times = redraws if items > 1 and split != "test" else 1
        targets = np.tile(np.flatnonzero(inside & (splits == split)), times)
        rows = rng.choice(np.flatnonzero(outside & (splits == split)), (len(targets), items))
        if present:
            rows[:, 0] = targets
        places = rng.integers(items, size=len(rows))
        shown.append(target_first(rows, places))
        columns = {"target": np.array(ids)[labels[targets]], "place": places}
        parts.append(pd.DataFrame(columns | {"split": split, "present": present}))
    return photos.compose(np.concatenate(shown), **pd.concat(parts, ignore_index=True))


def with_choices(trials: Trials, ids: Sequence[str], chosen: CategorySet) -> Trials:
    """The trials with a column `choices`, so that each can be answered only within this set."""
    return trials.assign(choices=[tuple(ids[member] for member in chosen.members)] * len(trials))
