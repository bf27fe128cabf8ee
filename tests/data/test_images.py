import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from vizattn_core import VizattnError, limits
from vizattn_core.data.images import read_image

RAMP = np.tile(np.arange(0, 256, 8, dtype=np.uint16), (4, 1))
SHAPE = np.tri(8, dtype=bool)
BLACK_ON_WHITE = np.where(SHAPE, 0, 255)[..., None].repeat(3, -1)


def deep_colour_png(path, pixels):
    """Pillow cannot write 16 bits a colour."""
    height, width, channels = pixels.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBxxx", width, height, 16, {3: 2, 4: 6}[channels]),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)),
        b"IEND": b"",
    }
    parts = (
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))
    return path


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *(("CMYK", "JPEG"), ("L", "JPEG"), ("P", "PNG"), ("RGBA", "PNG"), ("LA", "PNG")),
        *(("RGB", "PNG"), ("RGB", "WEBP"), ("L", "PPM"), ("RGB", "BMP"), ("P", "GIF")),
        *(("I;16", "PNG"), ("I;16", "TIFF"), ("I;16", "PPM")),
    ],
)
def test_images_are_read_as_rgb_by_content(tmp_path, mode, format):
    grey = Image.new("RGB", (8, 8), (102, 102, 102))
    image = Image.new(mode, (8, 8), 102 * 257) if mode == "I;16" else grey.convert(mode)
    image.save(tmp_path / "photo.JPEG", format)
    np.testing.assert_allclose(read_image(tmp_path / "photo.JPEG"), grey, atol=2)


@pytest.mark.parametrize("hidden", [0, 90])
@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", "png"), ("LA", "png"), ("RGBA", "webp"), ("RGBA", "tif")]
)
def test_a_transparent_background_is_white(tmp_path, mode, suffix, hidden):
    bands = np.dstack([np.where(SHAPE, 0, hidden), 255 * SHAPE]).astype(np.uint8)
    Image.fromarray(bands).convert(mode).save(tmp_path / f"a.{suffix}", lossless=True)
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}"), BLACK_ON_WHITE)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("P", "gif"), ("P", "png"), ("L", "png"), ("RGB", "png"), ("I;16", "png")]
)
def test_a_transparent_colour_is_white(tmp_path, mode, suffix):
    image = Image.fromarray(np.where(SHAPE, 0, 9).astype(np.uint8)).convert(mode)
    image.save(tmp_path / f"a.{suffix}", transparency=(9, 9, 9) if mode == "RGB" else 9)
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}"), BLACK_ON_WHITE)


def test_half_transparent_is_mixed_and_white_on_nothing_is_refused(tmp_path):
    Image.new("RGBA", (4, 4), (255, 0, 0, 102)).save(tmp_path / "red.png")
    assert read_image(tmp_path / "red.png").getpixel((0, 0)) == (255, 153, 153)
    white = np.dstack([np.full((8, 8), 255), 255 * SHAPE]).astype(np.uint8)
    Image.fromarray(white).save(tmp_path / "white.png")
    with pytest.raises(VizattnError, match=r"white\.png has a white shape on a transparent"):
        read_image(tmp_path / "white.png")


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.tif", (RAMP / 255).astype(np.float32), "float"),
        ("a.tif", RAMP.astype(np.int32), "32-bit"),
        ("a.png", RAMP, "16-bit"),
        ("a.tif", RAMP * 16, "12-bit"),
        ("a.pgm", RAMP, "16-bit"),
    ],
)
def test_pixels_of_unknown_scale_are_refused(tmp_path, name, pixels, cause):
    Image.fromarray(pixels).save(tmp_path / name)
    with pytest.raises(VizattnError, match=f"{name} has .*{cause}"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("opaque", [None, 255, 65535])
def test_sixteen_bits_a_colour(tmp_path, opaque):
    def saved(scale, alpha):
        bands = [RAMP * scale] * 3 + ([np.full_like(RAMP, alpha)] if opaque else [])
        return deep_colour_png(tmp_path / "a.png", np.dstack(bands))

    np.testing.assert_array_equal(np.asarray(read_image(saved(257, 65535)))[..., 0], RAMP)
    with pytest.raises(VizattnError, match="16-bit"):
        read_image(saved(1, opaque))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_every_orientation_is_turned_upright(tmp_path, suffix):
    for orientation in range(1, 9):
        exif, path = Image.Exif(), tmp_path / f"{orientation}.{suffix}"
        exif[0x0112] = orientation
        Image.fromarray(np.uint8(255 * np.tri(8, 16))).save(path, exif=exif)
        with Image.open(path) as image:
            expected = ImageOps.exif_transpose(image).convert("RGB")
        np.testing.assert_array_equal(read_image(path), expected)


def test_a_mistyped_exif_tag_does_no_harm(tmp_path):
    turn, text_for_a_number = (274, 3, 1, b"\6"), (282, 2, 3, b"72")
    tags = b"".join(struct.pack("<HHI4s", *tag) for tag in (turn, text_for_a_number))
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    Image.new("RGB", (20, 10)).save(tmp_path / "a.jpg", exif=exif)
    assert read_image(tmp_path / "a.jpg").size == (10, 20)


def test_a_sliver_is_named_and_a_panorama_read(tmp_path):
    Image.new("RGB", (20_000, 1)).save(tmp_path / "sliver.png")
    with pytest.raises(VizattnError, match=r"sliver\.png is 20,000 × 1"):
        read_image(tmp_path / "sliver.png")
    Image.new("RGB", (10, 500)).save(tmp_path / "panorama.png")
    assert read_image(tmp_path / "panorama.png").size == (10, 500)


@pytest.mark.parametrize(("limit", "message"), [("PIXELS", "more pixels"), ("BYTES", "the limit")])
def test_limits_on_images(clean_photos, monkeypatch, limit, message):
    monkeypatch.setattr(limits, f"IMAGE_{limit}", 100)
    with pytest.raises(VizattnError, match=message):
        read_image(next(clean_photos.rglob("*.png")))
