"""Cheap signs that a file, a folder or the installed code has changed."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from vizattn_core.storage import content_key

PACKAGE = Path(__file__).parent


class Stamp(NamedTuple):
    key: str  # changes when a file is added, removed, renamed or saved again
    newest: float  # when the last of its files was saved


def stamp(path: Path) -> Stamp:
    """Of a file, or of everything under a folder. A missing path has a stamp too."""
    files = []
    for file in _files(path, set()):
        with suppress(OSError):
            status = file.stat()
            files.append((str(file), status.st_size, status.st_ctime_ns, status.st_mtime_ns))
    newest = max((saved for *_, saved in files), default=0) / 1e9
    return Stamp(content_key(sorted(files)), newest)


def _files(path: Path, seen: set[str]) -> Iterator[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        yield path
    for folder, folders, names in os.walk(path, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(set(folders) - {"__pycache__"})
        seen.add(real)  # a link may lead back up
        yield from (Path(folder, name) for name in names)


@cache
def code_key() -> str:
    """Changes with any file of this package, and when a library is installed or upgraded."""
    libraries = {path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")}
    return content_key(sys.executable, sys.version, sorted(libraries), stamp(PACKAGE).key)


@cache
def versions() -> dict[str, str]:
    """Of Python, and of the libraries on which results depend."""
    libraries = ("vizattn", "torch", "timm", "numpy")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
