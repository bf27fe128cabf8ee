"""The parameters of the chapter `boosted`. Its last section explains each."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from vizattn_core.chapter import Parameters


def _power_of_e(value: Any) -> Any:
    """Read "e" and "e^0.5", which is how the supplement writes ε."""
    match = re.fullmatch(r"e(?:(?:\^|\*\*)(-?\d{1,2}(?:\.\d+)?))?", str(value).strip().lower())
    return math.exp(float(match[1] or 1)) if match else value


def _in_order(epsilons: tuple[float, ...]) -> tuple[float, ...]:
    """Each once, with 2.718 taken for e."""
    return tuple(sorted({math.e if math.isclose(e, math.e, rel_tol=2e-4) else e for e in epsilons}))


Epsilon = Annotated[PositiveFloat, BeforeValidator(_power_of_e)]
Epsilons = Annotated[tuple[Epsilon, ...], AfterValidator(_in_order)]


class Recipe(Parameters):
    """What every captioner of a sweep shares. The defaults are sized for a laptop's CPU."""

    vocabulary_size: PositiveInt = 2000
    max_words: PositiveInt = 20
    width: PositiveInt = 160  # W_v's output channels
    hidden: PositiveInt = 192
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    learning_rate: PositiveFloat = 5e-3  # at its peak
    batch_size: PositiveInt = 24  # images, each with all its captions
    epochs: PositiveInt = 30  # at most
    beams: Annotated[int, Field(ge=1, le=50)] = 3


class SweepSettings(Recipe):
    """The data, the frozen network, and the runs to make."""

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

    saliency_scales: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (1, 10, 100)
    epsilons: Epsilons = (0.001, *(math.exp(power) for power in (0, 0.5, 1, 2, 4)))
    seeds: Annotated[int, Field(ge=1, le=100)] = 3  # for ε = e and for no boost
    other_seeds: Annotated[int, Field(ge=1, le=100)] = 1
    seed: NonNegativeInt = 0  # the first
