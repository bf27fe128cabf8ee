"""The loss and its gradient for several networks in one pass through their shared head.

G is the number of networks and B the batch size. z is (G, *z_shape), h is (G, B, *h_shape), and
labels and weights are (G, B). Each network's loss is the weighted sum over its batch.
"""

import threading
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from vizattn_core.engine.model import Head
from vizattn_core.engine.products import dense
from vizattn_core.engine.state import copy_of

CACHE_VALUES = 2**17
_rounded_necks: WeakKeyDictionary = WeakKeyDictionary()
_lock = threading.Lock()


class AnyHead:
    """Gradients by autograd."""

    def __init__(self, head: Head, dtype: torch.dtype = torch.float32) -> None:
        self.dtype = dtype
        self.head = head if dtype == torch.float32 else _rounded(head, dtype)

    def logits(self, z: Tensor, h: Tensor) -> Tensor:  # (G·B, outputs)
        z = z.view(len(z), *[1] * (h.ndim - z.ndim), *z.shape[1:])
        return self.head(_Attend.apply(z, h, self.dtype).flatten(0, 1)).float()

    def loss(self, z: Tensor, h: Tensor, labels: Tensor, weights: Tensor) -> Tensor:  # (G,)
        losses = cross_entropy(self.logits(z, h), labels.flatten(), reduction="none")
        return (losses.view_as(weights) * weights).sum(1)

    def gradient(
        self, z: Tensor, h: Tensor, labels: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            z = z.detach().requires_grad_()
            loss = self.loss(z, h, labels, weights)
            (gradient,) = torch.autograd.grad(loss.sum(), z)
        return loss.detach(), gradient


def _rounded(head: Head, dtype: torch.dtype) -> Head:
    """VGG16's neck takes longer to copy than an epoch does, so all networks share one copy."""
    with _lock:
        if head.neck not in _rounded_necks:
            _rounded_necks[head.neck] = copy_of(head.neck).to(dtype)
    neck = _rounded_necks[head.neck].to(head.last.bias.device)
    return Head(neck, head.last.weight.to(dtype), head.last.bias.to(dtype))


class _Attend(torch.autograd.Function):
    """z ⊙ h, rounded only after the product: bfloat16 cannot tell z = 1.003 from 1."""

    @staticmethod
    def forward(context: Any, z: Tensor, h: Tensor, dtype: torch.dtype) -> Tensor:
        context.save_for_backward(z, h)
        return torch.mul(z, h, out=torch.empty_like(h, dtype=dtype))

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None]:  # type: ignore
        z, h = context.saved_tensors
        product = torch.mul(upstream, h, out=torch.empty_like(h, dtype=z.dtype))
        return product.sum_to_size(z.shape), None, None


class PoolingHead(AnyHead):
    """Gradients in closed form, for one network and a head that is linear in the mean of h."""

    def __init__(self, head: Head) -> None:
        super().__init__(head)
        self.weight, self.bias = head.last.weight.data, head.last.bias.data

    def logits(self, z: Tensor, h: Tensor) -> Tensor:
        grid = h.view(h.shape[1], -1, h.shape[-1])  # (B, positions, channels)
        z = z.view(-1, z.shape[-1])
        if grid.shape[1] == 1:  # the weights are fewer than a batch's values, so z scales those
            return dense(grid[:, 0].float(), self.weight * z[0], self.bias)
        pooled = torch.cat([piece.mul_(z).mean(1) for _, piece in _pieces(grid)])
        return dense(pooled, self.weight, self.bias)

    def gradient(
        self, z: Tensor, h: Tensor, labels: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        labels, weights = labels.T, weights.T  # (B, 1)
        log_p = self.logits(z, h).log_softmax(1)
        loss = -(log_p.gather(1, labels) * weights).sum(0)
        error = log_p.exp_().mul_(weights).scatter_add_(1, labels, -weights)  # p − onehot
        upstream = dense(error, self.weight.T)[:, None]  # (B, 1, channels)
        grid = h.view(h.shape[1], -1, h.shape[-1])
        if grid.shape[1] == 1:
            return loss, upstream.mul_(grid).sum(0).view_as(z)
        sums = torch.stack([piece.mul_(upstream[rows]).sum(0) for rows, piece in _pieces(grid)])
        gradient = sums.sum_to_size(z.numel() // z.shape[-1], z.shape[-1]) / grid.shape[1]
        return loss, gradient.view_as(z)


def _pieces(grid: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Float32 copies of a few images each. Staying in a CPU's cache is three times as fast."""
    size = len(grid) if grid.is_cuda else max(1, CACHE_VALUES // grid[0].numel())
    for start in range(0, len(grid), size):
        rows = slice(start, start + size)
        yield rows, grid[rows].to(torch.float32, copy=True)


def differentiator(head: Head, precision: str, alone: bool) -> AnyHead:
    """The fastest that suits. `alone` promises passes of one network."""
    if head.pools and alone and precision == "float32":
        return PoolingHead(head)
    return AnyHead(head, getattr(torch, precision))
