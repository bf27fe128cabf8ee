import shutil
from pathlib import Path

import nbformat
import pytest
from PIL import Image

from vizattn_core import VizattnError
from vizattn_core.chapter import Chapter
from vizattn_core.data.folders import LEAK, find_photos
from vizattn_core.report.sphinx import opening
from vizattn_core.report.sphinx.run import Run

TABBY = "n02123045"


def listing(root, **options):
    photos = find_photos(root, **options)
    splits = photos.train, photos.test
    return [sorted((p.path.stem, photos.categories[p.label]) for p in split) for split in splits]


def flatten(root):
    """Move the test images into one folder, and give each one's category."""
    labels = {}
    for path in sorted(root.glob("val/*/*")):
        labels[path.name] = path.parent.name
        path.rename(root / "val" / path.name)
    for folder in list(root.glob("val/*/")):
        folder.rmdir()
    return labels


def test_suffixes_odd_paths_and_links(photo_folder, clean_photos, tmp_path):
    folder = photo_folder / "train" / TABBY
    for path, suffix in zip(folder.iterdir(), [".jpg", ".JPG", ".jpeg", ".webp"], strict=False):
        path.rename(path.with_suffix(suffix))
    folder.symlink_to(folder.rename(tmp_path / "猫 photos"))
    (folder / "loop").symlink_to(folder)
    assert listing(photo_folder.rename(tmp_path / "мои фото [1]")) == listing(clean_photos)


def test_litter_is_ignored(photo_folder, clean_photos):
    photo = next(photo_folder.rglob("*.png"))
    for place in ("", "train", "val", f"train/{TABBY}"):
        for name in (".ipynb_checkpoints/a.png", "__MACOSX/a.png", "._a.jpg", ".DS_Store"):
            (photo_folder / place / name).parent.mkdir(exist_ok=True)
            shutil.copy(photo, photo_folder / place / name)
        for name in ("Thumbs.db", "notes.txt"):
            (photo_folder / place / name).write_text("litter")
    assert listing(photo_folder) == listing(clean_photos)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        (
            "LOC_val_solution.csv",
            "ImageId,PredictionString\n",
            "{stem},{id} 1 2 3 4 {id} 5 6 7 8\n",
        ),
        ("LOC_val_solution.csv", "\ufeffLabels;\r\nImageId;Label\r\n", '"{stem}";{id};\r\n\r\n'),
        ("val/val_annotations.txt", "", "{name}\t{id}\t0\t32\t44\t62\n"),
        ("val/val_annotations.txt", "", "{name} {id}\n"),
    ],
)
def test_a_flat_test_folder_takes_labels_from_its_file(
    photo_folder, clean_photos, name, header, row
):
    labels = reversed(flatten(photo_folder).items())
    rows = [row.format(name=file, stem=file[:-4], id=id) for file, id in labels]
    (photo_folder / name).write_text(header + "".join(rows), encoding="utf-8", newline="")
    assert listing(photo_folder) == listing(clean_photos)


def test_kaggles_layout(photo_folder, clean_photos, tmp_path):
    rows = "".join(f"{file[:-4]},{id}\n" for file, id in flatten(photo_folder).items())
    shutil.copytree(photo_folder / "val", photo_folder / "test")  # which has no labels
    shutil.copytree(photo_folder, tmp_path / "kaggle/ILSVRC/Data/CLS-LOC")
    (tmp_path / "kaggle/LOC_val_solution.csv").write_text(rows)
    assert listing(tmp_path / "kaggle") == listing(clean_photos)


@pytest.mark.parametrize(
    "file", [None, "ILSVRC2012_validation_ground_truth.txt", "val_annotations.txt"]
)
def test_a_flat_folder_without_wordnet_ids_is_refused(photo_folder, file):
    labels = flatten(photo_folder)
    if file:
        (photo_folder / file).write_text("".join(f"{name}\t490\n" for name in labels))
    with pytest.raises(VizattnError, match=r"LOC_val_solution\.csv.*val_annotations\.txt"):
        find_photos(photo_folder)


def test_two_labels_for_one_image_are_refused(photo_folder):
    rows = [*flatten(photo_folder).items(), ("val0_0.png", TABBY)]
    (photo_folder / "val_annotations.txt").write_text("\n".join(map("\t".join, rows)))
    with pytest.raises(VizattnError, match="row 25"):
        find_photos(photo_folder)


