"""The drawn items of the classic searches (Treisman and Gelade 1980; Wolfe 1998)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from PIL import Image, ImageDraw

from vizattn_core import VizattnError
from vizattn_core.experiments.layout import Colour, checked

# Each stroke's left, top, right and bottom, in 20ths of the item. They stay inside when turned.
STROKES: dict[str, list[tuple[float, ...]]] = {
    "bar": [(8, 1, 12, 19)],
    "T": [(3, 3, 17, 6), (8.5, 6, 11.5, 17)],
    "L": [(3, 14, 17, 17), (3, 3, 6, 14)],
}
FINER = 4  # an item is drawn so many times larger and then reduced, which smooths its edges


@dataclass(frozen=True)
class Shape:
    """A ``"bar"``, ``"T"`` or ``"L"`` of a ``colour``, turned clockwise by ``angle`` degrees."""

    form: str = "bar"
    colour: Colour = "black"
    angle: float = 0

    def __post_init__(self) -> None:
        checked(self.colour)
        if self.form not in STROKES:
            raise VizattnError(f"A shape is one of {', '.join(STROKES)}, and not {self.form!r}.")

    @property
    def name(self) -> str:
        return f"{self.colour} {self.form}" + (f" at {self.angle:g} degrees" if self.angle else "")

    def drawn(self, side: int) -> Image.Image:
        return _drawn(self, side)


@lru_cache(256)
def _drawn(shape: Shape, side: int) -> Image.Image:
    mask = Image.new("L", (FINER * side,) * 2)
    for stroke in STROKES[shape.form]:
        ImageDraw.Draw(mask).rectangle([edge * mask.width / 20 for edge in stroke], 255)
    tile = Image.new("RGB", (side, side), shape.colour)
    tile.putalpha(mask.rotate(-shape.angle).reduce(FINER))
    return tile


@dataclass(frozen=True)
class Shapes:
    """A ``target`` to look for among ``distractors``. A display has equally many of each kind."""

    target: Shape
    distractors: Sequence[Shape]

    def __post_init__(self) -> None:
        if not self.distractors or self.target in self.distractors:
            raise VizattnError("A search needs distractors, and they must differ from its target.")

    def __str__(self) -> str:
        return f"{self.target.name} among {' and '.join(one.name for one in self.distractors)}"


CLASSIC = {
    "colour": Shapes(Shape("bar", "red"), [Shape("bar", "lime")]),
    "orientation": Shapes(Shape("bar", "white", 45), [Shape("bar", "white")]),
    "conjunction": Shapes(Shape("bar", "red"), [Shape("bar", "lime"), Shape("bar", "red", 90)]),
    "letters": Shapes(Shape("T"), [Shape("L", angle=angle) for angle in (0, 90, 180, 270)]),
}
