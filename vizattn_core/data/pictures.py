"""The h of any pictures. Each is extracted once for a model, whichever trial lists show it."""

from collections.abc import Callable, Sequence
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image
from tqdm import tqdm

from vizattn_core.data.images import read_image
from vizattn_core.data.model import Model
from vizattn_core.data.shard_index import shards_holding
from vizattn_core.data.shards import Shards, is_free_of_tf32
from vizattn_core.data.survey import file_stamp, file_state, marks, survey
from vizattn_core.storage import UNKEPT, cache_dir, cache_path, content_key, locked, recall

if TYPE_CHECKING:
    from vizattn_core.data.extract import Extractor

RECHECKED = 2  # pictures of each stored shard, where a user's code had a part in it
_FILE_KEYS: dict[tuple[Path, Path, str], str] = {}  # by the cache, the file and its state
_PASSED: set[str] = set()  # a model, some pixels, and the h that it was seen to give for them


class Picture(NamedTuple):
    open: Callable[[], Image.Image]
    key: Callable[[], str]  # it changes when the picture does
    path: Path | None = None  # None for one that code makes

    @classmethod
    def of_file(cls, path: Path) -> "Picture":
        return cls(lambda: read_image(path), lambda: _file_key(path), path)


def _file_key(path: Path) -> str:
    return _FILE_KEYS.get((cache_dir(), path, file_state(path))) or _file_keys([path])[0]


def _file_keys(paths: Sequence[Path]) -> list[str]:
    """Many at once cost far less than each by itself, so they are kept for `_file_key`."""
    cache, states = cache_dir(), list(map(file_state, paths))
    stamps = [f"{path}|{file_stamp(path)}" for path in paths]
    contents = survey(paths)
    found = marks(stamps, [contents[path] for path in paths])
    keys = [stamp + mark for stamp, mark in zip(stamps, found, strict=True)]
    for path, state, key in zip(paths, states, keys, strict=True):
        _FILE_KEYS[cache, path, state] = key
    return keys


def keys_of(pictures: Sequence[Picture]) -> list[str]:
    _file_keys([picture.path for picture in pictures if picture.path])
    return [content_key(picture.key()) for picture in pictures]


def stored_h(
    model: Model, pictures: Sequence[Picture], precision: str
) -> Callable[[np.ndarray], np.ndarray]:
    """Extract those that are not stored yet, and give a function from their numbers to their h."""
    from vizattn_core.data.extract import Extractor, Loaded

    extractor = Extractor(model.cut, False, model.device, workers=model.settings.workers)
    extractor = extractor.fastest() if precision == "auto" else extractor
    keys = keys_of(pictures)
    wanted = dict(zip(keys, pictures, strict=True))
    unkept = UNKEPT if any(key.startswith(UNKEPT) for key in keys) else ""
    name = content_key(model.source, extractor.arithmetic == "bfloat16", unkept)
    folder = cache_path("pictures", name, suffix="")

    def load(key: str, _split: str) -> Loaded:
        return Loaded(model.cut.backbone.transform(wanted[key].open()), 0, display=(key,))

    with locked(folder):
        shards = _usable_shards(folder, wanted, extractor)
        stored = {key for held in shards.values() for key in held}
        missing = [key for key in wanted if key not in stored]
        new = extractor.shards(missing, lambda some: folder / f"{content_key(some)}.safetensors")
        shown = {"unit": "image", "delay": 2, "mininterval": 1}
        with tqdm(desc="Extracting", total=len(missing), **shown) as bar:
            for images in extractor.write(new, load):
                bar.update(images)
    shards |= {shard.path: shard.photos for shard in new}
    in_order = [key for held in shards.values() for key in held]
    row_of = {key: row for row, key in enumerate(in_order)}
    rows = np.array([row_of[key] for key in keys])
    reader = Shards(list(shards), extractor.shape, len(in_order))
    return lambda numbers: reader.take(rows[numbers])


def _usable_shards(
    folder: Path, wanted: dict[str, Picture], extractor: "Extractor"
) -> dict[Path, list[str]]:
    """The keys in each shard that holds a wanted picture. Damaged and stale shards are removed."""
    from vizattn_core.engine.devices import has_tf32

    def is_rounded(meta: dict) -> bool:
        return has_tf32(extractor.device) and not is_free_of_tf32(meta)

    usable = {}
    backbone = extractor.cut.backbone
    for path in shards_holding(folder, wanted):
        stored = recall(path, "shard")
        if not stored or stored.meta["name"] != path.name or is_rounded(stored.meta):
            path.unlink()
            continue
        held = [key for (key,) in stored.meta["displays"]]
        rows = [row for row, key in enumerate(held) if key in wanted]
        by_code = [row for row in rows if backbone.code_key or not wanted[held[row]].path]
        tried = by_code[:: max(1, ceil(len(by_code) / RECHECKED))]
        pictures = [wanted[held[row]].open() for row in tried]
        h = stored.arrays["h"][tried]
        check = content_key(folder, list(map(np.asarray, pictures)), h)
        if not tried or check in _PASSED or extractor.gives(pictures, h):
            usable[path] = held
            if not backbone.code_key:  # a user's model may change while Python runs
                _PASSED.add(check)
        else:
            path.unlink()
    return usable