@pytest.mark.parametrize(("folder", "word"), [("train", "training"), ("val", "test")])
def test_a_category_without_images_is_named(photo_folder, folder, word):
    shutil.rmtree(photo_folder / folder / TABBY)
    with pytest.raises(VizattnError, match=f"No {word} image for {TABBY}.*at least 1"):
        find_photos(photo_folder)


def test_a_share_is_held_out_where_there_is_no_test_folder(photo_folder):
    train, test = listing(photo_folder / "train", test_share=0.34)
    assert (len(train), len(test)) == (32, 16)
    assert sorted(train + test) == listing(photo_folder)[0]


def test_caps_keep_the_first_images_in_natural_order(make_photos, tmp_path):
    train, _ = listing(make_photos(tmp_path, ["a", "b"], train=12), train_images=3)
    assert [stem for stem, _ in train[:3]] == ["train0_0", "train0_1", "train0_2"]


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(VizattnError, match=r"no folder at .*nowhere"):
        find_photos(tmp_path / "nowhere")


def test_other_suffixes_are_read_or_counted(photo_folder):
    grey, raw, *_ = sorted((photo_folder / "train" / TABBY).iterdir())
    Image.open(grey).convert("L").save(grey.with_suffix(".pgm"))
    grey.unlink()
    raw.rename(raw.with_suffix(".CR2"))
    (photo_folder / "train" / TABBY / "Thumbs.db").touch()
    photos = find_photos(photo_folder)
    assert len(photos.train) == 47 and grey.with_suffix(".pgm") in dict(photos.train)
    assert photos.notes == ("Files passed over for their suffix: 1 .cr2.",)


def test_what_was_understood_is_described(photo_folder):
    shutil.copytree(photo_folder / "val" / TABBY, photo_folder / "unlabelled")
    found, named, origin, note = find_photos(photo_folder).describe()
    assert found == "Found 8 categories, with 48 training and 24 test images."
    assert TABBY in named and "training photos from train/, and test photos from val/" in origin
    assert note == "Folders that are not used: unlabelled/ (3 photos)."


def test_copies_across_the_users_split_are_counted(photo_folder):
    first, second, *_ = sorted((photo_folder / "train" / TABBY).iterdir())
    assert not find_photos(photo_folder).notes
    shutil.copy(first, photo_folder / "val" / TABBY / "copy.png")
    (photo_folder / "val/n01443537/link.png").symlink_to(second)
    (note,) = find_photos(photo_folder).notes
    assert note.startswith(f"{LEAK}: 2 of 26 (val/n01443537/link.png, val/{TABBY}/copy.png)")


def test_copies_stay_on_one_side_of_our_split(photo_folder):
    root = photo_folder / "train"
    for path in list(root.glob("*/*")):
        shutil.copy(path, path.with_name(f"copy of {path.name}"))
    for path in list(root.glob(f"{TABBY}/train*")):
        (root / "n01443537" / f"link to {path.name}").symlink_to(path)
    photos = find_photos(root)
    train, test = ({p.path.read_bytes() for p in split} for split in (photos.train, photos.test))
    assert not train & test and len(photos.train) + len(photos.test) == 102


def test_only_misread_photos_lose_the_stamps_that_the_release_gave(photo_folder):
    clear, opaque, dark, deep, *_ = sorted((photo_folder / "train" / TABBY).iterdir())
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save(clear)
    Image.new("RGBA", (8, 8), "red").save(opaque)
    Image.new("I;16", (8, 8), 200).save(dark)
    Image.new("I;16", (8, 8), 40_000).save(deep)
    photos = find_photos(photo_folder)

    def released(photo):
        stat = photo.path.stat()
        return f"{photos.name(photo)}|{photo.label}|{stat.st_size}|{stat.st_mtime_ns}"

    assert [p.path for p in photos.train if photos.stamp(p) != released(p)] == [clear, dark]


def test_a_stored_bank_takes_up_new_notes(make_study, small):
    assert not make_study().bank.notes
    (small["data"] / "train" / TABBY / "photo.nef").touch()
    assert make_study().bank.notes == ("Files passed over for their suffix: 1 .nef.",)


def test_copies_across_the_split_reach_the_opening_page(make_study, small, tmp_path):
    shutil.copytree(small["data"] / "train", small["data"] / "val", dirs_exist_ok=True)
    Chapter("size", {"out": tmp_path}).record(notes=make_study().notes)
    (tmp_path / "notebooks").mkdir()
    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "notebooks/size.ipynb")
    page = opening.passages(Run(tmp_path, Path(__file__).parents[2]))
    assert "48 of 72.**" in page["caution"] and LEAK in page["what_was_run"]
