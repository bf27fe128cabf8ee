import json
import shutil

import pytest

from vizattn_chapters.captioner.datasets import read_captioned, read_saliency
from vizattn_core import VizattnError


def contents(*paths):
    splits = read_captioned(*paths).items()
    return {name: [(i.photo.stem, i.captions) for i in images] for name, images in splits}


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_original_archives_with_litter_read_as_clean(flickr):
    clean = contents(flickr)
    assert clean["dev"][1] == ("dev_01", ["A green wall .", 'The wall , "sadly" , is green'])
    append(flickr / "Flickr8k.token.txt", "2258277193.jpg.1#0\tThe real file has such a line\n")
    (flickr / "Flickr8k_text").mkdir()
    for path in flickr.glob("*.txt"):
        path.rename(flickr / "Flickr8k_text" / path.name)
    photos = (flickr / "images").rename(flickr / "Flicker8k_Dataset")
    shutil.copytree(photos, flickr / "__MACOSX")
    (photos / "dev_00.jpg").rename(photos / "dev_00.JPG")
    assert contents(flickr) == clean


def test_files_saved_by_a_spreadsheet_read_as_clean(flickr):
    clean = contents(flickr)
    for path in flickr.glob("*.txt"):
        text = path.read_text().replace('\tThe wall , "sadly"', '\t"The wall , ""sadly""')
        lines = [line + '"' * ('"' in line) for line in text.splitlines()]
        path.write_text("\t\n\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    assert contents(flickr) == clean


def test_karpathys_file_reads_as_flickr8k(flickr, tmp_path):
    clean, names = contents(flickr), {"train": "restval", "dev": "val", "test": "test"}
    images = [
        {"filename": f"{stem}.jpg", "split": names[split], "sentences": [{"raw": t} for t in texts]}
        for split, listed in clean.items()
        for stem, texts in reversed(listed)
    ]
    (path := tmp_path / "splits" / "dataset_flickr8k.json").parent.mkdir()
    path.write_text(json.dumps({"images": images}))
    assert contents(path, flickr) == clean
    with pytest.raises(VizattnError, match=r"lacks the photos.*caption_images"):
        contents(path)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda root: (root / "Flickr8k.token.txt").unlink(), "holds no Flickr8k.token.txt"),
        (lambda root: append(root / "Flickr8k.token.txt", "image,caption"), "line 43"),
        (lambda root: append(root / "Flickr_8k.testImages.txt", "train_00.jpg"), "in two splits"),
        (lambda root: append(root / "Flickr_8k.devImages.txt", "x.jpg"), "no caption for x.jpg"),
        (lambda root: (root / "Flickr_8k.devImages.txt").write_text(""), "its dev split"),
        (lambda root: (root / "images" / "dev_01.jpg").unlink(), "lacks the photos dev_01.jpg"),
        (lambda root: shutil.copy(root / "images" / "dev_01.jpg", root), "the same image"),
        (shutil.rmtree, "Check the path"),
    ],
)
def test_broken_caption_data_is_refused(flickr, harm, message):
    harm(flickr)
    with pytest.raises(VizattnError, match=message):
        read_captioned(flickr)


def test_links_to_folders_are_followed_but_not_in_circles(flickr, tmp_path):
    clean = contents(flickr)
    photos = (flickr / "images").rename(tmp_path / "elsewhere")
    (flickr / "images").symlink_to(photos)
    (photos / "back").symlink_to(flickr)
    assert contents(flickr) == clean


def test_maps_are_paired_by_name(salicon):
    (salicon / "maps" / "train" / "COCO_000.png").unlink()  # as for SALICON's test images
    pairs = read_saliency(salicon)
    assert len(pairs) == 19 and all(photo.stem == human.stem for photo, human in pairs)
    pairs[0][0].unlink()
    with pytest.raises(VizattnError, match="no photo for the maps COCO_001"):
        read_saliency(salicon)
    with pytest.raises(VizattnError, match="folders images and maps"):
        read_saliency(salicon / "maps")
