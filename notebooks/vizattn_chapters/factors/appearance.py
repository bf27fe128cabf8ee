"""The clutter, object scale and perceptual similarity of a study's categories.

`COMMAND` rebuilds the packaged measures from the photos of Tiny ImageNet.
"""

import sys
from pathlib import Path

import numpy as np

from vizattn_chapters.factors.boxes import box_files
from vizattn_chapters.shared import packaged
from vizattn_core import NotApplicableError, Study, load_settings

FILE = Path(__file__).with_name("appearance.safetensors")
COMMAND = "python -m vizattn_chapters.factors.appearance DIR/tiny-imagenet-200"
PHOTOS = 60  # of each category


def has_photos(study: Study) -> bool:
    return study.test_photo(0) is not None


def of(study: Study) -> dict[str, np.ndarray]:
    """Measured from the study's photos or, for a bank of Tiny ImageNet, read from the package.

    `clutter` and `scale` have a value for each category. `perceptual` is (categories, categories),
    and holds 1 − d/2, where d is the mean distance over all pairs of their photos.
    """
    trials = study.photo_trials()
    if not has_photos(study):
        arrays, about = packaged.read(FILE)
        # Tiny ImageNet's categories could come with other photos, but not under its file names.
        names = trials.table.query("split == 'test'").file.str.startswith("val/images/val_")
        if list(study.categories.ids) != about["categories"] or not names.all():
            raise NotApplicableError(
                "It measures photos, and a bank holds none. Give them with --data DIR."
            )
        return arrays

    from vizattn_chapters.factors.measuring import BACKBONE, measure  # it imports torch

    files = trials.table.query("split != 'test'").groupby("target").file.agg(list)
    photos = [[trials.root / file for file in files[id][:PHOTOS]] for id in study.categories.ids]
    # Weights that were given for that very model spare a download.
    same = (study.settings.backbone or BACKBONE).removeprefix("timm/") == BACKBONE
    return measure(photos, box_files(trials.root), study.settings.weights if same else None)


def vectors(products: np.ndarray) -> np.ndarray:
    """Vectors with these dot products. They stand in for the mean vectors, which are far longer."""
    lengths, directions = np.linalg.eigh(products.astype(float))
    return directions * np.sqrt(lengths.clip(min=0))


if __name__ == "__main__":
    study = Study(load_settings("sample", data=sys.argv[1]))
    packaged.write(FILE, of(study), categories=study.categories.ids)
