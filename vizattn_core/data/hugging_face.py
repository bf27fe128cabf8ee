"""A vision model of Hugging Face's `transformers`, with or without a classifier."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import timm.data
from PIL import Image
from torch import Tensor, nn

from vizattn_core.errors import VizattnError, first_few

PREFIX = "hf/"


class FirstToken(nn.Module):
    """In place of a pooler that a checkpoint lacks. DINO's features are its class token."""

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens[:, 0]


def load(name: str, pretrained: bool) -> tuple[nn.Module, Any, list[str]]:
    """The model, its image processor, and its outputs' ids."""
    try:
        import transformers
    except ImportError:
        raise VizattnError(
            f"{name} needs transformers: install vizattn with its extra [hf]."
        ) from None
    name, missing = name.removeprefix(PREFIX), list[str]()
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    classifies = any("ForImageClassification" in kind for kind in config.architectures or ())
    kind: Any = (
        transformers.AutoModelForImageClassification if classifies else transformers.AutoModel
    )
    if pretrained:
        model, found = kind.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
        missing = sorted(key for key in found["missing_keys"] if "num_batches_tracked" not in key)
    else:
        model = kind.from_config(config)
    if any(key.startswith("pooler.") for key in missing):
        model.pooler = FirstToken()
    if untrained := [
        key for key in missing if not key.startswith("pooler.") and "mask_token" not in key
    ]:
        raise VizattnError(
            f"{name} has no weights for {first_few(untrained, 3)}. Name another model."
        )
    if not classifies and hasattr(model, "text_model"):  # as CLIP, which has a tower for each
        model = model.vision_model
    processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    labels = [config.id2label[index] for index in sorted(config.id2label)] if classifies else []
    return model.float(), processor, _ids(labels)


def transform(processor: Any, size: int | None = None) -> Callable[[Image.Image], Tensor]:
    """The processor's own preprocessing, at this size."""
    usual = _pixels(processor, Image.new("RGB", (256, 256))).shape[-1]
    processor = copy.deepcopy(processor)
    size = size or usual
    for sizes in filter(None, (getattr(processor, name, None) for name in ("size", "crop_size"))):
        for side, length in dict(sizes).items():
            sizes[side] = length and round(length * size / usual)
    return partial(_pixels, processor)


def scaling(processor: Any) -> Callable[[Image.Image], Tensor]:
    """The processor's own colours, for an image that has its size already."""
    processor = copy.deepcopy(processor)
    processor.do_resize = processor.do_center_crop = False
    return partial(_pixels, processor)


def _pixels(processor: Any, image: Image.Image) -> Tensor:
    return processor(image, return_tensors="pt")["pixel_values"][0]


def as_fetched(state: dict[str, Tensor], model: Any) -> dict[str, Tensor]:
    """The weights of a saved model, under the names that `transformers` gives them on loading."""
    options = {"config": model.config, "ignore_mismatched_sizes": True, "output_loading_info": True}
    loaded, found = type(model).from_pretrained(None, state_dict=state, **options)
    absent = {*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])}
    return {key: value for key, value in loaded.state_dict().items() if key not in absent}


def _ids(labels: list[str]) -> list[str]:
    """WordNet ids where the labels are ImageNet's names in ImageNet's order, else the labels."""
    imagenet = timm.data.ImageNetInfo()
    if len(labels) != imagenet.num_classes():
        return labels
    same = sum(
        label.split(",")[0].lower() == imagenet.index_to_description(index).split(",")[0].lower()
        for index, label in enumerate(labels)
    )
    return imagenet.label_names() if same > 0.95 * len(labels) else labels  # a few are respelt
