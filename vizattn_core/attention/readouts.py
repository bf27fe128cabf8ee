"""Two rivals of attention that change only the read-out. They are modules for the one trainer."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from vizattn_core.attention.images import Images
from vizattn_core.attention.method import AttentionNetwork
from vizattn_core.attention.scores import through
from vizattn_core.data.head import Head

Kind = Literal["bias", "last_layer"]
NEGLIGIBLE = 60  # this far below the best logit, probabilities turn subnormal and slow a CPU down


class OutputBias(nn.Module):
    """Takes the frozen last layer's product, and adds a bias that starts as the frozen one."""

    def __init__(self, last: nn.Linear) -> None:
        super().__init__()
        self.bias = nn.Parameter(last.bias.detach().clone())

    def forward(self, product: Tensor) -> Tensor:  # (images, outputs)
        return product + self.bias


class LastLayer(OutputBias):
    """Takes the penultimate layer, and starts as the frozen last layer."""

    def __init__(self, last: nn.Linear) -> None:
        super().__init__(last)
        self.weight = nn.Parameter(last.weight.detach().clone())

    def forward(self, features: Tensor) -> Tensor:  # (images, features)
        return linear(features, self.weight, self.bias)


class _Floor(nn.Module):
    """Lifts negligible logits, and leaves their gradients as they were."""

    def forward(self, logits: Tensor) -> Tensor:
        with torch.no_grad():
            lift = (logits.amax(1, keepdim=True) - NEGLIGIBLE - logits).clamp_(min=0)
        return logits + lift


def readout(head: Head, kind: Kind) -> AttentionNetwork:
    """An untrained rival, from `readout_inputs` to logits."""
    rival = OutputBias if kind == "bias" else LastLayer
    return AttentionNetwork([rival(head.last)], [_Floor()])


def readout_inputs(head: Head, images: Images) -> dict[Kind, Images]:
    """All that stays frozen before each rival, computed once for each image."""
    features, labels = through(head.neck, images), images.labels.cpu().numpy()
    inputs: dict[Kind, Tensor] = {
        "bias": linear(features, head.last.weight.cpu()),
        "last_layer": features,
    }
    return {
        kind: Images(values.numpy().__getitem__, labels, images.device)
        for kind, values in inputs.items()
    }
