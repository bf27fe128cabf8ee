"""From a folder of photos to labelled lists."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vizattn_core.data.labels import label_flat_folder
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.storage import content_key

# HEIC cannot be read, but is listed so that such photos are named and not passed over.
SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".heic", ".heif"),
}
TRAIN_FOLDERS = ("train", "training")
TEST_FOLDERS = ("test", "testing", "val", "valid", "validation")
KAGGLE_ROOTS = ("ILSVRC/Data/CLS-LOC", "Data/CLS-LOC", "tiny-imagenet-200")
ByCategory = dict[str, list[Path]]


class Photo(NamedTuple):
    path: Path
    label: int  # an index into `Photos.categories`


@dataclass(frozen=True)
class Photos:
    root: Path
    categories: tuple[str, ...]
    train: list[Photo]
    test: list[Photo]
    notes: tuple[str, ...] = ()
    selection: tuple[float | None, ...] = ()  # the caps and the test share that chose them
    origin: str = ""  # where the split came from

    def describe(self) -> list[str]:
        """What was understood, a sentence a line: the categories, the split and the notes."""
        found = (
            f"Found {len(self.categories):,} categories, with {len(self.train):,} training and "
            f"{len(self.test):,} test images."
        )
        named = f"Categories: {first_few(self.categories, 12)}."
        return list(dict.fromkeys([found, named, self.origin, *self.notes]))

    def name(self, photo: Photo) -> str:
        return photo.path.as_posix().removeprefix(self.root.as_posix()).lstrip("/")

    def stamp(self, photo: Photo) -> str:
        """Changes when the photo is renamed, relabelled or saved again."""
        stat = photo.path.stat() if photo.path.exists() else photo.path.lstat()  # a broken link
        return f"{self.name(photo)}|{photo.label}|{stat.st_size}|{stat.st_mtime_ns}"


def find_photos(
    root: Path,
    train_images: int | None = None,
    test_images: int | None = None,
    test_share: float = 0.25,
    train_folder: str | None = None,
    test_folder: str | None = None,
) -> Photos:
    """List the photos under `root`, keeping at most so many of each category."""
    if not root.is_dir():
        raise VizattnError(f"There is no folder at {root}. Point data at a folder of photos.")
    root = root.absolute()
    root = next((root / inner for inner in KAGGLE_ROOTS if (root / inner).is_dir()), root)
    notes: list[str] = []
    folders = {folder.name.lower(): folder for folder in _subfolders(root)}
    usual = next((folders[name] for name in TRAIN_FOLDERS if name in folders), None)
    training = root / train_folder if train_folder else usual
    test_folders = [folders[name] for name in TEST_FOLDERS if name in folders]
    test_folders = [root / test_folder] if test_folder else test_folders

    train = _by_subfolder(training or root, notes)
    if len(train) < 2:
        raise VizattnError(
            f"{training or root} has {len(train)} category folders, and needs at least 2. "
            "Put each category's photos in a folder of its own."
        )
    if training and test_folders:
        test = _test_photos(test_folders, train, notes)
        origin = "The split is the folders' own."
    else:
        train, test = _hold_out(train, test_share)
        origin = f"There is no test folder, so {test_share:.0%} of each category is held out."
        notes.append(origin)

    categories = tuple(sorted(train.keys() | test.keys()))
    require_images(categories, {"training": train, "test": test})
    return Photos(
        root,
        categories,
        _labelled(train, categories, train_images),
        _labelled(test, categories, test_images),
        tuple(notes),
        (train_images, test_images, test_share),
        origin,
    )


def require_images(categories: tuple[str, ...], splits: dict[str, dict]) -> None:
    for split, images in splits.items():
        if missing := [category for category in categories if not images.get(category)]:
            raise VizattnError(
                f"No {split} image for {first_few(missing)}. Each category needs at least 1 "
                "training image and 1 test image: add some, or remove the category."
            )


def _labelled(split: ByCategory, categories: tuple[str, ...], cap: int | None) -> list[Photo]:
    return [
        Photo(path, label)
        for label, category in enumerate(categories)
        for path in split[category][:cap]
    ]


def _test_photos(candidates: list[Path], train: ByCategory, notes: list[str]) -> ByCategory:
    by_folder = (f for f in candidates if any(_category(sub) in train for sub in _subfolders(f)))
    if folder := next(by_folder, None):
        if len(candidates) > 1:
            notes.append(f"Test images come from {folder.name}/; validation images from train/.")
        return _by_subfolder(folder, notes)
    folder = candidates[-1]  # ImageNet's test/ has no public labels, so val/ stands in for it
    return label_flat_folder(folder, list_images(folder), set(train), notes)


def _hold_out(photos: ByCategory, share: float) -> tuple[ByCategory, ByCategory]:
    """Split by a hash of each name, which is arbitrary but the same on every machine."""
    train, test = {}, {}
    for category, paths in photos.items():
        shuffled = sorted(paths, key=lambda path: content_key(_nfc(path.stem)))
        count = min(max(1, round(share * len(paths))), len(paths) - 1)
        test[category], train[category] = shuffled[:count], shuffled[count:]
    return train, test


def _by_subfolder(folder: Path, notes: list[str]) -> ByCategory:
    if loose := [path.name for path in sorted(folder.iterdir()) if _is_image(path.name)]:
        notes.append(f"Left out, as they lie in no category's folder: {first_few(loose)}.")
    return {_category(sub): list_images(sub) for sub in _subfolders(folder)}


def _category(folder: Path) -> str:
    return _nfc(folder.name)


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS spells accents as two characters


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in {"__MACOSX", "__pycache__", "@eaDir"}


def _is_image(name: str) -> bool:
    return not _is_litter(name) and name[name.rfind(".") :].lower() in SUFFIXES


def _subfolders(folder: Path) -> list[Path]:
    entries = os.scandir(folder)
    return sorted(folder / e.name for e in entries if e.is_dir() and not _is_litter(e.name))


def list_images(folder: Path) -> list[Path]:
    """Every image below `folder`, in natural order, so that `_9` comes before `_10`."""

    def walk(current: Path, seen: frozenset[Path]) -> Iterator[Path]:
        if (real := current.resolve()) in seen:  # a link back to a parent
            return
        for entry in os.scandir(current):
            if entry.is_dir() and not _is_litter(entry.name):
                yield from walk(current / entry.name, seen | {real})
            elif _is_image(entry.name):
                yield current / entry.name

    def natural(path: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name), str(path)

    return sorted(walk(folder, frozenset({folder.parent.resolve()})), key=natural)
