"""A pretrained classifier from timm or torchvision, frozen, with its own preprocessing."""

import logging
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import timm
import timm.data
import torch
import torchvision
from PIL import Image
from torch import nn
from torchvision import transforms

from vizattn_core.data import hugging_face
from vizattn_core.data.frames import Framing, Size, Transform, as_size
from vizattn_core.data.weights import State, load_weights
from vizattn_core.engine.randomness import seeded
from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.storage import content_key

Fetched = TypeVar("Fetched")
RANDOM = Path("random")


@dataclass(frozen=True)
class Backbone:
    name: str
    model: nn.Module
    transform: Transform
    image_size: int | Size
    output_ids: tuple[str, ...]  # the WordNet id of each output; empty where unknown
    notes: tuple[str, ...] = ()  # on how a weights file was understood
    code_key: str = ""  # of a user's own model and transform
    reread: bool = False  # its pixels are not what its mean and spread suggest
    scaling: Transform | None = None  # to a tensor of the image's size; unknown for a user's own

    def framed(self, frame: Size, preprocessing: str) -> "Backbone":
        if self.scaling is None:  # a user's transform has the last word
            return self
        return replace(self, transform=Framing(frame, preprocessing, self.scaling))

    @cached_property
    def weights_key(self) -> str:
        """The same for the same weights, whichever file they came from."""
        state = self.model.state_dict()
        floats = (state[name] for name in sorted(state) if state[name].is_floating_point())
        return content_key([content_key(tensor.cpu().numpy()) for tensor in floats])


def load_backbone(
    name: str,
    weights: Path | None = None,
    image_size: int | Size | None = None,
    squash: bool = False,
) -> Backbone:
    """`name` is timm's, `torchvision/NAME` or `hf/NAME`. `weights` is a file, or "random"."""
    library = name.partition("/")[0]
    libraries: dict = {
        "torchvision": _from_torchvision,
        "hf": partial(_from_hugging_face, squash=squash),
    }
    load = libraries.get(library, _from_timm)
    with seeded(0):  # so that random weights are the same in every process
        model, config, transform, ids = load(name, weights is None, image_size)
    notes: tuple[str, ...] = ()
    if weights and weights != RANDOM:
        has_last_layer, notes = load_weights(model, name, weights, _as_fetched)
        ids = ids if has_last_layer else []
    size = image_size if isinstance(image_size, tuple) else config["input_size"][-1]
    scaling = config.get("scaling") or standard_scaling(config)
    if squash or isinstance(size, tuple):
        transform = Framing(as_size(size), "squash" if squash else "model", scaling)
    frozen = model.eval().requires_grad_(False)
    reread = config.get("reread", False)
    return Backbone(name, frozen, transform, size, tuple(ids), notes, "", reread, scaling)


def standard_scaling(config: dict) -> Transform:
    normalise = transforms.Normalize(config["mean"], config["std"])
    return transforms.Compose([transforms.ToTensor(), normalise])


def standard_transform(config: dict, size: int | Size, squash: bool) -> Transform:
    """A bicubic resize: of the whole image or, as timm does it, with a crop of the centre."""
    if squash or isinstance(size, tuple):
        return Framing(as_size(size), "squash" if squash else "model", standard_scaling(config))
    cropped: dict = {"interpolation": "bicubic"} | config | {"input_size": (3, size, size)}
    return timm.data.create_transform(**cropped)


def _side(size: int | Size | None) -> int | None:
    return min(size) if isinstance(size, tuple) else size


Loaded = tuple[nn.Module, dict, Transform, Sequence[str]]


@cache  # timm reads 22,000 definitions along with them
def _imagenet_ids(subset: str = "imagenet-1k") -> tuple[str, ...]:
    return tuple(timm.data.ImageNetInfo(subset).label_names())


def _from_timm(name: str, pretrained: bool, size: int | Size | None) -> Loaded:
    name = name.removeprefix("timm/")
    known = timm.list_pretrained()
    if name not in known and name not in timm.list_models():
        raise VizattnError(
            f"timm has no model {name!r}.{did_you_mean(name, known)} "
            "torchvision's are named like torchvision/vgg16."
        )
    resizable = getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
    options: dict = {"img_size": as_size(size)[::-1]} if size and resizable else {}
    model = _fetch(name, lambda: timm.create_model(name, pretrained=pretrained, **options))
    config = timm.data.resolve_data_config({"img_size": _side(size)}, model=model)
    subset = timm.data.infer_imagenet_subset(model)
    ids = _imagenet_ids(subset) if subset else ()
    return model, config, timm.data.create_transform(**config), ids


