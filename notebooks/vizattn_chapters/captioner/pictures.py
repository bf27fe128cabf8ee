"""Maps and photos as small pictures that a table or a page can hold."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image

from vizattn_core.data.images import read_image


def map_uri(grid: np.ndarray) -> str:
    """A map from 0 to 1 as a grey PNG of 64 levels, which packs well."""
    return _uri(Image.fromarray(((grid * 63).round() * 255 / 63).astype(np.uint8)), "png")


def photo_uri(path: Path) -> str:
    photo = read_image(path)
    photo.thumbnail((320, 320))
    return _uri(photo, "jpeg")


def _uri(image: Image.Image, kind: str) -> str:
    image.save(buffer := io.BytesIO(), kind, optimize=True)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
