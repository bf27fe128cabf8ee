"""The h of cue images that are resized just as their displays are, so that features can match."""

from functools import partial
from itertools import product

import numpy as np
from PIL import Image

from vizattn_core.data.frames import BICUBIC, Size
from vizattn_core.data.pictures import Picture, stored_h
from vizattn_core.engine.activations import Activations
from vizattn_core.storage import content_key
from vizattn_core.trials.displays import DisplayList, View


def at_scale(
    cues: DisplayList, numbers: np.ndarray, scales: np.ndarray, view: View
) -> tuple[Activations, np.ndarray]:
    """The h of each trial's cue, and its row there. Smaller grids are filled up with zeros."""
    sizes = (np.array(cues.sizes(numbers)) * scales[:, None]).round().clip(min=1).astype(int)
    distinct, rows = np.unique(np.column_stack([numbers, sizes]), axis=0, return_inverse=True)
    by_frame: dict[Size, dict[int, Picture]] = {}
    for row, (number, width, height) in enumerate(distinct.tolist()):
        size = width, height
        frame = size if view.model.shapes_at(size) else view.model.frame
        picture = cues.picture(number)
        key = partial(content_key, picture.key(), size, frame)
        by_frame.setdefault(frame, {})[row] = Picture(partial(_tiled, picture, size, frame), key)

    shape = np.max([view.model.shapes_at(frame)[0] for frame in by_frame], axis=0)
    readers = [
        (list(own), stored_h(view.model.framed(frame), list(own.values()), view.precision))
        for frame, own in by_frame.items()
    ]

    def read(some: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(some), *shape), np.float16)
        for own_rows, read_own in readers:
            if (is_own := np.isin(some, own_rows)).any():
                h = read_own(np.searchsorted(own_rows, some[is_own]))
                corner: tuple = (is_own, *map(slice, h.shape[1:]))
                whole[corner] = h
        return whole

    return Activations(read, len(distinct), view.model.device, False, view.hold), rows


def _tiled(picture: Picture, size: Size, frame: Size) -> Image.Image:
    """A model that takes only one size of input gets copies of the cue, side by side."""
    cue, canvas = picture.open().resize(size, BICUBIC), Image.new("RGB", frame)
    for corner in product(range(0, frame[0], size[0]), range(0, frame[1], size[1])):
        canvas.paste(cue, corner)
    return canvas
