"""The settings of the chapter `gaze`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from vizattn_core import Settings


class GazeSettings(Settings):
    """The parameters of the chapter `gaze`."""

    gaze_data: Path | None = None  # `data` serves too, where it holds the fixations
    fetch: bool = False
    gaze_model: str = "resnet18.a1_in1k"
    gaze_layers: Annotated[tuple[str, ...], Field(min_length=1)] = ("layer1", "layer2", "layer3")
    gaze_image_size: Annotated[int, Field(ge=48, le=768)] = 384  # the scene's height for the model
    gaze_scenes: Annotated[int, Field(ge=8)] | None = None  # keeps only the first so many
