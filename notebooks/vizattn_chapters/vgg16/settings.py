"""The parameters of the chapter `vgg16`."""

from typing import Annotated

from pydantic import Field

from vizattn_chapters.shared.settings import MOST_SETS, ResamplingSettings


class Vgg16Settings(ResamplingSettings):
    """The study's settings, and how many of its sets get the controls."""

    control_sets: Annotated[int, Field(ge=3, le=MOST_SETS)] = 24
