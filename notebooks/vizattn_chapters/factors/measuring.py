"""What each category's photos look like: clutter, object scale and perceptual similarity."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from vizattn_chapters.factors.boxes import object_scale, read_boxes
from vizattn_core import Observer, Trials, load_settings, stored

BACKBONE = "resnet18.a1_in1k"  # one yardstick, whichever model the study uses
EARLY_LAYERS = ["act1", "layer1", "layer2"]
SIZE = 64  # of Tiny ImageNet's photos, and of the patches that Zhang et al. compared
EDGE_STEP = 0.2  # an edge is a step of a fifth of the range from black to white


def clutter(image: Image.Image) -> float:
    """The share of pixels where Sobel's operator finds an edge."""
    grey = np.asarray(image.convert("L")) / 255
    steps = np.hypot(ndimage.sobel(grey, 0), ndimage.sobel(grey, 1)) / 4
    return np.mean(steps > EDGE_STEP)


class EarlyFeatures:
    """Turns images into unit vectors, such that 2 − 2 a·b is the distance of Zhang et al.

    That distance is the squared difference of unit-length channel vectors, averaged over
    positions and (here) layers. Being linear in a and in b, its mean over all pairs of two
    categories' images follows exactly from the two categories' mean vectors.
    """

    def __init__(self, weights: Path | None, example: Trials) -> None:
        settings = load_settings(
            "photos", backbone=BACKBONE, weights=weights, image_size=SIZE, preprocessing="squash"
        )
        observers = [Observer(settings.changed(layer=layer)) for layer in EARLY_LAYERS]
        self.transform = observers[0].transform
        # `Observer.activations` stores each photo's h, which at these layers comes to gigabytes.
        self.fronts: list = [one.to_torch(example).front for one in observers]

    def __call__(self, images: list[Image.Image]) -> Tensor:
        pixels = torch.stack([self.transform(image) for image in images])
        parts = [normalize(front(pixels), dim=-1).flatten(1) for front in self.fronts]
        # Each layer counts the same, however many positions it has.
        return normalize(torch.cat([normalize(part) for part in parts], dim=1))


@stored
def measure(
    photos: list[list[Path]], box_files: list[Path], weights: Path | None
) -> dict[str, np.ndarray]:
    """Means over each category's `photos`. A category with no boxes has a scale of NaN."""
    boxes = {}
    for file in box_files:
        boxes.update(read_boxes(file))
    lists = [Trials(pd.DataFrame({"file": map(str, paths)})) for paths in photos]
    features = EarlyFeatures(weights, lists[0])
    clutters, scales, means = [], [], []
    for paths, trials in zip(tqdm(photos, "Measuring photos", delay=3), lists, strict=True):
        images, shares = [], []
        for row, path in enumerate(paths):
            image = trials.image(row)
            if found := boxes.get(path.stem.lower()):
                shares.append(object_scale(found, *image.size))
            images.append(image.resize((SIZE, SIZE), Image.Resampling.BICUBIC))
        clutters.append(np.mean([clutter(image) for image in images]))
        scales.append(np.mean(shares) if shares else np.nan)
        means.append(features(images).mean(0))
    vectors = torch.stack(means)
    perceptual = (vectors @ vectors.T).numpy()
    return {"clutter": np.array(clutters), "scale": np.array(scales), "perceptual": perceptual}
