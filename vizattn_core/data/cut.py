"""Cutting a classifier into a front (image → h) and a head (h → logits), Eqs. 14 and 15.

h always has its channels last, as in the thesis: (height, width, channels) or (tokens, channels).
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from vizattn_core.data.backbone import Backbone
from vizattn_core.data.parts import ANSWER, PIXELS, Point, Replayed, traced
from vizattn_core.data.probing import Probe, agree, answer_in
from vizattn_core.engine.model import Head, MeanPool, Stages
from vizattn_core.engine.sparse import SkipZeros, has_large_layers
from vizattn_core.engine.state import copy_of
from vizattn_core.errors import VizattnError, did_you_mean

Axes = tuple[int, ...]


@dataclass(frozen=True)
class Cut:
    backbone: Backbone
    layers: tuple[str, ...]  # the places of attention, in the model's order
    front: nn.Module  # up to the first
    head: Head
    examples: tuple[Tensor, ...]  # h at each place, for two images of noise
    pixel_shape: tuple[int, ...]
    memory_format: torch.memory_format  # of pixels: the fastest that the front takes
    reread: bool = False  # its axes or its logits are not what their shapes suggest

    @property
    def layer(self) -> str:
        return self.layers[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one image's h, as the front gives it."""
        return tuple(self.examples[0].shape[1:])

    @torch.no_grad()
    def shapes_at(self, width: int, height: int) -> list[tuple[int, ...]]:
        """Of h at each place, for an input of another size. Empty if the model cannot take that."""
        model, front, head = self._on_cpu
        generator = torch.Generator().manual_seed(0)
        image = torch.randn(1, self.pixel_shape[0], height, width, generator=generator)
        try:
            found = [front(image.clone())]
            for stage in head.stages():
                found.append(stage(found[-1].clone()))
            logits = head.last(found.pop())
            whole = answer_in(self.backbone.name, len(self.backbone.output_ids), model(image))
        except Exception:  # a model's own code may raise anything
            return []
        is_right = any(
            agree(one, whole) for one in (logits, logits.softmax(1), logits.log_softmax(1))
        )
        is_grid = all(h.ndim == 4 for h in found)  # tokens do not say where each of them lies
        return [tuple(h.shape[1:]) for h in found] if is_right and is_grid else []

    @cached_property
    def _on_cpu(self) -> tuple[nn.Module, nn.Module, Head]:
        parts = copy_of(nn.ModuleList([self.backbone.model, self.front, self.head])).cpu()
        return parts[0], parts[1], cast(Head, parts[2])


class Part(nn.Module):
    """A part of the model, between tensors that are (images, *positions, channels).

    `before` and `after` are the orders of axes that lead there from the model's own. `packed`
    copies h into the usual order in memory, which a model that calls `view` needs.
    """

    def __init__(self, part: nn.Module, before: Axes, after: Axes, packed: bool, log: bool) -> None:
        super().__init__()
        self.part = part
        self.after = after
        self.packed = packed
        self.log = log
        self.back = np.argsort(before).tolist()

    def forward(self, x: Tensor) -> Tensor:
        images = len(x)
        if self.back:
            x = x.permute(self.back)
        x = self.part(x.contiguous() if self.packed else x)
        x = x.permute(self.after) if self.after else x.reshape(images, -1)  # `squeeze` drops a 1
        return x.clamp(min=torch.finfo(x.dtype).tiny).log() if self.log else x


