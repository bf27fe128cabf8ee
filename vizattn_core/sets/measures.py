"""Difficulty, similarity and accuracy of a category set (Eqs. 6, 11, 12, 17 and 18)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vizattn_core.arrays import read_only
from vizattn_core.data.wordnet import category_name, in_wordnet
from vizattn_core.errors import VizattnError, first_few


@dataclass(frozen=True)
class CategorySet:
    """The categories of one task. ``members`` are sorted indices into ``Categories.ids``.

    A set that a study made also holds its members' ``ids``, so it means the same in any study.
    """

    name: str
    family: str
    repeat: int
    members: tuple[int, ...]
    ids: tuple[str, ...] = field(default=(), init=False, compare=False, repr=False)

    @classmethod
    def of(cls, name: str, family: str, members: Iterable[int], repeat: int = 0) -> "CategorySet":
        return cls(name, family, repeat, tuple(sorted(set(map(int, members)))))

    def as_stored(self) -> tuple:
        return self.name, self.family, self.repeat, self.members

    def named(self, ids: Sequence[str] | None) -> "CategorySet":
        """The set among a study's `ids`. One that has no ids yet is taken to be of that study."""
        if not ids:
            return self
        if not self.members or (not self.ids and max(self.members) >= len(ids)):
            raise VizattnError(
                f"The set {self.name!r} is not of this study's categories. Make it with this "
                "study's category_set."
            )
        own = self.ids or [ids[i] for i in self.members]
        index = {id: i for i, id in enumerate(ids)}
        if absent := [id for id in own if id not in index]:
            raise VizattnError(
                f"The set {self.name!r} holds {first_few(absent)}, of which this study has no "
                "photos. Use a study that has all its categories."
            )
        found = replace(self, members=tuple(sorted(index[id] for id in own)))
        object.__setattr__(found, "ids", tuple(ids[member] for member in found.members))
        return found


class Design(NamedTuple):
    sets: list[CategorySet]
    notes: list[str]  # where the sets fall short of what was asked


@dataclass(frozen=True, eq=False)
class Categories:
    """The categories at hand, as the frozen network sees them.

    ``accuracy`` is each one's on the test images. ``representations`` (Eq. 10) come from the
    training images.
    """

    ids: tuple[str, ...]
    accuracy: np.ndarray  # (categories,)
    representations: np.ndarray  # (categories, features)
    test_counts: np.ndarray | None = field(default=None, kw_only=True)  # None: all the same

    def __post_init__(self) -> None:
        for name in ("accuracy", "representations", "test_counts"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, read_only(values))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """WordNet's name for each id, or the folder's name."""
        return tuple(map(category_name, self.ids))

    @property
    def in_wordnet(self) -> bool:
        """Whether every category is one of ImageNet's."""
        return in_wordnet(self.ids)

    @cached_property
    def similarity(self) -> np.ndarray:
        """Eq. 11: the cosine between each pair of representations."""
        vectors = self.representations.astype(np.float64)
        unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return read_only(unit @ unit.T)

    def difficulty(self, members: Sequence[int]) -> float:
        """Eq. 6: the error rate on the set's test images."""
        return float(1 - self.mean_accuracy(np.array(members)))

    def mean_accuracy(self, sets: np.ndarray) -> np.ndarray:
        """Over the last axis of `sets`. Each test image counts once, as in Eq. 17."""
        counts = None if self.test_counts is None else self.test_counts[sets]
        return np.average(self.accuracy[sets], axis=-1, weights=counts)

    def answering(self, predictions: np.ndarray, labels: np.ndarray) -> "Categories":
        """The same categories, with the accuracy of these answers."""
        counts = np.bincount(labels)
        accuracy = np.bincount(labels, predictions == labels) / counts
        return replace(self, accuracy=accuracy, test_counts=counts if np.ptp(counts) else None)

    def mean_similarity(self, members: Sequence[int]) -> float:
        """Eq. 12: the mean over pairs, so NaN for a set of one."""
        return float(mean_pairwise(self.similarity, np.array([members]))[0])


def neighbour_order(similarity: np.ndarray) -> np.ndarray:
    """For each category, the others from the most similar to the least, and then itself."""
    others = np.where(np.eye(len(similarity), dtype=bool), -np.inf, similarity)
    return np.argsort(-others, axis=1, kind="stable")


def mean_pairwise(similarity: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Eq. 12 for each row of `sets`, which is (draws, size)."""
    draws, size = sets.shape
    if size < 2:
        return np.full(draws, np.nan)
    if 100 * size**2 < len(similarity) ** 2:  # few pairs: looking them up beats a matrix product
        first, second = np.triu_indices(size, 1)
        return similarity[sets[:, first], sets[:, second]].mean(1)
    indicator = np.zeros((draws, len(similarity)))
    np.put_along_axis(indicator, sets, 1, axis=1)
    total = (indicator @ similarity * indicator).sum(1) - indicator @ similarity.diagonal()
    return total / (size * (size - 1))


def set_accuracies(
    predictions: np.ndarray, labels: np.ndarray, members: Sequence[int]
) -> tuple[float, float]:
    """Eqs. 17 and 18: in-set and out-of-set accuracy. The second is NaN for a set of all."""
    correct = predictions == labels
    inside = np.isin(labels, members)
    outside = correct[~inside].mean() if not inside.all() else np.nan
    return float(correct[inside].mean()), float(outside)
