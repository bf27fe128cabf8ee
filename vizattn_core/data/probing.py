"""Trying a model on a few made-up images, to learn its behaviour and its tensors' layout."""

from functools import cache, partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from vizattn_core.data.backbone import Backbone
from vizattn_core.data.frames import as_size
from vizattn_core.data.parts import first_tensor, record_calls, tensors_in
from vizattn_core.errors import VizattnError

CLEAR = 0.2  # how plainly an axis must follow the image's halves, to count as one of positions
# Which argument of each of these operations says that it is training.
TRAINING_SWITCHES = {"aten::batch_norm": 5, "aten::dropout": 2, "aten::feature_dropout": 2}


def agree(actual: Tensor, expected: Tensor) -> bool:
    tolerance = 1e-4 * expected.abs().max()
    return actual.shape == expected.shape and bool((actual - expected).abs().max() <= tolerance)


class Probe:
    """The model's answer for two `images`, and each layer's outputs in `calls`.

    It refuses a model whose answer for an image is not fixed by that image.
    """

    def __init__(self, backbone: Backbone) -> None:
        self.name = backbone.name
        self._model = backbone.model
        size = backbone.image_size
        self.pixel_shape = tuple(backbone.transform(Image.new("RGB", as_size(size))).shape)
        generator = torch.Generator().manual_seed(0)
        self.images, self.others = torch.randn(2, 2, *self.pixel_shape, generator=generator)
        self.pick = partial(answer_in, self.name, len(backbone.output_ids))
        try:
            output, self.calls = record_calls(self._model, self.images, _copied)
            # The first image with each of its halves replaced, and then as it is.
            self._changed = record_calls(self._model, self._halves_replaced(), _copied)
        except (RuntimeError, AssertionError, ValueError, TypeError, IndexError) as error:
            if "TorchScript" in str(error):
                self.blame_torchscript(
                    f"fails on a batch of {size} px images. A trace may hold only for the size of "
                    "batch and image that it was made with"
                )
            cause = str(error).partition("\n")[0]
            raise VizattnError(
                f"{self.name} does not take {size} px images ({cause}). Change image_size or, for "
                "a model of your own, its transform."
            ) from error
        self.answer = self.pick(output)
        self.axes = cache(self._axes)
        self._require_one_answer_for_an_image()

    def _torchscript_parts(self, around: str = "") -> dict[str, torch.jit.ScriptModule]:
        """The outermost ones or, given a layer, the one that is it or holds it."""
        found: dict[str, torch.jit.ScriptModule] = {}
        for name, part in self._model.named_modules():
            is_inner = any(name.startswith(f"{outer}.") for outer in found)
            if isinstance(part, torch.jit.ScriptModule) and not is_inner:
                found[name] = part
        return {
            n: part for n, part in found.items() if not around or f"{around}.".startswith(f"{n}.")
        }

    def blame_torchscript(self, problem: str, around: str = "") -> None:
        """Refuse the model if it has a traced or scripted part, at all or `around` this layer."""
        if parts := self._torchscript_parts(around):
            raise VizattnError(
                f"The TorchScript part of {self.name} ({', '.join(parts)}) {problem}. Give the "
                "model with the module that was traced or scripted in its place."
            )

    def _traced_in_training(self) -> bool:
        """Whether a trace holds a dropout or a batch normalisation that is switched on for good."""
        for part in self._torchscript_parts().values():
            graph = getattr(part, "inlined_graph", None)  # a container has none
            for kind, switch in TRAINING_SWITCHES.items():
                nodes = graph.findAllNodes(kind) if graph else []
                if any(node.inputsAt(switch).toIValue() for node in nodes):
                    return True
        return False

    def _halves_replaced(self) -> Tensor:
        batch = self.images[[0] * 5]
        other = 2 * self.others[0] + 1
        rows, columns = (length // 2 for length in self.pixel_shape[-2:])
        halves = [(slice(rows), slice(None)), (slice(rows, None), slice(None))]
        halves += [(slice(None), slice(columns)), (slice(None), slice(columns, None))]
        for image, half in zip(batch, halves, strict=False):
            image[..., half[0], half[1]] = other[..., half[0], half[1]]
        return batch

    def _require_one_answer_for_an_image(self) -> None:
        if not self.answer.isfinite().all():
            raise VizattnError(f"The outputs of {self.name} are not finite. Check its weights.")
        if agree(self.pick(self._changed[0])[-1], self.answer[0]):
            return
        if self._traced_in_training():
            self.blame_torchscript("was traced in training mode, which eval() cannot undo")
        if not agree(self.pick(self._model(self.images.clone())), self.answer):
            raise VizattnError(
                f"{self.name} is random in eval mode: the same images gave other outputs. Look for "
                "a dropout that is not given training=self.training."
            )
        raise VizattnError(
            f"The answer of {self.name} for one image depends on the rest of its batch. Look for a "
            "batch normalisation without running statistics, or a mean over the first axis."
        )

    def _axes(self, layer: str) -> tuple[int, ...] | None:
        """The order of axes that makes a layer's output (images, *positions, channels), if any."""
        two = first_tensor(self.calls.get(layer, [])[-1:])  # for two images, and for five
        five = first_tensor(self._changed[1].get(layer, [])[-1:])
        if two is None or five is None or two.ndim != five.ndim:
            return None
        grown = [axis for axis in range(two.ndim) if two.shape[axis] != five.shape[axis]]
        if len(grown) != 1 or (two.shape[grown[0]], five.shape[grown[0]]) != (2, 5):
            return None  # as where windows are stacked along the batch
        rest = [axis for axis in range(two.ndim) if axis not in grown]
        if len(rest) > 1 and self._has_channels_first(five.movedim(grown[0], 0).float()):
            rest = [*rest[1:], rest[0]]
        return *grown, *rest

    def _has_channels_first(self, changed: Tensor) -> bool:
        """Along an axis of positions, h changes most on the side where the image did."""
        top, bottom, left, right = (changed[:4] - changed[4]).abs()

        def follows(axis: int) -> float:
            halves = [(a - b).movedim(axis, 0).chunk(2) for a, b in [(top, bottom), (left, right)]]
            contrasts = [abs(float(one[0].mean() - one[-1].mean())) for one in halves]
            return max(contrasts) / (float((top + bottom).mean()) + 1e-30)

        if top.shape[1:] == (1, 1):  # a single position, which has no sides
            return True
        first, last = follows(0), follows(-1)
        if len(top) > 1 and max(first, last) > max(CLEAR, 3 * min(first, last)):
            return last > first
        if top.ndim != 3:
            return False
        # Where every position sees the whole image, only the grid's shape can tell.
        a, b, c = top.shape
        height, width = self.pixel_shape[-2:]
        return abs(b * width - c * height) / max(b, c) <= abs(a * width - b * height) / max(a, b)

    def is_unusual(self, layer: str) -> bool:
        """Whether its channels are not last, or for a grid first, unless its shape shows it."""
        shape = tensors_in(self.calls[layer])[0].shape
        square = len(set(self.pixel_shape[-2:])) == 1
        first = len(shape) == 4 and not (square and shape[1] == shape[2] != shape[3])
        return self.axes(layer) != ((0, 2, 3, 1) if first else tuple(range(len(shape))))

    def has_positions(self, layer: str) -> bool:
        shape = self.calls[layer][0].shape
        axes = self.axes(layer)
        return axes is not None and any(shape[axis] > 1 for axis in axes[1:-1])


def _copied(output: Any) -> Any:
    return output.clone() if isinstance(output, Tensor) else output  # the next layer may change it


def answer_in(model: str, outputs: int, returned: Any) -> Tensor:
    """(images, values) from what a model returns: its logits or, lacking those, its features."""
    named = (
        [returned.get(n) for n in ("logits", "pooler_output")] if hasattr(returned, "get") else []
    )
    found = tensors_in(named)[:1] or tensors_in(returned)
    if outputs and len(found) > 1:
        found = [one for one in found if one.shape[1:] == (outputs,)] or found
    if not found or (outputs and len(found) > 1):
        raise VizattnError(
            f"{model} returns"
            f" {'several tensors that could be its logits' if found else 'no tensor'}. "
            "Wrap it in a module whose forward returns the logits alone."
        )
    values = found[0]
    if values.ndim == 3:  # tokens
        return values.mean(1)
    return values.mean((2, 3)) if values.ndim == 4 else values
