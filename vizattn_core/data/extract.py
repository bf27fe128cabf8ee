"""Running the frozen front once over every photo, a resumable shard at a time."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from vizattn_core.data.cut import Cut
from vizattn_core.data.displays import Display, Displays, StimuliError
from vizattn_core.data.folders import Photo
from vizattn_core.data.images import SKIP_HELP, read_image
from vizattn_core.data.shards import save_shard
from vizattn_core.data.winograd import with_winograd
from vizattn_core.engine.devices import (
    fastest_precision,
    images_that_fit,
    in_passes,
    thread_for_each_core,
    true_float32,
)
from vizattn_core.engine.model import mean_over_positions
from vizattn_core.engine.state import copy_of
from vizattn_core.errors import VizattnError
from vizattn_core.limits import usable_cores

SHARD_IMAGES, SHARD_BYTES = 512, 256 * 2**20  # at most


class Shard(NamedTuple):
    path: Path
    photos: list[Any]  # what `Extractor.load`, or a function in its place, takes
    split: str = "train"


class Loaded(NamedTuple):
    """An image leaves a loader together with its label, so that the two cannot be mismatched."""

    pixels: Tensor
    label: int
    problem: str = ""
    display: tuple = ()  # `Display`, less its image


@dataclass(frozen=True)
class Extractor:
    """Writes shards. A Dask worker builds one of its own."""

    cut: Cut
    pooled: bool  # store only the mean over positions
    device: torch.device
    skip_unreadable: bool = False
    workers: int | None = None
    displays: Displays | None = None
    arithmetic: str = "float32"  # or, on a CPU, "bfloat16" or "winograd"

    @property
    def shape(self) -> tuple[int, ...]:
        *positions, channels = self.cut.shape
        return (*[1] * len(positions), channels) if self.pooled else self.cut.shape

    def fastest(self, may_round: bool = True) -> "Extractor":
        """For `precision=auto`. A GPU always extracts in float32."""
        if self.device.type != "cpu":
            return self
        rounds = may_round and fastest_precision(self.device) == "bfloat16"
        return replace(self, arithmetic="bfloat16" if rounds else "winograd")

    def shards(self, photos: list, path: Callable[[list], Path], split: str = "") -> list[Shard]:
        size = max(1, min(SHARD_IMAGES, SHARD_BYTES // (2 * math.prod(self.shape))))
        chunks = (photos[start : start + size] for start in range(0, len(photos), size))
        return [Shard(path(chunk), chunk, split) for chunk in chunks]

    @cached_property
    def batch_size(self) -> int:
        # On a CPU, a batch that fits its cache is faster than a large one.
        pixels = 256 * 224**2 if self.device.type == "cuda" else 16 * 128**2
        most = max(1, pixels // math.prod(self.cut.pixel_shape[1:]))
        if self.arithmetic == "winograd":  # it keeps to the cache by itself
            return 2 * most
        image = torch.zeros(1, *self.cut.pixel_shape).to(self.device)
        return images_that_fit(self._placed_front(), image, most)

    def _placed_front(self) -> torch.nn.Module:
        return self.cut.front.to(self.device, memory_format=self.cut.memory_format)  # type: ignore

    @cached_property
    def _front(self) -> torch.nn.Module:
        if self.arithmetic == "bfloat16":
            return copy_of(self._placed_front()).to(torch.bfloat16)
        front = self._placed_front()
        return with_winograd(front) if self.arithmetic == "winograd" else front

    @torch.no_grad()
    def activations(self, images: Tensor) -> np.ndarray:
        dtype = torch.bfloat16 if self.arithmetic == "bfloat16" else torch.float32

        def forward(some: slice) -> np.ndarray:
            pixels = images[some].to(self.device, dtype)
            h = self._front(pixels.contiguous(memory_format=self.cut.memory_format))
            return (mean_over_positions(h) if self.pooled else h).half().contiguous().cpu().numpy()

        with true_float32(self.device):
            h = np.concatenate(list(in_passes(forward, len(images), self.batch_size)))
        if not torch.from_numpy(h).isfinite().all():
            raise VizattnError(
                f"Activations after {self.cut.layer!r} are not finite in half precision. "
                "Check the weights, or choose another layer."
            )
        return h

    def gives(self, images: Sequence[Image.Image], h: np.ndarray) -> bool:
        """Whether these images still have this h, but for rounding."""
        now = self.activations(torch.stack(list(map(self.cut.backbone.transform, images))))
        tolerance = 0.05 if self.arithmetic == "bfloat16" else 0.005
        return now.shape == h.shape and np.abs(now - h).max() <= tolerance * np.abs(h).max()

    def write(
        self, shards: Sequence[Shard], load: Callable[[Any, str], Loaded] | None = None
    ) -> Iterator[int]:
        """Write each shard, yielding the number of images after each batch."""
        self._placed_front()
        load = load or self.load
        wanted = [(photo, shard.split) for shard in shards for photo in shard.photos]
        with ExitStack() as stack:
            # Threads, as Pillow lets go of the GIL, and processes would re-run an unguarded script.
            loaders = cores = None
            if workers := self.loader_workers(len(wanted)):
                loaders = ThreadPoolExecutor(workers)
                stack.callback(loaders.shutdown, cancel_futures=True)
            if self.arithmetic == "winograd":  # its many small steps are not worth sharing out
                cores = stack.enter_context(thread_for_each_core())
            lead = 2 * max(self.batch_size, workers)
            loaded = _ahead(loaders, lambda one: load(*one), wanted, lead)
            for shard in shards:
                h = []
                images = list[Loaded]()
                batches = self._batches(loaded, len(shard.photos))
                seen = _ahead(cores, self._seen, batches, lead=2 * torch.get_num_threads())
                for batch, values in seen:
                    h.append(values)
                    images += [one._replace(pixels=torch.empty(0)) for one in batch]
                    yield len(batch)
                _, labels, problems, displays = zip(*images, strict=True)
                shown = list(filter(None, displays))
                save_shard(shard.path, np.concatenate(h), np.array(labels), list(problems), shown)

    def _batches(self, loaded: Iterator[Loaded], images: int) -> Iterator[list[Loaded]]:
        for start in range(0, images, self.batch_size):
            batch = list(islice(loaded, min(self.batch_size, images - start)))
            problem = next((one.problem for one in batch if one.problem), "")
            if problem and not self.skip_unreadable:
                raise VizattnError(f"{problem} {SKIP_HELP} Finished work is kept.")
            yield batch

    def _seen(self, batch: list[Loaded]) -> tuple[list[Loaded], np.ndarray]:
        return batch, self.activations(torch.stack([one.pixels for one in batch]))

    def load(self, photo: Photo, split: str) -> Loaded:
        displays = self.displays
        try:
            shown = displays.show(photo, split) if displays else Display(read_image(photo.path))
        except StimuliError:
            raise
        except VizattnError as error:
            return Loaded(torch.zeros(self.cut.pixel_shape), photo.label, str(error))
        record = shown[1:] if displays and displays.mixes else ()
        return Loaded(self.cut.backbone.transform(shown.image), photo.label, display=record)

    def loader_workers(self, images: int) -> int:
        if self.workers is not None:
            return self.workers
        # On a CPU the network is the bottleneck, and loaders only take cores from it.
        cores = usable_cores()
        wanted = cores // 4 if self.device.type == "cpu" else cores - 1
        return min(wanted, 32, images // SHARD_IMAGES)


def _ahead(pool: ThreadPoolExecutor | None, work: Callable, jobs: Iterable, lead: int) -> Iterator:
    """`map`, with up to `lead` jobs begun in the pool before their results are asked for."""
    if not pool:
        yield from map(work, jobs)
        return
    begun: deque[Future] = deque()
    for job in jobs:
        begun.append(pool.submit(work, job))
        if len(begun) > lead:
            yield begun.popleft().result()
    yield from (future.result() for future in begun)
