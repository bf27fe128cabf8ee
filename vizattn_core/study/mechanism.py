"""A study's mechanism: from what the user gave to its class, its name and its key."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.storage import content_key

if TYPE_CHECKING:
    from torch import nn

Shape = tuple[int, ...]
GAINS = ("element", "channel")  # they have a fast path, and are known without importing torch


class Mechanism:
    """`given` is a built-in's name, `module:Class`, or a class."""

    def __init__(self, given: Any) -> None:
        self.given = self.name = given
        if given not in GAINS:
            self.name = _name_of(self.make)

    @cached_property
    def make(self) -> "Callable[[Shape], nn.Module]":
        from torch import nn

        from vizattn_core.attention.mechanisms import BUILT_IN

        given = self.given
        if isinstance(given, str) and ":" in given:
            given = _import(given)
        elif isinstance(given, str):
            if given not in BUILT_IN:
                raise VizattnError(
                    f"attention cannot be {given!r}.{did_you_mean(given, BUILT_IN, 1)} It is "
                    f"{', '.join(BUILT_IN)}, or module:Class for your own."
                )
            return BUILT_IN[given]
        if isinstance(given, nn.Module) or not callable(given):
            raise VizattnError(
                f"attention takes a class, not an instance of {type(given).__name__}: each network "
                "makes its own. For options, give functools.partial(Class, option=value)."
            )
        return given

    @property
    def is_built_in(self) -> bool:
        if self.given in GAINS:
            return True
        from vizattn_core.attention.mechanisms import BUILT_IN

        return self.make in BUILT_IN.values()

    @property
    def is_gain(self) -> bool:
        return self.name in GAINS and self.is_built_in

    def build(self, shapes: Sequence[Shape], seed: int = 0) -> "list[nn.Module]":
        """One for each place, untrained."""
        from vizattn_core.fingerprint import seeded

        with seeded(seed):
            return [self.make(tuple(shape)) for shape in shapes]

    def parameters(self, shapes: Sequence[Shape], layers: Sequence[str]) -> list[tuple[str, Shape]]:
        """Each one's name and shape, in z's order."""
        if self.is_gain and len(shapes) == 1:  # stored work is read without torch
            return [("z", tuple(shapes[0] if self.name == "element" else shapes[0][-1:]))]
        return [
            (f"{layer}.{name}" if len(layers) > 1 else name, tuple(parameter.shape))
            for layer, module in zip(layers, self.build(shapes), strict=True)
            for name, parameter in module.named_parameters()
        ]

    def signature(self, shapes: Sequence[Shape]) -> list[float]:
        from vizattn_core.attention.probe import signature

        return signature(self.build(shapes)[0], tuple(shapes[0]))

    def has_signature(self, expected: Sequence[float], shapes: Sequence[Shape]) -> bool:
        tolerance = 1e-4 * np.abs(np.nan_to_num(expected)).max()
        return np.allclose(self.signature(shapes), expected, 0, tolerance, equal_nan=True)

    def key(self, shapes: Sequence[Shape], layers: Sequence[str]) -> str:
        """Read afresh each time, as a notebook may have changed a value that the class names."""
        if self.is_built_in:
            return content_key(self.name, layers)
        from vizattn_core.fingerprint import fingerprint

        return fingerprint(self.make, self.build(shapes), tuple(layers))


def _name_of(make: Any) -> str:
    from vizattn_core.attention.mechanisms import BUILT_IN

    if isinstance(make, partial):
        options = ", ".join(f"{name}={value}" for name, value in make.keywords.items())
        return f"{_name_of(make.func)}({options})"
    names = {kind: name for name, kind in BUILT_IN.items()}
    return names.get(make) or getattr(make, "__name__", type(make).__name__)


def _import(given: str) -> Any:
    module, _, name = given.partition(":")
    if (
        here := str(Path.cwd())
    ) not in sys.path:  # a command, unlike a notebook, does not look there
        sys.path.append(here)
    invalidate_caches()  # the file may have been written a moment ago
    try:
        return reduce(getattr, name.split("."), import_module(module.removesuffix(".py")))
    except (ImportError, AttributeError, SyntaxError, ValueError, TypeError) as error:
        raise VizattnError(
            f"attention cannot be {given!r}: {error}. Put the module in this folder, or install it."
        ) from error
