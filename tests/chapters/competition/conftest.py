from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torchvision.transforms import Compose, Resize, ToTensor

from vizattn_core import Observer, Trials, load_settings
from vizattn_core.storage import content_key
from vizattn_core.trials.displays import BankPhotos, BankReader


class Split(list):
    """A bank's photos, from their pooled features."""

    def take(self, rows):
        return np.array([self[row] for row in rows], np.float32)[:, None, None]


@pytest.fixture
def known_world():
    """A frozen observer with this read-out, and trials of photos that have these features."""

    def make(h, labels, splits, weight, **settings):
        last, ids = (
            nn.Linear(*weight.shape[::-1], bias=False),
            [f"c{n}" for n in range(len(weight))],
        )
        last.weight.data = torch.as_tensor(weight, dtype=torch.float32)
        model = nn.Sequential(
            nn.Conv2d(3, h.shape[1], 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), last
        )
        own = {
            "model": model,
            "transform": Compose([Resize((2, 2)), ToTensor()]),
            "output_ids": ids,
        }
        frozen = Observer(load_settings("photos", device="cpu", layer="0", **settings), **own)
        source = frozen._model.source | {"pooled": True}
        bank = SimpleNamespace(train=Split(h), train_key=content_key(h))
        photos = BankPhotos(BankReader(bank, np.arange(len(h)), np.arange(0)), source, None)
        table = pd.DataFrame(
            {"file": map(str, range(len(h))), "target": np.array(ids)[labels], "split": splits}
        )
        return frozen, Trials.of_displays(table, photos, Path())

    return make
