"""Which folders are categories, and which hold the user's training and test photos.

What cannot be told for sure is refused, with what was found and how to name the two folders.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vizattn_core.data.tree import Folder, nfc, scan
from vizattn_core.errors import VizattnError, first_few

TRAIN_WORDS = ("train", "training", "trn")
# In order of preference, where there are several.
TEST_WORDS = (
    *("test", "testing", "val", "valid", "validation"),
    *("eval", "evaluation", "holdout", "heldout", "dev", "tst"),
)
SPLIT_WORDS = (*TRAIN_WORDS, *TEST_WORDS, "trainval", "fold", "split")
FEWEST_CATEGORIES = 6  # that the designs can use; a data set has fewer splits than this


class Layout(NamedTuple):
    train: Folder  # its folders are the categories
    test: Folder | None  # the same, or a flat folder with a label file; None where there is none
    unused: list[Folder]  # beside those two


def find_layout(root: Path, train_folder: str | None, test_folder: str | None) -> Layout:
    """`train_folder` and `test_folder` are the user's word, and may have `*` for the category."""
    test = _named(root, test_folder, "test_folder") if test_folder else None
    if train_folder:
        train = _without(_named(root, train_folder, "train_folder"), test)
        if test and test.path == train.path:
            raise VizattnError(f"train_folder and test_folder are both {train.path}. Change one.")
        if test:
            return Layout(train, _unwrap_test(test, train), [])
        if train.path == root or "*" in train_folder:
            return Layout(train, None, [])
        return _with_test(root, train, _without(scan(train.path.parent), train), named=True)

    top = _without(scan(root), test)
    unused = []
    while inner := _wrapped(top):
        unused.append(_without(top, inner))
        top = inner
    split = _train_split(root, top)
    train = split or top
    while inner := _wrapped(train):
        unused.append(_without(train, inner))
        train = inner
    if test:
        layout = Layout(train, _unwrap_test(test, train), [_without(top, split)] if split else [])
    elif split:
        layout = _with_test(root, train, _without(top, split), named=False)
    else:
        layout = Layout(train, None, [])
    if not layout.test and (doubt := _hidden_split(train)):
        raise _unclear(root, train, doubt)
    return layout._replace(unused=unused + layout.unused)


def is_by_category(test: Folder, train: Folder) -> bool:
    return bool(_names(test) & _names(train))


def _named(root: Path, name: str, setting: str) -> Folder:
    before, star, after = name.partition("*")
    path = root / before
    if not path.is_dir():
        found = first_few([f"{folder.name}/" for folder in scan(root).folders], 8) or "no folder"
        raise VizattnError(f"There is no {setting} at {path}. {root} has {found}.")
    if not star:
        return scan(path)
    places = sorted(path.glob(f"[!.]*/{after.strip('/')}/"))
    if not places:
        raise VizattnError(f"No folder in {root} matches the {setting} {name!r}.")
    categories = (Folder(path / p.relative_to(path).parts[0], folders=[scan(p)]) for p in places)
    return Folder(root / name, folders=list(categories))


def _without(folder: Folder, inner: Folder | None) -> Folder:
    if inner is None or not inner.path.is_relative_to(folder.path):
        return folder
    kept = [_without(each, inner) for each in folder.folders if each.path != inner.path]
    return replace(folder, folders=kept)


def _names(folder: Folder) -> set[str]:
    return {inner.name for inner in folder.folders}


