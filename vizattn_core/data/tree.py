"""What lies in a folder: photos, folders and other files, without litter or a run's output."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from vizattn_core.data.labels import LABEL_FILES
from vizattn_core.errors import VizattnError

# HEIC cannot be read, but is listed so that such photos are named and not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".heic", ".heif"),
)
LITTER = {"__MACOSX", "__pycache__", "@eaDir", "lost+found", "Thumbs.db", "desktop.ini"}
ANNOTATIONS = (*LABEL_FILES, "_boxes.txt")  # these are read, so they are not passed over
RUN_PARTS = {"html", "results", "notebooks", "failed", "build.log"}


@dataclass
class Folder:
    path: Path
    photos: list[Path] = field(default_factory=list)  # those that lie directly in it
    folders: list["Folder"] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # the names of files that are not photos
    has_run: bool = False  # a run wrote into it, or into a folder below

    @property
    def name(self) -> str:
        return nfc(self.path.name)

    @cached_property
    def count(self) -> int:
        return len(self.photos) + sum(folder.count for folder in self.folders)

    @property
    def filled(self) -> list["Folder"]:
        """Its folders that hold a photo, at any depth."""
        return [folder for folder in self.folders if folder.count]

    def walk(self) -> Iterator["Folder"]:
        yield self
        for folder in self.folders:
            yield from folder.walk()

    def all_photos(self) -> list[Path]:
        """Every photo below it, in natural order, so that `_9` comes before `_10`."""

        def natural(path: Path) -> tuple[str, str]:
            return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name), str(path)

        return sorted((path for folder in self.walk() for path in folder.photos), key=natural)


def scan(path: Path, above: frozenset[Path] = frozenset()) -> Folder:
    """`above` holds the real places of the folders around `path`, to which a link may lead back."""
    folder, real = Folder(path, has_run=_is_run(path)), path.resolve()
    above |= {real, *real.parents}
    ignored = LITTER | RUN_PARTS if folder.has_run else LITTER
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    except OSError as error:
        raise VizattnError(f"Cannot list {path}: {error.strerror}.") from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name in ignored:
            continue
        if entry.is_dir():
            if (path / entry.name).resolve() not in above:
                inner = scan(path / entry.name, above)
                folder.has_run |= inner.has_run
                if inner.count or not inner.has_run:
                    folder.folders.append(inner)
        elif entry.name.lower().endswith(SUFFIXES):
            folder.photos.append(path / entry.name)
        elif not entry.name.endswith(ANNOTATIONS):
            folder.others.append(entry.name)
    return folder


def _is_run(path: Path) -> bool:
    """Known by the hidden files of a run under way, or by a finished chapter's record."""
    if any(path.glob(".run.lock")) or any(path.glob(".vizattn*")):
        return True
    records = (file for file in path.glob("results/*.json") if file.is_file())
    return any(re.match(rb'{\s*"format_version"', file.read_bytes()) for file in records)


def nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS spells accents as two characters
