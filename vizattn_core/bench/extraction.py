"""Extraction from JPEG files, against the bare forward pass."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from vizattn_core.bench.training import vgg16
from vizattn_core.data.extract import Extractor, Shard
from vizattn_core.data.folders import Photo
from vizattn_core.engine.devices import CPU
from vizattn_core.timing import seconds

PHOTOS = 32


def made_up_photo(path: Path, rng: np.random.Generator) -> Photo:
    """Of ImageNet's usual size, and about its usual 110 kB."""
    noise = Image.fromarray(rng.integers(256, size=(188, 250, 3), dtype=np.uint8))
    noise.resize((500, 375), Image.Resampling.BICUBIC).save(path, quality=80)
    return Photo(path, 0)


def measure() -> Iterator[str]:
    extractor, rng = (
        Extractor(vgg16(), pooled=False, device=CPU, workers=0),
        np.random.default_rng(0),
    )
    # The bare pass gets the same memory layout and batch size, which are the fastest here.
    images = torch.rand(PHOTOS, 3, 224, 224).contiguous(memory_format=torch.channels_last)

    @torch.inference_mode()
    def bare() -> None:
        for batch in images.split(extractor.batch_size):
            extractor.cut.front(batch)

    with tempfile.TemporaryDirectory() as folder:
        photos = [made_up_photo(Path(folder, f"{i}.jpg"), rng) for i in range(PHOTOS)]
        shards = [Shard(Path(folder, "shard.safetensors"), photos)]
        rounds = [(seconds(lambda: sum(extractor.write(shards))), seconds(bare)) for _ in range(5)]
    extractor.cut.front.to(memory_format=torch.contiguous_format)  # type: ignore
    ours, forward = (PHOTOS / statistics.median(times) for times in zip(*rounds, strict=True))
    yield f"VGG16, from JPEG files to a stored shard: {ours:.2f} images/s"
    yield f"The bare forward pass to h: {forward:.2f}: {ours / forward:.0%} (target 90%)"
