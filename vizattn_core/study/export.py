"""A network as one plain module, from pixels to logits."""

import copy

from torch import Tensor, nn

from vizattn_core.data.head import mean_over_positions


class Pool(nn.Module):
    def forward(self, h: Tensor) -> Tensor:
        return mean_over_positions(h)


def whole_model(front: nn.Module, network: nn.Module, pooled: bool) -> nn.Module:
    """A frozen copy on the CPU, so that nothing done to it reaches the study."""
    model = nn.Sequential()
    model.add_module("front", front)
    if pooled:
        model.add_module("pool", Pool())
    model.add_module("attention", network)
    return copy.deepcopy(model).cpu().eval().requires_grad_(False)
