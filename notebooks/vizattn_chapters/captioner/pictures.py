"""Finding and reading photos and maps, and making small pictures of them for a page."""

import base64
import io
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from vizattn_core import VizattnError

IMAGE_NAME = re.compile(
    r"(?i)[^.].*\.(jpe?g|jpe|jfif|png|webp|avif|bmp|gif|tiff?|p[pgbn]m|hei[cf])"
)
LITTER = {"__MACOSX", "@eaDir"}


def list_images(folder: Path) -> list[Path]:
    """Every image below `folder`, but for hidden ones."""
    if not folder.is_dir():
        raise VizattnError(f"There is no folder at {folder}. Check the path.")
    images, seen = [], set(folder.resolve().parents)
    for root, folders, files in os.walk(folder, followlinks=True):
        here = Path(root)
        is_litter = here != folder and (here.name in LITTER or here.name.startswith("."))
        if is_litter or here.resolve() in seen:  # a link may lead back
            folders.clear()
            continue
        seen.add(here.resolve())
        images += [here / name for name in files if IMAGE_NAME.fullmatch(name)]
    return sorted(images)


def index_images(folder: Path, key: Callable[[Path], Any], wanted: Iterable[Any]) -> dict:
    """The images at any depth of `folder` whose `key` is wanted. No key may stand twice."""
    found: dict[Any, Path] = {}
    wanted = set(wanted)
    for path in list_images(folder):
        if key(path) not in wanted:
            continue
        first = found.setdefault(key(path), path)
        if first.resolve() != path.resolve():
            raise VizattnError(
                f"{first} and {path} stand for the same image. Remove one, or name a folder that "
                "holds only one."
            )
    return found


def read_images(*paths: Path) -> Iterable[Image.Image]:
    """Each image as a viewer shows it: upright, and on white where it is transparent."""
    from vizattn_core import Trials  # here, since recorded results need no torch

    trials = Trials(pd.DataFrame({"file": [str(path) for path in paths]}))
    return map(trials.image, range(len(paths)))


def is_readable(path: Path) -> bool:
    try:
        list(read_images(path))
    except VizattnError:
        return False
    return True


def shows_background(path: Path) -> bool:
    """Whether laying this file on white changes any of its pixels."""
    try:
        with Image.open(path) as image:
            if not image.has_transparency_data:
                return False
            (shown,) = read_images(path)
            return image.convert("RGB").histogram() != shown.histogram()
    except (OSError, Image.DecompressionBombError):
        return False  # reading it names the fault


def read_map(path: Path, size: tuple[int, int]) -> np.ndarray:
    """A human saliency map from 0 to 1, resized to `size` (width, height)."""
    (image,) = read_images(path)
    if shows_background(path):
        raise VizattnError(f"{path} is partly transparent. A saliency map is grey on black.")
    if np.ptp(np.asarray(image.resize((32, 32))), axis=2).max() > 16:
        raise VizattnError(f"{path} is in colour. A saliency map is grey: is this a photo?")
    grid = np.asarray(image.convert("F").resize(size, Image.Resampling.BOX))
    if grid.min() == grid.max():
        raise VizattnError(f"{path} is blank, so it is no saliency map. Remove it.")
    return grid / grid.max()


def lit(photo: Image.Image, strength: np.ndarray) -> Image.Image:
    """The photo, darker wherever the strength is below 1."""
    light = Image.fromarray(strength.astype(np.float32))
    light = light.resize(photo.size, Image.Resampling.BILINEAR)
    return Image.fromarray((np.asarray(photo) * np.asarray(light)[..., None]).astype(np.uint8))


def map_uri(grid: np.ndarray) -> str:
    """A map from 0 to 1 as a grey PNG of 64 levels, which packs well."""
    return _uri(Image.fromarray(((grid * 63).round() * 255 / 63).astype(np.uint8)), "png")


def photo_uri(path: Path) -> str:
    (photo,) = read_images(path)
    photo.thumbnail((320, 320))
    return _uri(photo, "jpeg")


def _uri(image: Image.Image, kind: str) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, optimize=True)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
