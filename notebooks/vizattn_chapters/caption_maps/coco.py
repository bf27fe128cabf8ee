"""COCO's captions and instance masks, read from the files as COCO distributes them."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from pycocotools import mask as rle

from vizattn_chapters.captioner.datasets import annotations
from vizattn_chapters.captioner.pictures import index_images
from vizattn_core import VizattnError

MOST_PIXELS = 80_000_000


class Coco:
    """The images that both files describe."""

    def __init__(self, captions: Path, instances: Path) -> None:
        self.captions: dict[int, list[str]] = defaultdict(list)
        with annotations(captions, "COCO captions file") as content:
            for note in sorted(content["annotations"], key=lambda note: note["id"]):
                self.captions[note["image_id"]].append(" ".join(note["caption"].split()))

        self.outlines: dict[int, dict[str, list]] = defaultdict(dict)  # by image, by category
        with annotations(instances, "COCO instances file") as content:
            names = {category["id"]: category["name"] for category in content["categories"]}
            self.shapes = {i["id"]: (i["height"], i["width"]) for i in content["images"]}
            for note in content["annotations"]:
                outline = note["segmentation"]
                # A crowd is one run-length mask. An object is polygons, of three corners or more.
                parts = [outline] if "counts" in outline else [p for p in outline if len(p) >= 6]
                if parts:
                    name = names[note["category_id"]]
                    self.outlines[note["image_id"]].setdefault(name, []).extend(parts)

        self.categories = sorted(names.values())
        self.ids = sorted(self.captions.keys() & self.shapes.keys())
        if not self.ids:
            raise VizattnError(
                f"{captions} and {instances} have no image in common. Give the files of one "
                "split, such as captions_train2014.json and instances_train2014.json."
            )

    def find(self, folder: Path) -> dict[int, Path]:
        """These images' files in a folder, matched by the last number in each name."""

        def number(path: Path) -> int | None:
            numbers = re.findall(r"\d+", path.stem)
            return int(numbers[-1]) if numbers else None

        return index_images(folder, number, self.ids)


def decode_masks(
    image: int, shape: tuple[int, int], outlines: dict[str, list]
) -> dict[str, np.ndarray]:
    """The pixels of each category in an image, all its instances together."""
    height, width = shape
    if not 0 < height * width <= MOST_PIXELS:
        raise VizattnError(f"Image {image} is {width}×{height}, past the limit on pixels.")

    def encoded(part: list | dict) -> dict:
        if isinstance(part, list):
            return rle.frPyObjects([part], height, width)[0]
        if list(part["size"]) != [height, width]:
            raise VizattnError(f"A mask of image {image} is not {width}×{height}, as it is.")
        is_compressed = isinstance(part["counts"], str)
        return part if is_compressed else rle.frPyObjects(part, height, width)

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # NumPy 2's
        return {
            name: rle.decode(rle.merge([encoded(part) for part in parts])).astype(bool)
            for name, parts in outlines.items()
        }
