"""Captioned photos and saliency maps, in the layouts in which their makers distribute them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from vizattn_core import limits
from vizattn_core.data.folders import list_images as list_images
from vizattn_core.data.images import needs_conversion, read_image
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.tables import read_rows, read_text

ANNOTATION_BYTES = 2_000 * limits.MB  # COCO's largest file is under 500 MB
SPLITS = ("train", "dev", "test")
KARPATHY_SPLITS = {"train": "train", "restval": "train", "val": "dev", "test": "test"}
Listed = dict[str, dict[str, list[str]]]  # split, file name, captions


class Captioned(NamedTuple):
    photo: Path
    captions: list[str]


@contextmanager
def annotations(path: Path, what: str) -> Iterator[Any]:
    """Yield a JSON file's content. A missing field in the block means it is no `what`."""
    limits.check_file(path, ANNOTATION_BYTES, what)
    try:
        yield json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise VizattnError(f"{path} is cut short, or is not JSON ({error}).") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise VizattnError(
            f"{path} is not a {what} ({type(error).__name__}: {error}). Check the path."
        ) from None


def index_images(folder: Path, key: Callable[[Path], Any], wanted: Iterable[Any]) -> dict:
    """The images at any depth of `folder` whose `key` is wanted. No key may stand twice."""
    if not folder.is_dir():
        raise VizattnError(f"There is no folder at {folder}. Check the path.")
    found: dict[Any, Path] = {}
    wanted = set(wanted)
    for path in list_images(folder):
        if key(path) in wanted and found.setdefault(key(path), path).resolve() != path.resolve():
            raise VizattnError(
                f"{found[key(path)]} and {path} stand for the same image. Remove one, or name "
                "a folder that holds only one."
            )
    return found


def is_readable(path: Path) -> bool:
    try:
        read_image(path)
    except VizattnError:
        return False
    return True


def read_map(path: Path, size: tuple[int, int]) -> np.ndarray:
    """A human saliency map from 0 to 1, resized to `size` (width, height)."""
    image = read_image(path)
    if needs_conversion(path):
        raise VizattnError(f"{path} is partly transparent. A saliency map is grey on black.")
    if np.ptp(np.asarray(image.resize((32, 32))), axis=2).max() > 16:
        raise VizattnError(f"{path} is in colour. A saliency map is grey: is this a photo?")
    grid = np.asarray(image.convert("F").resize(size, Image.Resampling.BOX))
    if grid.min() == grid.max():
        raise VizattnError(f"{path} is blank, so it is no saliency map. Remove it.")
    return grid / grid.max()


def read_captioned(path: Path, images: Path | None = None) -> dict[str, list[Captioned]]:
    """The train, dev and test splits of a Flickr8k folder, or of Karpathy's split file."""
    listed = _flickr8k(path) if path.is_dir() else _karpathy(path)
    names = [name for split in SPLITS for name in listed[split]]
    for split in SPLITS:
        if len(listed[split]) < 2:
            raise VizattnError(f"{path} lists under 2 images for its {split} split.")
        if bare := [name for name, texts in listed[split].items() if not texts]:
            raise VizattnError(f"{path} has no caption for {first_few(bare)}.")
    if len(set(names)) < len(names):
        shared = sorted({name for name in names if sum(name in s for s in listed.values()) > 1})
        raise VizattnError(f"{path} lists {first_few(shared)} in two splits. Keep each in one.")

    folder = images or (path if path.is_dir() else path.parent)
    photos = index_images(folder, lambda photo: photo.stem, (Path(name).stem for name in names))
    if missing := [name for name in names if Path(name).stem not in photos]:
        raise VizattnError(
            f"{folder} lacks the photos {first_few(missing)}. Name their folder with "
            "caption_images."
        )
    return {
        split: [
            Captioned(photos[Path(n).stem], texts) for n, texts in sorted(listed[split].items())
        ]
        for split in SPLITS
    }


def _flickr8k(folder: Path) -> Listed:
    def find(name: str) -> Path:  # the text files unpack into a folder of their own, or not
        path = next((p for pattern in (name, f"*/{name}") for p in folder.glob(pattern)), None)
        if path is None:
            raise VizattnError(
                f"{folder} holds no {name}. caption_data is a folder in Flickr8k's original "
                "layout, or Karpathy's split file, such as dataset_flickr8k.json."
            )
        limits.check_file(path, limits.LABEL_FILE_BYTES, "caption file")
        return path

    captions, tokens = defaultdict(list), find("Flickr8k.token.txt")
    for number, line in enumerate(read_text(tokens).split("\n"), 1):
        if match := re.fullmatch(r"(.+?)#\d+\s+(\S.*)", line.strip()):
            captions[match[1]].append(_unquoted(match[2]))
        elif line.strip():
            raise VizattnError(f"{tokens}, line {number}, is not NAME#NUMBER, a tab and a caption.")
    lists = {split: read_rows(find(f"Flickr_8k.{split}Images.txt")) for split in SPLITS}
    return {s: {row[0]: captions[row[0]] for row in rows.values()} for s, rows in lists.items()}


def _unquoted(caption: str) -> str:
    """A spreadsheet wraps a caption that holds commas or quotation marks."""
    wrapped = re.fullmatch(r'"((?:[^"]|"")*)"', caption)
    return " ".join((wrapped[1].replace('""', '"') if wrapped else caption).split())


def _karpathy(path: Path) -> Listed:
    listed: Listed = {split: {} for split in SPLITS}
    with annotations(path, "split file in Karpathy's format") as content:
        for image in content["images"]:
            texts = (" ".join(sentence["raw"].split()) for sentence in image["sentences"])
            listed[KARPATHY_SPLITS[image["split"]]][image["filename"]] = list(filter(None, texts))
    return listed


def read_saliency(folder: Path) -> list[tuple[Path, Path]]:
    """Each photo under images/ that has a map of the same name under maps/."""
    if not ((folder / "images").is_dir() and (folder / "maps").is_dir()):
        raise VizattnError(f"saliency_data needs the folders images and maps; {folder} lacks one.")
    names = sorted({path.stem for path in list_images(folder / "maps")})
    photos, maps = (
        index_images(folder / sub, lambda p: p.stem, names) for sub in ("images", "maps")
    )
    if missing := [name for name in names if name not in photos]:
        raise VizattnError(f"{folder / 'images'} has no photo for the maps {first_few(missing)}.")
    return [(photos[name], maps[name]) for name in names]
