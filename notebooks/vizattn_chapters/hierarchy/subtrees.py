"""Category sets found in WordNet: all the categories below a concept."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vizattn_core import CategorySet, NotApplicableError
from vizattn_core.data.wordnet import ancestors, concepts

MIN_MEMBERS = 3


class Subtree(NamedTuple):
    concept: str  # its WordNet id
    parent: str  # that of the smallest other subtree above it; empty for the root
    category_set: CategorySet


def subtrees(ids: Sequence[str], limit: int) -> list[Subtree]:
    """The `limit` largest concepts with at least three of these categories, largest first.

    Of concepts with the same members, the most specific stands for all. WordNet gives some
    concepts two parents, so two branches may share a category.
    """
    if not set(ids) <= set(concepts()):
        raise NotApplicableError("It needs WordNet, and these categories are not ImageNet's.")
    below = defaultdict(list)
    for index, id in enumerate(ids):
        for concept in ancestors(id):
            below[concept].append(index)
    by_depth = sorted(below, key=lambda concept: (len(ancestors(concept)), concept))
    named = {tuple(below[c]): c for c in by_depth if len(below[c]) >= MIN_MEMBERS}
    if not named:
        raise NotApplicableError(
            f"It needs at least {MIN_MEMBERS} categories; there are {len(ids)}."
        )
    kept = sorted(named.values(), key=lambda concept: (-len(below[concept]), concept))[:limit]
    found, taken = [], set()
    for place, concept in enumerate(kept):
        above = [other for other in kept[:place] if other in ancestors(concept)]
        names = concepts()[concept].lemmas  # two concepts may share their first
        name = next((name for name in names if name not in taken), f"{names[0]} ({concept})")
        taken.add(name)
        chosen = CategorySet(name, "hierarchy", 0, tuple(below[concept]))
        found.append(Subtree(concept, above[-1] if above else "", chosen))
    return found
