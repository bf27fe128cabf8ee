"""A finished network: what it holds, and its one file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from vizattn_core.arrays import read_only
from vizattn_core.engine.recipe import Learned
from vizattn_core.sets import CategorySet
from vizattn_core.storage import Arrays, load_arrays, prefixed, save_arrays, under

BARELY_MOVED = 0.01
COLUMNS = (  # of a network's row in `Study.table`
    *("set", "repeat", "size", "difficulty", "similarity", "base_in", "base_out"),
    *("attn_in", "attn_out", "delta_in", "delta_out", "epochs", "categories"),
)
FILE_KIND = "saved network"
PLAIN_ARRAYS = ("z", "loss", "val_loss", "predictions", "masked_predictions")


@dataclass(frozen=True, eq=False)
class Network:
    """A trained mechanism, its loss by epoch, and its answer for each test image.

    ``z`` is the mechanism's one parameter, such as ``(channels,)`` or ``(*positions, channels)``.
    Where there are several, it holds them all in a row, and ``state`` gives them by name.
    ``predictions`` index ``Study.output_names``; ``masked_predictions`` are the best answers
    within the set. ``about`` says what it was trained on, and how.
    """

    category_set: CategorySet
    z: np.ndarray = field(repr=False)
    loss: np.ndarray = field(repr=False)
    val_loss: np.ndarray = field(repr=False)
    predictions: np.ndarray = field(repr=False)
    masked_predictions: np.ndarray = field(repr=False)
    about: Mapping[str, Any] = field(default_factory=dict, repr=False)
    buffers: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    readout: Arrays = field(default_factory=dict, repr=False)  # the last layer, if it was fitted
    attention: Any = field(default=None, repr=False)  # a user's class; a file holds no code

    def __post_init__(self) -> None:
        # Weights may be edited, and are then scored afresh, so each network has its own.
        own: dict[str, Any] = {
            "z": np.array(self.z),
            "buffers": {name: np.array(values) for name, values in self.buffers.items()},
            "readout": {name: read_only(values) for name, values in self.readout.items()},
        }
        for name in ("loss", "val_loss", "predictions", "masked_predictions"):
            own[name] = read_only(getattr(self, name))
        for name, value in own.items():
            object.__setattr__(self, name, value)

    @property
    def epochs(self) -> int:
        """How many epochs it trained for."""
        return len(self.loss)

    @property
    def state(self) -> dict[str, np.ndarray]:
        """Each parameter by name: ``z``, or ``layer3.z`` where attention has several places."""
        return self.weights.state

    @property
    def weights(self) -> Learned:
        """What training gave, without the answers."""
        return Learned(self.z, self.loss, self.val_loss, self.buffers, self.readout, self.about)

    def save(self, file: str | Path) -> None:
        """Write one safetensors file, with ``about``. It holds no code and no photo."""
        arrays = {name: getattr(self, name) for name in PLAIN_ARRAYS}
        arrays |= prefixed("buffer.", self.buffers) | prefixed("readout.", self.readout)
        meta = {"set": self.category_set.as_stored(), "about": dict(self.about)}
        save_arrays(Path(file).expanduser(), FILE_KIND, arrays, meta)

    @classmethod
    def load(cls, file: str | Path) -> "Network":
        """Read what ``save`` wrote. Any study with the same model and cut can then score it."""
        arrays, meta = load_arrays(Path(file).expanduser(), FILE_KIND)
        name, family, repeat, members = meta["set"]
        indexed = meta["about"].get("scored_categories", meta["about"].get("categories"))
        return cls(
            CategorySet.of(name, family, members, repeat).named(indexed),
            **{name: arrays[name] for name in PLAIN_ARRAYS},
            about=meta["about"],
            buffers=under("buffer.", arrays),
            readout=under("readout.", arrays),
        )


def training_notes(networks: list[Network], max_epochs: int) -> list[str]:
    """Warnings that the learning rate does not suit the amount of data."""
    notes, count = [], len(networks)
    capped = sum(network.epochs >= max_epochs for network in networks)
    if capped > count / 10:  # the thesis had 6 in 91
        notes.append(
            f"{capped} of {count} networks reached the cap of {max_epochs} epochs, so they "
            "may be half-trained and their gains too small. Raise learning_rate or max_epochs."
        )
    idle = sum(network.about.get("moved", math.inf) < BARELY_MOVED for network in networks)
    if idle > count / 2:
        notes.append(
            f"In {idle} of {count} networks, training stopped before any weight had moved by "
            f"{BARELY_MOVED}. An epoch of so few images changes too little: raise learning_rate."
        )
    return notes
