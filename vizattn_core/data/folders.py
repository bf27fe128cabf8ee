"""From a folder of photos to labelled lists."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vizattn_core.data.labels import label_flat_folder
from vizattn_core.data.layout import Layout, find_layout, is_by_category, relative
from vizattn_core.data.survey import Content, file_stamp, marks, survey
from vizattn_core.data.tree import Folder, nfc
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.storage import content_key

KAGGLE_ROOTS = ("ILSVRC/Data/CLS-LOC", "Data/CLS-LOC", "tiny-imagenet-200")
LEAK = "Test photos that are also training photos"  # how that note begins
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
    selection: tuple[float | str | None, ...] = ()  # the settings that chose them
    origin: str = ""  # where the split came from
    converted: frozenset[Path] = frozenset()  # see `images.needs_conversion`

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
        """Changes when the photo is renamed, relabelled, saved again or replaced."""
        if photo not in self._marks:  # a target of stimuli need not be among their distractors
            self._marks.update(self._marks_of([photo]))
        return self._plain_stamp(photo) + self._marks[photo]

    @cached_property
    def _marks(self) -> dict[Photo, str]:
        return self._marks_of([*self.train, *self.test])

    def _marks_of(self, photos: list[Photo]) -> dict[Photo, str]:
        contents = survey([photo.path for photo in photos])
        found = marks(list(map(self._plain_stamp, photos)), [contents[p.path] for p in photos])
        return dict(zip(photos, found, strict=True))

    def _plain_stamp(self, photo: Photo) -> str:
        # Release 1.0.0 misread the converted photos, so what it stored for them must not match.
        mark = "|converted" if photo.path in self.converted else ""
        return f"{self.name(photo)}|{photo.label}|{file_stamp(photo.path)}{mark}"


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
    named = (train_folder, test_folder) if train_folder or test_folder else ()
    if not named:
        root = next((root / inner for inner in KAGGLE_ROOTS if (root / inner).is_dir()), root)
    layout = find_layout(root, train_folder, test_folder)
    notes = _passed_over(layout, root)
    train = _by_category(layout.train)
    if len(train) < 2:
        raise VizattnError(
            f"{layout.train.path} has {len(train)} category folders, and needs at least 2. "
            "Put each category's photos in a folder of its own."
        )
    if layout.test:
        test = _test_photos(layout.test, layout.train, notes)
        contents = survey(_paths(train, train_images) + _paths(test, test_images))
        origin = (
            f"The split is yours: training photos from {relative(layout.train.path, root)}, and "
            f"test photos from {relative(layout.test.path, root)}."
        )
    else:
        contents = survey(_paths(train))
        train, test = _hold_out(train, test_share, contents)
        origin = f"There is no test folder, so {test_share:.0%} of each category is held out."
        notes.append(origin)

    categories = tuple(sorted(train.keys() | test.keys()))
    require_images(categories, {"training": train, "test": test})
    notes += _leaks(_paths(train, train_images), _paths(test, test_images), contents, root)
    return Photos(
        root=root,
        categories=categories,
        train=_labelled(train, categories, train_images),
        test=_labelled(test, categories, test_images),
        notes=tuple(notes),
        selection=(train_images, test_images, test_share, *named),
        origin=origin,
        converted=frozenset(path for path, content in contents.items() if content.converted),
    )


def require_images(categories: tuple[str, ...], splits: dict[str, dict]) -> None:
    for split, images in splits.items():
        if missing := [category for category in categories if not images.get(category)]:
            raise VizattnError(
                f"No {split} image for {first_few(missing)}. Each category needs at least 1 "
                "training image and 1 test image: add some, or remove the category."
            )


def _by_category(split: Folder) -> ByCategory:
    return {folder.name: folder.all_photos() for folder in split.folders}


def _paths(split: ByCategory, cap: int | None = None) -> list[Path]:
    return [path for paths in split.values() for path in paths[:cap]]


def _labelled(split: ByCategory, categories: tuple[str, ...], cap: int | None) -> list[Photo]:
    return [
        Photo(path, label)
        for label, category in enumerate(categories)
        for path in split[category][:cap]
    ]


def _test_photos(test: Folder, train: Folder, notes: list[str]) -> ByCategory:
    categories = {folder.name for folder in train.folders}
    if not test.count:
        raise VizattnError(f"The test folder {test.path} holds no photo. Add some, or remove it.")
    if is_by_category(test, train):
        return _by_category(test)
    if len(test.filled) > 1:
        raise VizattnError(
            f"No folder in {test.path} ({first_few([f.name for f in test.filled], 3)}) is named "
            f"as a category in {train.path} is ({first_few(sorted(categories), 3)}). Rename them, "
            "or name other folders with -p train_folder NAME -p test_folder NAME."
        )
    return label_flat_folder(test.path, test.all_photos(), categories, notes)


def _hold_out(
    photos: ByCategory, share: float, contents: dict[Path, Content]
) -> tuple[ByCategory, ByCategory]:
    """Split by a hash of each name, which is arbitrary but the same on every machine."""
    train: ByCategory = {category: [] for category in photos}
    test: ByCategory = {category: [] for category in photos}
    sides: dict[int | Path, ByCategory] = {}  # copies follow the first of them
    for category, paths in photos.items():
        count = min(max(1, round(share * len(paths))), len(paths) - 1)
        for path in sorted(paths, key=lambda path: content_key(nfc(path.stem))):
            side = test if len(test[category]) < count else train
            sides.setdefault(contents[path].digest or path, side)[category].append(path)
    return train, test


def _leaks(
    train: list[Path], test: list[Path], contents: dict[Path, Content], root: Path
) -> list[str]:
    trained_on = {contents[path].digest for path in train} - {0}
    copies = [path for path in test if contents[path].digest in trained_on]
    if not copies:
        return []
    names = first_few([relative(path.parent, root) + path.name for path in copies], 3)
    return [
        f"{LEAK}: {len(copies):,} of {len(test):,} ({names}). Accuracy on them says nothing of "
        "new photos, so they flatter the results. Remove them from one side."
    ]


def _passed_over(layout: Layout, root: Path) -> list[str]:
    """A note for each kind of thing that the study will not use."""
    notes = []
    splits = [split for split in (layout.train, layout.test) if split]
    unused = [folder for around in layout.unused for folder in around.folders]
    if unused:
        counted = [f"{relative(f.path, root)} ({f.count:,} photos)" for f in unused]
        notes.append(f"Folders that are not used: {first_few(counted)}.")
    sorted_splits = [split for split in splits if is_by_category(split, layout.train)]
    if loose := [path.name for folder in sorted_splits + layout.unused for path in folder.photos]:
        notes.append(f"Left out, as they lie in no category's folder: {first_few(loose)}.")
    others = (name for split in splits for folder in split.walk() for name in folder.others)
    if suffixes := Counter(Path(name).suffix.lower() or "without one" for name in others):
        counted = [f"{count:,} {suffix}" for suffix, count in suffixes.most_common()]
        notes.append(f"Files passed over for their suffix: {first_few(counted)}.")
    if pooled := [folder for folder in layout.train.folders if len(folder.filled) > 1]:
        inner = first_few([relative(folder.path, root) for folder in pooled[0].filled], 3)
        notes.append(f"Photos in folders within a category, such as {inner}, are pooled.")
    return notes
