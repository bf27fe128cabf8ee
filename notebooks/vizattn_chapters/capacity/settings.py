"""The settings of the chapter `capacity`."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat

from vizattn_chapters.competition.settings import Items, Sets
from vizattn_chapters.shared.settings import ResamplingSettings


class CapacitySettings(ResamplingSettings):
    """The parameters of the chapter `capacity`."""

    items: Items = (1, 2, 4, 9)
    channel_noise: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=2)] = (0, 1, 2, 4)
    capacity_sets: Sets = 10
