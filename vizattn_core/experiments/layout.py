"""Where the items of a search display lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vizattn_core import VizattnError
from vizattn_core.stimuli import Shown

Colour = str | tuple[int, int, int]
USUAL_PLACE, SMALLEST_PLACE = 96, 8  # px


@dataclass(frozen=True)
class Layout:
    """A display of this `size`, divided equally into a `grid` of places, across and down."""

    size: tuple[int, int]
    grid: tuple[int, int]
    background: Colour

    @classmethod
    def of(
        cls,
        items: int,
        size: int | tuple[int, int] | None,
        grid: tuple[int, int] | None,
        background: Colour,
    ) -> "Layout":
        """What is not given is chosen so that so many `items` fit, and are as large as can be."""
        width, height = np.broadcast_to(size or 1, 2).tolist()
        if grid is None:
            grids = [(math.ceil(items / down), down) for down in range(1, items + 1)]
            grid = max(grids, key=lambda one: min(width / one[0], height / one[1]))
            if width == height:
                grid = max(grid), max(grid)
        across, down = grid
        if size is None:
            width, height = USUAL_PLACE * across, USUAL_PLACE * down
        if across * down < items:
            raise VizattnError(f"{items} items do not fit into a grid of {across} by {down}.")
        colour = background if isinstance(background, str) else tuple(background)
        layout = cls((width, height), (across, down), checked(colour))  # type: ignore
        if layout.side < SMALLEST_PLACE:
            raise VizattnError(f"An item would be under {SMALLEST_PLACE} px. Give a larger size.")
        return layout

    def __str__(self) -> str:
        size, grid = ("×".join(map(str, pair)) for pair in (self.size, self.grid))
        return f"{grid} places in {size} pixels of the colour {self.background}"

    @property
    def places(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def side(self) -> int:
        """Of the largest square that fits into a place."""
        return min(length // count for length, count in zip(self.size, self.grid, strict=True))

    def show(
        self, tiles: Sequence[Image.Image], place: int, rng: np.random.Generator | None
    ) -> Shown:
        """The first tile is at `place`. Each lies anywhere in its place, or else in the middle."""
        canvas = Image.new("RGB", self.size, self.background)
        others = rng.permutation(np.delete(np.arange(self.places), place)).tolist() if rng else []
        extent = np.divide(self.size, self.grid)
        for tile, its_place in zip(tiles, [place, *others], strict=False):
            row, column = divmod(its_place, self.grid[0])
            room = (extent - tile.size) * (rng.random(2) if rng else 0.5)
            left, top = (extent * (column, row) + room).astype(int).tolist()
            canvas.paste(tile, (left, top), tile if tile.mode == "RGBA" else None)
        return Shown(canvas, place, self.grid)


def checked(colour: Colour) -> Colour:
    try:
        Image.new("RGB", (1, 1), colour)
    except (ValueError, TypeError):
        raise VizattnError(
            f'{colour!r} is no colour. Write "gray", "#808080" or (128, 128, 128).'
        ) from None
    return colour
