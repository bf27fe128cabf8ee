"""New displays, made by applying stimuli to the photos of a trial list."""

from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from vizattn_core.data.displays import Stimuli, StimuliError, applied, name_of, seed_of
from vizattn_core.data.model import GIVE_PHOTOS
from vizattn_core.data.pictures import Picture
from vizattn_core.errors import VizattnError
from vizattn_core.stimuli import Blur, Contrast, Noise, Shown, Stimulus
from vizattn_core.storage import content_key
from vizattn_core.trials.origins import Origin, identity_of
from vizattn_core.trials.pool import Pool, Use, category
from vizattn_core.trials.recipes import described


class Made(NamedTuple):
    origin: Origin
    place: int | None
    has_own_grid: bool


class DisplayMaker:
    """Makes a trial's display from that trial and the pool alone, whatever else is being made."""

    def __init__(self, stimuli: Stimuli, pool: Pool) -> None:
        self.stimuli, self.pool = stimuli, pool
        self.name, self.description = name_of(stimuli), described(stimuli)
        self.wanted = stimuli.distractors if isinstance(stimuli, Stimulus) else 0
        self._made: dict[Use, Made] = {}

    def make_all(self, uses: list[Use]) -> list[Made]:
        for use in tqdm(dict.fromkeys(uses), "Drawing displays", unit="display", delay=2):
            if use not in self._made:
                self._made[use] = self._make(use)
        return [self._made[use] for use in uses]

    def _make(self, use: Use) -> Made:
        photo, seed = use.origin, seed_of(self.stimuli, use.origin.name)
        if use.asked and not use.present and category(use.asked) in self.pool.holds(photo):
            raise VizattnError(
                f"An absent trial asks about {use.asked!r}, and its photo {photo.name} has that "
                "label. Give the trial a photo of another category. If the label is wrong, make "
                "the list with its column present in it."
            )
        others = self._distractors(use, seed)
        parts = (photo, *others)
        pictures = list(map(_picture, parts))
        place, grid = None, None
        # All that decides the pixels, beside the photos. A user's code can depend on anything.
        recipe: list[object] = [self.name, seed]
        if type(self.stimuli) not in (Noise, Blur, Contrast):
            image, place, grid = self._show(seed, photo, [pictures[0].open(), *others.values()])
            if type(self.stimuli).__module__ != Stimulus.__module__:
                recipe = [content_key(np.asarray(image)), self.description, seed]
        identity = identity_of(recipe, [self.pool.ids[part] for part in parts])

        def key() -> str:
            return content_key(recipe, [picture.key() for picture in pictures])

        origin = Origin(
            f"displays/{PurePosixPath(photo.name).stem}-{identity >> 24:010x}.png",
            Picture(partial(self._open, seed, parts), key),
            identity,
            frozenset().union(*map(self.pool.holds, parts)),
            parts,
            (*photo.steps, self.description),
            grid or photo.grid,
        )
        return Made(origin, place, grid is not None)

    def _distractors(self, use: Use, seed: int) -> dict[Origin, Image.Image]:
        drawn: dict[Origin, Image.Image] = {}
        candidates = self.pool.candidates(use, np.random.default_rng([seed, 1]))
        while len(drawn) < self.wanted:
            if (other := next(candidates, None)) is None:
                raise StimuliError(
                    f"{self.description} needs {self.wanted} {use.split} photos of other "
                    f"categories as distractors for {use.origin.name}, and there are "
                    f"{len(drawn)}. {self.pool.shortage(use)}"
                )
            picture = _picture(other)
            with suppress(VizattnError):  # it is named when its own turn as a target comes
                drawn[other] = picture.open()
        return drawn

    def _show(self, seed: int, photo: Origin, images: list[Image.Image]) -> Shown:
        rng = np.random.default_rng(seed)
        return applied(self.stimuli, images[0], images[1:], seed, rng, photo.name)

    def _open(self, seed: int, parts: tuple[Origin, ...]) -> Image.Image:
        return self._show(seed, parts[0], [_picture(part).open() for part in parts]).image

    def columns(self, table: pd.DataFrame, made: list[Made]) -> dict[str, Any]:
        """What `shown_as` adds to a table. Those columns that it added before are carried on."""
        was_made = all(one.origin.parts[0].steps for one in made)
        ours = {"photo"} if was_made else set()
        columns: dict[str, Any] = {"file": [one.origin.name for one in made]}
        if self.wanted or hasattr(self.stimuli, "items"):
            columns["place"] = [one.place for one in made]
            names = [[part.name for part in one.origin.parts[1:]] for one in made]
            if was_made and {"place", "distractors"} <= set(table):
                ours |= {"place", "distractors"}
                earlier = table["distractors"].fillna("")
                names = [[old, *new] for old, new in zip(earlier, names, strict=True)]
                if not any(one.has_own_grid for one in made):
                    del columns["place"]
            columns["distractors"] = ["; ".join(filter(None, some)) for some in names]
        if taken := sorted({*columns, "photo"} & set(table) - ours - {"file"}):
            raise VizattnError(
                f"shown_as adds the column {taken[0]}, which the list has. Rename it."
            )
        return columns | {"photo": table["photo" if "photo" in table else "file"].array}


def _picture(origin: Origin) -> Picture:
    if origin.picture is None:
        raise VizattnError(f"shown_as needs photos, and a bank holds none. {GIVE_PHOTOS}")
    return origin.picture
