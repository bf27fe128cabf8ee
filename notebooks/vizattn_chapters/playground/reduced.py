"""A study's features and read-out, reduced until a web page can carry them and train on them."""

import numpy as np
import pandas as pd

from vizattn_core import NotApplicableError, Study

MAX_BYTES = 7_000_000  # under 10 MB as base64
MAX_WEIGHTS = 2**19  # of the read-out; ResNet-18 has 512,000 for all of ImageNet
FEWEST_IMAGES = 10  # of a category
LABEL_BYTES = 5  # an image's label, and whether the baseline is right
LEVELS = 15  # the largest code in four bits
SPLITS = {"train": "train", "val": "validation", "test": "test"}  # with their names in the file


def reduce_study(study: Study) -> tuple[dict[str, np.ndarray], str]:
    """The arrays that docs/formats.md lays out, and how many of the study's images they hold.

    Raises NotApplicableError, with the reason, for a study that a page cannot train.
    """
    if study.mechanism != "channel":
        raise NotApplicableError("This run's attention is not one weight a channel.")
    observer = study.observer()
    if not observer.averages:
        raise NotApplicableError("This run's head is more than an average and one linear layer.")
    last = observer.head.get_submodule("last").state_dict()
    weight = last["weight"].float().cpu().numpy().T  # (channels, outputs)
    bias = last["bias"].float().cpu().numpy()
    if weight.size > MAX_WEIGHTS:
        raise NotApplicableError(
            f"This run's head is too large: it has {weight.size:,} weights, and a page can manage"
            f" {MAX_WEIGHTS:,}."
        )

    channels = len(weight)
    fixed = weight.nbytes + bias.nbytes + 4 * channels * (LEVELS + 1)
    room = (MAX_BYTES - fixed) // ((channels + 1) // 2 + LABEL_BYTES)
    photos = kept = study.photo_trials()
    if len(photos) > room:
        kept = photos[_first_of_each(photos.table, room // len(study.categories))]
    h = observer.activations(kept, None, pooled=True).reshape(len(kept), channels)
    labels = pd.Index(study.categories.ids).get_indexer(kept.table.target).astype(np.int32)

    tested = kept.splits == "test"
    low = np.minimum(h[~tested].min(0), 0)
    span = np.maximum(h[~tested].max(0) - low, 1e-6)
    # As in a packed bank, steps are even in √h, since most activations are small.
    levels = low + (np.arange(LEVELS + 1, dtype=np.float32)[:, None] / LEVELS) ** 2 * span
    codes = np.rint(np.sqrt(np.clip((h - low) / span, 0, 1)) * LEVELS).astype(np.uint8)
    decoded = np.take_along_axis(levels, codes[tested], 0)
    right = (decoded @ weight + bias).argmax(1) == labels[tested]
    codes = np.pad(codes, [(0, 0), (0, channels % 2)])
    packed = codes[:, 0::2] << 4 | codes[:, 1::2]

    arrays = {"weight": weight, "bias": bias, "levels": levels.T}
    arrays["baseline_right"] = right.astype(np.uint8)
    for split, name in SPLITS.items():
        arrays[f"{name}_codes"] = packed[kept.splits == split]
        arrays[f"{name}_labels"] = labels[kept.splits == split]
    return arrays, f"{len(kept):,} of the run's {len(photos):,} images"


def _first_of_each(photos: pd.DataFrame, images: int) -> pd.Series:
    """True for so many images of each category: half to train, and a tenth to validate."""
    if images < FEWEST_IMAGES:
        raise NotApplicableError(
            f"This run's features are too large: a page has room for under {FEWEST_IMAGES} images"
            " of each category."
        )
    most = {"train": images // 2, "val": images // 10}
    most["test"] = images - sum(most.values())
    return photos.groupby(["split", "target"]).cumcount() < photos.split.map(most)
