"""The parts from which `competition` and `depth` both build their ways to attend."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vizattn_chapters.competition.design import labels_of
from vizattn_core import Attention, Observer, Study, Trials, region

# The names of the book's own conditions, which a user's mechanism must not take.
TAKEN = ("none", "channel", "tuning", "guided", "location")


class FixedGain(Attention):
    """A weight for each channel that is set by hand. A negative one counts as zero."""

    needs_positions = False
    z: Tensor

    def __init__(self, z: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("z", torch.tensor(z, dtype=torch.float32).clamp(min=0))

    def forward(self, h: Tensor) -> Tensor:
        return h * self.z


class OnePlace(Attention):
    """Shuts out all but the cued place, so that the mean over positions is that place's mean."""

    def __init__(self, grid: tuple[int, int]) -> None:
        super().__init__()
        self.grid = grid

    def forward(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        there = region(cue["place"], h, *self.grid)
        return h * (there / there.mean((1, 2), keepdim=True))


def own_mechanisms(study: Study, given: Mapping[str, Any]) -> dict[str, Any]:
    """A user's mechanisms by name: the study's own if that is no plain z, and those `given`."""
    own = {} if study.attention in ("channel", "element") else {study.attention: study.mechanism}
    named = {}
    for name, mechanism in {**own, **given}.items():
        word = "".join(filter(str.isalnum, name))  # it begins a column's name, as in Gate_valid
        named[f"own{word}" if word in TAKEN or not word.isidentifier() else word] = mechanism
    return named


def preferences(frozen: Observer, photos: Trials, layer: str | None = None) -> Callable:
    """A function from any categories to each channel's preference for them, in the training photos.

    That is how many standard deviations the channel's mean for them lies above its overall mean.
    """
    photos = photos.query("split == 'train'")
    h = frozen.activations(photos, None, layer, pooled=True).reshape(len(photos), -1)
    labels = labels_of(photos, frozen.output_ids)
    mean, spread = h.mean(0), np.maximum(h.std(0), 1e-12)
    return cache(lambda members: (h[np.isin(labels, members)].mean(0) - mean) / spread)


def at_each_place(frozen: Observer, grid: tuple[int, int], trials: Trials) -> np.ndarray:
    """(trials, places, outputs): the logits from each place alone, for a model that averages h."""
    h = torch.from_numpy(frozen.activations(trials, None))
    there = region(torch.arange(grid[0] * grid[1]), h, *grid).flatten(1)  # (places, positions)
    means = (there / there.sum(1, keepdim=True)) @ h.flatten(1, -2)
    return frozen.head.get_submodule("last").cpu()(means).numpy()


def place_weights(logits: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """(trials, places), in proportion to the probability of these categories at each place."""
    log_p = torch.tensor(logits).log_softmax(2)
    return log_p[..., list(members)].logsumexp(2).softmax(1).numpy()
