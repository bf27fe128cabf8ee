"""A user's program for release 1.2.0. With a folder as its argument, it wrote the files here."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

from vizattn_core import Attention, Detect, Observer, Trials, load_settings, region

MODEL = {"backbone": "test_resnet", "weights": "random", "device": "cpu", "image_size": 128}


class Spotlight(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.zeros(2))
        self.shift = torch.nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h, cue):
        gain = self.gain[cue["colour"]][:, None, None, None]
        return h * (1 + gain * region(cue["place"], h)) + self.shift


def observer(**settings):
    settings = load_settings("photos", learning_rate=0.1, max_epochs=3, **MODEL | settings)
    return Observer(settings, Spotlight, Detect())


def made_up_trials():
    """Stripes on displays that are wider than they are high, so that a crop shows."""
    images, rows = {}, []
    for number in range(16):
        pixels = (np.arange(12 * 20 * 3) * (number % 7 + 1) // (number % 5 + 2) + 9 * number) % 256
        images[f"{number}.png"] = Image.fromarray(pixels.astype(np.uint8).reshape(12, 20, 3))
        split, colour = "train" if number < 12 else "test", ["red", "green"][number // 2 % 2]
        rows.append((f"{number}.png", "stripes", number % 2, split, number % 4, colour, "007", "-"))
    columns = ["file", "target", "present", "split", "cue_place", "cue_colour", "code", "prompt"]
    return Trials(pd.DataFrame(rows, columns=columns), images=images)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    trials = Trials.read(made_up_trials().export(folder / "export"))
    for name, settings in {"crop": {}, "squash": {"preprocessing": "squash"}}.items():
        fitted = observer(**settings).fit(trials)
        fitted.save(folder / f"{name}.safetensors")
        fitted.run(trials, None).to_csv(folder / f"{name}.csv", index=False)
