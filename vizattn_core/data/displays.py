"""Stimuli applied to photos: each photo's random numbers and distractors, and the keys of both."""

import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from vizattn_core.data.folders import Photo, Photos
from vizattn_core.data.images import as_rgb, read_image
from vizattn_core.data.names import Names
from vizattn_core.engine.randomness import seeded
from vizattn_core.errors import VizattnError
from vizattn_core.fingerprint import fingerprint, verified
from vizattn_core.stimuli import Shown, Stimulus
from vizattn_core.storage import content_key

Stimuli = Stimulus | Callable[[Image.Image], Image.Image]
_ONE_LOADER = threading.Lock()  # at a time may use the global generators
TRIED = 3  # photos, before stored work is reused
DRAWS = 100  # of a distractor, before giving up on finding a readable one


class StimuliError(VizattnError):
    """A fault of the stimuli and not of a photo, so that it is never skipped as unreadable."""


class Display(NamedTuple):
    image: Image.Image
    distractors: tuple[str, ...] = ()  # their files
    distractor_labels: tuple[int, ...] = ()
    place: int | None = None


class Displays:
    """Some stimuli, and the photos that they are applied to and draw their distractors from."""

    def __init__(self, stimuli: Stimuli, photos: Photos) -> None:
        self.stimuli = stimuli
        self.photos = photos
        self.name = name_of(stimuli)
        self.mixes = isinstance(stimuli, Stimulus) and stimuli.distractors > 0
        named = getattr(stimuli, "among", None)
        among = None if named is None else set(Names(photos.categories).indices(named))
        splits = {"train": photos.train, "test": photos.test} if self.mixes else {}
        self._pools = {
            split: [photo for photo in some if among is None or photo.label in among]
            for split, some in splits.items()
        }
        if any(len({photo.label for photo in pool}) < 2 for pool in self._pools.values() if pool):
            raise StimuliError(
                "among must name at least 2 categories: a distractor is never of its target's."
            )

    @cached_property
    def key(self) -> str:
        """From the code and what it makes of a few photos, which shows a file that it reads."""
        first = [] if self.mixes else self._made_of(self.photos.test, "test", 1)
        split = "train" if self.photos.train else "test"
        photos = getattr(self.photos, split)
        tried = photos[:: max(1, len(photos) // TRIED)]

        def made() -> np.ndarray:
            return np.frombuffer(content_key(self._made_of(tried, split, TRIED)).encode(), np.uint8)

        inputs = list(map(self.photos.stamp, tried)), self.pool_key(split)
        return verified(fingerprint(self.stimuli, *first), inputs, made)

    def _made_of(self, photos: list[Photo], split: str, count: int) -> list[np.ndarray]:
        """The displays of the first readable photos."""
        made = list[np.ndarray]()
        for photo in photos:
            if len(made) == count:
                break
            try:
                made.append(np.asarray(self.show(photo, split).image))
            except StimuliError:
                raise
            except VizattnError:  # extraction names an unreadable photo
                continue
        return made

    def pool_key(self, split: str) -> str:
        """Changes with any photo that could be a distractor."""
        return content_key(list(map(self.photos.stamp, self._pools.get(split, []))))

    def show(self, photo: Photo, split: str) -> Display:
        target = read_image(photo.path)
        seed = seed_of(self.stimuli, self.photos.name(photo))
        rng = np.random.default_rng(seed)
        others = self._draw(photo, split, rng) if self.mixes else {}
        shown = applied(self.stimuli, target, list(others.values()), seed, rng, str(photo.path))
        names = map(self.photos.name, others)
        labels = (other.label for other in others)
        return Display(shown.image, tuple(names), tuple(labels), shown.place)

    def _draw(
        self, target: Photo, split: str, rng: np.random.Generator
    ) -> dict[Photo, Image.Image]:
        pool, wanted = self._pools[split], self.stimuli.distractors  # type: ignore
        drawn: dict[Photo, Image.Image] = {}
        for _ in range(DRAWS * wanted if pool else 0):
            other = pool[rng.integers(len(pool))]
            if other.label != target.label and other.path != target.path and other not in drawn:
                with suppress(VizattnError):  # it is named when its own turn as a target comes
                    drawn[other] = read_image(other.path)
            if len(drawn) == wanted:
                return drawn
        raise StimuliError(
            f"{self.name} needs {wanted} {split} photos of other categories. Add some."
        )


def name_of(stimuli: Stimuli) -> str:
    if inspect.isclass(stimuli) or not callable(stimuli):
        raise StimuliError(
            f"stimuli cannot be {stimuli!r}. Give a function from a PIL image to one, or an "
            "instance such as Blend(0.5)."
        )
    if isinstance(stimuli, Stimulus):
        return repr(stimuli)
    return getattr(stimuli, "__name__", type(stimuli).__name__)


def seed_of(stimuli: Stimuli, photo_name: str) -> int:
    return int(content_key(getattr(stimuli, "seed", 0), photo_name), 16)


def applied(
    stimuli: Stimuli,
    target: Image.Image,
    others: list[Image.Image],
    seed: int,
    rng: np.random.Generator,
    photo_name: str,
) -> Shown:
    """One display in RGB. A `Stimulus` draws from `rng`, and `seed` is for a plain function."""
    name = name_of(stimuli)
    try:
        if isinstance(stimuli, Stimulus):
            shown = Shown(*stimuli.show(target, others, rng))
        else:
            with _ONE_LOADER, seeded(seed):
                shown = Shown(stimuli(target))
    except Exception as error:  # a user's code may raise anything
        raise StimuliError(f"The stimuli {name} raised {error!r} on {photo_name}.") from error
    if not isinstance(shown.image, Image.Image):
        raise StimuliError(
            f"The stimuli {name} gave {type(shown.image).__name__}. Return a PIL image, as from "
            "Image.fromarray."
        )
    try:
        what = f"What the stimuli {name} made of {Path(photo_name).name}"
        return shown._replace(image=as_rgb(shown.image, what))
    except VizattnError as error:
        raise StimuliError(str(error)) from None
