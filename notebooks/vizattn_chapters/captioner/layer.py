"""Eq. 2 of Chen and Zhao's supplement: I' = W_v I ∘ log(W_sal I + ε)."""

import math
from collections.abc import Callable

from torch import Tensor, nn

from vizattn_chapters.captioner.store import edits
from vizattn_core import VizattnError

EDITS = edits(__file__)
Formula = Callable[[Tensor, Tensor, float], Tensor]


def equation_two(encoded: Tensor, saliency: Tensor, epsilon: float) -> Tensor:
    return encoded * (saliency + epsilon).log()


class BoostedAttention(nn.Module):
    """Scale encoded features, place by place, by the logarithm of their saliency.

    `w_sal` is any module that maps features (B, C, H, W) to non-negative saliency, either one map
    (B, 1, H, W) or one for each output channel. It is frozen here. `epsilon=None` leaves the gain
    out, which is the baseline with no boost. `formula` takes the place of Eq. 2.
    """

    def __init__(
        self,
        channels: int,
        width: int,
        w_sal: nn.Module,
        epsilon: float | None = math.e,
        formula: Formula = equation_two,
    ) -> None:
        super().__init__()
        if epsilon is not None and not epsilon > 0:
            raise VizattnError(f"epsilon is {epsilon}, but log(ε) must exist: for 0, use 0.001.")
        # The supplement's ε = 1 "ensures non-negative features", so its W_v must end in a ReLU.
        self.w_v = nn.Sequential(nn.Conv2d(channels, width, 1), nn.ReLU())
        self.w_sal = w_sal.requires_grad_(False).eval()
        self.width = width
        self.epsilon = epsilon
        self.formula = formula

    def train(self, mode: bool = True) -> "BoostedAttention":
        super().train(mode)
        self.w_sal.eval()  # frozen includes its dropout and batch statistics
        return self

    def forward(self, features: Tensor) -> Tensor:
        encoded = self.w_v(features)  # (B, width, H, W)
        if self.epsilon is None:
            return encoded
        saliency = self.w_sal(features)
        if (saliency < 0).any():
            raise VizattnError("w_sal gave negative saliency: end it in a sigmoid or a ReLU.")
        return self.formula(encoded, saliency, self.epsilon)
