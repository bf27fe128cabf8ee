"""The settings of the chapter `capacity`."""

from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from vizattn_chapters.competition.settings import Items, Sets
from vizattn_chapters.shared.settings import ResamplingSettings

Width = Annotated[int, Field(ge=1, le=4096)]


def _dividing(tasks: tuple[int, ...]) -> tuple[int, ...]:
    most = max(tasks, default=0)
    if most < 2 or any(most % count for count in tasks):
        raise ValueError("the largest must be at least 2, and a multiple of each of the others")
    return tasks


class CapacitySettings(ResamplingSettings):
    """The parameters of the chapter `capacity`."""

    items: Items = (1, 4)
    channel_noise: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=2)] = (0, 1, 2, 4)
    capacity_sets: Sets = 8
    widths: Annotated[tuple[Width, ...], Field(min_length=2)] = (2, 4, 8, 16, 32, 64, 128, 256)
    tasks: Annotated[tuple[PositiveInt, ...], AfterValidator(_dividing)] = (1, 5, 20)
    line_noise: PositiveFloat = 0.5
