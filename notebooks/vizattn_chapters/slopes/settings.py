from typing import Annotated

from pydantic import Field

from vizattn_chapters.shared.settings import ResamplingSettings


class SlopesSettings(ResamplingSettings):
    """The parameters of the chapter `slopes`."""

    seeds: Annotated[int, Field(ge=1, le=20)] = 3  # counted on from `seed`
