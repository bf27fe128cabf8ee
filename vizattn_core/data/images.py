"""Reading one photo as RGB, whatever its name says."""

import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError, features
from tqdm import tqdm

from vizattn_core import limits
from vizattn_core.errors import VizattnError

# Named, because some of Pillow's other readers start outside programs.
FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM"]
if features.check("avif"):
    FORMATS.append("AVIF")
# For good, since `catch_warnings` in several threads can leave every warning switched off.
warnings.filterwarnings("ignore", module=r"PIL\.")
SKIP_HELP = "Mend or remove it, or skip such files with -p skip_unreadable true."
# By EXIF orientation. ImageOps.exif_transpose also rewrites the tags, and fails on mistyped ones.
TURNS = {
    "2": Image.Transpose.FLIP_LEFT_RIGHT,
    "3": Image.Transpose.ROTATE_180,
    "4": Image.Transpose.FLIP_TOP_BOTTOM,
    "5": Image.Transpose.TRANSPOSE,
    "6": Image.Transpose.ROTATE_270,
    "7": Image.Transpose.TRANSVERSE,
    "8": Image.Transpose.ROTATE_90,
}
DARK = 16  # of 256: 16-bit pixels that all lie below it may be 8-bit or 12-bit values
WHITE = 250  # of 255: a pixel that is no darker cannot be told from white
SPECK = 16  # px: a white patch with fewer may be a flaw in how a photo was cut out


def read_image(path: Path) -> Image.Image:
    """The photo as a viewer shows it: upright, and on white where it is transparent."""
    with _opened(path) as image:
        shown = as_rgb(image, path)
        turn = TURNS.get(str(image.getexif().get(ExifTags.Base.Orientation)))
        return shown if turn is None else shown.transpose(turn)


def image_size(path: Path) -> tuple[int, int]:
    """The width and height that `read_image` gives."""
    with _opened(path) as image:
        # Asking a PNG for its tags would decode all its pixels.
        tags = image.getexif() if image.format != "PNG" or "exif" in image.info else {}
        is_turned = str(tags.get(ExifTags.Base.Orientation)) in ("5", "6", "7", "8")
        return (image.height, image.width) if is_turned else image.size


def needs_conversion(path: Path) -> bool:
    """Whether merely dropping the photo's transparency, or its low bits, would misread it."""
    special = False
    try:
        with _opened(path) as image:
            special = _is_deep(image) or image.has_transparency_data
            return special and as_rgb(image, path).tobytes() != _opaque(image).tobytes()
    except VizattnError:
        return special


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    limits.check_file(path, limits.IMAGE_BYTES, "photo")
    too_large = VizattnError(f"{path} has more pixels than the limit of {limits.IMAGE_PIXELS:,}.")
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise too_large
            if max(image.size) > limits.IMAGE_ASPECT * min(image.size):
                raise VizattnError(
                    f"{path} is {image.width:,} × {image.height:,} pixels, and one side may be at "
                    f"most {limits.IMAGE_ASPECT} times the other."
                )
            yield image
    except VizattnError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise VizattnError(
            f"{path} is empty, or is no 8-bit or 16-bit image in {', '.join(FORMATS)}."
        ) from None
    except Exception as error:  # Pillow's readers raise all kinds on a damaged file
        raise VizattnError(f"{path} cannot be read: {error}.") from None


def _is_deep(image: Image.Image) -> bool:
    """Whether it has over 8 bits a channel. Ask before loading, which cuts colour down to 8."""
    stored_as = "".join(str(tile[3]) for tile in getattr(image, "tile", ()))
    return image.mode[0] in "IF" or any(f";16{order}" in stored_as for order in "BLN")


def as_rgb(image: Image.Image, path: Path | str) -> Image.Image:
    """On white where it is transparent. `path` names it in errors."""
    deep = _is_deep(image)
    # Pillow scales a deep PGM to 16 bits, and calls that mode I too.
    if image.mode == "F" or (image.mode == "I" and image.format in ("TIFF", None)):
        raise VizattnError(
            f"{path} has float, signed or 32-bit pixels, which do not say what value is white. "
            "Save it with 8 bits a channel."
        )
    shown = _opaque(image)
    alpha = _alpha(image) if image.has_transparency_data else None
    if alpha:
        shown = Image.composite(shown, Image.new("RGB", image.size, "white"), alpha)
    if deep and any(np.asarray(layer).max() < DARK for layer in (shown, alpha) if layer):
        raise VizattnError(
            f"{path} has 16-bit pixels that are nearly all zero, so they may be 8-bit or 12-bit "
            "values. Save it with 8 bits a channel, or scale it to 65,535."
        )
    if alpha and not alpha.getcolors(1) and (shown.getcolors(1) or _loses_a_shape(shown, alpha)):
        raise VizattnError(
            f"{path} has a white shape on a transparent background, which vanishes when laid on "
            "white. Save it with a background."
        )
    return shown


def _loses_a_shape(shown: Image.Image, alpha: Image.Image) -> bool:
    """Whether a shape that stands by itself is all white. White within a visible one is fine."""
    opacity = np.asarray(alpha)
    is_white = np.asarray(shown).min(2) >= WHITE
    solid = opacity >= 128
    if not (solid & is_white).any():
        return False
    from scipy import ndimage

    shapes, count = ndimage.label(opacity >= 32, np.ones((3, 3)))
    areas, visible = (np.bincount(shapes[some], minlength=count + 1) for some in (solid, ~is_white))
    lost = areas[(visible == 0) & (areas > 0)]
    return bool((lost >= min(SPECK, areas.max() / 10)).any())


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB")


def _alpha(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        return Image.fromarray(np.asarray(image) != image.info["transparency"]).convert("L")
    return image.convert("RGBA").getchannel("A")


def find_unreadable(paths: Iterable[Path]) -> list[str]:
    """Decode every photo, and say what is wrong with each that fails."""

    def problem(path: Path) -> str:
        try:
            read_image(path)
        except VizattnError as error:
            return str(error)
        return ""

    paths = list(paths)
    with ThreadPoolExecutor() as pool:
        found = tqdm(pool.map(problem, paths), "Reading photos", len(paths), disable=None)
        return list(filter(None, found))
