"""Displays that are no files: images in memory, and functions that draw them."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from vizattn_core.data.images import as_rgb
from vizattn_core.data.pictures import Picture
from vizattn_core.stimuli import GREY, Shown
from vizattn_core.storage import content_key
from vizattn_core.trials.origins import Origin, identity_of
from vizattn_core.trials.recipes import described

Drawing = Image.Image | Callable[[], Image.Image | Shown]
BLANK = Picture(lambda: Image.new("RGB", (64, 64), GREY), lambda: "blank")


def in_memory(name: str, drawing: Drawing) -> Origin:
    """A function that gives a `Shown` also says what grid of places its display has."""
    first = drawing() if callable(drawing) else drawing
    image, _, grid = first if isinstance(first, Shown) else Shown(first)
    image = as_rgb(image, f"The image {name!r}")
    key = content_key(np.asarray(image))
    if not callable(drawing):
        return Origin(name, Picture(image.copy, lambda: key), identity_of(key))

    def draw() -> Image.Image:
        drawn = drawing()
        return as_rgb(drawn.image if isinstance(drawn, Shown) else drawn, f"The image {name!r}")

    steps, picture = (described(drawing),), Picture(draw, lambda: key)
    return Origin(name, picture, identity_of(key), steps=steps, grid=grid or (0, 0))
