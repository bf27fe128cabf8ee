"""A bank's shards on disk. Each is checked when first read, and none stays open or mapped.

A mapped file would count against memory on Windows, and could not be deleted there.
"""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vizattn_core.errors import DamagedFileError
from vizattn_core.storage import load_arrays, save_arrays

DTYPE = np.dtype("<f2")


def save_shard(
    path: Path,
    h: np.ndarray,
    labels: np.ndarray,
    problems: list[str],
    displays: Sequence[Any] = (),
) -> None:
    """`displays` says, for each readable image, what was shown with it."""
    readable = np.array([not problem for problem in problems])
    arrays = {"h": h[readable], "labels": labels[readable], "readable": readable}
    shown = {"displays": displays} if displays else {}
    save_arrays(path, "shard", arrays, {"name": path.name, "tf32": False} | shown)


def is_free_of_tf32(meta: dict[str, Any]) -> bool:
    """Whether a shard or a bank says so. Releases up to 1.2.0 let a GPU round to TF32."""
    return meta.get("tf32") is False


class _Layout(NamedTuple):
    images: int
    offset: int  # of h in the file


class Shards:
    def __init__(self, paths: list[Path], shape: tuple[int, ...], images: int) -> None:
        self.paths = paths
        self.shape = shape
        self.images = images
        self._checked: set[Path] = set()

    @cached_property
    def _layouts(self) -> list[_Layout]:
        layouts = list(map(_layout, self.paths))
        if sum(layout.images for layout in layouts) != self.images:
            for path in self.paths:
                self._check(path)
        return layouts

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(layout.images for layout in self._layouts)])

    def take(self, rows: np.ndarray) -> np.ndarray:
        h = np.empty((len(rows), *self.shape), DTYPE)
        size = DTYPE.itemsize * math.prod(self.shape)
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        for owner in np.unique(owners):
            path = self.paths[owner]
            self._check(path)
            first = self._layouts[owner].offset - int(self._starts[owner]) * size
            try:
                with path.open("rb", buffering=0) as file:
                    for place in np.flatnonzero(owners == owner):
                        file.seek(first + int(rows[place]) * size)
                        if file.readinto(h[place].data) != size:
                            raise _damaged(path)
            except FileNotFoundError:
                raise _damaged(path) from None
        return h

    def _check(self, path: Path) -> None:
        if path not in self._checked:
            if not path.exists() or load_arrays(path, "shard").meta["name"] != path.name:
                raise _damaged(path)
            self._checked.add(path)


def listed_displays(path: Path) -> list:
    """What `save_shard` was given as `displays`, without reading h. Empty for a damaged file."""
    try:
        return json.loads(_header(path)[0]["__metadata__"]["vizattn"])["meta"]["displays"]
    except (ValueError, LookupError, TypeError):
        return []


def _header(path: Path) -> tuple[Any, int]:
    """A safetensors file starts with the length of its header in 8 bytes, and then that JSON."""
    with path.open("rb") as file:
        length = min(int.from_bytes(file.read(8), "little"), path.stat().st_size)
        return json.loads(file.read(length)), 8 + length


def _layout(path: Path) -> _Layout:
    try:
        header, end = _header(path)
        return _Layout(header["h"]["shape"][0], end + header["h"]["data_offsets"][0])
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        raise _damaged(path) from None


def _damaged(path: Path) -> DamagedFileError:
    return DamagedFileError(f"{path} is damaged or missing, or belongs to another bank.")
