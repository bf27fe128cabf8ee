"""3×3 convolutions by Winograd's method, which a CPU without bfloat16 does up to twice as fast.

Each 4×4 tile of the output takes 36 products for a pair of channels, in place of 144 (Lavin and
Gray 2016, F(4×4, 3×3)). The result agrees with the direct one to about five digits.
"""

import copy
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

FEWEST_CHANNELS = 64  # with fewer, the transforms cost more than they save
TILES_A_PASS = 224  # so that a pass stays in the CPU's cache

# The three transforms along one axis. A tile's is the Kronecker product of two.
INPUT = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
KERNEL = (
    torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
OUTPUT = torch.tensor(
    [[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)


class WinogradConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        kernels = layer.weight.detach().permute(2, 3, 1, 0).reshape(9, -1)
        self.kernels = (KERNEL.kron(KERNEL) @ kernels).view(36, layer.in_channels, -1)
        self.bias = torch.zeros(layer.out_channels) if layer.bias is None else layer.bias.detach()
        self.into = INPUT.kron(INPUT)
        self.out_of = OUTPUT.kron(OUTPUT)

    def forward(self, x: Tensor) -> Tensor:  # (images, channels, height, width)
        images, _, height, width = x.shape
        down, across = ceil(height / 4), ceil(width / 4)
        padding = (0, 0, 1, 4 * across - width + 1, 1, 4 * down - height + 1)
        tiles = pad(x.movedim(1, -1), padding).unfold(1, 6, 4).unfold(2, 6, 4)
        output = x.new_empty(images, down, 4, across, 4, len(self.bias))
        rows = max(1, TILES_A_PASS // across)
        together = max(1, rows // down)
        for image in range(0, images, together):
            for row in range(0, down, rows):
                some = slice(image, image + together), slice(row, row + rows)
                torch.add(self._convolved(tiles[some]), self.bias, out=output[some])
        whole = output.view(images, 4 * down, 4 * across, -1)
        return whole[:, :height, :width].movedim(-1, 1)

    def _convolved(self, tiles: Tensor) -> Tensor:  # (images, down, across, channels, 6, 6)
        spread = self.into @ tiles.permute(4, 5, 0, 1, 2, 3).reshape(36, -1)
        products = torch.bmm(spread.view(36, -1, tiles.shape[3]), self.kernels)
        gathered = (self.out_of @ products.view(36, -1)).view(4, 4, *tiles.shape[:3], -1)
        return gathered.permute(2, 3, 0, 4, 1, 5)  # (images, down, 4, across, 4, channels)


def with_winograd(front: nn.Module) -> nn.Module:
    """A copy for the CPU, with each convolution replaced that gains from it."""
    convolutions = (one for one in front.modules() if isinstance(one, nn.Conv2d))
    replaced = {id(one): WinogradConvolution(one) for one in convolutions if _suits(one)}
    return copy.deepcopy(front, replaced)  # deepcopy's memo does the swap


def _suits(layer: nn.Module) -> bool:
    if type(layer) is not nn.Conv2d or layer.in_channels < FEWEST_CHANNELS:
        return False
    if layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer):
        return False  # someone has changed what it does
    if layer.kernel_size != (3, 3) or layer.groups != 1 or layer.padding_mode != "zeros":
        return False
    return layer.stride == layer.dilation == layer.padding == (1, 1)
