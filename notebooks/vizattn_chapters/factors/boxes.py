"""Object scale: the share of a training photo that its object's box covers."""

from pathlib import Path

import numpy as np

from vizattn_core import limits
from vizattn_core.data.folders import Photos
from vizattn_core.errors import VizattnError
from vizattn_core.tables import read_rows

Box = tuple[int, ...]  # left, top, right, bottom, in pixels, all inclusive
KAGGLE_FILE = "LOC_train_solution.csv"


def box_files(photos: Photos) -> list[Path]:
    """Tiny ImageNet's file for each category, and Kaggle's, three folders above the photos."""
    tiny = [photos.root / "train" / id / f"{id}_boxes.txt" for id in photos.categories]
    kaggle = [folder / KAGGLE_FILE for folder in (photos.root, *photos.root.parents[:3])]
    return [file for file in tiny + kaggle if file.is_file()]


def read_boxes(file: Path) -> dict[str, list[Box]]:
    """The boxes of each photo, by its stem in lower case."""
    limits.check_file(file, limits.LABEL_FILE_BYTES, "box file")
    boxes = {}
    for number, cells in read_rows(file).items():
        name, *words = " ".join(cells).split()
        corners = [int(word) for word in words if word.isdecimal()]  # Kaggle adds an id to each
        if len(corners) % 4:
            raise VizattnError(f"{file}, row {number}, should have four whole numbers a box.")
        if corners:  # a header has none
            boxes[Path(name).stem.lower()] = [
                tuple(corners[start : start + 4]) for start in range(0, len(corners), 4)
            ]
    return boxes


def object_scale(boxes: list[Box], width: int, height: int) -> float:
    """The mean share of the photo that a box covers, or NaN without one."""
    areas = [
        max(0, min(right + 1, width) - left) * max(0, min(bottom + 1, height) - top)
        for left, top, right, bottom in boxes
    ]
    return float(np.mean(areas)) / (width * height) if areas else np.nan
