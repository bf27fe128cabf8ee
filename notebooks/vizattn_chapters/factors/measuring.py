"""What each category's training photos look like: clutter, object scale, perceptual similarity."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from vizattn_chapters.factors.boxes import box_files, object_scale, read_boxes
from vizattn_core.data.backbone import Backbone
from vizattn_core.data.edges import SIZE, clutter
from vizattn_core.data.folders import Photos
from vizattn_core.data.images import read_image
from vizattn_core.errors import VizattnError
from vizattn_core.storage import Arrays

EARLY_STAGES = [0, 1, 2]  # of a ResNet: the stem, layer1 and layer2


@torch.inference_mode()
def early_features(backbone: Backbone, images: list[Image.Image]) -> Tensor:
    """A unit vector an image, such that 2 − 2 a·b is the unweighted distance of Zhang et al.

    That distance is the squared difference of unit-length channel vectors, averaged over
    positions and (here) stages. Being linear in a and in b, its mean over all pairs of two
    categories' images follows exactly from the two categories' mean vectors.
    """
    batch = torch.stack(list(map(backbone.transform, images)))
    stages = backbone.model.forward_intermediates(  # type: ignore
        batch, EARLY_STAGES, stop_early=True, intermediates_only=True
    )
    parts = [normalize(h, dim=1).flatten(1) / h[0, 0].numel() ** 0.5 for h in stages]
    return torch.cat(parts, dim=1) / len(parts) ** 0.5


def measure(photos: Photos, backbone: Backbone, most: int, skip_unreadable: bool) -> Arrays:
    """Each category's means over its first `most` training photos. No boxes give a NaN scale."""
    boxes = {stem: found for file in box_files(photos) for stem, found in read_boxes(file).items()}
    paths: dict[int, list[Path]] = defaultdict(list)
    for path, label in photos.train:
        paths[label].append(path)
    clutters, scales, means = [], [], []
    for label in tqdm(range(len(photos.categories)), "Measuring photos", delay=3, mininterval=1):
        images, shares = [], []
        for path in paths[label]:
            try:
                image = read_image(path)
            except VizattnError:
                if skip_unreadable:
                    continue
                raise
            if found := boxes.get(path.stem.lower()):
                shares.append(object_scale(found, *image.size))
            images.append(image.resize((SIZE, SIZE), Image.Resampling.BICUBIC))
            if len(images) == most:
                break
        clutters.append(np.mean(list(map(clutter, images))))
        scales.append(np.mean(shares) if shares else np.nan)
        means.append(early_features(backbone, images).mean(0))
    vectors = torch.stack(means)
    perceptual = (vectors @ vectors.T).numpy()
    return {"clutter": np.array(clutters), "scale": np.array(scales), "perceptual": perceptual}
