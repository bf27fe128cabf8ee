"""The part of a model between two of its layers, as a module of its own."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from timm.layers import get_notrace_functions
from torch import Tensor, fx, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from vizattn_core.engine.state import copy_of


class Point(NamedTuple):
    """A layer's output or, with `before`, its input. The layer "" is the whole model."""

    layer: str
    before: bool = False


PIXELS, ANSWER = Point("", before=True), Point("")
_ONE_AT_A_TIME = threading.RLock()


def tensors_in(values: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def first_tensor(values: Any) -> Tensor | None:
    return next(iter(tensors_in(values)), None)


def traced(model: nn.Module, points: list[Point]) -> list[nn.Module]:
    """The part after each point but the last, holding only its own layers. Raises if fx fails."""
    wrapped = nn.Sequential(model)  # hides optional arguments from the tracer

    class Tracer(fx.Tracer):
        def is_leaf_module(self, _module: nn.Module, name: str) -> bool:
            # Tracing only the modules that enclose the cuts keeps most models traceable.
            return not any(f"0.{point.layer}".startswith(f"{name}.") for point in points)

    nodes = list(Tracer(autowrap_functions=tuple(get_notrace_functions())).trace(wrapped).nodes)
    calls = {node.target: node for node in nodes if node.op == "call_module"}

    def node_at(point: Point) -> fx.Node:
        if point == PIXELS:
            return nodes[0]
        call = calls[f"0.{point.layer}"]
        return call.all_input_nodes[0] if point.before else call

    def between(start: fx.Node, end: fx.Node) -> nn.Module:
        needed = {end}
        for node in reversed(nodes):
            if node in needed and node is not start:
                needed.update(node.all_input_nodes)
        if start is not nodes[0] and nodes[0] in needed:
            raise ValueError("something passes around the cut")
        graph = fx.Graph()
        copies = {start: graph.placeholder("x")}
        for node in nodes:
            if node in needed and node is not start:
                copies[node] = graph.node_copy(node, copies.__getitem__)
        graph.output(copies[end])
        return fx.GraphModule(wrapped, graph)

    marks = list(map(node_at, points))
    return [between(start, end) for start, end in pairwise(marks)]


class Replayed(nn.Module):
    """A part of any model: its own forward runs, with the layers before the part standing idle.

    They give zeros, so whatever passes around the start is lost: check against the whole model.
    `pick` takes the answer from what the model returns.
    """

    def __init__(
        self,
        model: nn.Module,
        start: Point,
        end: Point,
        probe: Tensor,
        pick: Callable,
        batch_axis: int,
    ) -> None:
        super().__init__()
        self.model = copy_of(model)
        self.end = end
        self.pick = pick
        self.batch_axis = batch_axis
        self.given = _Given()
        self.pixel_shape = probe.shape[1:] if start != PIXELS else None
        if start != PIXELS:
            for layer, output in _outputs_until(self.model, start.layer, probe).items():
                gives_h = layer is self.model.get_submodule(start.layer)
                layer.forward = _Idle(output, len(probe), self.given, gives_h)  # type: ignore

    def forward(self, x: Tensor) -> Tensor:
        with _ONE_AT_A_TIME:  # h and the hook belong to this call alone
            return self._replay(x)

    def _replay(self, x: Tensor) -> Tensor:
        self.given.h = x
        self.given.images = x.shape[self.batch_axis]
        pixels = (
            x if self.pixel_shape is None else x.new_zeros(self.given.images, *self.pixel_shape)
        )
        layer = self.model.get_submodule(self.end.layer)
        if self.end == ANSWER:
            hook = layer.register_forward_hook(lambda _, __, output: _stop(self.pick(output)))
        elif self.end.before:
            hook = layer.register_forward_pre_hook(lambda _, inputs: _stop(inputs))
        else:
            hook = layer.register_forward_hook(lambda _, __, output: _stop(output))
        try:
            self.model(pixels)
        except _Reached as reached:
            return reached.args[0]
        finally:
            hook.remove()
            self.given.h = None
        raise RuntimeError(f"the model did not run {self.end.layer}")


class _Reached(BaseException):  # which a model's own `except Exception` lets pass
    pass


def _stop(values: Any) -> None:
    raise _Reached(first_tensor(values))


@dataclass
class _Given:
    h: Any = None
    images: int = 0


class _Idle:
    """In place of a layer's forward: what it once gave, as zeros for this batch, or as h."""

    def __init__(self, output: Any, batch: int, given: _Given, gives_h: bool) -> None:
        self.output = output
        self.batch = batch
        self.given = given
        self.gives_h = gives_h

    def __call__(self, *_: Any, **__: Any) -> Any:
        h = self.given.h
        first = first_tensor(self.output)

        def stand_in(old: Tensor) -> Tensor:
            if self.gives_h and old is first:
                return h
            old = old.to(h.device, h.dtype if old.is_floating_point() else old.dtype)
            by_image = old.shape[:1] == (self.batch,)  # unlike, say, a table of positions
            return old.new_zeros(self.given.images, *old.shape[1:]) if by_image else old

        return tree_map_only(Tensor, stand_in, self.output)


@torch.no_grad()
def _outputs_until(model: nn.Module, last: str, probe: Tensor) -> dict[nn.Module, Any]:
    """The outputs of the outermost layers that run once, and are done when `last` is."""
    calls = record_calls(model, probe, lambda output: output)[1]
    names = list(calls)
    done = [name for name in names[: names.index(last) + 1] if len(calls[name]) == 1]
    outermost = [name for name in done if not any(name.startswith(f"{n}.") for n in done)]
    return {model.get_submodule(name): calls[name][0] for name in outermost}


def record_calls(
    model: nn.Module, x: Tensor, keep: Callable[[Any], Any]
) -> tuple[Any, dict[str, list]]:
    """The model's output, and `keep` of each call of each layer, in order of finishing."""
    calls: dict[str, list] = {}

    def note(name: str) -> Callable:
        return lambda _, __, output: calls.setdefault(name, []).append(keep(output))

    named = [
        (name, layer)
        for name, layer in model.named_modules()
        if name and not isinstance(layer, torch.jit.ScriptModule)
    ]
    hooks = [layer.register_forward_hook(note(name)) for name, layer in named]
    try:
        return model(x.clone()), calls
    finally:
        for hook in hooks:
            hook.remove()
