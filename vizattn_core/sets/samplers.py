"""The thesis's three designs (Eq. 7, Algorithms 1 to 3), scaled to the categories at hand."""

from functools import partial
from typing import NamedTuple

import numpy as np

from vizattn_core import limits
from vizattn_core.errors import VizattnError
from vizattn_core.sets.measures import Categories, CategorySet, Design, neighbour_order
from vizattn_core.sets.search import Candidates, choose, coverage_gap
from vizattn_core.settings import Settings

MIN_CATEGORIES = 6  # three disjoint pairs: the fewest points that can test a line
# The shares of ImageNet that the thesis's five thresholds admit, rounded.
THRESHOLD_QUANTILES = (0.10, 0.15, 0.20, 0.25, 0.30)


class Scale(NamedTuple):
    """The designs' constants. At 1000 categories, the set size and windows are the thesis's."""

    set_size: int
    sorted_sets: int
    sizes: tuple[int, ...]
    windows: tuple[int, ...]
    anchors: int


def scale(family: str, count: int, settings: Settings) -> Scale:
    """Fill in what the settings leave open, and refuse a design that cannot be drawn."""
    size = settings.set_size or max(2, count // 20)
    ladder = np.geomspace(2, max(4, count // 4), 10).round().astype(int)
    sorted_sets = min(20, count // size) if settings.sorted_sets is None else settings.sorted_sets
    result = Scale(
        set_size=size,
        sorted_sets=sorted_sets,
        sizes=tuple(dict.fromkeys(settings.sizes or ladder.tolist())),
        windows=settings.windows or tuple(np.linspace(size, count - 1, 4).astype(int).tolist()),
        anchors=settings.anchors,
    )
    needs = {
        "difficulty": {"set_size": size},
        "size": {"sizes": max(result.sizes)},
        "similarity": {
            "set_size": size + 1,
            "windows": max(result.windows) + 1,
            "anchors": result.anchors,
        },
    }[family]
    setting, minimum = max(needs.items(), key=lambda need: need[1])
    if count < max(minimum, MIN_CATEGORIES):
        fix = f"Add categories, or lower {setting}." if minimum > MIN_CATEGORIES else "Add some."
        raise VizattnError(
            f"The {family} design needs at least {max(minimum, MIN_CATEGORIES)} categories, and "
            f"there are {count}. {fix}"
        )
    if family == "similarity" and min(result.windows) < size - 1:
        raise VizattnError(f"Each of windows must be at least {size - 1}, to fill a set of {size}.")
    if (sets := set_count(family, result, settings)) > limits.SETS:
        raise VizattnError(f"The {family} design has {sets:,} sets; the limit is {limits.SETS:,}.")
    if not sets:
        raise VizattnError("The difficulty design has no sets. Raise sorted_sets.")
    return result


def set_count(family: str, constants: Scale, settings: Settings) -> int:
    thresholds = THRESHOLD_QUANTILES if settings.thresholds is None else settings.thresholds
    return {
        "difficulty": constants.sorted_sets + len(thresholds),
        "size": settings.repeats * len(constants.sizes),
        "similarity": settings.repeats * constants.anchors * len(constants.windows),
    }[family]


def difficulty_sets(categories: Categories, settings: Settings) -> Design:
    """Sets sorted by difficulty, easiest first, and then the thesis's drawn hard ones."""
    count = len(categories)
    accuracy = categories.accuracy
    size, sorted_sets, *_ = scale("difficulty", count, settings)
    # Ties are broken at random: in the order of their ids, they would be WordNet neighbours.
    hardest = np.lexsort([np.random.default_rng([settings.seed, 0]).random(count), accuracy])
    starts = np.linspace(count - size, 0, sorted_sets).round().astype(int)
    sets = [hardest[start : start + size] for start in starts]
    notes = []

    thresholds = settings.thresholds
    if thresholds is None:
        thresholds = tuple(np.quantile(accuracy, THRESHOLD_QUANTILES))
    pools = [int((accuracy <= threshold + 1e-9).sum()) for threshold in thresholds]
    if short := sum(pool < size for pool in pools):
        notes.append(
            f"{short} of Algorithm 1's thresholds admit fewer than {size} categories, so their "
            f"sets are the {size} hardest."
        )
    if pools := [max(pool, size) for pool in pools]:

        def draw(rng: np.random.Generator, draws: int) -> list[np.ndarray]:
            return [hardest[choose(rng, draws, pool, size)] for pool in pools]

        found = Candidates(categories, draw, settings.draws, [settings.seed, 1])
        typical = found.accuracy.mean(0)
        edges = settings.accuracy_edges or np.linspace(typical.min(), typical.max(), len(pools))
        gap = coverage_gap(found.accuracy, np.sort(edges))
        sets += found.best(found.similarity_deviation(), gap)
        if gap.min() > 0:
            notes.append(_not_covered("Algorithm 1", "accuracy", np.sort(edges)))
    return Design(_named("difficulty", [sets]), notes)


def size_sets(categories: Categories, settings: Settings) -> Design:
    """Algorithm 2: a set of each size, all of typical difficulty and similarity."""
    sizes = scale("size", len(categories), settings).sizes

    def draw(rng: np.random.Generator, draws: int) -> list[np.ndarray]:
        return [choose(rng, draws, len(categories), size) for size in sizes]

    repeats = []
    for repeat in range(settings.repeats):
        found = Candidates(categories, draw, settings.draws, [settings.seed, 2, repeat])
        worst = np.maximum(found.difficulty_deviation(), found.similarity_deviation())
        repeats.append(found.best(worst))
    return Design(_named("size", repeats), [])


def similarity_sets(categories: Categories, settings: Settings) -> Design:
    """Algorithm 3: sets from ever wider circles around a few anchors, all of typical difficulty."""
    constants = scale("similarity", len(categories), settings)
    draw = partial(_around_anchors, neighbour_order(categories.similarity), constants)
    repeats, notes = [], []
    for repeat in range(settings.repeats):
        found = Candidates(categories, draw, settings.draws, [settings.seed, 3, repeat])
        # As in Eq. 26, there are half as many intervals as sets. They span the drawn sets' range.
        intervals = max(1, found.similarity.shape[1] // 2)
        low, high = np.quantile(found.similarity, [0.02, 0.98])
        edges = np.linspace(low, high, intervals + 1)
        gap = coverage_gap(found.similarity, edges)
        repeats.append(found.best(found.difficulty_deviation(), gap))
        if gap.min() > 0:
            notes.append(_not_covered(f"Algorithm 3 (repeat {repeat})", "similarity", edges))
    return Design(_named("similarity", repeats), notes)


def _around_anchors(
    neighbours: np.ndarray, constants: Scale, rng: np.random.Generator, draws: int
) -> list[np.ndarray]:
    anchors = choose(rng, draws, len(neighbours), constants.anchors).T[:, :, None]
    return [
        np.hstack([anchor, neighbours[anchor, choose(rng, draws, window, constants.set_size - 1)]])
        for anchor in anchors
        for window in constants.windows
    ]


def _not_covered(algorithm: str, measure: str, edges: np.ndarray) -> str:
    return (
        f"No draw of {algorithm} put a set in each of the {len(edges) - 1} intervals of {measure} "
        f"from {edges[0]:.2f} to {edges[-1]:.2f}. One of the nearest draws is used."
    )


def _named(family: str, repeats: list[list[np.ndarray]]) -> list[CategorySet]:
    flat = [(repeat, members) for repeat, sets in enumerate(repeats) for members in sets]
    return [
        CategorySet.of(f"{family}-{number:02}", family, members, repeat)
        for number, (repeat, members) in enumerate(flat, 1)
    ]


SAMPLERS = {"difficulty": difficulty_sets, "size": size_sets, "similarity": similarity_sets}
