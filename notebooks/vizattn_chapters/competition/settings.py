"""The settings of the chapter `competition`."""

from typing import Annotated

from pydantic import Field

from vizattn_chapters.shared.settings import MOST_SETS, ResamplingSettings

Items = Annotated[tuple[Annotated[int, Field(ge=1, le=64)], ...], Field(min_length=1)]
Sets = Annotated[int, Field(ge=2, le=MOST_SETS)]


class CompetitionSettings(ResamplingSettings):
    """The parameters of the chapter `competition`."""

    items: Items = (1, 2, 4, 9)
    random_sets: Sets = 20
    varied_sets: Annotated[int, Field(ge=20, le=MOST_SETS)] = 40
    redraws: Annotated[int, Field(ge=1, le=32)] = 4  # displays of each training photo
