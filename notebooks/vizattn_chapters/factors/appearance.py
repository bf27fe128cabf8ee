"""The clutter, object scale and perceptual similarity of a study's categories.

`python -m vizattn_chapters.factors.appearance DIR` rebuilds the packaged measures from the Tiny ImageNet
photos in DIR.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vizattn_chapters.factors.boxes import box_files
from vizattn_core.errors import NotApplicableError
from vizattn_core.settings import load_settings
from vizattn_core.settings.schema import DEFAULT_BACKBONE
from vizattn_core.storage import Arrays, content_key, file_key, load_arrays, remember, save_arrays
from vizattn_core.study.source import Source
from vizattn_core.study.study import Study

FILE = Path(__file__).with_name("appearance.safetensors")
COMMAND = "python -m vizattn_chapters.factors.appearance DIR/tiny-imagenet-200"
PHOTOS = 60  # of each category


class Appearance(NamedTuple):
    clutter: np.ndarray  # (categories,)
    scale: np.ndarray  # (categories,), NaN without boxes
    perceptual: np.ndarray  # (categories, categories): 1 − d/2, over all pairs of their photos
    packaged: bool

    @property
    def similarity(self) -> np.ndarray:
        """`perceptual` as a cosine. Otherwise a uniform category is near to every other."""
        own = np.sqrt(self.perceptual.diagonal().astype(float))
        return self.perceptual / np.outer(own, own)


def appearance(study: Study) -> Appearance:
    """Measured from the study's photos or, for a bank of Tiny ImageNet, read from the package."""
    source = study.source
    if source.extracts:
        return Appearance(**_measure(source), packaged=False)
    arrays, meta = load_arrays(FILE, "appearance")
    # Tiny ImageNet's categories could come with other photos, but not under its file names.
    names = all(name.startswith("val/images/val_") for name in study.bank.test_files)
    if list(study.bank.categories) != meta["categories"] or not names:
        raise NotApplicableError(
            "It measures photos, and a bank holds none. Give them with --data DIR."
        )
    return Appearance(**arrays, packaged=True)


def _measure(source: Source) -> Arrays:
    settings, photos = source.settings, source.photos
    # One yardstick for every backbone. Weights given for that very model spare a download.
    same = (settings.backbone or DEFAULT_BACKBONE).removeprefix("timm/") == DEFAULT_BACKBONE
    weights = settings.weights if same and not source.model.own else None

    def compute() -> Arrays:
        from vizattn_chapters.factors.measuring import measure
        from vizattn_core.data.backbone import load_backbone
        from vizattn_core.data.edges import SIZE

        backbone = load_backbone(DEFAULT_BACKBONE, weights, SIZE, squash=True)
        return measure(photos, backbone, PHOTOS, settings.skip_unreadable)

    stamps, boxes = list(map(photos.stamp, photos.train)), list(map(file_key, box_files(photos)))
    model = source.cut.backbone.weights_key if weights else DEFAULT_BACKBONE
    return remember("appearance", content_key(stamps, boxes, model, PHOTOS), compute)


def rebuild(data: Path) -> None:
    source = Source(load_settings("sample", data=data))
    save_arrays(FILE, "appearance", _measure(source), {"categories": source.photos.categories})


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
