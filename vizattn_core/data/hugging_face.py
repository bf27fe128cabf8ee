"""A vision model of Hugging Face's `transformers`, with or without a classifier."""

from collections.abc import Callable
from functools import partial
from typing import Any

import timm.data
from PIL import Image
from torch import Tensor, nn

from vizattn_core.errors import VizattnError

PREFIX = "hf/"


def load(name: str, pretrained: bool) -> tuple[nn.Module, dict, Callable, list[str]]:
    """The model, its input's size and scaling, its own preprocessing, and its outputs' ids."""
    try:
        import transformers
    except ImportError:
        raise VizattnError(
            f"{name} needs transformers: install vizattn with its extra [hf]."
        ) from None
    name = name.removeprefix(PREFIX)
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    classifies = any("ForImageClassification" in kind for kind in config.architectures or ())
    kind: Any = (
        transformers.AutoModelForImageClassification if classifies else transformers.AutoModel
    )
    model = (
        kind.from_pretrained(name, trust_remote_code=False)
        if pretrained
        else kind.from_config(config)
    )
    processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    transform = partial(_pixels, processor)
    shape = tuple(transform(Image.new("RGB", (256, 256))).shape)
    scaling = {"input_size": shape, "mean": processor.image_mean, "std": processor.image_std}
    labels = [config.id2label[index] for index in sorted(config.id2label)] if classifies else []
    return model.float(), scaling, transform, _ids(labels)


def _pixels(processor: Any, image: Image.Image) -> Tensor:
    return processor(image, return_tensors="pt")["pixel_values"][0]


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
