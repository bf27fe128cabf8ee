"""Adam's step. torch's class for it imports the compiler, which takes longer than most fits."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Moments:
    """What Adam remembers of one tensor."""

    def __init__(self, weights: Tensor) -> None:
        self.mean, self.square = torch.zeros_like(weights), torch.zeros_like(weights)
        self.steps = weights.new_zeros((), dtype=torch.float32)


@torch.no_grad()
def step(
    weights: list[Tensor], gradients: list[Tensor], moments: Sequence[Moments], rate: float
) -> None:
    adam(
        weights,
        gradients,
        [one.mean for one in moments],
        [one.square for one in moments],
        [],
        [one.steps for one in moments],
        fused=True,
        lr=rate,
        beta1=0.9,
        beta2=0.999,
        eps=1e-8,
        weight_decay=0,
        amsgrad=False,
        maximize=False,
    )
