"""What attention does to h. A class in `BUILT_IN` is a value of the setting `attention`."""

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    """A mechanism: a module from h to an h of the same shape, with channels last.

    Write ``__init__(self, shape)``, where ``shape`` is one display's h, and ``forward(self, h)``
    or ``forward(self, h, cue)``. ``cue["NAME"]`` is the trial list's column ``cue_NAME``, with a
    row for each trial. All its parameters are trained. Start them where h passes unchanged, so
    that the untrained network is the frozen model.

    A ResNet averages h over its positions before it answers. If the mechanism treats all positions
    alike, it can be given that average alone, which is much quicker. vizattn tries whether that is
    so. Set ``needs_positions`` to ``True`` or ``False`` to decide it yourself. A mechanism with a
    cue gets the positions unless you set ``False``.

    ``cue["image"]`` is the h of the picture ``cue_image``, and all zeros for a neutral cue. That
    picture is enlarged to fill the model's input. With ``cue_at_display_scale = True``, it is only
    resized as much as its display is, so that its features are those that the display would hold.
    """

    needs_positions: bool | None = None
    cue_at_display_scale = False

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        super().__init__()

    def penalty(self) -> Tensor | float:
        """A cost that is added to each batch's mean loss in training, and not in validation."""
        return 0

    def constrain(self) -> None:
        """Called after each step, without gradients: put the parameters back in their range."""


class NoAttention(Attention):
    """The frozen model."""

    def forward(self, h: Tensor) -> Tensor:
        return h


class Element(Attention):
    """The thesis's Eq. 16: z ⊙ h, with a non-negative weight for every value of h."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.z = nn.Parameter(torch.ones(shape))

    def forward(self, h: Tensor) -> Tensor:  # (trials, *positions, channels)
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
