"""What a network learns from, how it is trained, and what training gives. Needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vizattn_core.data.bank import rank_within


@dataclass(frozen=True)
class Recipe:
    """How every network of a study is trained. The defaults are the thesis's."""

    z_shape: tuple[int, ...] = ()  # of a single z ⊙ h, which has a fast path; else empty
    learning_rate: float = 3e-4
    batch_size: int = 256
    max_epochs: int = 300
    patience: int = 2
    precision: str = "float32"  # of the head; z and Adam's state are always float32


class Weights(NamedTuple):
    """What a mechanism learnt. z is its one parameter or, where it has several, all in a row."""

    z: np.ndarray
    buffers: Mapping[str, np.ndarray] = {}  # such as a batch norm's running means


class Task(NamedTuple):
    """One network's rows of the training images."""

    name: str
    train_rows: np.ndarray
    validation_rows: np.ndarray
    seed: int = 0  # of the order of its batches
    category_weights: np.ndarray | None = None  # of each category's images in the loss
    allowed: np.ndarray | None = None  # the softmax's outputs: (outputs,) or (images, outputs)
    start: Weights | None = None  # to go on from; None starts afresh


Order = tuple[Task, tuple[int, ...]]  # a network to train and score, with its set's members


class Trained(NamedTuple):
    z: np.ndarray
    loss: np.ndarray  # by epoch
    val_loss: np.ndarray
    buffers: Mapping[str, np.ndarray] = {}


def intensity_weights(labels: np.ndarray, inside: np.ndarray, intensity: float) -> np.ndarray:
    """Weights of mean 1 that give the categories `inside` a share `intensity` of the loss."""
    share = inside[labels].mean()
    return np.where(inside, intensity / share, (1 - intensity) / max(1 - share, 1e-12))


def validation_mask(labels: np.ndarray, share: float) -> np.ndarray:
    """True for `share` of each category: at least one image, unless the category has only one."""
    mask = np.zeros(len(labels), dtype=bool)
    rng = np.random.default_rng(0)  # one split for all seeds, so that their losses compare
    order = np.argsort(labels, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        count = min(max(1, round(share * len(rows))), len(rows) - 1)
        mask[rng.permutation(rows)[:count]] = True
    return mask


def draw_evenly(rows: np.ndarray, labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` of these rows at random, with as nearly as can be the same number of each label."""
    rows = np.random.default_rng(seed).permutation(rows)
    return np.sort(rows[np.argsort(rank_within(labels[rows]), kind="stable")[:count]])
