"""Which of a bank's images a study uses, and for what."""

from typing import NamedTuple

import numpy as np

from vizattn_core.arrays import read_only
from vizattn_core.data.bank import Bank, rank_within
from vizattn_core.engine.recipe import METHOD_VERSION, Learned, validation_mask
from vizattn_core.errors import VizattnError
from vizattn_core.sets import CategorySet
from vizattn_core.storage import content_key


class Regime(NamedTuple):
    """How one call's networks are trained, beyond the recipe. See `Study.train`."""

    seed: int
    intensity: float | None = None
    images: int | None = None
    start: Learned | None = None
    outputs: int | None = None  # given where the softmax is restricted to the set


class TrainingRows(NamedTuple):
    """What one network learns from, as rows of the study's training images."""

    train: np.ndarray
    validation: np.ndarray  # empty where no image can be held out
    weights: np.ndarray | None  # of every image in the loss, where all of them are used


class Selection:
    """`head` is all that decides the frozen head, besides the bank.

    `train_key` names all that training depends on, and `key` that and the test images.
    """

    def __init__(
        self,
        bank: Bank,
        train_images: int | None,
        test_images: int | None,
        validation_share: float,
        head: tuple[object, ...],
    ) -> None:
        self.categories = bank.categories
        self.train_rows = read_only(bank.train.first(train_images))
        self.test_rows = read_only(bank.test.first(test_images))
        self.train_labels = read_only(bank.train.labels[self.train_rows])
        self.test_labels = read_only(bank.test.labels[self.test_rows])
        self.validation = read_only(validation_mask(self.train_labels, validation_share))
        shared = (bank.train.labels, *head, self.train_rows)
        self.train_key = content_key(METHOD_VERSION, bank.train_key, *shared, self.validation)
        self.key = content_key(METHOD_VERSION, bank.key, *shared, self.test_rows, self.validation)

    def rows_for(
        self,
        category_set: CategorySet,
        seed: int,
        intensity: float | None = None,
        images: int | None = None,
    ) -> TrainingRows:
        """The set's images alone or, at an `intensity`, all images with the set's weighted.

        `images` keeps so many in all, drawn evenly, with validation's usual share.
        """
        category_set = category_set.named(self.categories)
        inside = np.isin(np.arange(len(self.categories)), category_set.members)
        used, weights = inside[self.train_labels], None
        if intensity is not None and not 0 <= intensity <= 1:
            raise VizattnError(f"An intensity is a share from 0 to 1, and {intensity} is not.")
        if intensity is not None and intensity < 1 and not inside.all():
            weights = intensity_weights(self.train_labels[~self.validation], inside, intensity)
            weights = weights[self.train_labels]
            used = np.ones_like(used)
        train, validation = (np.flatnonzero(used & (self.validation == v)) for v in (False, True))
        own_seed = seed_of(category_set, seed)
        if images is not None:
            if not 1 <= images <= used.sum():
                raise VizattnError(f"images is from 1 to {used.sum()} here, and {images} is not.")
            held = min(max(1, round(images * len(validation) / used.sum())), images - 1)
            validation = draw_evenly(validation, self.train_labels, held, own_seed)
            train = draw_evenly(train, self.train_labels, images - len(validation), own_seed)
        return TrainingRows(train, validation, weights)

    def notes(self) -> list[str]:
        notes = []
        if lone := int((np.bincount(self.train_labels) == 1).sum()):
            notes.append(
                f"Categories with one training image: {lone}. They train on it, and give none for "
                "validation; a set of only such categories stops by its training loss."
            )
        if (fewest := np.bincount(self.test_labels).min()) < 10:
            notes.append(
                f"Some categories have few test images (the fewest is {fewest}), so difficulty is "
                "coarse and accuracies are noisy."
            )
        return notes


def seed_of(category_set: CategorySet, seed: int) -> int:
    return int(content_key(seed, category_set.members), 16)


def intensity_weights(labels: np.ndarray, inside: np.ndarray, intensity: float) -> np.ndarray:
    """Weights of mean 1 that give the categories `inside` a share `intensity` of the loss."""
    share = inside[labels].mean()
    return np.where(inside, intensity / share, (1 - intensity) / max(1 - share, 1e-12))


def draw_evenly(rows: np.ndarray, labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` of these rows at random, with as nearly as can be the same number of each label."""
    rows = np.random.default_rng(seed).permutation(rows)
    return np.sort(rows[np.argsort(rank_within(labels[rows]), kind="stable")[:count]])
