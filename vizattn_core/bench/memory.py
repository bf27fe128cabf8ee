"""Training on a bank too large to hold: its own memory, and its time at ten times the images."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from vizattn_core.bench.training import made_up_job
from vizattn_core.data.extract import SHARD_IMAGES
from vizattn_core.data.shards import Shards, save_shard
from vizattn_core.engine.activations import Activations
from vizattn_core.engine.fast import fit_many
from vizattn_core.engine.model import Head, MeanPool
from vizattn_core.engine.recipe import Recipe
from vizattn_core.storage import cache_dir, size_text

SHAPE = (7, 7, 512)
SHARDS = 440  # 11.3 GB, and a tenth of it is still too large to be held


def own_memory() -> int:
    """Bytes that the system cannot take back, unlike the cached pages of a mapped file."""
    import psutil

    memory = psutil.Process().memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def epoch(shards: list[Path]) -> tuple[float, int]:
    """Seconds for the median of three epochs over these shards, and the most memory held."""
    count = len(shards) * SHARD_IMAGES
    held = []
    # A cheap head, so that reading the bank is most of the work.
    head = Head(MeanPool(), torch.randn(200, SHAPE[-1]) / 100, torch.zeros(200))
    activations = Activations(Shards(shards, SHAPE, count).take, count)
    job = made_up_job(head, activations, count, Recipe(max_epochs=3, patience=3))
    ends = [time.perf_counter()]

    def on_epoch(*_: object) -> None:
        ends.append(time.perf_counter())
        held.append(own_memory())

    list(fit_many([job], on_epoch))
    return float(np.median(np.diff(ends))), max(held)


def measure() -> Iterator[str]:
    h = np.random.default_rng(0).random((SHARD_IMAGES, *SHAPE)).astype(np.float16)
    cache_dir().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:  # /tmp may itself be memory
        shards = [Path(folder, f"{i}.safetensors") for i in range(SHARDS)]
        for shard in shards:
            save_shard(shard, h, np.zeros(SHARD_IMAGES, int), [""] * SHARD_IMAGES)
        tenth, _ = epoch(shards[: SHARDS // 10])
        whole, held = epoch(shards)
    yield f"A bank of {size_text(SHARDS * h.nbytes)}: {size_text(held)} held (target under 4 GB)"
    yield f"An epoch takes {whole:.1f} s: {whole / tenth:.1f} times a tenth of it (target 10)"
