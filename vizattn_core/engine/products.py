"""The matrix product of a dense layer, which is most of the work in training and in scoring.

torch gives it to MKL, which leaves AVX-512 unused on AMD's CPUs. oneDNN, which torch also carries,
is twice as fast there. The two differ only by rounding.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

HAS_WIDE_VECTORS = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
FEWEST_PRODUCTS = 2**21  # below this, oneDNN takes longer to start than it saves


def dense(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    is_large = x.ndim == 2 and len(x) * weight.numel() >= FEWEST_PRODUCTS
    is_plain = x.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not (HAS_WIDE_VECTORS and x.is_cpu and is_large and is_plain):
        return linear(x, weight, bias)
    if torch.is_grad_enabled() and any(
        t is not None and t.requires_grad for t in (x, weight, bias)
    ):
        return _Dense.apply(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return dense(x, weight, bias)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore
        (x, weight), wanted = context.saved_tensors, context.needs_input_grad
        return (
            dense(upstream, weight.T) if wanted[0] else None,
            dense(upstream.T, x.T) if wanted[1] else None,
            upstream.sum(0) if wanted[2] else None,
        )
