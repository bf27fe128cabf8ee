"""Each layout gives the user's categories and split, or a refusal with a way out that works."""

import random

import pytest

from vizattn_core import VizattnError
from vizattn_core.chapter import write_record
from vizattn_core.data.folders import find_photos

NAMES = ["apple", "bus", "car", "dog", "egg", "fox"]
AWKWARD = ["train", "test", "val", "bullet_train", "test tube", "runs", "results", "images", "猫"]
TRAIN = ["train", "Training", "ILSVRC2012_img_train", "seg_train", "train2017", "TrainSet", "fit"]
TEST = ["test", "VAL", "eval", "ILSVRC2012_img_val", "seg_test", "val2017", "held out", "B"]


def write(root, pattern, names=NAMES):
    """Two different files in `pattern` for each name. Finding photos decodes none of them."""
    written = set()
    for name in names:
        folder = root / pattern.replace("*", name)
        folder.mkdir(parents=True, exist_ok=True)
        for path in (folder / "0.jpg", folder / "1.jpg"):
            path.write_bytes(b"\xff\xd8" + bytes(path))
            written.add((path, name))
    return written


def found(root, **folders):
    photos = find_photos(root, **folders)
    return [{(p.path, photos.categories[p.label]) for p in s} for s in (photos.train, photos.test)]


def add_run(out):
    write_record(out / "results/size.json", {})
    write(out, "html/*", ["_static", "_images"])


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train/*", "eval/*"),
        ("ILSVRC2012_img_train/*", "ILSVRC2012_img_val/*"),
        ("photos-v2/train/*", "photos-v2/val/*"),
        ("train/train/*", "test/test/*"),
        ("train/train/*", "train/val/*"),
        ("Training Set/images/*", "Test Set/images/*"),
        ("train/*/images", "val/*/images"),
    ],
)
def test_the_users_split_is_found(tmp_path, train, test):
    expected = [write(tmp_path, pattern, [*NAMES, "train", "test"]) for pattern in (train, test)]
    assert found(tmp_path) == expected


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train/*", "unseen/*"),
        ("monday/*", "tuesday/*"),
        ("*/train", "*/test"),
        ("*", "test/*"),
        ("train/*", "train/val/*"),
        ("a/train/*", "b/test/*"),
    ],
)
def test_an_unclear_split_is_refused_and_can_be_named(tmp_path, train, test):
    expected = [write(tmp_path, train), write(tmp_path, test)]
    with pytest.raises(VizattnError, match=r"Found .* photos.*train_folder.*test_folder"):
        find_photos(tmp_path)
    train, test = (name.removesuffix("*") or "." for name in (train, test))
    assert found(tmp_path, train_folder=train, test_folder=test) == expected


@pytest.mark.parametrize("names", [["train", "test"], ["train", "val", "extra"]])
def test_splits_without_categories_are_not_categories(tmp_path, names):
    write(tmp_path, "*", names)
    with pytest.raises(VizattnError, match="named as splits"):
        find_photos(tmp_path)
    assert set(find_photos(tmp_path, train_folder=".").categories) == set(names)


@pytest.mark.parametrize("pattern", ["*", "wrapper/*", "train/*", "*/images"])
@pytest.mark.parametrize("out", ["runs/photos", "paper", "."])
def test_a_category_may_be_named_train_and_a_run_is_none(tmp_path, pattern, out):
    written = write(tmp_path, pattern, [*NAMES, "train", "test"])
    add_run(tmp_path / out)
    train, test = found(tmp_path)
    assert train | test == written


def test_folders_within_categories_are_pooled_with_a_note(tmp_path):
    names = [*NAMES, "train"]
    written = write(tmp_path, "*/old *", names) | write(tmp_path, "*/new *", names)
    train, test = found(tmp_path)
    assert train | test == written
    assert "apple/new apple/, apple/old apple/, are pooled" in find_photos(tmp_path).notes[0]


def test_an_empty_test_folder_is_not_replaced(tmp_path):
    write(tmp_path, "train/*")
    (tmp_path / "val").mkdir()
    with pytest.raises(VizattnError, match="val holds no photo"):
        find_photos(tmp_path)


def test_either_folder_may_be_named_alone(tmp_path):
    train, test, fit, other = (write(tmp_path, f"{n}/*") for n in ("train", "test", "fit", "other"))
    assert found(tmp_path, test_folder="other") == [train, other]
    assert found(tmp_path, train_folder="fit") == [fit, test]
    with pytest.raises(VizattnError, match=r"no test_folder at .*nope.* has fit/, other/"):
        find_photos(tmp_path, test_folder="nope")
    with pytest.raises(VizattnError, match="are both"):
        find_photos(tmp_path, train_folder="fit", test_folder="fit")


def test_drawn_layouts(tmp_path):
    read = 0
    for seed in range(150):
        rng, root = random.Random(seed), tmp_path / str(seed)
        names = rng.sample(NAMES, rng.randint(4, 6)) + rng.sample(AWKWARD, rng.randint(0, 3))
        wrapper = rng.choice(["", "", "photos/", "archive/data/", "train/"])
        form = rng.choice(["{0}/*", "{0}/*", "{0}/{0}/*", "{0}/*/images", "{0}/jpg/*", "*/{0}"])
        # Within a category, only a folder's name can tell a split from a kind of photo.
        splits = rng.choice(TRAIN[:-1] if form[0] == "*" else TRAIN), rng.choice(TEST)
        has_split = rng.random() < 0.75
        patterns = [wrapper + (form.format(split) if has_split else "*") for split in splits]
        train, test = (write(root, pattern, names) for pattern in patterns)
        if rng.random() < 0.3:
            add_run(root / "runs/photos")
        if rng.random() < 0.3:
            write(root, "*", ["__MACOSX", ".thumbnails"])
        try:
            result = found(root)
            read += 1
        except VizattnError as refusal:
            assert "train_folder" in str(refusal), seed
            test_folder = patterns[1] if has_split else None
            result = found(root, train_folder=patterns[0], test_folder=test_folder)
        assert result == [train, test] if has_split else result[0] | result[1] == train, seed
    assert read > 75  # so that refusing all would not pass
