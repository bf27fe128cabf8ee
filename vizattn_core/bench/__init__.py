"""Speed, as ratios measured side by side in one run, on made-up data and random weights.

Only `sample` needs more than torch, torchvision and timm. Where the rest of vizattn is not
installed, run `python -m vizattn_core.bench training extraction gpu`.
"""

from collections.abc import Sequence

import torch

from vizattn_core.bench import extraction, memory, sample, training
from vizattn_core.devices import CPU
from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.timing import hardware

BENCHMARKS = {
    "training": training.on_cpu,
    "extraction": extraction.measure,
    "sample": sample.measure,
    "gpu": training.on_gpu,
    "memory": memory.measure,
}
ON_REQUEST = {"memory"}  # it writes 10 GB


def report(names: Sequence[str] = ()) -> None:
    for name in set(names) - BENCHMARKS.keys():
        raise VizattnError(f"There is no benchmark {name!r}.{did_you_mean(name, BENCHMARKS, 1)}")
    print(f"{hardware(CPU)}; torch {torch.__version__}")
    for name in names or [name for name in BENCHMARKS if name not in ON_REQUEST]:
        print(f"\n{name}", flush=True)
        for line in BENCHMARKS[name]():
            print(f"  {line}", flush=True)
