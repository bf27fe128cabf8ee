"""Captioned photos and saliency maps, in the layouts in which their makers distribute them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from vizattn_chapters.captioner.pictures import index_images, list_images
from vizattn_core import VizattnError

MOST_MEGABYTES = 2_000  # COCO's largest file has under 500
SPLITS = ("train", "dev", "test")
KARPATHY_SPLITS = {"train": "train", "restval": "train", "val": "dev", "test": "test"}
Listed = dict[str, dict[str, list[str]]]  # split, file name, captions


class Captioned(NamedTuple):
    photo: Path
    captions: list[str]


@contextmanager
def annotations(path: Path, what: str) -> Iterator[Any]:
    """Yield a JSON file's content. A missing field in the block means it is no `what`."""
    try:
        yield json.loads(_read_text(path, what))
    except json.JSONDecodeError as error:
        raise VizattnError(f"{path} is cut short, or is not JSON ({error}).") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise VizattnError(
            f"{path} is not a {what} ({type(error).__name__}: {error}). Check the path."
        ) from None


def _read_text(path: Path, what: str) -> str:
    if not path.is_file():
        raise VizattnError(f"There is no {what} at {path}. Check the path.")
    if path.stat().st_size > MOST_MEGABYTES * 10**6:
        raise VizattnError(f"{path} is past the limit for a {what}, {MOST_MEGABYTES:,} MB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise VizattnError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def first_few(names: list[str]) -> str:
    shown = ", ".join(names[:5])
    return shown if len(names) <= 5 else f"{shown} and {len(names) - 5} more"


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
        return path

    captions, tokens = defaultdict(list), find("Flickr8k.token.txt")
    for number, line in enumerate(_read_text(tokens, "caption file").split("\n"), 1):
        if match := re.fullmatch(r"(.+?)#\d+\s+(\S.*)", line.strip()):
            captions[match[1]].append(_unquoted(match[2]))
        elif line.strip():
            raise VizattnError(f"{tokens}, line {number}, is not NAME#NUMBER, a tab and a caption.")
    listed: Listed = {}
    for split in SPLITS:
        text = _read_text(find(f"Flickr_8k.{split}Images.txt"), "list of photos")
        # A spreadsheet may add quotation marks and empty cells.
        names = (re.split("[\t,;]", line)[0].strip('" ') for line in text.splitlines())
        listed[split] = {name: captions[name] for name in names if name and name[:2] != "# "}
    return listed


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
