"""How a display is put into a model's frame, which is the width and height of its input."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from PIL import Image, ImageOps
from torch import Tensor

Size = tuple[int, int]  # width and height, in pixels
Transform = Callable[[Image.Image], Tensor]
PADDING = (128, 128, 128)
LONGEST = 4  # times image_size. A longer display is made smaller
SLACK = 0.01  # of a side. A display that falls short of its frame by less is stretched to fill it
BICUBIC = Image.Resampling.BICUBIC


def as_size(size: int | Size | list[int]) -> Size:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def own_frame(display: Size, side: int) -> Size:
    """A frame of the display's aspect ratio, whose shorter side is `side`."""
    # Lengths go in steps, so that photos of nearly one shape go through the model together.
    step = max(1, int(2 * SLACK * side))
    longer = side + step * round(side * (max(display) / min(display) - 1) / step)
    longer = min(longer, LONGEST * side)
    return (longer, side) if display[0] > display[1] else (side, longer)


def box_in(frame: Size, display: Size) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a whole, undistorted display in the middle of a frame."""
    scale = min(frame[0] / display[0], frame[1] / display[1])
    width, height = (
        full if scale * own >= (1 - SLACK) * full else max(1, round(scale * own))
        for full, own in zip(frame, display, strict=True)
    )
    left, top = (frame[0] - width) // 2, (frame[1] - height) // 2
    return left, top, left + width, top + height


@dataclass(frozen=True)
class Framing:
    """A transform: the image is put into the `frame`, and `scaling` makes that a tensor."""

    frame: Size
    preprocessing: str
    scaling: Transform

    def __call__(self, image: Image.Image) -> Tensor:
        if self.preprocessing == "squash":
            return self.scaling(image.resize(self.frame, BICUBIC))
        if self.preprocessing == "model":
            return self.scaling(ImageOps.fit(image, self.frame, BICUBIC))
        left, top, right, bottom = box_in(self.frame, image.size)
        canvas = Image.new("RGB", self.frame, PADDING)
        canvas.paste(image.resize((right - left, bottom - top), BICUBIC), (left, top))
        return self.scaling(canvas)


def as_seen(transform: Transform, image: Image.Image) -> Image.Image:
    """What the transform makes of the image, with its scaling of the colours undone."""
    black, white = (transform(Image.new("RGB", (64, 64), name)) for name in ("black", "white"))
    low = black.amin((1, 2), keepdim=True)
    high = white.amax((1, 2), keepdim=True)
    shares = ((transform(image) - low) / (high - low)).nan_to_num().clamp(0, 1)
    colours = shares[:3] if len(shares) >= 3 else shares[:1].expand(3, -1, -1)
    return Image.fromarray((255 * colours).round().to(torch.uint8).permute(1, 2, 0).numpy())


def transform_signature(transform: Transform) -> list[float]:
    """A few numbers that tell, on any machine, whether a transform still does what it did."""
    pattern = Image.effect_mandelbrot((96, 54), (-2, -1, 1, 1.5), 20)
    ramp = Image.linear_gradient("L").resize(pattern.size)
    pixels = transform(Image.merge("RGB", [pattern, ramp, pattern.rotate(180)]))
    return torch.nn.functional.adaptive_avg_pool2d(pixels, 3).flatten().tolist()