def _words(name: str) -> set[str]:
    """`ILSVRC2012_img_train`, `TrainData`, `train2017` and `trainset` all have the word train."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return {re.sub("(set|data|images)$", "", word) for word in re.findall(r"[^\W\d_]+", spaced)}


def _called(folders: list[Folder], words: tuple[str, ...]) -> list[Folder]:
    """The folders with one of these words for a name or, failing that, within their name."""
    exact = [folder for word in words for folder in folders if folder.name.lower() == word]
    return exact or [folder for folder in folders if _words(folder.name) & set(words)]


def _wrapped(folder: Folder) -> Folder | None:
    """The one folder within that holds all the categories, if there is such a folder."""
    only = folder.filled[0] if len(folder.filled) == 1 else None
    # An empty val/ is a test folder whose photos are missing, so train/ is then no wrapper.
    beside = _called([each for each in folder.folders if each is not only], TEST_WORDS)
    return only if only and only.filled and not beside else None


def _train_split(root: Path, top: Folder) -> Folder | None:
    """The training folder, or None where the folders of `top` seem to be categories."""
    # A category named train holds photos, and a training folder holds categories.
    holders = [folder for folder in top.filled if _holds_categories(folder)]
    candidates = _called(holders, TRAIN_WORDS)
    if len(candidates) > 1:
        raise _unclear(root, top, "several folders could hold the training photos")
    if not candidates:
        return None
    # Where every category has folders of its own, none of them is a split for its name alone.
    others = [folder for folder in top.folders if folder is not candidates[0]]
    shared = any(is_by_category(folder, candidates[0]) for folder in others)
    many = len(holders) >= FEWEST_CATEGORIES
    if many and shared:
        raise _unclear(root, top, f"{candidates[0].name}/ could be a category or a split")
    return None if many else candidates[0]


def _holds_categories(folder: Folder) -> bool:
    inner = _wrapped(folder)
    return _holds_categories(inner) if inner else len(folder.filled) > 1


def _with_test(root: Path, train: Folder, beside: Folder, named: bool) -> Layout:
    """Find the test photos among the folders beside the training folder."""
    candidates = {f.path: _unwrap_test(f, train) for f in _called(beside.folders, TEST_WORDS)}
    if not candidates:
        rivals = [f for f in beside.filled if not named or is_by_category(f, train)]
        if rivals:
            raise _unclear(root, beside, f"{rivals[0].name}/ could hold the test photos", train)
        return Layout(train, None, [beside])
    # ImageNet's test/ has no public labels, so its flat val/ stands in.
    labelled = [path for path, test in candidates.items() if is_by_category(test, train)]
    chosen = labelled[0] if labelled else list(candidates)[-1]
    if chosen.name.lower() not in TEST_WORDS and len(labelled or candidates) > 1:
        raise _unclear(root, beside, "several folders could hold the test photos", train)
    return Layout(train, candidates[chosen], [_without(beside, Folder(chosen))])


def _unwrap_test(test: Folder, train: Folder) -> Folder:
    inner = _wrapped(test)
    inside = _unwrap_test(inner, train) if inner and not test.photos else test
    return inside if is_by_category(inside, train) else test


def _hidden_split(top: Folder) -> str:
    """Why the folders of `top` may hold a split of the user's, and not only categories."""
    names = _names(top)
    few = len(top.filled) < FEWEST_CATEGORIES
    worded = [folder for folder in top.filled if _words(folder.name) & set(SPLIT_WORDS)]
    has_both = _called(top.filled, TRAIN_WORDS) and _called(top.filled, TEST_WORDS)
    if 2 * len(worded) > len(top.filled) or (few and has_both):
        return "its folders are named as splits are"
    below = [{inner.name for inner in list(folder.walk())[1:]} for folder in top.filled]
    for folder, inner_names in zip(top.filled, below, strict=True):
        if len(inner_names & names - {folder.name}) > 1:
            return f"{folder.name}/ holds the categories again"
    splits = [
        name
        for folder, inner_names in zip(top.filled, below, strict=True)
        for name in inner_names
        if _words(name) & set(SPLIT_WORDS) - _words(folder.name)  # train/steam train/ is no split
    ]
    if len(splits) > 1:
        return f"it has folders such as {min(splits)}/ further down"
    repeated = Counter(name for found in below for name in found)
    if few and sum(count > 1 for count in repeated.values()) > 1:
        return "its folders hold folders of the same names, as splits do"
    return ""


def _unclear(root: Path, top: Folder, doubt: str, train: Folder | None = None) -> VizattnError:
    def described(folder: Folder) -> str:
        inner = first_few([f"{each.name}/" for each in folder.folders], 2)
        within = f" in {inner}" if inner else ""
        return f"{relative(folder.path, root)} ({folder.count:,} photos{within})"

    found = first_few(list(map(described, [train, *top.folders] if train else top.folders)), 4)
    return VizattnError(
        f"Cannot tell the categories and the split in {top.path}: {doubt}. Found {found}. Name the "
        "folders that hold a folder a category, with -p train_folder NAME -p test_folder NAME. "
        "A * stands for the category, as in '*/train'. With train_folder alone (. is the data "
        "folder itself), test photos are held out."
    )


def relative(path: Path, root: Path) -> str:
    """A folder as the user would name it within `root`."""
    return nfc(f"{path.relative_to(root).as_posix() if path.is_relative_to(root) else path}/")
