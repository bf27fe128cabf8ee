"""The photos that can be distractors: what each holds, and the split that it belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from vizattn_core.data.names import Names, names_of, plain
from vizattn_core.data.wordnet import concepts
from vizattn_core.errors import VizattnError
from vizattn_core.trials.origins import Origin, identities

DRAWS = 200  # at random, before every photo is tried in turn


class Use(NamedTuple):
    """How one trial uses a display."""

    origin: Origin
    split: str
    asked: str | None  # its target, if the list has targets
    present: bool


def updated(old: Iterable[Use], new: list[Use]) -> list[Use]:
    """The `new` uses, and the `old` ones of all other displays."""
    replaced = {use.origin for use in new}
    return [*new, *dict.fromkeys(use for use in old if use.origin not in replaced)]


@cache
def _imagenet() -> Names:
    return names_of(tuple(id for id, concept in concepts().items() if concept.in_imagenet))


@cache
def category(name: str) -> str:
    """The same for every spelling of a name, and for an ImageNet category's name and id."""
    with suppress(VizattnError):  # it names two of ImageNet's
        if _imagenet().find(name) is not None:
            return _imagenet().id_of(name)
    return plain(name)


class Pool:
    """`offered` may be drawn. `known` are all the trials that say something about a photo."""

    def __init__(self, offered: list[Use], known: list[Use], among: Sequence[str] | None) -> None:
        known = [*offered, *known]
        self.ids = identities(use.origin for use in known)
        self._holds: dict[int, set[str]] = defaultdict(set)
        self._lacks: dict[int, set[str]] = defaultdict(set)
        self._splits: dict[int, set[str]] = defaultdict(set)
        for origin, split, asked, present in known:
            held = origin.categories | {asked} if present and asked else origin.categories
            self._holds[self.ids[origin]].update(map(category, held))
            if asked and not present:
                self._lacks[self.ids[origin]].add(category(asked))
            for photo in origin.photos():
                self._splits[self.ids[photo]].add(split)
        self._unlabelled = {use.origin for use in offered if use.asked is None}
        allowed = None
        if among is not None:
            in_order = sorted(set().union(*self._holds.values()))
            allowed = {in_order[n] for n in Names(in_order).indices(among)}
        # In an order of their own, so that the order of the list never matters.
        origins = sorted({use.origin for use in offered}, key=lambda o: (o.name, self.ids[o]))
        self._by_split: dict[str | None, list[Origin]] = defaultdict(list)
        for origin in {self.ids[one]: one for one in reversed(origins)}.values():
            if allowed is None or allowed & self.holds(origin):
                self._by_split[self._split_of(origin)].append(origin)

    def holds(self, origin: Origin) -> set[str]:
        return self._holds[self.ids[origin]]

    def _split_of(self, origin: Origin) -> str | None:
        """None for a display with a photo that the list has both in and out of its test trials."""
        splits = set().union(*(self._splits[self.ids[photo]] for photo in origin.photos()))
        if splits == {"train", "val"}:
            return "val"
        return splits.pop() if len(splits) == 1 else None

    def candidates(self, use: Use, rng: np.random.Generator) -> Iterator[Origin]:
        """In random order, each photo of the trial's split that cannot be taken for its target."""
        photos, tried = self._by_split[use.split], {self.ids[use.origin]}
        for number in _random_order(len(photos), rng):
            other = photos[number]
            if self.ids[other] not in tried and self._suits(other, use):
                yield other
            tried.add(self.ids[other])

    def _suits(self, other: Origin, use: Use) -> bool:
        if use.asked is None:
            return True
        asked, held = category(use.asked), self.holds(other)
        if asked in held or (use.present and held & self.holds(use.origin)):
            return False
        if use.present and other in self._unlabelled:  # it was given as a distractor, and no more
            return True
        return bool(held) or asked in self._lacks[self.ids[other]]

    def shortage(self, use: Use) -> str:
        """Why there are too few distractors for this trial, and what to do."""
        if any(not self.holds(one) for one in self._by_split[use.split]) and use.asked:
            return (
                "A photo that no present trial shows has no known category. Give others, a list "
                "of photos in which target is each one's own label."
            )
        if self._by_split[None]:
            return "A photo that is in both training and test trials is never one. Add others."
        return f"Add photos whose split is {use.split}, or show fewer items."


def _random_order(count: int, rng: np.random.Generator) -> Iterator[int]:
    """Every number below `count` at least once. The first few are quick however many there are."""
    if count:
        yield from rng.integers(count, size=DRAWS).tolist()
        yield from rng.permutation(count).tolist()
