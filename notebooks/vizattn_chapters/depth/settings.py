"""The settings of the chapter `depth`."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from vizattn_chapters.competition.settings import Sets
from vizattn_chapters.shared.settings import ResamplingSettings


class DepthSettings(ResamplingSettings):
    """The parameters of the chapter `depth`."""

    depths: Annotated[tuple[str, ...], Field(min_length=2)] = ("layer2", "layer3", "layer4")
    noise: tuple[PositiveFloat, ...] = (0.05, 0.1, 0.2)
    depth_sets: Sets = 6
    depth_train_images: Annotated[int, Field(ge=2)] = 20  # of each category; a fifth validate
    depth_test_images: PositiveInt = 20
    depth_epochs: PositiveInt = 2  # of each stage of training
    depth_batch_size: PositiveInt = 16
