"""From what a user gives as `attention` to modules that are ready to train, a name and a key."""

import copy
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.storage import content_key

if TYPE_CHECKING:
    from torch import Tensor, nn

    from vizattn_core.engine.model import AttentionNetwork, Head

    Example = tuple[Tensor, Mapping[str, Tensor]]

Shape = tuple[int, ...]
GAINS = ("element", "channel")  # they have a fast path, and are known without importing torch


class Mechanism:
    """`given` is None, a built-in's name, `module:Class`, a class or an instance.

    A list has one of those for each place of attention.
    """

    def __init__(self, given: Any) -> None:
        self.given = self.name = given
        self._cue: Mapping[str, Tensor] | None = None  # of two trials, once it was tried on them
        self._pooled: bool | None = None
        if given not in GAINS:
            self.name = ", ".join(dict.fromkeys(map(_name_of, self.makers)))

    def acting_on(self, pooled: bool) -> "Mechanism":
        """A copy that need not be tried again, since it is known whether the mean of h will do."""
        other = copy.copy(self)
        other._pooled = pooled
        return other

    @cached_property
    def makers(self) -> list[Any]:
        return list(map(_maker, self.given if isinstance(self.given, list) else [self.given]))

    @property
    def is_built_in(self) -> bool:
        return self.given in GAINS or all(maker in _built_in() for maker in self.makers)

    @property
    def is_gain(self) -> bool:
        return self.name in GAINS and self.is_built_in

    def make(self, shape: Shape, place: int = 0) -> "nn.Module":
        """An untrained module that shares no tensor with the user's objects, or with another."""
        from vizattn_core.engine.checks import initialise
        from vizattn_core.engine.model import takes_cue
        from vizattn_core.engine.state import has_lazy_layers

        module = self._new(shape, place)
        # A lazy layer that reads a cue must wait until `takes_mean` has been shown one.
        if has_lazy_layers(module) and not (takes_cue(module) and self._cue is None):
            initialise(module, self.name, shape, self._cue or {})
        return module

    def _new(self, shape: Shape, place: int) -> "nn.Module":
        from torch import nn

        from vizattn_core.engine.randomness import seeded
        from vizattn_core.engine.state import copy_of, unshared

        maker = self.makers[place % len(self.makers)]
        if isinstance(maker, nn.Module):
            return copy_of(maker)
        if self.is_built_in:
            return maker(shape)
        try:
            with seeded(0):
                twin = maker(shape)
            module = maker(shape)
        except Exception as error:  # a user's code may raise anything
            raise VizattnError(
                f"{self.name}({shape}) raised {error!r}. Its __init__ takes the shape of one "
                "image's h, and starts with super().__init__()."
            ) from error
        if not isinstance(module, nn.Module):
            raise VizattnError(f"{self.name} is no nn.Module. Make it a subclass of Attention.")
        return unshared(module, twin)

    def build(self, shapes: Sequence[Shape], seed: int = 0) -> "list[nn.Module]":
        """One for each place."""
        from vizattn_core.engine.randomness import seeded

        if len(self.makers) not in (1, len(shapes)):
            raise VizattnError(f"attention lists {len(self.makers)}, and layer {len(shapes)}.")
        if self.is_built_in:  # they draw no random numbers, and may be built in any thread
            return [self.make(tuple(shape), place) for place, shape in enumerate(shapes)]
        with seeded(seed):
            return [self.make(tuple(shape), place) for place, shape in enumerate(shapes)]

    def network(self, head: "Head", shapes: Sequence[Shape], seed: int = 0) -> "AttentionNetwork":
        from vizattn_core.engine.model import AttentionNetwork

        device = head.last.weight.device
        return AttentionNetwork([one.to(device) for one in self.build(shapes, seed)], head)

    def takes_mean(
        self,
        head: "Head",
        examples: "Sequence[Tensor]",
        cue: "Mapping[str, Tensor] | None" = None,
        trains: bool = True,
    ) -> bool:
        """Whether the mean of h over its positions will do. Refuses a mechanism that cannot run.

        `examples` has two displays' h for each place.
        """
        if self._pooled is not None:
            return self._pooled
        if self.is_built_in:
            return head.pools and self.name in ("none", "channel", "additive")
        from vizattn_core.engine import checks
        from vizattn_core.engine.model import mean_over_positions

        self._cue = cue or {}
        pooled = head.pools and not checks.needs_positions(self.make, examples[0])
        for place, h in enumerate([mean_over_positions(examples[0])] if pooled else examples):
            checks.check(partial(self.make, place=place), self.name, h, cue, trains)
        return pooled

    def parameters(self, shapes: Sequence[Shape], layers: Sequence[str]) -> list[tuple[str, Shape]]:
        """Each one's name and shape, in z's order. A lazy one that awaits its cue has no shape."""
        if self.is_gain and len(shapes) == 1:  # stored work is read without torch
            return [("z", tuple(shapes[0] if self.name == "element" else shapes[0][-1:]))]
        from torch.nn.parameter import is_lazy

        return [
            (
                f"{layer}.{name}" if len(layers) > 1 else name,
                () if is_lazy(one) else tuple(one.shape),
            )
            for layer, module in zip(layers, self.build(shapes), strict=True)
            for name, one in module.named_parameters()
        ]

    def signature(self, shapes: Sequence[Shape]) -> list[float]:
        from vizattn_core.engine.checks import signature

        return signature(self.build(shapes)[0], tuple(shapes[0]))

    def has_signature(self, expected: Sequence[float], shapes: Sequence[Shape]) -> bool:
        tolerance = 1e-4 * np.abs(np.nan_to_num(expected)).max()
        return np.allclose(self.signature(shapes), expected, 0, tolerance, equal_nan=True)

    def key(
        self, shapes: Sequence[Shape], layers: Sequence[str], example: "Callable[[], Example]"
    ) -> str:
        """A name for its code, and for what that does to the `example`, a real h and its cue.

        It is worked out afresh each time, as a notebook may have changed a value that it uses.
        """
        if self.is_built_in:
            return content_key(self.name, layers)
        from vizattn_core.engine.checks import behaviour
        from vizattn_core.fingerprint import fingerprint, verified

        code = self.makers if len(self.makers) > 1 else self.makers[0]
        key, (h, cue) = fingerprint(code, self.build(shapes), tuple(layers)), example()
        inputs = content_key(h.numpy(), {name: values.numpy() for name, values in cue.items()})
        return verified(key, inputs, lambda: behaviour(self.make, h, cue).numpy())


