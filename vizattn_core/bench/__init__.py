"""Speed, as ratios measured side by side in one run, most on made-up data and random weights.

Only `sample`, `answers` and `vgg16` need more than torch, torchvision and timm. Where the rest of
vizattn is not installed, run `python -m vizattn_core.bench training extraction gpu`.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch

from vizattn_core.bench import answers, extraction, memory, sample, training, vgg16
from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.timing import machine

BENCHMARKS: dict[str, Callable[[], Iterator[str]]] = {
    "training": training.on_cpu,
    "extraction": extraction.measure,
    "sample": sample.measure,
    "answers": answers.measure,
    "gpu": training.on_gpu,
    "memory": memory.measure,
    "vgg16": vgg16.measure,
}
ON_REQUEST = {"memory", "vgg16"}  # one writes 10 GB, and the other needs hours of extraction


def report(names: Sequence[str] = (), data: Path | None = None) -> None:
    for name in names:
        if name not in BENCHMARKS:
            hint = did_you_mean(name, BENCHMARKS, 1)
            raise VizattnError(f"There is no benchmark {name!r}.{hint}")
    print(f"{machine()}; torch {torch.__version__}")
    for name in names or [name for name in BENCHMARKS if name not in ON_REQUEST]:
        print(f"\n{name}", flush=True)
        for line in vgg16.measure(data) if name == "vgg16" else BENCHMARKS[name]():
            print(f"  {line}", flush=True)
