"""The parameters of the chapter `joint`."""

from typing import Annotated

from pydantic import Field

from vizattn_chapters.shared.settings import MOST_SETS, ResamplingSettings


class JointSettings(ResamplingSettings):
    joint_sets: Annotated[int, Field(ge=40, le=MOST_SETS)] = 240  # in both halves together
