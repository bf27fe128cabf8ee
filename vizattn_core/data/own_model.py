"""A researcher's own `nn.Module`, or own transform, as a backbone."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import timm.data
import torch
from PIL import Image
from torch import Tensor, nn

from vizattn_core.data.backbone import Backbone, standard_scaling, standard_transform
from vizattn_core.data.cut import Cut
from vizattn_core.data.folders import Photo
from vizattn_core.data.frames import Size, Transform
from vizattn_core.data.images import read_image
from vizattn_core.engine.randomness import seeded
from vizattn_core.engine.state import copy_of
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.fingerprint import fingerprint, verified

USUAL: dict = {
    "input_size": (3, 224, 224),
    "mean": timm.data.IMAGENET_DEFAULT_MEAN,
    "std": timm.data.IMAGENET_DEFAULT_STD,
}


@dataclass(frozen=True)
class OwnModel:
    """A frozen copy, so that the original is never changed, and later edits of it do not count."""

    model: nn.Module
    transform: Transform | None
    output_ids: tuple[str, ...]

    @classmethod
    def of(
        cls, model: nn.Module, transform: Transform | None, output_ids: Sequence[str] | None
    ) -> "OwnModel":
        if not isinstance(model, nn.Module):
            raise VizattnError(
                f"model must be an nn.Module, not {type(model).__name__}. To name a published "
                "one, use the setting backbone."
            )
        ids = tuple(map(str, () if output_ids is None else output_ids))
        if twice := [id for id, count in Counter(ids).items() if count > 1]:
            raise VizattnError(f"output_ids names {first_few(twice)} twice. Give each output one.")
        return cls(_frozen_copy(model), transform, ids)

    def backbone(self, image_size: int | Size | None, squash: bool) -> Backbone:
        """Without a transform: timm's for a timm model, and otherwise ImageNet's usual one."""
        model = copy_of(self.model)  # a study moves its own to its device
        config = USUAL
        if hasattr(model, "pretrained_cfg"):
            config = timm.data.resolve_data_config({}, model=model)
        size = image_size or config["input_size"][-1]
        transform = self.transform or standard_transform(config, size, squash)
        size = _checked_size(transform) if self.transform else size
        code = fingerprint(self.model, self.transform or (config, size, squash))
        scaling = None if self.transform else standard_scaling(config)
        name = type(model).__name__
        return Backbone(name, model, transform, size, self.output_ids, (), code, scaling=scaling)


def with_transform(backbone: Backbone, transform: Transform) -> Backbone:
    """A published model, behind a user's transform."""
    size, code = _checked_size(transform), fingerprint(transform)
    return replace(backbone, transform=transform, image_size=size, code_key=code, scaling=None)


def _frozen_copy(model: nn.Module) -> nn.Module:
    if isinstance(model, torch.jit.ScriptModule):
        raise VizattnError("A TorchScript model cannot be cut. Give the module that was scripted.")
    if any(map(nn.parameter.is_lazy, [*model.parameters(), *model.buffers()])):
        raise VizattnError("The model has lazy layers that are not initialised. Load its weights.")
    try:
        frozen = copy_of(getattr(model, "_orig_mod", model))  # without torch.compile's wrapper
    except Exception as error:  # it may hold anything
        raise VizattnError(
            f"The model cannot be copied: {error!r}. Remove what that names."
        ) from error
    frozen.to("cpu", torch.float32).requires_grad_(False).eval()  # a user's may return nothing
    for part in frozen.modules():
        if isinstance(part, nn.DataParallel):
            part.device_ids = []  # it then only calls its module, wherever that lies
    return frozen


@torch.no_grad()
def verified_code(cut: Cut, photos: Sequence[Photo]) -> str:
    """The model's `code_key` while it still gives a few of these photos what it gave them then."""
    images = []
    for photo in photos[:: max(1, len(photos) // 3)][:3]:
        with suppress(VizattnError):  # extraction names an unreadable photo
            images.append(read_image(photo.path))

    def outputs() -> np.ndarray:
        pixels = torch.stack(list(map(cut.backbone.transform, images)))
        h = copy_of(cut.front).cpu()(pixels)
        return torch.cat([h.flatten(), copy_of(cut.head).cpu()(h.clone()).flatten()]).numpy()

    inputs = [cut.layers, *map(np.asarray, images)]
    return verified(cut.backbone.code_key, inputs, outputs) if images else cut.backbone.code_key


def _checked_size(transform: Transform) -> int:
    wide, tall = (
        Image.radial_gradient("L").convert("RGB").resize(s) for s in [(320, 300), (300, 340)]
    )
    outputs = []
    for seed, image in enumerate([wide, *[tall] * 8]):
        try:
            with seeded(seed):
                outputs.append(transform(image.rotate(20, translate=(40, 20))))
        except Exception as error:  # a user's code may raise anything
            raise VizattnError(f"transform raised {error!r}. It takes one PIL image.") from error
    first, second, *repeats = outputs
    if not isinstance(first, Tensor) or first.ndim != 3 or first.dtype != torch.float32:
        raise VizattnError(
            "transform must give a float32 tensor of (channels, height, width). End it with "
            "torchvision's ToTensor and Normalize."
        )
    if first.shape != second.shape:
        raise VizattnError("transform must give all photos one size. Add a CenterCrop.")
    if not all(torch.equal(second, again) for again in repeats):
        raise VizattnError(
            "transform is random. Give the one for evaluation, and pass any randomness as stimuli."
        )
    return first.shape[-1]
