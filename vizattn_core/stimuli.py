"""What is done to a photo before the model's own preprocessing. Each kind is one class here.

Any function from a PIL image to one serves as stimuli too. Sizes are in the photo's own pixels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from vizattn_core.errors import VizattnError

GREY = (128, 128, 128)
LARGEST_TILE = 512  # px, far above what a model sees of one item


class Shown(NamedTuple):
    """A display, the target's place in it, and how many places it has across and down."""

    image: Image.Image
    place: int | None = None  # the target's, row by row from the top left
    grid: tuple[int, int] | None = None


@dataclass(frozen=True)
class Stimulus:
    """Subclass it as a frozen dataclass with ``show``, and with ``distractors`` if it mixes photos.

    Each photo has random numbers of its own, from ``seed`` and its file's name. Distractors come
    from the target's split and from other categories: any, or those named in ``among``.
    """

    seed: int = field(default=0, kw_only=True)
    among: Sequence[str] | None = field(default=None, kw_only=True)

    @property
    def distractors(self) -> int:
        """How many other photos ``show`` gets."""
        return 0

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        """The image that the model sees, and the target's place in it."""
        raise NotImplementedError(f"{type(self).__name__} needs a method show.")

    def __call__(self, target: Image.Image, *others: Image.Image) -> Image.Image:
        """One display from these images, to look at."""
        if len(others) != self.distractors:
            raise VizattnError(f"{self} takes a target and {self.distractors} other images.")
        images = [image.convert("RGB") for image in (target, *others)]
        return self.show(images[0], images[1:], np.random.default_rng(self.seed)).image

    def _require(self, name: str, low: float, high: float = math.inf, whole: bool = False) -> None:
        if not low <= (value := getattr(self, name)) <= high:
            span = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise VizattnError(f"{type(self).__name__}'s {name} is {span}, and {value} is not.")
        if whole and value % 1:
            raise VizattnError(f"{type(self).__name__}'s {name} is a whole number, not {value}.")
        if whole:
            object.__setattr__(self, name, int(value))


@dataclass(frozen=True)
class Blend(Stimulus):
    """The target over one distractor. ``weight`` is the target's share of each pixel."""

    weight: float = 0.5

    def __post_init__(self) -> None:
        self._require("weight", 0, 1)

    @property
    def distractors(self) -> int:
        return 1

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        return Shown(Image.blend(ImageOps.fit(others[0], target.size), target, self.weight), 0)


@dataclass(frozen=True)
class Array(Stimulus):
    """A square grid of ``items`` photos in random places, of which one is the target.

    The grid grows with their number, so the model sees each smaller; ``Search`` avoids that. Spare
    places are grey. Use ``preprocessing="squash"``, so that no crop cuts the outer items.
    """

    items: int = 4

    def __post_init__(self) -> None:
        self._require("items", 1, 64, whole=True)

    @property
    def distractors(self) -> int:
        return self.items - 1

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        across, tile = math.ceil(math.sqrt(self.items)), min(*target.size, LARGEST_TILE)
        return _grid([target, *others], across, tile, rng)


@dataclass(frozen=True)
class Search(Stimulus):
    """A search display: ``items`` photos in random places of a grid that never changes.

    The grid has ``across`` by ``across`` places of ``size`` px each, so an item keeps its size as
    their number grows. Spare places are grey. Use ``preprocessing="squash"``, as for ``Array``.
    """

    items: int = 4
    across: int = 3
    size: int = 96

    def __post_init__(self) -> None:
        self._require("across", 1, 8, whole=True)
        self._require("items", 1, self.across**2, whole=True)
        self._require("size", 8, LARGEST_TILE, whole=True)

    @property
    def distractors(self) -> int:
        return self.items - 1

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        return _grid([target, *others], self.across, self.size, rng)


def _grid(photos: list[Image.Image], across: int, tile: int, rng: np.random.Generator) -> Shown:
    places = rng.permutation(across**2).tolist()
    canvas = Image.new("RGB", (across * tile,) * 2, GREY)
    for photo, place in zip(photos, places, strict=False):
        row, column = divmod(place, across)
        canvas.paste(ImageOps.fit(photo, (tile, tile)), (column * tile, row * tile))
    return Shown(canvas, places[0], (across, across))


@dataclass(frozen=True)
class Noise(Stimulus):
    """Gaussian noise on each pixel and colour. ``sd`` is a share of the full range."""

    sd: float = 0.1

    def __post_init__(self) -> None:
        self._require("sd", 0)

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        pixels = rng.normal(np.asarray(target), 255 * self.sd)
        return Shown(Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)))


@dataclass(frozen=True)
class Blur(Stimulus):
    """A Gaussian blur, whose standard deviation is ``radius`` pixels."""

    radius: float = 2.0

    def __post_init__(self) -> None:
        self._require("radius", 0)

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        return Shown(target.filter(ImageFilter.GaussianBlur(self.radius)))


@dataclass(frozen=True)
class Contrast(Stimulus):
    """Contrast about the photo's mean grey: ``level`` 1 leaves it as it is, and 0 makes it flat."""

    level: float = 0.5

    def __post_init__(self) -> None:
        self._require("level", 0)

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        return Shown(ImageEnhance.Contrast(target).enhance(self.level))
