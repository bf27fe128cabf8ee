"""What only a photo's bytes can tell. A file is read once, and again only after it was touched."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from tqdm import tqdm

from vizattn_core import limits
from vizattn_core.data.database import Result, transact
from vizattn_core.data.images import needs_conversion
from vizattn_core.storage import cache_dir, cache_path, content_key, file_key, recall, save_arrays

CHUNK = 5_000
TABLES = """
CREATE TABLE IF NOT EXISTS files (path PRIMARY KEY, state, digest, converted, first) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS stamps (stamp PRIMARY KEY, first) WITHOUT ROWID;
"""


class Content(NamedTuple):
    digest: int  # the same for copies; 0 for a file that is empty or cannot be opened
    converted: bool  # see `needs_conversion`
    first: int  # the digest that an earlier release found at this path, size and date, or `digest`


def file_stamp(path: Path) -> str:
    """The size and the date, which two files may share. `marks` tells such files apart."""
    stat = _stat(path)
    return f"{stat.st_size}|{stat.st_mtime_ns}"


def file_state(path: Path) -> str:
    """Changes whenever the file may have: a rename, a copy or a restored date all show."""
    stat = _stat(path)
    return f"{stat.st_size}|{stat.st_mtime_ns}|{stat.st_ctime_ns}|{stat.st_ino}"


def survey(paths: Sequence[Path]) -> dict[Path, Content]:
    contents: list[Content] = []
    with tqdm(desc="Looking for copies", total=len(paths), unit="photo", delay=5) as bar:
        for start in range(0, len(paths), CHUNK):
            chunk = paths[start : start + CHUNK]
            contents += _contents(chunk)
            bar.update(len(chunk))
    return dict(zip(paths, contents, strict=True))


def marks(stamps: Sequence[str], contents: Sequence[Content]) -> list[str]:
    """What to add to each stamp, so that it stands for one content only.

    The first content that is seen under a stamp gets no mark, so work stored under it is kept.
    """
    found: list[str] = []
    for start in range(0, len(stamps), CHUNK):
        chunk = slice(start, start + CHUNK)
        keys = list(map(content_key, stamps[chunk]))
        found += _in_register(partial(_marks, keys, contents[chunk]))
    return found


def _marks(keys: list[str], contents: Sequence[Content], register: Connection) -> list[str]:
    found = []
    for key, content in zip(keys, contents, strict=True):
        first = _first_digest(key, content, register) if content.digest else 0
        if content.digest == first:
            found.append("")
            continue
        found.append(f"|{content.digest:x}")
        path = cache_path("replaced", key)
        if not path.exists():
            save_arrays(path, "replaced", {}, {"first": first})  # it must outlive the register
    return found


def _first_digest(key: str, content: Content, register: Connection) -> int:
    ask = "SELECT first FROM stamps WHERE stamp = ?"
    if not (row := register.execute(ask, [key]).fetchone()):
        replaced = recall(cache_path("replaced", key), "replaced")
        first = replaced.meta["first"] if replaced else content.first
        register.execute("INSERT OR IGNORE INTO stamps VALUES (?, ?)", [key, str(first)])
        row = register.execute(ask, [key]).fetchone()  # another run may have come first
    return int(row[0])


def _contents(paths: Sequence[Path]) -> list[Content]:
    files = [(os.fsencode(path.absolute()), file_state(path)) for path in paths]
    ask = "SELECT digest, converted, first FROM files WHERE path = ? AND state = ?"
    rows = _in_register(lambda register: [register.execute(ask, file).fetchone() for file in files])
    if unread := [number for number, row in enumerate(rows) if not row]:
        with ThreadPoolExecutor() as pool:  # a network disk answers many requests at once
            digests = list(pool.map(_digest, [paths[number] for number in unread]))
        released = _released_digests(paths)
        new = []
        for number, digest in zip(unread, digests, strict=True):
            first = released[number] or digest
            # As text, since SQLite's integers have only 63 bits.
            rows[number] = str(digest), needs_conversion(paths[number]), str(first)
            if digest:  # one that could not be opened is tried again
                new.append((*files[number], *rows[number]))
        add = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)"
        _in_register(lambda register: register.executemany(add, new))
    return [Content(int(digest), bool(converted), int(first)) for digest, converted, first in rows]


def _released_digests(paths: Sequence[Path]) -> list[int]:
    """What releases 1.1.0 and 1.2.0 found in these files, or zeros."""
    key = content_key([f"{path}|{file_stamp(path)}" for path in paths])
    stored = recall(cache_path("survey", key), "survey")
    return stored.arrays["digests"].tolist() if stored else [0] * len(paths)


def _in_register(work: Callable[[Connection], Result]) -> Result:
    # It lies outside every kind's folder, so that removing one kind leaves the others' keys true.
    return transact(cache_dir() / ".photos.sqlite", TABLES, work)


def _stat(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except OSError:  # a broken link
        return path.lstat()


def _digest(path: Path) -> int:
    try:
        return int(file_key(path)[:16], 16) if 0 < path.stat().st_size <= limits.IMAGE_BYTES else 0
    except OSError:  # extraction names it
        return 0
