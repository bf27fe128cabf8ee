"""What each display was made of, and the numbers that tell displays and photos apart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vizattn_core.data.pictures import Picture
from vizattn_core.data.survey import file_state, survey
from vizattn_core.storage import content_key

_DIGESTS: dict[str, int] = {}  # by a file's path and state


@dataclass(eq=False, slots=True)
class Origin:
    """What belongs to a display itself, whichever trial shows it."""

    name: str
    picture: Picture | None = None  # None where only h is known
    identity: int = 0  # 0 for a file, whose bytes decide it
    categories: frozenset[str] = frozenset()  # what it is known to hold
    parts: tuple["Origin", ...] = ()  # the photos or displays in it
    steps: tuple[str, ...] = ()  # the stimuli that made it, in order
    grid: tuple[int, int] = (0, 0)  # its places across and down

    def photos(self) -> Iterator["Origin"]:
        """The photos in it, or itself if it is one."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.photos()


def identity_of(*content: object) -> int:
    return int(content_key(*content)[-16:], 16)


def as_array(origins: Iterable[Origin]) -> np.ndarray:
    return np.fromiter(origins, object)


def identities(origins: Iterable[Origin]) -> dict[Origin, int]:
    """A 64-bit number for each of these and for each photo in them. Copies share theirs."""
    distinct = dict.fromkeys(origins)
    parts = dict.fromkeys(part for one in distinct for part in one.parts)
    distinct |= dict.fromkeys(photo for part in parts for photo in part.photos())
    found = {one: one.identity for one in distinct}
    paths = {one: one.picture.path for one in distinct if not one.identity and one.picture}
    stamps = {path: f"{path}|{file_state(path)}" for path in paths.values() if path}
    unread = [path for path, stamp in stamps.items() if stamp not in _DIGESTS]
    for path, content in survey(unread).items():
        _DIGESTS[stamps[path]] = content.digest or identity_of(path)
    return found | {one: _DIGESTS[stamps[path]] for one, path in paths.items() if path}
