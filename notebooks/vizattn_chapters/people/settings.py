"""The settings of the chapter `people`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from vizattn_chapters.shared.settings import ResamplingSettings


class PeopleSettings(ResamplingSettings):
    """The parameters of the chapter `people`."""

    people_data: Path | None = None  # `data` serves too, where it holds the stimuli
    fetch: bool = False
    people_models: Annotated[tuple[str, ...], Field(min_length=1)] = (
        "resnet18.a1_in1k",
        "resnet50.a1_in1k",
    )
    people_layers: tuple[str, ...] = ("layer2", "layer3", "layer4")
