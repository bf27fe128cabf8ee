"""A bank of frozen features, the I of Eq. 2, stored in chunks so that work resumes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from tqdm import tqdm

from vizattn_core.data.backbone import load_backbone
from vizattn_core.data.cut import cut_backbone
from vizattn_core.data.images import needs_conversion, read_image
from vizattn_core.errors import VizattnError
from vizattn_core.storage import cache_path, content_key, file_key, remember

KIND = "caption-features"
CHUNK = 250


class Features:
    """Photos' features, read from disk on demand, since COCO's would not fit in memory."""

    def __init__(self, keys: Sequence[str], count: int) -> None:
        self.key, self._count = content_key(keys), count
        self._files = [safe_open(cache_path(KIND, key), framework="numpy") for key in keys]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: Iterable[int]) -> Tensor:
        places = (divmod(int(row), CHUNK) for row in rows)
        grids = [self._files[chunk].get_slice("grids")[i : i + 1] for chunk, i in places]
        return torch.from_numpy(np.concatenate(grids)).float().permute(0, 3, 1, 2)  # (B, C, H, W)


class Encoder:
    """A network's front, cut after its last grid of features."""

    def __init__(
        self, name: str, weights: Path | None, image_size: int, device: torch.device
    ) -> None:
        self.backbone, self.device = load_backbone(name, weights, image_size, squash=True), device
        self.key = content_key(name, self.backbone.weights_key, image_size)
        cut = cut_backbone(self.backbone)
        if len(cut.shape) != 3:
            raise VizattnError(
                f"{name} gives tokens, and Eq. 2 needs a grid of features. Name a convolutional "
                "network, such as resnet101."
            )
        self.front = cut.front.to(device, memory_format=torch.channels_last)  # type: ignore

    def __call__(self, photos: Sequence[Path]) -> Features:
        keys = []
        for start in tqdm(range(0, len(photos), CHUNK), "Features", disable=None):
            chunk = photos[start : start + CHUNK]
            keys.append(content_key(self.key, list(map(_photo_key, chunk))))
            remember(KIND, keys[-1], lambda: {"grids": self._extract(chunk)})  # noqa: B023
        return Features(keys, len(photos))

    @torch.inference_mode()
    def _extract(self, photos: Sequence[Path]) -> np.ndarray:
        pixels = torch.stack([self.backbone.transform(read_image(photo)) for photo in photos])
        grids = [
            self.front(batch.to(self.device, memory_format=torch.channels_last)).cpu()
            for batch in pixels.split(10)
        ]
        return torch.cat(grids).half().numpy()  # (N, H, W, C)


def _photo_key(photo: Path) -> str:
    # Release 1.0.0 misread the converted photos, so what it stored for them must not match.
    return file_key(photo) + ("|converted" if needs_conversion(photo) else "")
