"""The h of each display. It is kept on the device if it fits, and read batch by batch if not."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from vizattn_core.engine.devices import CPU, free_bytes, images_that_fit, in_passes, true_float32
from vizattn_core.engine.model import mean_over_positions
from vizattn_core.engine.sparse import has_large_layers

CPU_BYTES = 2**31  # of activations held in memory
GPU_SPARE_BYTES = 8 * 2**30  # kept free for the head and a step's tensors
CHUNK_BYTES = 2**23  # small enough for a CPU's cache
LARGE_LAYER_PASS = 256  # displays, so that reading the weights from memory is a small part
GPU_CHUNKS = 32  # in a pass that keeps a GPU busy


class Activations:
    """`read` gives the h of some of the `count` displays. `pooled` averages it over positions."""

    def __init__(
        self,
        read: Callable[[np.ndarray], np.ndarray],
        count: int,
        device: torch.device = CPU,
        pooled: bool = False,
        hold: bool = True,
    ) -> None:
        self._read, self.count, self._pooled = read, count, pooled
        self.place(device, hold)

    def __reduce__(self) -> tuple:
        """Only the way to read h goes to a Dask worker, which then calls `place`."""
        return Activations, (self._read, self.count, CPU, self._pooled, False)

    def place(self, device: torch.device, hold: bool = True) -> None:
        self.device = device
        self._held: Tensor | None = None
        self.features: dict[nn.Module, Activations] = {}  # what `through` has given
        self._first = self.h(torch.arange(1))
        self.shape = tuple(self._first.shape[1:])
        self._chunk = max(64, CHUNK_BYTES // (4 * math.prod(self.shape)))
        if hold and self.count * self._first.nbytes <= _room(device):
            held = self._first.new_empty((self.count, *self.shape))
            for rows in torch.arange(self.count).split(self._chunk):
                held[rows[0] : rows[-1] + 1] = self.h(rows)
            self._held = held

    def rows(self, rows: np.ndarray) -> Tensor:
        """Row numbers, placed where `h` needs them, so that a step does not wait for a copy."""
        return torch.tensor(rows).to(CPU if self._held is None else self.device)

    def h(self, rows: Tensor) -> Tensor:  # (rows, *positions, channels), as precise as stored
        if self._held is not None:
            return self._held.index_select(0, rows)
        h = torch.from_numpy(self._read(rows.numpy())).to(self.device)
        return mean_over_positions(h) if self._pooled else h

    def mean_of(self, rows: Tensor) -> Tensor:  # (groups, members) to (groups, *shape)
        if self._held is None:
            return self.h(rows.flatten()).unflatten(0, rows.shape).mean(1)
        return embedding_bag(rows, self._held.flatten(1)).view(-1, *self.shape)

    def pass_size(self, module: nn.Module, most: int | None = None) -> int:
        """How many displays to put through this module at once."""
        on_cpu = max(self._chunk, LARGE_LAYER_PASS * has_large_layers(module))
        most = most or (self._chunk * GPU_CHUNKS if self.device.type == "cuda" else on_cpu)
        return images_that_fit(module, self._first, most)

    @torch.no_grad()
    def through(self, frozen: nn.Module) -> "Activations":
        """What a frozen module makes of every display. It is computed once for each module."""

        def work(some: slice) -> Tensor:
            return frozen(self.h(self.rows(np.arange(some.start, some.stop))).float()).float().cpu()

        if frozen not in self.features:
            with true_float32(self.device):
                found = torch.cat(list(in_passes(work, self.count, self.pass_size(frozen))))
            self.features[frozen] = Activations(found.numpy().__getitem__, len(found), self.device)
        return self.features[frozen]


def _room(device: torch.device) -> int:
    if device.type != "cuda":
        return CPU_BYTES
    free = free_bytes(device)
    return max(free // 4, free - GPU_SPARE_BYTES)