@torch.no_grad()
def cut_backbone(backbone: Backbone, layer: str | Sequence[str] | None = None) -> Cut:
    """Cut after `layer`, by default the last with positions, and check against the uncut model."""
    model = backbone.model
    probe = Probe(backbone)
    layers = _choose_layers(probe, layer)
    expected = probe.answer
    is_probability = False
    impossible = f"{backbone.name} cannot be cut after {' and '.join(map(repr, layers))}"
    if last := _last_linear(model, probe):
        if layers[-1] not in list(probe.calls)[: list(probe.calls).index(last)]:
            raise VizattnError(f"{impossible}: no layers would follow. Choose an earlier layer.")
        linear = cast(nn.Linear, model.get_submodule(last))
        expected = probe.calls[last][0]
        weight: Tensor = linear.weight
        bias: Tensor = torch.zeros(len(weight)) if linear.bias is None else linear.bias
    else:  # its answer stands for the penultimate layer, as a model without a classifier's does
        weight = torch.eye(expected.shape[1])
        bias = torch.zeros(expected.shape[1])
        is_probability = bool(backbone.output_ids) and agree(expected.log().softmax(1), expected)
        expected = expected.clamp(min=torch.finfo().tiny).log() if is_probability else expected
    if backbone.output_ids and len(backbone.output_ids) != len(weight):
        raise VizattnError(
            f"output_ids has {len(backbone.output_ids)} ids, and the model {len(weight)} outputs. "
            "Give one for each, in order."
        )

    points = [PIXELS, *map(Point, layers), Point(last, before=True) if last else ANSWER]
    axes = [(), *(probe.axes(name) or () for name in layers), ()]
    unusual = any(map(probe.is_unusual, layers))
    splits = _ways_to_split(model, points, probe, axes)
    attempts = ((parts, packed) for parts in splits for packed in (False, True))
    for parts, packed in attempts:
        with suppress(RuntimeError, TypeError, AttributeError, AssertionError, ValueError):
            ends = zip(parts, pairwise(axes), strict=True)
            front, *stages = (Part(p, a, b, packed, is_probability and not b) for p, (a, b) in ends)
            examples = [front(probe.images.clone()).contiguous()]
            for stage in stages[:-1]:
                examples.append(stage(examples[-1].clone()).contiguous())
            necks = [*stages[:-1], _quickest(stages[-1], examples[-1])]
            head = Head(necks[0] if len(necks) == 1 else Stages(*necks), weight, bias)
            if agree(head(examples[0].clone()), expected):
                layout = _memory_format(front.eval(), probe.images)
                return Cut(
                    backbone,
                    layers,
                    front,
                    head,
                    tuple(examples),
                    probe.pixel_shape,
                    layout,
                    is_probability or unusual,
                )
    raise VizattnError(
        f"{impossible}: its parts do not give the whole model's outputs, as when a skip "
        "connection passes around the layer. Cut after a whole block."
    )


def _quickest(neck: nn.Module, h: Tensor) -> nn.Module:
    noise = torch.rand(h.shape, generator=torch.Generator().manual_seed(0)) - 0.5
    if all(agree(neck(scale * noise), MeanPool()(scale * noise)) for scale in (1, 100)):
        return MeanPool()
    return SkipZeros(neck) if has_large_layers(neck) else neck


def _ways_to_split(
    model: nn.Module, points: list[Point], probe: Probe, axes: list[Axes]
) -> Iterator[list[nn.Module]]:
    try:
        parts = traced(model, points)
    except Exception:  # tracing runs the model's own code, which may raise anything
        parts = []
    if parts:
        yield parts
    spans = zip(pairwise(points), axes, strict=False)
    yield [
        Replayed(model, start, end, probe.others, probe.pick, batch_axis=order[0] if order else 0)
        for (start, end), order in spans
    ]


def _memory_format(front: nn.Module, images: Tensor) -> torch.memory_format:
    try:
        trial = copy_of(front).to(memory_format=torch.channels_last)  # type: ignore
        trial(images.contiguous(memory_format=torch.channels_last))
    except RuntimeError:  # it calls `view`
        return torch.contiguous_format
    return torch.channels_last


def _last_linear(model: nn.Module, probe: Probe) -> str | None:
    """The linear layer whose output is the model's, but for a softmax."""
    for name, outputs in reversed(probe.calls.items()):
        if isinstance(model.get_submodule(name), nn.Linear) and len(outputs) == 1:
            forms = outputs[0], outputs[0].softmax(-1), outputs[0].log_softmax(-1)
            if any(agree(form, probe.answer) for form in forms):
                return name
    return None


def _choose_layers(probe: Probe, layer: str | Sequence[str] | None) -> tuple[str, ...]:
    model, calls = probe.name, probe.calls
    top = f"Its top layers are {', '.join(name for name in calls if '.' not in name)}."
    if not layer:
        plain = (n for n in reversed(calls) if len(calls[n]) == 1 and torch.is_tensor(calls[n][0]))
        if not (last := next(filter(probe.has_positions, plain), None)):
            probe.blame_torchscript("cannot be cut, and no other layer has positions")
            raise VizattnError(f"No layer of {model} has positions. Name one with layer. {top}")
        return (last,)
    named = [layer] if isinstance(layer, str) else list(layer)
    for name in named:
        if name not in calls:
            probe.blame_torchscript(f"cannot be cut after {name!r}", around=name)
            raise VizattnError(f"{model} has no layer {name!r}.{did_you_mean(name, calls)} {top}")
        if len(calls[name]) > 1 or not probe.axes(name):
            cause = "is run more than once" if len(calls[name]) > 1 else "has no axis for the batch"
            raise VizattnError(f"In {model}, {name!r} {cause}. Cut after its block instead.")
    return tuple(name for name in calls if name in named)
