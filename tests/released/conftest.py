"""What each release handed out and stored, made with its own code. Never regenerate any of it.

Release 1.0.0's files lie in this folder, and 1.1.0's in v1_1/.

cache/      its cache after the calls in test_cache.py or program.py, on the drawings below
run/        `vizattn run --only NAME --no-build`, from an install in /old/env
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from vizattn_core import open_bank

HERE = Path(__file__).parent
KNOWN = ["n01443537", "n01855672", "n02099712", "n02123045", "n02123394", "n04146614"]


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


@pytest.fixture
def draw_photos(draw, tmp_path):
    """Writes three training and two test pictures of each category, and gives their folder."""

    def draw_photos(categories=KNOWN):
        root = tmp_path.resolve() / "photos"
        for label, category in enumerate(categories):
            for i, split in enumerate(["train"] * 3 + ["val"] * 2):
                draw(root / split / category / f"{i}.ppm", 5 * label + i)
        return root

    return draw_photos


@pytest.fixture
def move_bank():
    """The releases name a bank's folder by the photos' place, which differs in every test."""

    def move_bank(folder, photos):
        bank = open_bank(folder)
        place = [bank.source, str(photos), [None, None, 0.25], *["test"] * (not len(bank.train))]
        key = hashlib.sha256(json.dumps(place, sort_keys=True).encode()).hexdigest()[:24]
        return folder.rename(folder.with_name(key))

    return move_bank
