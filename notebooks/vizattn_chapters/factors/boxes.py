"""Object scale: the share of a training photo that its object's box covers."""

import re
from pathlib import Path

import numpy as np

from vizattn_core import VizattnError

Box = list[int]  # left, top, right, bottom, in pixels, all inclusive
LARGEST_FILE = 200_000_000  # bytes


def box_files(root: Path) -> list[Path]:
    """Tiny ImageNet's file for each category, and Kaggle's, three folders above the photos."""
    kaggle = [folder / "LOC_train_solution.csv" for folder in (root, *root.parents[:3])]
    return sorted(root.glob("train/*/*_boxes.txt")) + [file for file in kaggle if file.is_file()]


def read_boxes(file: Path) -> dict[str, list[Box]]:
    """The boxes of each photo, by its stem in lower case."""
    if file.stat().st_size > LARGEST_FILE:
        raise VizattnError(f"{file} is over {LARGEST_FILE:,} bytes, the limit for a box file.")
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise VizattnError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    boxes = {}
    for number, line in enumerate(lines, 1):
        name, *words = re.sub(r'[,;"]', " ", line).split() or ["#"]
        corners = [int(word) for word in words if word.isdecimal()]  # Kaggle adds an id to each
        if name == "#" or not corners:  # a comment, a blank line or a header
            continue
        if len(corners) % 4:
            raise VizattnError(f"{file}, row {number}, should have four whole numbers a box.")
        boxes[Path(name).stem.lower()] = np.reshape(corners, (-1, 4)).tolist()
    return boxes


def object_scale(boxes: list[Box], width: int, height: int) -> float:
    """The mean share of the photo that a box covers, or NaN without one."""
    areas = [
        max(0, min(right + 1, width) - left) * max(0, min(bottom + 1, height) - top)
        for left, top, right, bottom in boxes
    ]
    return float(np.mean(areas)) / (width * height) if areas else np.nan
