"""How a network is trained, and what training gives. Reading these needs no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vizattn_core.engine.stopping import kept_loss

METHOD_VERSION = 1  # raise it when a change to the code alters results, to retire stored work


@dataclass(frozen=True)
class Recipe:
    """The defaults are the thesis's."""

    learning_rate: float = 3e-4
    batch_size: int = 256
    max_epochs: int = 300
    patience: int = 2
    precision: str = "float32"  # of the head; attention and Adam's state are always float32

    @classmethod
    def of(cls, settings: Any, precision: str) -> "Recipe":
        steps = settings.learning_rate, settings.batch_size, settings.max_epochs, settings.patience
        return cls(*steps, precision)


@dataclass(frozen=True, eq=False)
class Learned:
    """What an observer learned.

    ``z`` is the mechanism's one parameter. Where it has several, ``z`` holds them all in a row,
    and ``state`` gives them by name. ``loss`` and ``val_loss`` have a value for each epoch.
    ``readout`` has the ``weight`` and ``bias`` of the last layer, if that was trained. ``about``
    has the rest: the model and the mechanism, how displays were shown, the codes of cues and
    answers, any threshold, and each of the ``fits`` that led here. ``sources`` identifies the
    displays and photos that those fits saw.
    """

    z: np.ndarray = field(repr=False)
    loss: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    val_loss: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    buffers: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    readout: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    about: Mapping[str, Any] = field(default_factory=dict, repr=False)
    sources: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64), repr=False)

    @property
    def state(self) -> dict[str, np.ndarray]:
        """Each parameter by name: ``z``, or ``layer3.z`` where attention has several places."""
        shapes = dict(self.about.get("parameters", [("z", self.z.shape)]) or ())
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()], dtype=int)
        pieces = zip(shapes, np.split(self.z.ravel(), ends), strict=False)
        return {name: piece.reshape(shapes[name]) for name, piece in pieces}

    @property
    def best_val_loss(self) -> float:
        """The validation loss of the epoch whose weights were kept. Choose settings by it."""
        return kept_loss(self.val_loss)


def validation_mask(labels: np.ndarray, share: float) -> np.ndarray:
    """True for `share` of each label's rows: at least one, unless the label has only one."""
    mask = np.zeros(len(labels), dtype=bool)
    rng = np.random.default_rng(0)  # one split for all seeds, so that their losses compare
    order = np.argsort(labels, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        count = min(max(1, round(share * len(rows))), len(rows) - 1)
        mask[rng.permutation(rows)[:count]] = True
    return mask
