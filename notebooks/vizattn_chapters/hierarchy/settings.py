"""The parameters of the chapter `hierarchy`."""

from typing import Annotated

from pydantic import Field

from vizattn_chapters.shared.settings import MOST_SETS, ResamplingSettings


class HierarchySettings(ResamplingSettings):
    concepts: Annotated[int, Field(ge=1, le=MOST_SETS)] = 100  # at most, largest first
