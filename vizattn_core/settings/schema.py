"""Every setting of a study. book/settings.md explains each."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)
from ruamel.yaml import YAML

from vizattn_core import limits
from vizattn_core.settings.strict import Parameters

Share = Annotated[float, Field(gt=0, lt=1)]
Accuracy = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=limits.SETS)]
# None as a parameter means "as in the profile", so lifting a profile's cap needs a word.
Cap = Annotated[PositiveInt | None, BeforeValidator(lambda cap: None if cap == "all" else cap)]


def _one_or_several(layers: object) -> object:
    """A single layer stays a string, however it was typed."""
    if not isinstance(layers, list | tuple):
        return layers
    names = tuple(dict.fromkeys(map(str, layers)))
    return names if len(names) > 1 else names[0] if names else None


Layers = Annotated[str | tuple[str, ...] | None, AfterValidator(_one_or_several)]


def _one_side_or_two(size: object) -> object:
    """`-p image_size 128` arrives as a list of one, and `640x360` as one word."""
    if isinstance(size, list | tuple) and len(size) == 1:
        sides = re.split("[xX×]", str(size[0]))
        return sides if len(sides) > 1 else sides[0]
    return size


Side = Annotated[int, Field(ge=16, le=2048)]
ImageSize = Annotated[Side | tuple[Side, Side] | None, BeforeValidator(_one_side_or_two)]

DEFAULT_BACKBONE = "resnet18.a1_in1k"
PROFILES = Path(__file__).parent / "profiles"
DEFAULT_CHAPTERS = tuple(YAML(typ="safe").load(PROFILES / "default-chapters.yaml"))


class Settings(Parameters):
    """One study, validated and frozen. Make it with ``load_settings``.

    Its defaults are the thesis's, except for the model. The manual's page *Settings*
    explains each field.
    """

    profile: str = "custom"
    chapters: tuple[str, ...] = DEFAULT_CHAPTERS
    reduced: bool = False  # marks a design that was cut down to save time

    # Images. `data` wins over `bank`, and `bank` over `download`.
    data: Path | None = None
    train_folder: str | None = None  # within `data`; None finds the usual names
    test_folder: str | None = None
    bank: Path | None = None
    download: Literal["tiny-imagenet"] | None = None
    train_images: Cap = None  # the first so many of each category
    test_images: Cap = None
    test_share: Share = 0.25  # held out where the photos come with no test folder
    skip_unreadable: bool = False
    workers: NonNegativeInt | None = None  # loader processes; None suits the machine

    # The frozen network. With `bank`, None means "as in the bank".
    backbone: str | None = None  # None: DEFAULT_BACKBONE
    layer: Layers = None  # one or several; None: the last whose output has positions
    weights: Path | None = None  # None: the published ones; "random" is for tests
    image_size: ImageSize = None  # one side, or a width and a height; None: the model's own
    # None: whole for an observer, and model for a study
    preprocessing: Literal["whole", "model", "squash"] | None = None
    outputs: Literal["present", "all"] = "present"  # which categories the model may answer

    # Training
    attention: Annotated[str, Field(min_length=1)] = "element"  # a built-in, or module:Class
    seed: NonNegativeInt = 0
    learning_rate: PositiveFloat = 3e-4
    compare_rates: tuple[PositiveFloat, ...] = ()  # learning rates to set side by side
    batch_size: PositiveInt = 256
    max_epochs: PositiveInt = 300
    patience: PositiveInt = 2
    validation_share: Share = 0.1
    device: str = "auto"
    precision: Literal["float32", "bfloat16", "auto"] = "float32"  # auto: by the hardware
    scheduler: str | None = None

    # The design. None scales the thesis's constant to the categories at hand.
    set_size: Annotated[int, Field(ge=2)] | None = None
    sorted_sets: Count | None = None
    thresholds: tuple[Accuracy, ...] | None = None  # Algorithm 1
    accuracy_edges: tuple[Accuracy, ...] | None = None  # the intervals of Eq. 19
    sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] | None = None  # Algorithm 2
    windows: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] | None = None  # Algorithm 3
    anchors: Annotated[int, Field(ge=1, le=limits.SETS)] = 5  # Algorithm 3's seed categories
    repeats: Annotated[int, Field(ge=1, le=100)] = 2
    draws: Annotated[int, Field(ge=1, le=100_000)] = 10_000

    # Single chapters
    sets: Path | None = None  # the user's own category sets
    keep_present: bool = False  # keep the members of those sets that the bank has
    perplexities: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (5, 15, 30, 50)
    published: Path | None = None  # a folder of the thesis author's results
    photos: bool = False  # put photos in the book

    @property
    def layers(self) -> tuple[str, ...]:
        return (self.layer,) if isinstance(self.layer, str) else self.layer or ()
