"""What a mechanism remembers besides its parameters: its buffers and its plain attributes.

A counter of steps or a running mean may be either. Both are stored with the weights, so that the
mechanism that is scored is the one that was trained.
"""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.parameter import is_lazy

Arrays = dict[str, np.ndarray]
Module = TypeVar("Module", bound=nn.Module)
OWN_ATTRIBUTES = vars(nn.Module()).keys()
KINDS: dict[str, Any] = {"tensor": Tensor, "array": np.ndarray, "number": (int, float, np.number)}


def plain_state(mechanisms: nn.Module) -> Arrays:
    """Each attribute that holds numbers, under a name such as `0.steps:number`."""
    return {
        f"{path}.{name}:{kind}": _array(value)
        for path, module in mechanisms.named_modules()
        for name, value in vars(module).items()
        for kind, types in KINDS.items()
        if name not in OWN_ATTRIBUTES and isinstance(value, types)
    }


def changed_state(mechanisms: nn.Module, as_built: Arrays) -> Arrays:
    """The buffers, and those plain attributes that are no longer as they were built."""
    buffers = {name: _array(buffer) for name, buffer in mechanisms.named_buffers()}
    return buffers | {
        name: value
        for name, value in plain_state(mechanisms).items()
        if name not in as_built or not np.array_equal(value, as_built[name])
    }


def restore_state(
    mechanisms: nn.Module, state: Mapping[str, np.ndarray], device: torch.device
) -> None:
    for key, value in state.items():
        where, _, kind = key.partition(":")
        path, _, name = where.rpartition(".")
        restored = value.item() if kind == "number" else value.copy()
        if kind not in ("number", "array"):
            restored = torch.tensor(restored).to(device)
        setattr(mechanisms.get_submodule(path), name, restored)


@torch.no_grad()  # or a TorchScript part's copy would be computed from the original
def copy_of(module: Module) -> Module:
    """`copy.deepcopy`, which by itself refuses a tensor that was computed from a parameter."""
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    for buffer in filter(is_lazy, module.buffers()):  # which cannot be copied either
        computed[id(buffer)] = nn.UninitializedBuffer(dtype=buffer.dtype)  # type: ignore
    return copy.deepcopy(module, computed)


def has_lazy_layers(module: nn.Module) -> bool:
    """Whether some of its weights get their shape only when it first runs."""
    return any(map(is_lazy, [*module.parameters(), *module.buffers()]))


@contextmanager
def leaving_no_trace(module: nn.Module) -> Iterator[None]:
    """For a trial run in eval mode, which may change the module's lazy layers and nothing else."""
    modes = [(part, part.training) for part in module.modules()]
    others = [part for part in module.modules() if not isinstance(part, LazyModuleMixin)]
    stores = [store for part in others for store in (vars(part), part._buffers)]
    before = [{name: _snapshot(value) for name, value in store.items()} for store in stores]
    module.eval()
    with torch.no_grad():
        yield
    for store, values in zip(stores, before, strict=True):
        store.clear()
        store.update(values)
    for part, training in modes:
        part.training = training


def _snapshot(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.clone()
    return value.copy() if isinstance(value, np.ndarray | list) else value


def unshared(module: nn.Module, twin: nn.Module) -> nn.Module:
    """The module, with copies of all that it may share with its maker.

    `twin` was made in the same way, so a layer or parameter that both hold came from outside. A
    deep copy would not do: it leaves a lambda pointing at the original, and fails on an open file.
    """
    outside, copies = {id(one) for one in (*twin.modules(), *twin.parameters())}, dict[int, Any]()

    def own(value: Any) -> Any:
        if id(value) in outside:
            if id(value) not in copies:
                is_layer = isinstance(value, nn.Module)
                copies[id(value)] = copy_of(value) if is_layer else copy.deepcopy(value)
            return copies[id(value)]
        if is_lazy(value):  # it holds no numbers yet
            return value
        if isinstance(value, nn.Module):
            for held in (value._modules, value._parameters, value._buffers, vars(value)):
                held.update({name: own(one) for name, one in held.items()})
        elif isinstance(value, nn.Parameter):
            value.data = value.data.clone()
        elif isinstance(value, Tensor | np.ndarray):
            return value.clone() if isinstance(value, Tensor) else value.copy()
        return value

    return own(module)


def _array(value: object) -> np.ndarray:
    return np.array(value.detach().cpu().numpy() if isinstance(value, Tensor) else value)
