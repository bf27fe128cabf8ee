"""Seeding for users' code, which may draw from any of the global generators."""

# ruff: noqa: NPY002 (NumPy's global generator is among them)
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the generators for this block, and put them back afterwards."""
    generators = [torch.default_generator]
    if device and device.type == "cuda":
        generators += torch.cuda.default_generators
    if device and device.type == "mps":
        generators.append(torch.mps._get_default_mps_generator())
    before = random.getstate(), np.random.get_state(), [g.get_state() for g in generators]
    random.seed(seed)
    np.random.seed(seed % 2**32)
    for generator in generators:
        generator.manual_seed(seed % 2**63)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
        for generator, state in zip(generators, before[2], strict=True):
            generator.set_state(state)
