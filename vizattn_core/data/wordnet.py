"""ImageNet's categories and their ancestors in WordNet 3.0."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TABLE = Path(__file__).parent / "packaged" / "wordnet.csv"


@dataclass(frozen=True)
class Concept:
    id: str
    lemmas: tuple[str, ...]
    parents: tuple[str, ...]
    in_imagenet: bool  # one of ILSVRC's 1000 categories

    @property
    def name(self) -> str:
        return self.lemmas[0]


@cache
def concepts() -> dict[str, Concept]:
    with TABLE.open(encoding="utf-8", newline="") as file:
        return {
            id: Concept(id, tuple(lemmas.split("|")), tuple(parents.split()), in_imagenet == "1")
            for id, lemmas, parents, in_imagenet in list(csv.reader(file))[1:]
        }


@cache
def ancestors(id: str) -> frozenset[str]:
    """The concept and all above it. WordNet is no tree: a dog is a canine and a domestic animal."""
    parents = concepts()[id].parents if id in concepts() else ()
    return frozenset({id}).union(*map(ancestors, parents))


def in_wordnet(ids: Iterable[str]) -> bool:
    return all(id in concepts() for id in ids)


def category_name(id: str) -> str:
    """WordNet's name for an id. A user's own category is its own name."""
    return concepts()[id].name if id in concepts() else id
