"""A bank of frozen features, the I of Eq. 2, stored in chunks so that work resumes."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from safetensors import safe_open
from torch import Tensor
from tqdm import tqdm

from vizattn_chapters.captioner.pictures import read_images, shows_background
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.captioner.store import Arrays, edits, once
from vizattn_core import Observer, Trials, VizattnError, load_settings
from vizattn_core.storage import cache_path, content_key

EDITS = edits(__file__)
KIND = "caption-features"
CHUNK = 250


class Features:
    """Photos' features, read from disk on demand, since COCO's would not fit in memory."""

    def __init__(self, keys: Sequence[str], count: int) -> None:
        self.key = content_key(keys)
        self._count = count
        self._files = [safe_open(cache_path(KIND, key), framework="numpy") for key in keys]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: Iterable[int]) -> Tensor:
        places = (divmod(int(row), CHUNK) for row in rows)
        grids = [self._files[chunk].get_slice("grids")[i : i + 1] for chunk, i in places]
        return torch.from_numpy(np.concatenate(grids)).float().permute(0, 3, 1, 2)  # (B, C, H, W)


class Encoder:
    """A network's front, cut after its last grid of features."""

    def __init__(self, settings: SweepSettings) -> None:
        model = settings.model_dump(include={"backbone", "weights", "image_size", "device"})
        observer = Observer(load_settings("photos", preprocessing="squash", **model))
        if len(observer.shapes[0]) != 3:
            raise VizattnError(
                f"{settings.backbone} gives tokens, and Eq. 2 needs a grid of features. Name a "
                "convolutional network, such as resnet101."
            )
        weights = observer.describe()["weights_key"]
        self.key = content_key(settings.backbone, weights, settings.image_size, *EDITS)
        self.device: torch.device = next(observer.head.parameters()).device
        self.transform = observer.transform
        blank = Trials(pd.DataFrame({"file": ["a"]}), images={"a": Image.new("RGB", (64, 64))})
        front = observer.to_torch(blank).get_submodule("front")
        self.front = front.to(self.device, memory_format=torch.channels_last)  # type: ignore

    def __call__(self, photos: Sequence[Path]) -> Features:
        keys = []
        for start in tqdm(range(0, len(photos), CHUNK), "Features", disable=None):
            chunk = photos[start : start + CHUNK]
            key = content_key(self.key, list(map(_photo_key, chunk)))
            once(KIND, key, partial(self._extract, chunk))
            keys.append(key)
        return Features(keys, len(photos))

    @torch.inference_mode()
    def _extract(self, photos: Sequence[Path]) -> Arrays:
        pixels = torch.stack([self.transform(photo) for photo in read_images(*photos)])
        grids = [
            self.front(batch.to(self.device, memory_format=torch.channels_last)).cpu()
            for batch in pixels.split(10)
        ]
        return {"grids": torch.cat(grids).half().numpy()}  # (N, H, W, C)


def _photo_key(path: Path) -> str:
    key = hashlib.sha256(path.read_bytes()).hexdigest()[:24]
    # Release 1.0.0 misread transparent photos, so what it stored for them must not match.
    return f"{key}|converted" if shows_background(path) else key
