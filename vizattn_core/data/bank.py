"""The feature bank: each image's activations h, with its label. docs/formats.md has the layout."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vizattn_core.arrays import read_only
from vizattn_core.data.shards import Shards, is_free_of_tf32
from vizattn_core.errors import VizattnError
from vizattn_core.storage import content_key, load_arrays, save_arrays

MANIFEST = "bank.safetensors"
SPLITS = ("train", "test")
LEVELS = 15  # of a packed activation, which has 4 bits


def rank_within(labels: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have its label."""
    order = np.argsort(labels, kind="stable")
    rank = np.empty(len(labels), int)
    rank[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return rank


@dataclass(frozen=True)
class Split:
    """Training or test images. Their activations are read only when taken."""

    labels: np.ndarray  # (images,)
    read: Callable[[np.ndarray], np.ndarray]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The activations of these images: (rows, *positions, channels)."""
        return self.read(np.asarray(rows))

    def first(self, count: int | None) -> np.ndarray:
        """The rows of the first `count` images of each category, or of all."""
        return np.flatnonzero(rank_within(self.labels) < (count or len(self)))


@dataclass(frozen=True)
class Bank:
    """Activations of training and test images, and what made them.

    ``train`` and ``test`` each have ``labels``, which index ``categories``, and ``take(rows)``,
    which reads those images' h. ``shape`` is one image's, with channels last. ``source`` names
    the model, the layer and the preprocessing.
    """

    path: Path
    key: str
    categories: tuple[str, ...]  # WordNet ids, or folder names
    shape: tuple[int, ...]  # of one image's h
    source: dict[str, Any]  # backbone, layer, weights_key, image_size, preprocessing, pooled
    notes: tuple[str, ...]
    test_files: tuple[str, ...]  # each test image's path within the data folder
    train: Split
    test: Split
    train_key: str = ""  # like `key`, but blind to the test images
    # For mixed photos: the distractors' files and labels, and the target's place.
    test_displays: tuple[list, ...] = ()
    skipped: frozenset[str] = frozenset()  # photos that could not be read
    free_of_tf32: bool = False  # False where its maker did not say


def open_bank(path: str | Path) -> Bank:
    """Open a bank's folder, or a packed bank's file."""
    path = Path(path)
    file = path / MANIFEST if path.is_dir() else path
    if not file.exists():
        raise VizattnError(f"There is no finished bank at {path}. Make one with vizattn extract.")
    arrays, meta = load_arrays(file, "bank")

    def split(name: str) -> Split:
        labels = read_only(arrays[f"{name}_labels"].astype(np.int64))
        if "shards" in meta:
            paths = [file.absolute().parent / shard for shard in meta["shards"][name]]
            return Split(labels, Shards(paths, shape, len(labels)).take)
        codes, scale = arrays[f"{name}_codes"], arrays["scale"]
        return Split(labels, lambda rows: _unpack(codes[rows], scale).reshape(-1, *shape))

    shape = tuple(meta["shape"])
    train_key = meta["key"]
    if "shards" in meta:
        train_key = content_key(meta["categories"], meta["shards"]["train"])

    return Bank(
        path=path,
        key=meta["key"],
        categories=tuple(meta["categories"]),
        shape=shape,
        source=meta["source"],
        notes=tuple(meta["notes"]),
        test_files=tuple(meta["test_files"]),
        train=split("train"),
        test=split("test"),
        train_key=train_key,
        test_displays=tuple(meta.get("test_displays", ())),
        skipped=frozenset(meta.get("skipped", ())),
        free_of_tf32=is_free_of_tf32(meta),
    )


def pack_bank(bank: Bank, file: Path) -> None:
    """Write a pooled bank as one small file: 4 bits for √(h / its channel's maximum)."""
    if not bank.source["pooled"] or bank.shape[-1] % 2:
        raise VizattnError("Only a pooled bank can be packed: use channel attention with a ResNet.")
    splits = dict(zip(SPLITS, (bank.train, bank.test), strict=True))
    h = {name: s.take(np.arange(len(s))).reshape(len(s), -1) for name, s in splits.items()}
    if min(values.min() for values in h.values()) < 0:
        raise VizattnError("A bank with negative activations cannot be packed.")
    scale = np.maximum(h["train"].max(0).astype(np.float32), 1e-6)
    arrays = {"scale": scale}
    for name, split in splits.items():
        codes = np.rint(np.sqrt(np.minimum(h[name] / scale, 1)) * LEVELS).astype(np.uint8)
        arrays[f"{name}_codes"] = codes[:, 0::2] << 4 | codes[:, 1::2]
        arrays[f"{name}_labels"] = split.labels.astype(np.int32)
    meta = {name: getattr(bank, name) for name in ("categories", "shape", "source", "notes")}
    meta |= {"key": content_key(arrays, meta), "test_files": bank.test_files}
    save_arrays(file, "bank", arrays, meta)


def _unpack(codes: np.ndarray, scale: np.ndarray) -> np.ndarray:
    levels = np.stack([codes >> 4, codes & LEVELS], axis=-1).reshape(len(codes), -1)
    return (levels.astype(np.float32) / LEVELS) ** 2 * scale