def _from_torchvision(name: str, pretrained: bool, size: int | Size | None) -> Loaded:
    architecture, _, tag = name.removeprefix("torchvision/").partition(".")
    known = torchvision.models.list_models(torchvision.models)
    if architecture not in known:
        hint = did_you_mean(architecture, known)
        raise VizattnError(f"torchvision has no classifier {architecture!r}.{hint}")
    choices = torchvision.models.get_model_weights(architecture).__members__
    if not (published := choices.get(tag.upper() or "DEFAULT")):
        raise VizattnError(f"{architecture} has no weights {tag!r}, only {', '.join(choices)}.")
    own = published.transforms()
    # What torchvision sets by itself only when it fetches the weights.
    options: dict = {"weights": published} if pretrained else {}
    if not pretrained and architecture in ("googlenet", "inception_v3"):
        options = {"transform_input": True, "aux_logits": False, "init_weights": False}
    if not pretrained and architecture.startswith("vit_"):
        options = {"image_size": own.crop_size[0]}
    model = _fetch(name, lambda: torchvision.models.get_model(architecture, **options))
    side = _side(size) or own.crop_size[0]
    resize = round(own.resize_size[0] * side / own.crop_size[0])
    config = {"input_size": (3, side, side), "mean": own.mean, "std": own.std}
    transform = published.transforms(crop_size=side, resize_size=resize)
    return model, config, transform, _imagenet_ids()


def _from_hugging_face(
    name: str, pretrained: bool, size: int | Size | None, squash: bool
) -> Loaded:
    model, processor, ids = _fetch(name, lambda: hugging_face.load(name, pretrained))
    usual = hugging_face.transform(processor)
    scaling = hugging_face.scaling(processor)
    photo = Image.effect_mandelbrot((90, 60), (-2, -1, 1, 1), 20)
    photo = Image.merge("RGB", [photo, photo.rotate(180), photo.point(lambda grey: 255 - grey)])
    transform = hugging_face.transform(processor, _side(size))
    if squash:
        transform = Framing(as_size(size or usual(photo).shape[-1]), "squash", scaling)
    pixels = transform(photo)
    config = {name: getattr(processor, f"image_{name}", None) or 1 for name in ("mean", "std")}
    config["input_size"] = tuple(pixels.shape)
    reread = False
    if squash or pixels.shape != usual(photo).shape:
        standard = standard_transform(
            config, (pixels.shape[2], pixels.shape[1]) if squash else pixels.shape[2], squash
        )
        reread = not torch.allclose(pixels, standard(photo), atol=1e-3)
    return model, config | {"reread": reread, "scaling": scaling}, transform, ids


def _fetch(name: str, create: Callable[[], Fetched]) -> Fetched:
    # The hub's client logs each of its retries, which would bury the one line below.
    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)
    try:
        return create()
    except VizattnError:
        raise
    except Exception as error:  # each hub's client has errors of its own
        causes = "".join(traceback.format_exception(error, limit=0))
        if not re.search("Connect|Timeout|URLError|Offline|LocalEntryNotFound|Proxy", causes):
            raise VizattnError(f"{name} could not be loaded: {error!r}") from error
        raise VizattnError(
            f"Could not get the weights of {name} from the model hub ({type(error).__name__}). "
            "Check the connection, or give a local file with -p weights FILE."
        ) from error


def _as_fetched(state: State, model: nn.Module) -> State:
    """Update a published file's names and shapes, as its library does after fetching it."""
    if hasattr(model, "from_pretrained"):
        return hugging_face.as_fetched(state, model)
    if isinstance(model, torchvision.models.DenseNet):
        return {re.sub(r"(norm|conv)\.([12])\.", r"\1\2.", key): state[key] for key in state}
    update = getattr(sys.modules[type(model).__module__], "checkpoint_filter_fn", None)
    return update(state, model) if update else state
