"""Lets a user's mechanism stand in for the weights of each cue."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn


class OneForEachCue(nn.ModuleList):
    """A copy of the mechanism that `make` gives for each of the `cues`."""

    def __init__(self, shape: tuple[int, ...], cues: int, make: Callable) -> None:
        super().__init__([make(shape) for _ in range(cues)])

    def forward(self, h: Tensor, cue: Tensor) -> Tensor:
        attended = h.clone()
        for number in cue.unique().tolist():
            attended[cue == number] = self[number](h[cue == number])
        return attended

    def penalty(self) -> Tensor | float:
        return sum(one.penalty() for one in self._with("penalty")) / len(self)

    def constrain(self) -> None:
        for one in self._with("constrain"):
            one.constrain()

    def _with(self, method: str) -> list[Any]:
        """A mechanism that is a plain `nn.Module` may lack it."""
        return [one for one in self if hasattr(one, method)]
