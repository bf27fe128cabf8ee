"""The frozen layers after the cut: from h to one output a category."""

import torch
from torch import Tensor, nn


def mean_over_positions(h: Tensor) -> Tensor:  # (images, 1, …, 1, channels), in float32
    grid = h.reshape(len(h), -1, h.shape[-1]).mean(1, dtype=torch.float32)
    return grid.view(len(h), *[1] * (h.ndim - 2), -1)


class Stages(nn.Sequential):
    """A neck with attention at several places: each stage starts at one of them."""


class MeanPool(nn.Module):
    """The neck of a model that only averages h over its positions."""

    def forward(self, h: Tensor) -> Tensor:  # (images, *positions, channels)
        grid = h.reshape(len(h), -1, h.shape[-1])
        return grid[:, 0] if grid.shape[1] == 1 else grid.mean(1)  # (images, channels)


class Head(nn.Module):
    """The thesis's VGG₂. `neck` gives the penultimate layer, and `last` the logits."""

    def __init__(self, neck: nn.Module, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.neck = neck
        self.last = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
        self.last.weight = nn.Parameter(weight.detach().clone())
        self.last.bias = nn.Parameter(bias.detach().clone())
        self.eval().requires_grad_(False)

    @property
    def pools(self) -> bool:
        """Whether the head is linear in the mean of h, which makes several things cheap."""
        return isinstance(self.neck, MeanPool)

    def stages(self) -> list[nn.Module]:
        """What follows each place of attention, up to the next place or the logits."""
        *between, top = self.neck if isinstance(self.neck, Stages) else [self.neck]
        return [*between, nn.Sequential(top, self.last)]

    def forward(self, h: Tensor) -> Tensor:
        return self.last(self.neck(h))

    def with_outputs(self, outputs: list[int]) -> "Head":
        """The head that gives only these outputs, in this order."""
        index = torch.tensor(outputs)
        return Head(self.neck, self.last.weight[index], self.last.bias[index])
