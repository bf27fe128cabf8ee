"""W_sal's map of a photo that the book may show. This rewrites the recorded one:

python -m vizattn_chapters.captioner.free_photo DIR/salicon
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from vizattn_chapters.captioner.pictures import lit
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_core.report import prose, style
from vizattn_core.report.pictures import credit, free_photo

PHOTO = "astronaut"
FILE = Path(__file__).with_name("recorded") / "free_photo_saliency.csv"
COMMAND = "python -m vizattn_chapters.captioner.free_photo DIR/salicon"


def photo() -> Image.Image:
    return free_photo(PHOTO, 256)


def saliency() -> np.ndarray:
    return np.loadtxt(FILE, delimiter=",")


def show_boost() -> None:
    """Display a photo, its predicted saliency and the gain that follows."""
    picture, predicted = photo(), saliency()
    gain = np.log(predicted + math.e)
    shown = {
        "The photo": picture,
        "Where people are predicted to look": lit(picture, predicted / predicted.max()),
        "The gain at ε = e, which shuts nothing out": lit(picture, gain / gain.max()),
    }
    style.show_images(shown, f"Brighter means more. {credit(PHOTO)}")
    prose.source("recorded", "The predicted map of this photo.", COMMAND)


def record(salicon: Path) -> None:
    from vizattn_chapters.captioner.datasets import read_saliency
    from vizattn_chapters.captioner.features import Encoder
    from vizattn_chapters.captioner.saliency import fit_saliency

    encoder = Encoder(SweepSettings(device="cpu"))
    photos, maps = zip(*read_saliency(salicon), strict=True)
    w_sal, _ = fit_saliency(encoder(photos), maps)
    with TemporaryDirectory() as folder:
        path = Path(folder, "photo.png")
        free_photo(PHOTO).save(path)
        np.savetxt(FILE, w_sal(encoder([path])[[0]])[0, 0].numpy(), "%.3f", ",")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
