"""The parameters of the chapter `intensity`."""

from typing import Annotated

from pydantic import Field

from vizattn_chapters.shared.settings import ResamplingSettings

Intensity = Annotated[float, Field(gt=0, le=1)]


class IntensitySettings(ResamplingSettings):
    intensities: Annotated[tuple[Intensity, ...], Field(min_length=1)] = (0.2, 0.5, 0.8, 0.95, 1)
