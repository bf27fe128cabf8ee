"""The settings that `vgg16` and the chapters of part two add to a study's."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from vizattn_core import Settings

MOST_SETS = 5_000


class ResamplingSettings(Settings):
    """The study's settings, and the number of `resamples` behind each interval."""

    resamples: Annotated[int, Field(ge=50, le=5_000)] = 500


class SlopesSettings(ResamplingSettings):
    """The parameters of the chapter `slopes`."""

    seeds: Annotated[int, Field(ge=1, le=20)] = 3  # counted on from `seed`


class GeneralisationSettings(Settings):
    """The parameters of the chapter `generalisation`."""

    runs: tuple[Path, ...] = ()  # folders of other finished runs


class Vgg16Settings(ResamplingSettings):
    """The parameters of the chapter `vgg16`."""

    control_sets: Annotated[int, Field(ge=3, le=MOST_SETS)] = 24
