"""What a network answers for each image, and the penultimate layer that Eq. 10 averages."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from vizattn_core.attention.gradients import differentiator
from vizattn_core.attention.images import Images
from vizattn_core.data.head import Head


@torch.no_grad()
def _passes(
    module: nn.Module, images: Images, forward: Callable[[Tensor], Tensor] | None = None
) -> Iterator[tuple[slice, Tensor]]:
    def work(h: Tensor) -> Tensor:
        return (forward or module)(h.to(torch.float32, copy=True))  # it may work in place

    yield from images.passes(work, images.pass_size(module))


def through(
    module: nn.Module, images: Images, forward: Callable[[Tensor], Tensor] | None = None
) -> Tensor:
    """The output of the module, or of one of its methods, for every image. On the CPU."""
    return torch.cat([output.cpu() for _, output in _passes(module, images, forward)])


def logits(head: Head, images: Images, z: np.ndarray | None = None) -> Tensor:
    """(images, outputs) for z ⊙ h, by the fast path and in float32. Without z, the baseline's."""
    weights = torch.ones(images.shape[-1]) if z is None else torch.tensor(z, dtype=torch.float32)
    weights = weights.to(images.device)[None]
    forward = differentiator(head, "float32", alone=True).logits
    passes = images.passes(lambda h: forward(weights, h[None]), images.pass_size(head))
    return torch.cat([output.cpu() for _, output in passes])


def category_representations(head: Head, images: Images, categories: int) -> np.ndarray:
    """Eq. 10: (categories, features)."""
    labels = images.labels.cpu()
    sums = torch.zeros(categories, head.last.in_features, dtype=torch.float64)
    for rows, features in _passes(head.neck, images):
        sums.index_add_(0, labels[rows], features.cpu().double())  # a GPU's order of sums varies
    return (sums / labels.bincount(minlength=categories)[:, None]).float().numpy()
