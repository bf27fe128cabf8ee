"""A study's features and read-out, reduced until a web page can carry them and train on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vizattn_core.data.bank import LEVELS
from vizattn_core.errors import NotApplicableError
from vizattn_core.storage import Arrays
from vizattn_core.study.study import Study

MAX_BYTES = 7_000_000  # under 10 MB as base64
MAX_WEIGHTS = 2**19  # of the read-out; ResNet-18 has 512,000 for all of ImageNet
FEWEST_IMAGES = 10  # of a category
LABEL_BYTES = 5  # an image's label, and whether the baseline is right


@dataclass(frozen=True)
class Reduced:
    """`arrays` is laid out in docs/formats.md. Counts are of train, validation and test images."""

    arrays: Arrays
    kept: dict[str, int]
    whole: dict[str, int]
    rounded: bool  # false for a packed bank, which has four bits already


def reduce_study(study: Study) -> Reduced:
    """Raises NotApplicableError, with the reason, for a study that a page cannot train."""
    weight, bias = _read_out(study)
    channels, selection, frozen = weight.shape[1], study.selection, study.frozen
    splits = {
        "train": (frozen.train_images, selection.train_labels, ~selection.validation),
        "validation": (frozen.train_images, selection.train_labels, selection.validation),
        "test": (frozen.test_images, selection.test_labels, np.ones_like(selection.test_labels)),
    }
    whole = {name: np.flatnonzero(used) for name, (_, _, used) in splits.items()}
    fixed = weight.nbytes + bias.nbytes + 4 * channels * (LEVELS + 1)
    room = (MAX_BYTES - fixed) // ((channels + 1) // 2 + LABEL_BYTES)
    rows = dict(whole)
    if sum(map(len, whole.values())) > room:
        for name, count in _shares(room // len(study.categories)).items():
            rows[name] = _first(whole[name], splits[name][1], count)

    h = {name: _features(splits[name][0], some, channels) for name, some in rows.items()}
    seen = np.concatenate([h["train"], h["validation"]])
    low = np.minimum(seen.min(0), 0)
    span = np.maximum(seen.max(0) - low, 1e-6)
    # As in a packed bank, steps are even in √h, since most activations are small.
    levels = low + (np.arange(LEVELS + 1, dtype=np.float32)[:, None] / LEVELS) ** 2 * span
    arrays, rounded = {"weight": weight.T, "bias": bias, "levels": levels.T}, False
    for name, values in h.items():
        codes = np.rint(np.sqrt(np.clip((values - low) / span, 0, 1)) * LEVELS).astype(np.uint8)
        labels, decoded = splits[name][1][rows[name]], np.take_along_axis(levels, codes, 0)
        rounded |= not np.allclose(decoded, values, atol=1e-5)
        codes = np.pad(codes, [(0, 0), (0, channels % 2)])
        arrays[f"{name}_codes"] = codes[:, 0::2] << 4 | codes[:, 1::2]
        arrays[f"{name}_labels"] = labels.astype(np.int32)
        if name == "test":
            right = (decoded @ weight.T + bias).argmax(1) == labels
            arrays["baseline_right"] = right.astype(np.uint8)
    kept, total = ({name: len(some) for name, some in one.items()} for one in (rows, whole))
    return Reduced(arrays, kept, total, rounded)


def _read_out(study: Study) -> tuple[np.ndarray, np.ndarray]:
    if study.attention != "channel" or not study.source.mechanism.is_built_in:
        raise NotApplicableError("This run's attention is not one weight a channel.")
    head = study.frozen.head
    if not head.pools:
        raise NotApplicableError("This run's head is more than an average and one linear layer.")
    if (count := head.last.weight.numel()) > MAX_WEIGHTS:
        raise NotApplicableError(
            f"This run's head is too large: it has {count:,} weights, and a page can manage"
            f" {MAX_WEIGHTS:,}."
        )
    return head.last.weight.float().cpu().numpy(), head.last.bias.float().cpu().numpy()


def _shares(images: int) -> dict[str, int]:
    """How a category's images are divided, where not all fit."""
    if images < FEWEST_IMAGES:
        raise NotApplicableError(
            f"This run's features are too large: a page has room for under {FEWEST_IMAGES} images"
            " of each category."
        )
    train, validation = images // 2, images // 10
    return {"train": train, "validation": validation, "test": images - train - validation}


def _first(rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The first `count` of the rows in each category."""
    firsts = [rows[labels[rows] == label][:count] for label in range(labels.max() + 1)]
    return np.sort(np.concatenate(firsts))


def _features(images: Any, rows: np.ndarray, channels: int) -> np.ndarray:  # (rows, channels)
    """The mean of h over its positions, which is all that such a head sees."""
    means = np.empty((len(rows), channels), np.float32)
    for start in range(0, len(rows), 256):
        h = images.h(images.rows(rows[start : start + 256])).float().cpu().numpy()
        means[start : start + 256] = h.reshape(len(h), -1, channels).mean(1)
    return means
