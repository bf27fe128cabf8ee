"""The captioner that release 1.0.0 stored is found, with its features and its W_sal."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from vizattn_chapters.captioner import extra, features, task, training
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.captioner.task import CaptionTask
from vizattn_core.storage import load_arrays

CACHE = Path(__file__).parent / "cache"


def stored(kind, array):
    return [load_arrays(path, kind).arrays[array] for path in CACHE.glob(f"{kind}/*")]


def among(array, arrays):
    return any(np.array_equal(array, other) for other in arrays)


@pytest.fixture(autouse=True)
def filled(own_cache, monkeypatch):
    def refuse(*_):
        raise AssertionError("stored work was done again")

    shutil.copytree(CACHE, own_cache, dirs_exist_ok=True)
    monkeypatch.setattr(training, "_run_epoch", refuse)
    monkeypatch.setattr(features.Encoder, "_extract", refuse)
    monkeypatch.setattr(torch.optim.LBFGS, "step", refuse)


def caption_sweep(root, draw):
    lines = []
    for split, first in {"train": 0, "dev": 4, "test": 8}.items():
        names = [f"{number}.jpg" for number in range(first, first + 4)]
        for number, name in enumerate(names, first):
            draw(root / "flickr" / name, number)
            lines += [f"{name}#0\tA wall .", f"{name}#1\tStripes on a wall"]
        (root / f"flickr/Flickr_8k.{split}Images.txt").write_text("\n".join(names))
    (root / "flickr/Flickr8k.token.txt").write_text("\n".join(lines))
    for number in range(10):
        draw(root / f"salicon/images/{number}.jpg", number)
        draw(root / f"salicon/maps/{number}.png", number + 1, grey=True)
    data = {"caption_data": root / "flickr", "saliency_data": root / "salicon"}
    small = {"image_size": 64, "width": 4, "hidden": 4, "epochs": 1, "device": "cpu"}
    return CaptionTask(SweepSettings.parse(data | small | {"learning_rate": 0.01, "max_words": 4}))


def test_a_captioner(own_cache, tmp_path, draw, monkeypatch, defined_in):
    """If an edit that alters no result fails this, update `UNEDITED` in captioner/store.py."""
    boost = defined_in("boosted")["boost"]
    pytest.importorskip("pycocoevalcap")
    monkeypatch.setattr(extra, "require_java", lambda: None)
    # Training has a new schedule, and so a new name. Under the old name, the weights still serve.
    earlier = [one for one in task.EDITS if one not in training.EDITS]
    monkeypatch.setattr(task, "EDITS", earlier)
    before = set(own_cache.rglob("*.safetensors"))
    sweep = caption_sweep(tmp_path, draw)
    assert among(sweep.run(boost, 1.0, 0)["words"], stored("caption-run", "words"))
    assert among(sweep.train(boost, 1.0, 0)[1], stored("captioner", "losses"))
    assert set(own_cache.rglob("*.safetensors")) == before
