"""The settings of the two chapters. book/settings.md explains each."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from vizattn_core.settings import StrictModel


def _power_of_e(value: Any) -> Any:
    """Read "e" and "e^0.5", which is how the supplement writes ε."""
    match = re.fullmatch(r"e(?:(?:\^|\*\*)(-?\d{1,2}(?:\.\d+)?))?", str(value).strip().lower())
    return math.exp(float(match[1] or 1)) if match else value


Epsilon = Annotated[PositiveFloat, BeforeValidator(_power_of_e)]


class CaptionMapSettings(StrictModel):
    """The parameters of the chapter `caption_maps`."""

    coco_captions: Path | None = None
    coco_instances: Path | None = None
    human_maps: Path | None = None
    coco_images: Path | None = None  # only to show photos beside the maps
    vectors: str = "sentence-transformers/all-MiniLM-L6-v2"
    threshold: Annotated[float, Field(ge=-1, lt=1)] | None = None  # None: calibrate it
    examples: Annotated[int, Field(ge=1, le=500)] = 50  # images that the reader can pick
    skip_unreadable: bool = False
    seed: NonNegativeInt = 0


class Recipe(StrictModel):
    """What every captioner of a sweep shares. The defaults are sized for a laptop's CPU."""

    vocabulary_size: PositiveInt = 2000
    max_words: PositiveInt = 20
    width: PositiveInt = 160  # W_v's output channels
    hidden: PositiveInt = 192
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    learning_rate: PositiveFloat = 5e-3  # at its peak
    batch_size: PositiveInt = 24  # images, each with all its captions
    epochs: PositiveInt = 4
    beams: Annotated[int, Field(ge=1, le=50)] = 3


class SweepSettings(Recipe):
    """The parameters of the chapter `boosted`."""

    own_names: ClassVar[Mapping[str, str]] = {
        name: f"caption_{name}"
        for name in ("backbone", "weights", "image_size", "learning_rate", "batch_size", "seeds")
    }

    caption_data: Path | None = None
    caption_images: Path | None = None  # None: at any depth beside the captions
    saliency_data: Path | None = None
    skip_unreadable: bool = False

    backbone: str = "resnet18.a1_in1k"
    weights: Path | None = None
    image_size: Annotated[int, Field(ge=16, le=2048)] = 160
    device: str = "auto"

    epsilons: tuple[Epsilon, ...] = (0.001, *(math.exp(power) for power in (0, 0.5, 1, 2, 4)))
    seeds: Annotated[int, Field(ge=1, le=100)] = 3  # for ε = e and for no boost
    other_seeds: Annotated[int, Field(ge=1, le=100)] = 1
    seed: NonNegativeInt = 0  # the first
