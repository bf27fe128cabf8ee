"""Keys for users' classes, functions and models, which change when their behaviour could."""

import copyreg
import dis
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache, cached_property, wraps
from itertools import count
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import torch

from vizattn_core.storage import Arrays, content_key, file_key, remember, unkept_key

PLAIN = (type(None), bool, int, float, complex, str, bytes, type(...))
# What Python adds to a class, and what differs when the same cell is run again.
INCIDENTAL = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__annotations__"),
    *("__dataclass_fields__", "__dataclass_params__", "__slotnames__", "_abc_impl"),
    *("__static_attributes__", "__annotate_func__"),
}
# Code that names these can reach values that it does not name.
UNTRACEABLE = {"eval", "exec", "globals", "__import__"}


def fingerprint(*things: object) -> str:
    """From their code and all the values that it names. An unkept key where that cannot be read."""
    try:
        return content_key(_Reader().describe(things))
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError):
        return unkept_key()


def stored(function: Callable[..., Arrays]) -> Callable[..., Arrays]:
    """Keep what a slow function gives, which is a dictionary of NumPy arrays, in the cache.

    It runs again when its code, a value that it names, or an argument changes. Give it plain
    values, arrays and the paths of files. ``fit`` stores its work by itself.
    """

    @wraps(function)
    def once(*values: Any, **options: Any) -> Arrays:
        key = fingerprint(function, values, options)
        return remember("stored", key, lambda: function(*values, **options))

    return once


def verified(key: str, inputs: object, run: Callable[[], np.ndarray]) -> str:
    """`key`, while the code still gives what it gave on these `inputs`, and another if it does not.

    Reading code misses what that takes from a file or the environment, so `run` runs it too.
    """
    now = run()
    if not _same(now, run()):
        return unkept_key()
    names = (content_key(key, variant) if variant else key for variant in count())
    stored = (
        (name, remember("behaviour", content_key(name, inputs), lambda: {"outputs": now}))
        for name in names
    )
    return next(name for name, then in stored if _same(now, then["outputs"]))


def _same(now: np.ndarray, then: np.ndarray) -> bool:
    """But for rounding, which differs among machines."""
    tolerance = 1e-5 * np.abs(np.nan_to_num(then, posinf=0, neginf=0)).max(initial=0)
    return now.shape == then.shape and np.allclose(now, then, 1e-4, tolerance, equal_nan=True)


class _Reader:
    """Turns objects into JSON values. A library's code is named, and a user's is read."""

    def __init__(self) -> None:
        self._open: list[int] = []  # the objects being read, to cut circles
        self._code: dict[int, object] = {}

    def describe(self, thing: Any) -> object:
        if type(thing) in PLAIN:
            return repr(thing)
        if id(thing) in self._open:
            return ["again", self._open[::-1].index(id(thing))]
        if id(thing) in self._code:
            return self._code[id(thing)]
        self._open.append(id(thing))
        described = self._describe(thing)
        self._open.pop()
        if isinstance(thing, type | FunctionType):
            described = self._code[id(thing)] = content_key(described)
        return described

    def _describe(self, thing: Any) -> object:
        match thing:
            case torch.Tensor():
                raw = thing.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
                return [str(thing.dtype), thing.shape, thing.requires_grad, content_key(raw)]
            case np.ndarray() if not thing.dtype.hasobject:
                return content_key(thing)
            case Path():
                return [str(thing), file_key(thing) if thing.is_file() else None]
            case set() | frozenset():
                return sorted(content_key(self.describe(item)) for item in thing)
            case list() | tuple() if type(thing) in (list, tuple):
                return [self.describe(item) for item in thing]
            case dict() | MappingProxyType() if type(thing) in (dict, MappingProxyType):
                return [self.describe(pair) for pair in thing.items()]
            case ModuleType():  # a user's own is read through the names that code takes from it
                return [thing.__name__, _library(thing.__name__)]
            case staticmethod() | classmethod():
                return self.describe(thing.__func__)
            case property():
                return self.describe(thing.fget)
            case cached_property():
                return self.describe(thing.func)
            case CodeType():
                return [thing.co_code.hex(), thing.co_names, self.describe(thing.co_consts)]
            case FunctionType():
                return self._function(thing)
            case type():
                return self._class(thing)
        return self._instance(thing)

    def _function(self, function: FunctionType) -> object:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        if library := _library(function.__globals__.get("__name__", "")):
            # A library's closure or decorator may hold a user's values.
            wrapped = getattr(function, "__wrapped__", None)
            return [library, function.__qualname__, self.describe(wrapped or cells)]
        code, found = function.__code__, function.__globals__
        names, loaded = _names(code), _names(code, "LOAD_GLOBAL", "LOAD_NAME")
        if UNTRACEABLE.intersection(loaded):
            raise TypeError(function)
        used = {name: found[name] for name in loaded if name in found}
        imported = [
            sys.modules[name] for name in _names(code, "IMPORT_NAME") if name in sys.modules
        ]
        modules = [one for one in (*used.values(), *cells, *imported) if _is_users_module(one)]
        for module in modules:  # it grows, through a package's own modules
            taken = {name: vars(module)[name] for name in names if name in vars(module)}
            used |= {f"{module.__name__}.{name}": value for name, value in taken.items()}
            modules += [m for m in taken.values() if _is_users_module(m) and m not in modules]
        defaults = function.__defaults__, function.__kwdefaults__
        return self.describe((code, defaults, cells, used, vars(function)))

    def _class(self, kind: type) -> object:
        if library := _library(kind.__module__):
            return [library, kind.__qualname__]
        own = {name: value for name, value in vars(kind).items() if name not in INCIDENTAL}
        return self.describe((kind.__name__, kind.__bases__, own))

    def _instance(self, thing: Any) -> object:
        """As pickle would see it. What cannot be pickled, such as an open file, raises."""
        reduce = copyreg.dispatch_table.get(type(thing))
        parts = reduce(thing) if reduce else thing.__reduce_ex__(4)
        if isinstance(parts, str):  # known by name, as a built-in or a cached function is
            return [parts, self.describe(getattr(thing, "__wrapped__", None))]
        return self.describe([list(part) if isinstance(part, Iterator) else part for part in parts])


def _names(code: CodeType, *operations: str) -> list[str]:
    """Those that this code, and the code within it, uses in these operations or in any."""
    steps = [step for step in dis.get_instructions(code) if step.opcode in dis.hasname]
    names = {step.argval for step in steps if step.opname in operations or not operations}
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return sorted(names.union(*(_names(one, *operations) for one in inner)))


def _is_users_module(thing: object) -> bool:
    return isinstance(thing, ModuleType) and not _library(thing.__name__)


@cache
def _library(module: str) -> str:
    """An installed package's name and version, or "" for a user's own code."""
    name = module.partition(".")[0]
    # vizattn's own results are retired by METHOD_VERSION, so that an upgrade keeps stored work.
    if name == "vizattn_core" or name in sys.stdlib_module_names:
        return name
    package = sys.modules.get(name)
    file = Path(getattr(package, "__file__", None) or "")
    installed = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib"))
    # The book's own code is read as a user's is, whether it is installed or copied.
    if name in ("__main__", "vizattn_chapters") or not any(map(file.is_relative_to, installed)):
        return ""
    return f"{name} {getattr(package, '__version__', None) or file_key(file)}"
