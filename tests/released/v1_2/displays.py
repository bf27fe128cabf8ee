"""A user's program, written against release 1.2.0, which filled cache/ and wrote displays.json."""

import pandas as pd
from PIL import Image

from vizattn_core import Observer, Trials, load_settings

NAMES = ["0.ppm", "1.ppm", "2.ppm"]


def logits(folder, preprocessing):
    """The first outputs for each file, and then for each of them as a wide image in memory."""
    small = {"backbone": "test_resnet", "weights": "random", "image_size": 64, "device": "cpu"}
    settings = load_settings("photos", preprocessing=preprocessing, precision="float32", **small)
    table = pd.DataFrame({"file": NAMES, "target": "tabby"})
    images = {}
    for name in NAMES:
        with Image.open(folder / name) as image:
            images[name] = image.crop((0, 0, 32, 20))
    lists = [Trials(table, folder), Trials(table, images=images)]
    return [Observer(settings).logits(trials, None)[:, :8].tolist() for trials in lists]