def shapes_of(examples: "Sequence[Tensor]", pooled: bool) -> list[Shape]:
    """The shape of the h that a mechanism gets at each place."""
    shapes = [tuple(example.shape[1:]) for example in examples]
    return [(*[1] * (len(shapes[0]) - 1), shapes[0][-1])] if pooled else shapes


def _built_in() -> dict[Any, str]:
    from vizattn_core.engine.attention import BUILT_IN, NoAttention

    return {kind: name for name, kind in BUILT_IN.items()} | {NoAttention: "none"}


def _named() -> dict[str, Any]:
    """The built-in mechanisms. Those with a cue are checked and trained as a user's are."""
    from vizattn_core.engine.attention import BUILT_IN
    from vizattn_core.engine.cues import CUED

    return BUILT_IN | CUED


def _maker(given: Any) -> Any:
    from vizattn_core.engine.attention import NoAttention

    named = _named()
    if isinstance(given, str) and ":" in given:
        given = _import(given)
    if given is None or callable(given):
        return NoAttention if given is None else given
    if not isinstance(given, str) or given not in named:
        raise VizattnError(
            f"attention cannot be {given!r}.{did_you_mean(str(given), named, 1)} It is "
            f"{', '.join(named)}, or module:Class for your own."
        )
    return named[given]


def _name_of(maker: Any) -> str:
    if isinstance(maker, partial):
        options = ", ".join(f"{name}={value}" for name, value in maker.keywords.items())
        return f"{_name_of(maker.func)}({options})"
    names = _built_in() | {kind: name for name, kind in _named().items()}
    if type(maker) in names and type(maker) not in _built_in():  # a cue with a gain of its own
        return f"{names[type(maker)]}(gain={maker.gain.item():g})"
    return names.get(maker) or getattr(maker, "__name__", type(maker).__name__)


def _import(given: str) -> Any:
    module, _, name = given.partition(":")
    if str(Path.cwd()) not in sys.path:  # a command, unlike a notebook, does not look there
        sys.path.append(str(Path.cwd()))
    invalidate_caches()  # the file may have been written a moment ago
    try:
        return reduce(getattr, name.split("."), import_module(module.removesuffix(".py")))
    except (ImportError, AttributeError, SyntaxError, ValueError, TypeError) as error:
        raise VizattnError(
            f"attention cannot be {given!r}: {error}. Put the module in this folder, or install it."
        ) from error
