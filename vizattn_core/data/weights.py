"""A model's weights from a file as a training script saves it, without running code from it."""

import pickle
import re
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from vizattn_core import limits
from vizattn_core.errors import VizattnError, first_few

State = dict[str, Tensor]
Adapt = Callable[[State, nn.Module], State]  # a library's update of its older weights
DEPTH = 4  # to which a checkpoint's dictionaries are searched


class _Inert:
    """Stands in for each class and function that a checkpoint names, so that none is run."""

    def __init__(self, *_arguments: object) -> None: ...

    def __setstate__(self, _state: object) -> None: ...


def load_weights(
    model: nn.Module, name: str, file: Path, adapt: Adapt
) -> tuple[bool, tuple[str, ...]]:
    """Load every layer but the last, and the last too where the file has one of its size.

    Returns whether it has, and notes on how the file was understood.
    """
    wanted = model.state_dict()
    linear = [layer for layer, module in model.named_modules() if isinstance(module, nn.Linear)]
    last = tuple(f"{layer}." for layer in linear[-1:])
    found = dict(_candidates(_read(file), anchor=next(iter(wanted))))
    if not found:
        raise VizattnError(
            f"{file} holds no state_dict. A whole pickled model could run code, so it is not "
            "opened: save model.state_dict() in its place."
        )
    for place, state in found.items():
        if _misfits(model, state, last):
            with suppress(Exception):  # a library's update may raise anything on other weights
                found[place] = adapt(dict(state), model)
    misfits = {place: _misfits(model, state, last) for place, state in found.items()}
    fitting = [place for place in found if not misfits[place]]
    if not fitting:
        cause = first_few(min(misfits.values(), key=len), 3)
        raise VizattnError(
            f"The weights in {file} do not fit {name} ({cause}). Name their model with backbone."
        )

    chosen, *others = sorted(fitting, key=lambda place: place.split("/")[0] != "state_dict")
    state = found[chosen]
    notes = []
    has_last_layer = _shapes(state, last) == _shapes(wanted, last)
    kept = (key for key in wanted if key in state and (has_last_layer or not key.startswith(last)))
    model.load_state_dict({key: state[key] for key in kept}, strict=False)
    if others:
        notes.append(
            f"{file.name} has several sets of weights that fit. {chosen!r} is used, and not "
            f"{first_few(list(map(repr, others)))}. To use another, save it in a file of its own."
        )
    if not has_last_layer:
        notes.append(
            f"{file.name} has no last layer of the size that {name} has, so its features are "
            "used with a read-out fitted on the training images."
        )
    if unused := sorted({key.split(".")[0] for key in state if _is_foreign(model, key)}):
        notes.append(f"{name} has no place for these parts of {file.name}: {first_few(unused)}.")
    return has_last_layer, tuple(notes)


def _read(file: Path) -> object:
    limits.check_file(file, limits.WEIGHTS_BYTES, "weights file")
    try:
        if file.suffix == ".safetensors":
            return safetensors.torch.load_file(file)
        is_recent = zipfile.is_zipfile(file)  # torch cannot list the names in an older file
        names = torch.serialization.get_unsafe_globals_in_checkpoint(file) if is_recent else []
        return _load(file, {name: type(name, (_Inert,), {}) for name in names})
    except Exception as error:  # unpickling a damaged file may raise anything
        raise VizattnError(
            f"{file} cannot be opened without running code: it is damaged, holds other objects, or "
            "has PyTorch's format from before 1.6. Give a .safetensors file or, if you trust this "
            "one, load it yourself and save its state_dict again."
        ) from error


def _load(file: Path, stand_ins: dict[str, type]) -> object:
    """torch fills only its own kinds of dictionary, so a class that is one becomes that."""
    try:
        with torch.serialization.safe_globals([(kind, name) for name, kind in stand_ins.items()]):
            return torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        found = re.search(rf"SETITEM.* got <class '{__name__}\.(.+?)'>", str(error))
        if not found:
            raise
    dictionary = type("Filled", (), {"__new__": lambda *_: OrderedDict()})
    return _load(file, stand_ins | {found[1]: dictionary})


def _candidates(
    saved: object, anchor: str, keys: tuple[str, ...] = ()
) -> Iterator[tuple[str, State]]:
    """Each dictionary of tensors by its place, and again without each prefix that `anchor` has."""
    if isinstance(saved, list | tuple):
        saved = dict(enumerate(saved))
    if not isinstance(saved, Mapping) or len(keys) > DEPTH:
        return
    state = {k: v for k, v in saved.items() if isinstance(k, str) and isinstance(v, Tensor)}
    prefixes = [key.removesuffix(anchor) for key in state if key.endswith(f".{anchor}")]
    for prefix in ["", *prefixes] if state else []:
        inner = {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
        yield "/".join(filter(None, [*keys, prefix])), inner
    for key, value in saved.items():
        yield from _candidates(value, anchor, (*keys, str(key)))


def _shapes(state: Mapping[str, Tensor], layers: tuple[str, ...]) -> dict[str, torch.Size]:
    return {key: value.shape for key, value in state.items() if key.startswith(layers)}


def _is_foreign(model: nn.Module, key: str) -> bool:
    """Whether it belongs to a part that the model lacks, such as a loss or a second head."""
    return getattr(model, key.split(".")[0], None) is None


def _misfits(model: nn.Module, state: State, last: tuple[str, ...]) -> list[str]:
    wanted = model.state_dict()
    misfits = []
    for key in dict.fromkeys([*wanted, *state]):
        if key.startswith(last) or key.endswith("num_batches_tracked") or _is_foreign(model, key):
            continue
        if key not in state:
            misfits.append(f"{key} is missing")
        elif key not in wanted:  # ResNet-34 holds all of ResNet-18's weights, and more
            misfits.append(f"{key} has no place")
        elif state[key].shape != wanted[key].shape:
            misfits.append(f"{key} is {list(state[key].shape)}, not {list(wanted[key].shape)}")
    return misfits
