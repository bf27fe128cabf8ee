"""The settings of the chapters of part three."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from vizattn_chapters.shared.settings import ResamplingSettings
from vizattn_core import limits

Items = Annotated[int, Field(ge=1, le=64)]
Sets = Annotated[int, Field(ge=2, le=limits.SETS)]


class CompetitionSettings(ResamplingSettings):
    """The parameters of the chapter `competition`."""

    items: Annotated[tuple[Items, ...], Field(min_length=1)] = (1, 2, 4, 9)
    random_sets: Sets = 20
    varied_sets: Annotated[int, Field(ge=20, le=limits.SETS)] = 40
    redraws: Annotated[int, Field(ge=1, le=32)] = 4  # displays of each training photo


class DepthSettings(ResamplingSettings):
    """The parameters of the chapter `depth`."""

    depths: Annotated[tuple[str, ...], Field(min_length=2)] = ("layer2", "layer3", "layer4")
    noise: tuple[PositiveFloat, ...] = (0.05, 0.1, 0.2)
    depth_sets: Sets = 6
    depth_train_images: Annotated[int, Field(ge=2)] = 20  # of each category; a fifth validate
    depth_test_images: PositiveInt = 20
    depth_epochs: PositiveInt = 2  # of each stage of training
    depth_batch_size: PositiveInt = 16


class CapacitySettings(ResamplingSettings):
    """The parameters of the chapter `capacity`."""

    items: Annotated[tuple[Items, ...], Field(min_length=1)] = (1, 2, 4, 9)
    channel_noise: Annotated[tuple[NonNegativeFloat, ...], Field(min_length=2)] = (0, 1, 2, 4)
    capacity_sets: Sets = 10


class PeopleSettings(ResamplingSettings):
    """The parameters of the chapter `people`."""

    people_data: Path | None = None  # `data` serves too, where it holds the stimuli
    fetch: bool = False
    people_models: Annotated[tuple[str, ...], Field(min_length=1)] = (
        "resnet18.a1_in1k",
        "vgg16.tv_in1k",
    )
