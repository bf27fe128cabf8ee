"""Visual search: is the target among these items? The items are photos, or are drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from vizattn_core import Trials, VizattnError
from vizattn_core.experiments.cueing import with_other_target
from vizattn_core.experiments.layout import Colour, Layout
from vizattn_core.experiments.shapes import CLASSIC, Shapes
from vizattn_core.stimuli import Shown, Stimulus
from vizattn_core.storage import content_key

USUAL_REPEATS = 2  # of drawn displays
SHAPE_SHARE = 0.75  # of a place's side. The rest is room for jitter


def search_trials(
    photos: Trials | Shapes | str,
    items: Sequence[int] = (2, 4, 9),
    seed: int = 0,
    *,
    repeats: int | None = None,
    size: int | tuple[int, int] | None = None,
    grid: tuple[int, int] | None = None,
    background: Colour = (128, 128, 128),
) -> Trials:
    """Displays with each number of ``items``, of which half hold the target. Use ``Detect``.

    ``photos`` is a list of photos, whose ``target`` is each one's category. Each is the target
    ``repeats`` times at each set size, by default once. All the photos of a display are of one
    split, and no distractor is of the category that is asked about.

    In its place you can give ``Shapes`` to draw, or name a classic search: ``"colour"``,
    ``"orientation"``, ``"conjunction"`` or ``"letters"``, which is a T among Ls. Each place then
    holds the target ``repeats`` times at each set size, by default twice, in training and in test.

    The display is ``size`` pixels, as one side or as a width and a height. It has a ``grid`` of
    places, across and down, which is by default just large enough for the most items.

    The list gains the columns ``items``, ``present``, ``place`` and ``cue_image``, which is the
    target alone. Every place holds the target equally often. On an absent trial, ``place`` is that
    of the distractor which stands in for it, so a cue to that place gives nothing away.
    """
    counts = sorted(set(np.atleast_1d(items).tolist()))
    if not counts or any(not isinstance(count, int) or count < 1 for count in counts):
        raise VizattnError(f"items are whole numbers from 1 up, such as [2, 4, 9], not {items!r}.")
    if repeats is not None and repeats < 1:
        raise VizattnError(f"repeats is at least 1, and {repeats} is not.")
    layout = Layout.of(counts[-1], size, grid, background)
    if isinstance(photos, Trials):
        return Trials.concat(_of_photos(photos, counts, layout, seed, repeats or 1))
    shapes = CLASSIC.get(photos.replace("color", "colour")) if isinstance(photos, str) else photos
    if not isinstance(shapes, Shapes):
        raise VizattnError(f"search_trials takes Trials, Shapes or one of {', '.join(CLASSIC)}.")
    return _of_shapes(shapes, counts, layout, seed, repeats or USUAL_REPEATS)


@dataclass(frozen=True)
class PhotoSearch(Stimulus):
    """The first photo is at `place`, and the others are at random places."""

    items: int
    layout: Layout
    place: int = field(repr=False)

    @property
    def distractors(self) -> int:
        return self.items - 1

    def show(
        self, target: Image.Image, others: list[Image.Image], rng: np.random.Generator
    ) -> Shown:
        tiles = [_tile(photo, self.layout.side) for photo in (target, *others)]
        return self.layout.show(tiles, self.place, rng)


def _tile(photo: Image.Image, side: int) -> Image.Image:
    return ImageOps.fit(photo, (side, side))


def _of_photos(
    photos: Trials, counts: list[int], layout: Layout, seed: int, repeats: int
) -> Iterator[Trials]:
    table, rng = photos.table, np.random.default_rng(seed)
    if "target" not in table:
        raise VizattnError("search_trials needs each photo's category, in the column target.")
    if taken := table.columns.intersection(["items", "present", "place", "cue_image"]).tolist():
        raise VizattnError(f"search_trials adds the column {taken[0]}, which the list has.")
    names = [_cue_name(source, layout.side) for source in photos.sources()]
    tiles = {
        name: partial(_target_tile, photos, row, layout.side) for row, name in enumerate(names)
    }
    targets = Trials(pd.DataFrame({"file": names}), images=tiles)
    for count, repeat in product(counts, range(repeats)):
        places = np.zeros(len(photos), int)
        for split in np.unique(photos.splits):
            own = rng.permutation(np.flatnonzero(photos.splits == split))
            places[own] = (repeat * len(own) + np.arange(len(own))) % layout.places
        places = np.random.default_rng([seed, count]).permutation(layout.places)[places]
        stand_ins = photos[with_other_target(photos, rng)]
        for present, shown in [(True, photos), (False, stand_ins)]:
            asked = shown.assign(target=table["target"].array, present=present, cue_image=targets)
            for place in np.unique(places).tolist():
                stimulus = PhotoSearch(count, layout, place, seed=seed * repeats + repeat)
                yield asked[places == place].shown_as(stimulus, photos).assign(items=count)


def _cue_name(*content: object) -> str:
    """By its content, so that it stays the same picture when lists are joined."""
    return f"targets/{content_key(*content)[:12]}.png"


def _target_tile(photos: Trials, row: int, side: int) -> Image.Image:
    return _tile(photos.image(row), side)


@dataclass(frozen=True)
class DrawnSearch:
    """One display of drawn items. It is drawn whenever it is needed, so that none is held."""

    shapes: Shapes
    items: int
    layout: Layout
    seed: int
    place: int = field(repr=False)
    present: bool = field(repr=False)
    number: int = field(repr=False)

    def __call__(self) -> Shown:
        rng = np.random.default_rng([self.seed, self.items, self.number])
        kinds = np.resize(rng.permutation(len(self.shapes.distractors)), self.items)
        shapes = [self.shapes.distractors[kind] for kind in kinds.tolist()]
        if self.present:
            shapes[0] = self.shapes.target
        side = round(SHAPE_SHARE * self.layout.side)
        return self.layout.show([one.drawn(side) for one in shapes], self.place, rng)


def _of_shapes(
    shapes: Shapes, counts: list[int], layout: Layout, seed: int, repeats: int
) -> Trials:
    cell = Layout((layout.side,) * 2, (1, 1), layout.background)
    alone = cell.show([shapes.target.drawn(round(SHAPE_SHARE * layout.side))], 0, None).image
    target_name, rows = _cue_name(repr(shapes.target), repr(cell)), []
    images: dict = {target_name: alone}
    design = ["train", "test"], [True, False], range(layout.places), range(repeats)
    for count in counts:
        for number, (split, present, place, _) in enumerate(product(*design)):
            display = DrawnSearch(shapes, count, layout, seed, place, present, number)
            name = f"displays/{content_key(repr(display), number, repeats)[:12]}.png"
            images[name] = display
            rows.append((name, shapes.target.name, split, count, present, place, target_name))
    columns = ["file", "target", "split", "items", "present", "place", "cue_image"]
    return Trials(pd.DataFrame(rows, columns=columns), images=images)
