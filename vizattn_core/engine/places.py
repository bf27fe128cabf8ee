"""The places of a display, and which positions of h each of them covers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor

from vizattn_core.errors import VizattnError

# What `region` must know of each trial travels with its cues, under names that no mechanism sees.
HIDDEN = "#"
BOX = "#box"  # left, top, right and bottom of the display, as shares of the model's input
GRID = "#grid"  # the display's own places across and down, or zeros
ASPECT = "#aspect"  # the input's width over its height
SIDES = "#sides "  # before a text cue's name: what each of its words says, from `sides_of`

NO_PLACE = -1
USUAL_ACROSS = 2
SPARE_TOKENS = 5  # at most, that stand for no place, such as a class token and four registers
ANY, NOWHERE, UNKNOWN = -1.0, -2.0, -3.0  # or else a side: 0 for the first, and 1 for the last
ACROSS_WORDS = {"left": 0.0, "right": 1.0}
DOWN_WORDS = {"top": 0.0, "upper": 0.0, "bottom": 1.0, "lower": 1.0}
MIDDLE_WORDS = {"centre", "center", "middle"}
NEUTRAL_WORDS = {"none", "neutral"}

_CUE: ContextVar[Mapping[str, Tensor]] = ContextVar("cue")


@contextmanager
def showing(cue: Mapping[str, Tensor]) -> Iterator[None]:
    """Tell `region` which trials a mechanism is working on."""
    token = _CUE.set(cue)
    try:
        yield
    finally:
        _CUE.reset(token)


def region(place: Tensor, h: Tensor, across: int | None = None, down: int | None = None) -> Tensor:
    """How much of each position of h lies in each trial's ``place``: (trials, rows, columns, 1).

    The display is divided into equal parts, ``across`` by ``down``. By default those are the places
    of a display that vizattn made, and otherwise 2 by 2. They are numbered from 0, row by row, and
    −1 is no place. A cue may also hold words, such as ``top left``, ``right`` or ``none``.

    A position inside the place gets 1, one outside gets 0, and one on the border gets its share.
    For a transformer's h, the result is (trials, tokens, 1).
    """
    cue = _CUE.get({})
    if len(cue.get(BOX, place)) != len(place):  # these are not one place for each trial
        cue = {}
    parts = cue.get(GRID, place.new_zeros(len(place), 2)).float()
    parts = torch.where(parts > 0, parts, USUAL_ACROSS)
    if across or down:
        given = [across or USUAL_ACROSS, down or across]
        parts = parts.new_tensor(given).expand(len(place), 2)
    words = [cue.get(SIDES + name) for name, values in cue.items() if values is place]
    if words and words[0] is not None:
        start, end = _span_of_words(words[0][0][place], parts)
    else:
        start, end = _span_of_numbers(place, parts)

    box = cue.get(BOX, parts.new_tensor([[0, 0, 1, 1]]))
    corner, extent = box[:, :2], box[:, 2:] - box[:, :2]
    start, end = corner + extent * start / parts, corner + extent * end / parts
    rows, columns = grid_of(h.shape[1:], float(cue[ASPECT][0]) if ASPECT in cue else 1.0)
    shares = _shares(start[:, 1], end[:, 1], rows)[:, :, None]
    shares = shares * _shares(start[:, 0], end[:, 0], columns)[:, None, :]
    if h.ndim == 3:
        shares = torch.nn.functional.pad(shares.flatten(1), (h.shape[1] - rows * columns, 0))
    return shares[..., None].to(h.dtype)


def grid_of(shape: Sequence[int], aspect: float) -> tuple[int, int]:
    """The rows and columns of one display's h. A transformer's are its last tokens."""
    if len(shape) == 3:
        return shape[0], shape[1]
    grids = [
        (rows, count // rows)
        for count in range(shape[0], shape[0] - SPARE_TOKENS - 1, -1)
        for rows in range(1, count + 1)
        if len(shape) == 2 and count % rows == 0 and abs(count / rows / aspect - rows) < 1
    ]
    if not grids:
        raise VizattnError("h has no grid of positions at this layer. Choose another layer.")
    return min(grids, key=lambda grid: abs(math.log(grid[1] / grid[0] / aspect)))


def sides_of(words: Sequence[str]) -> np.ndarray:
    """(words, 2): the side that each names across the display, and down it."""
    return np.array([_sides(set(re.split(r"[\s_-]+", word.casefold()))) for word in words])


def _sides(said: set[str]) -> tuple[float, float]:
    across = [side for word, side in ACROSS_WORDS.items() if word in said]
    down = [side for word, side in DOWN_WORDS.items() if word in said]
    if said <= NEUTRAL_WORDS:
        return NOWHERE, NOWHERE
    if said - {*ACROSS_WORDS, *DOWN_WORDS, *MIDDLE_WORDS} or len(across) > 1 or len(down) > 1:
        return UNKNOWN, UNKNOWN
    unsaid = 0.5 if said & MIDDLE_WORDS else ANY
    return across[0] if across else unsaid, down[0] if down else unsaid


def _span_of_words(sides: Tensor, parts: Tensor) -> tuple[Tensor, Tensor]:
    if (sides == UNKNOWN).any():
        raise VizattnError(
            "region was given text that names no place. Write words such as top left, right, "
            "centre or none, or number the places from 0, row by row."
        )
    start = sides.clamp(min=0) * (parts - 1)
    end = torch.where(sides == ANY, parts, start + 1)
    return start, torch.where(sides == NOWHERE, start, end)


def _span_of_numbers(place: Tensor, parts: Tensor) -> tuple[Tensor, Tensor]:
    """Where each place starts and ends, across and down, counted in parts."""
    if place.ndim != 1:
        raise VizattnError("region takes one place for each trial: a number, or words.")
    wrong = (place < NO_PLACE) | (place >= parts.prod(1)) | (place.float() % 1 != 0)
    if wrong.any():
        across, down = parts[wrong][0].int().tolist()
        raise VizattnError(
            f"There is no place {place[wrong][0].item():g} in a display of {across} by {down}. "
            f"Places are numbered from 0 to {across * down - 1}, and -1 is none. For another "
            "grid, give region its across and down."
        )
    start = torch.stack([place % parts[:, 0], place // parts[:, 0]], 1)
    return start, start + (place != NO_PLACE)[:, None]


def _shares(start: Tensor, end: Tensor, positions: int) -> Tensor:
    """(trials, positions): how much of each position lies between two shares of the whole side."""
    first = torch.arange(positions, device=start.device)
    low = torch.maximum(positions * start[:, None], first)
    high = torch.minimum(positions * end[:, None], first + 1)
    return ((high - low).clamp(min=0) * 4096).round() / 4096  # so that a whole position is just 1
