"""Large dense layers on a CPU, computed from the inputs that are not zero.

After a ReLU most values are zero: 82% of VGG16's h, and 70% of the gradient that comes back to it.
Each output is a weighted sum of the weights' rows for the other values, which `embedding_bag`
computes. That only pays if the rows come from the CPU's cache, so the weights are cut into blocks.
In bfloat16 the ordinary product is faster still, if it is not written as a convolution.
"""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear, pad
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from vizattn_core.engine.products import HAS_WIDE_VECTORS, dense

LARGE = 2**22  # weights in a layer
BLOCK_ROWS, BLOCK_COLUMNS = 256, 64
MOST_NONZERO = 0.2 if HAS_WIDE_VECTORS else 0.4  # above this share, the ordinary product is faster
_known = WeakTensorKeyDictionary()
_lock = threading.Lock()


def has_large_layers(module: nn.Module) -> bool:
    return any(weight.numel() >= LARGE for weight in module.parameters())


class SkipZeros(nn.Module):
    """Runs a frozen module. Its results differ from the module's own only by rounding.

    With `rounds`, the large layers compute in bfloat16, whatever the precision of the rest.
    """

    def __init__(self, module: nn.Module, rounds: bool = False) -> None:
        super().__init__()
        self.module, self.rounds = module, rounds

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return self.module(x)
        with _Intercept(self.rounds or torch.is_autocast_enabled("cpu")):
            return self.module(x)


class _Intercept(TorchFunctionMode):
    def __init__(self, rounds: bool) -> None:
        super().__init__()
        self.rounds = rounds

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if kwargs or not _is_large_dense(function, args):
            return function(*args, **kwargs or {})
        x, weight, *rest = args
        rounded = x.flatten(1).to(torch.bfloat16 if self.rounds else x.dtype)
        product = _Product.apply(rounded, _blocks_of(weight)).to(x.dtype)
        product = product + rest[0] if rest and rest[0] is not None else product
        return product if function is linear else product[..., None, None]


def _is_large_dense(function: Callable, args: tuple) -> bool:
    """A linear layer, or a convolution as large as its input, which is how timm writes VGG16's."""
    if function is not linear and function is not torch.conv2d:
        return False
    x, weight = args[:2]
    if weight.numel() < LARGE or weight.requires_grad or x.shape[1:] != weight.shape[1:]:
        return False
    return function is linear or args[4:] == ((0, 0), (1, 1), 1)  # padding, dilation, groups


class _Blocks:
    """A matrix, laid out for `x @ matrix` on first use."""

    def __init__(self, matrix: Tensor) -> None:
        self.matrix = matrix

    @cached_property
    def _strips(self) -> list[Tensor]:
        return [strip.contiguous() for strip in self.matrix.split(BLOCK_COLUMNS, 1)]

    @cached_property
    def _rows(self) -> Tensor:
        return self.matrix.T.contiguous()  # or each product would take a sixth longer

    @cached_property
    def _rounded(self) -> Tensor:
        return self.matrix.T.to(torch.bfloat16).contiguous()

    def times(self, x: Tensor) -> Tensor:  # (images, inputs) to (images, outputs)
        if x.dtype == torch.bfloat16:
            return (self._rounded @ x.T).T  # twice as fast as x @ matrix
        if x.count_nonzero() > MOST_NONZERO * x.numel():
            return dense(x, self._rows)
        # A bag for each block of rows and each image, so that a block serves all images in turn.
        bags = pad(x, (0, -x.shape[1] % BLOCK_ROWS)).view(len(x), -1, BLOCK_ROWS).transpose(0, 1)
        block, image, row = bags.nonzero(as_tuple=True)
        rows, values = (block * BLOCK_ROWS + row).int(), bags[block, image, row]
        sizes = bags.count_nonzero(2).flatten()
        starts = (sizes.cumsum(0) - sizes).int()
        sums = (
            embedding_bag(rows, strip, starts, mode="sum", per_sample_weights=values)
            for strip in self._strips
        )
        return torch.cat([one.view(len(bags), len(x), -1).sum(0) for one in sums], 1)


def _blocks_of(weight: Tensor) -> tuple[_Blocks, _Blocks]:
    """For the forward and the backward pass. They are kept until the weights change or go."""
    with _lock:
        version = weight._version, weight.data_ptr()
        if _known.get(weight, [None])[0] != version:
            matrix = weight.detach().flatten(1)
            _known[weight] = version, _Blocks(matrix.T), _Blocks(matrix)
        return _known[weight][1:]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, blocks: tuple[_Blocks, _Blocks]) -> Tensor:
        forward, context.backward_blocks = blocks
        return forward.times(x.detach()).contiguous()

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None]:  # type: ignore
        return context.backward_blocks.times(upstream), None
