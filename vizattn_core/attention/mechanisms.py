"""What attention does to h. A class in `BUILT_IN` is a value of the setting `attention`."""

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    """A mechanism: a module from h to an h of the same shape, with channels last.

    Write ``__init__(self, shape)``, where ``shape`` is one image's h, and ``forward(self, h)``.
    All its parameters are trained. Start them where h passes unchanged, so that the untrained
    network is the baseline.

    ``needs_positions`` is found by a probe unless you set it. ``False`` says that, where the model
    goes on to average h over its positions, the mechanism may act on that average.
    """

    needs_positions: bool | None = None

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        super().__init__()

    def constrain(self) -> None:
        """Called after each step, without gradients: put the parameters back in their range."""


class Element(Attention):
    """The thesis's Eq. 16: z ⊙ h, with a non-negative weight for every value of h."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.z = nn.Parameter(torch.ones(shape))

    def forward(self, h: Tensor) -> Tensor:  # (images, *positions, channels)
        return self.z * h

    def constrain(self) -> None:
        self.z.clamp_(min=0)


class Channel(Element):
    """A weight for each channel, the same at every position."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape[-1:])


class Spatial(Element):
    """A weight for each position, the same for every channel."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__((*shape[:-1], 1))


class Additive(Attention):
    """A shift of each channel's baseline, up or down."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shift = nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h: Tensor) -> Tensor:
        return h + self.shift


BUILT_IN = {"element": Element, "channel": Channel, "spatial": Spatial, "additive": Additive}
