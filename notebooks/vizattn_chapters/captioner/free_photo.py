"""W_sal's map of a photo that the book may show. This rewrites the recorded one:

python -m vizattn_chapters.captioner.free_photo DIR/salicon
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from vizattn_chapters.captioner.settings import SweepSettings

RECORDED = Path(__file__).with_name("recorded")

PHOTO, FILE = "astronaut", RECORDED / "free_photo_saliency.csv"
COMMAND = "python -m vizattn_chapters.captioner.free_photo DIR/salicon"


def recorded_saliency() -> np.ndarray:
    return np.loadtxt(FILE, delimiter=",")


def record(salicon: Path) -> None:
    from skimage import data

    from vizattn_chapters.captioner.datasets import read_saliency
    from vizattn_chapters.captioner.features import Encoder
    from vizattn_chapters.captioner.saliency import fit_saliency
    from vizattn_core.engine.devices import CPU

    usual = SweepSettings()
    encoder = Encoder(usual.backbone, usual.weights, usual.image_size, CPU)
    photos, maps = zip(*read_saliency(salicon), strict=True)
    w_sal, _ = fit_saliency(encoder(photos), maps)
    with TemporaryDirectory() as folder:
        Image.fromarray(getattr(data, PHOTO)()).save(path := Path(folder, "photo.png"))
        np.savetxt(FILE, w_sal(encoder([path])[[0]])[0, 0].numpy(), "%.3f", ",")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
