"""A noisy channel of fixed power between attention and the decision."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from vizattn_core import Attention


class Gains(nn.Module):
    """The thesis's weight for each channel, with a row for each cue."""

    def __init__(self, shape: tuple[int, ...], cues: int) -> None:
        super().__init__()
        self.z = nn.Parameter(torch.ones(cues, shape[-1]))

    def forward(self, h: Tensor, cue: Tensor) -> Tensor:
        return h * nn.functional.embedding(cue, self.z)[:, None, None]

    def constrain(self) -> None:
        self.z.clamp_(min=0)


class OneForEachCue(nn.ModuleList):
    """The same for a user's mechanism."""

    def __init__(self, shape: tuple[int, ...], cues: int, make: Callable) -> None:
        super().__init__([make(shape) for _ in range(cues)])

    def forward(self, h: Tensor, cue: Tensor) -> Tensor:
        attended = h.clone()
        for number in cue.unique().tolist():
            attended[cue == number] = self[number](h[cue == number])
        return attended

    def penalty(self) -> Tensor | float:
        return sum(getattr(one, "penalty", int)() for one in self) / len(self)

    def constrain(self) -> None:
        for one in self:
            getattr(one, "constrain", int)()


class Bottleneck(Attention):
    """Attention, then a division that fixes the power, and then noise of the size `cue_noise`.

    `cue_set` says whose weights to use. The result is multiplied by `scale`, which changes nothing
    that a read-out can learn. `variant` is for the controls: the noise may come
    "before" attention, or after it with the power left "unlimited".
    """

    needs_positions = False

    def __init__(
        self, shape: tuple[int, ...], attend: Callable, scale: float, variant: str = ""
    ) -> None:
        super().__init__()
        self.attend, self.scale, self.variant = attend(shape), scale, variant

    def forward(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        # Training gets fresh noise for each batch. At test, every observer gets the same.
        generator = None if self.training else torch.Generator(h.device).manual_seed(len(h))
        size = cue["noise"].view(-1, 1, 1, 1)
        noise = (
            torch.randn(h.shape, generator=generator, device=h.device).mul_(size)
            if size.any()
            else 0
        )
        if self.variant == "before":
            return self.scale * self.attend(_unit_power(h) + noise, cue["set"])
        if self.variant == "unlimited":
            return self.scale * (self.attend(_unit_power(h), cue["set"]) + noise)
        return self.scale * (_unit_power(self.attend(h, cue["set"])) + noise)

    def penalty(self) -> Tensor | float:
        return getattr(self.attend, "penalty", int)()

    def constrain(self) -> None:
        self.attend.constrain()


def _unit_power(h: Tensor) -> Tensor:
    return nn.functional.rms_norm(h, h.shape[-1:], eps=1e-12)
