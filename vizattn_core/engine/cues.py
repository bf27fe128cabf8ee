"""The two built-in mechanisms that follow a cue. Each weights the places of a display."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from vizattn_core.engine.attention import Attention
from vizattn_core.engine.places import region

SHARPNESS = 5  # so that a gain of about 1 suits a cosine, as it suits a place


class _Spotlight(Attention):
    """Each position is weighted by exp(gain × priority), and the weights keep a mean of 1."""

    needs_positions = True

    def __init__(self, shape: tuple[int, ...] = (), gain: float = 0.0) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.tensor(float(gain)))

    def priority(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:  # (trials, *positions, 1)
        raise NotImplementedError

    def forward(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        priority = self.gain * self.priority(h, cue)
        weights = priority.flatten(1).softmax(1) * priority[0].numel()
        return h * weights.view_as(priority)


class PlaceCue(_Spotlight):
    """Turns up the place that the column ``cue_place`` names, and turns the others down.

    ``fit`` learns by how much. At a ``gain`` of 0, or with a neutral cue, it changes nothing.
    """

    def priority(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        return region(cue["place"], h)


class FeatureCue(_Spotlight):
    """Turns up each place by how well its features match those of the picture ``cue_image``.

    The match is a cosine, after the display's mean is taken from both. ``fit`` learns how much it
    counts. At a ``gain`` of 0, or with a neutral cue, it changes nothing.
    """

    cue_at_display_scale = True

    def priority(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        places, shown = h.flatten(1, -2), cue["image"].flatten(1, -2)
        counted = shown.any(2, keepdim=True).sum(1, keepdim=True)  # zeros only fill up a grid
        target = shown.sum(1, keepdim=True) / counted.clamp(min=1)
        usual = places.mean(1, keepdim=True)
        match = torch.cosine_similarity(places - usual, target - usual, dim=2)
        return SHARPNESS * (match * (counted[:, 0] > 0)).view(*h.shape[:-1], 1)


CUED = {"place": PlaceCue, "feature": FeatureCue}
