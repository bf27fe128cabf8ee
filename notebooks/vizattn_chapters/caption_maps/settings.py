"""The chapter's parameters. Its last section explains each."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt

from vizattn_core.chapter import Parameters


class CaptionMapSettings(Parameters):
    """The parameters of the chapter `caption_maps`."""

    coco_captions: Path | None = None
    coco_instances: Path | None = None
    human_maps: Path | None = None
    coco_images: Path | None = None  # only to show photos beside the maps
    vectors: str = "sentence-transformers/all-MiniLM-L6-v2"
    threshold: Annotated[float, Field(ge=-1, lt=1)] | None = None  # None: calibrate it
    examples: Annotated[int, Field(ge=1, le=500)] = 50  # images that the reader can pick
    skip_unreadable: bool = False
    seed: NonNegativeInt = 0
