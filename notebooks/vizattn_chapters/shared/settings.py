"""The settings that several chapters add to a study's."""

from typing import Annotated

from pydantic import Field

from vizattn_core import Settings

MOST_SETS = 5_000


class ResamplingSettings(Settings):
    """The study's settings, and the number of `resamples` behind each interval."""

    resamples: Annotated[int, Field(ge=50, le=5_000)] = 500
