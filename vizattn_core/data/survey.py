"""What only a photo's bytes can tell. Each file is read once, and the answer is stored."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from vizattn_core import limits
from vizattn_core.data.images import needs_conversion
from vizattn_core.storage import Arrays, content_key, file_key, remember

CHUNK = 5_000


class Content(NamedTuple):
    digest: int  # the same for copies; 0 for a file that is empty or cannot be opened
    converted: bool  # see `needs_conversion`


def file_stamp(path: Path) -> str:
    try:
        stat = path.stat()
    except OSError:  # a broken link
        stat = path.lstat()
    return f"{stat.st_size}|{stat.st_mtime_ns}"


def survey(paths: Sequence[Path]) -> dict[Path, Content]:
    contents: list[Content] = []
    with tqdm(desc="Looking for copies", total=len(paths), unit="photo", delay=5) as bar:
        for start in range(0, len(paths), CHUNK):
            chunk = paths[start : start + CHUNK]
            key = content_key([f"{path}|{file_stamp(path)}" for path in chunk])
            found = remember("survey", key, partial(_inspect_all, chunk))
            contents += map(Content, found["digests"].tolist(), found["converted"].tolist())
            bar.update(len(chunk))
    return dict(zip(paths, contents, strict=True))


def _inspect_all(paths: Sequence[Path]) -> Arrays:
    with ThreadPoolExecutor() as pool:  # a network disk answers many requests at once
        digests = list(pool.map(_digest, paths))
    converted = list(map(needs_conversion, paths))
    return {"digests": np.array(digests, np.uint64), "converted": np.array(converted)}


def _digest(path: Path) -> int:
    try:
        return int(file_key(path)[:16], 16) if 0 < path.stat().st_size <= limits.IMAGE_BYTES else 0
    except OSError:  # extraction names it
        return 0
