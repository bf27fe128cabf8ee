"""What release 1.0.0 handed out and stored, made with its own code. Never regenerate any of it.

copy/       `vizattn init`'s book
cache/      its cache after the calls in test_cache.py, on the drawings below
run/        `vizattn run --only playground --no-build`, from an install in /old/env
names.json  each name that its notebooks import or its docs recommend, with its signature
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent


@pytest.fixture
def released(tmp_path):
    """released("run") is a copy of that folder."""
    return lambda name: Path(shutil.copytree(HERE / name, tmp_path / name))


@pytest.fixture
def draw():
    """Writes a made-up picture whose bytes and time are the same with any library."""

    def draw(path, number, grey=False):
        header, size = (b"P5", 32 * 32) if grey else (b"P6", 32 * 32 * 3)
        pixels = (np.arange(size) * (number % 7 + 1) // (number % 11 + 2) + 9 * number) % 256
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header + b" 32 32 255\n" + pixels.astype(np.uint8).tobytes())
        os.utime(path, (1_700_000_000,) * 2)

    return draw
