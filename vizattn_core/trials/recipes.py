"""How a display was made, in words that may be published."""

from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from vizattn_core.stimuli import Stimulus
from vizattn_core.storage import as_json

LISTED = 6  # categories of `among`, above which a description only counts them


def described(maker: Any) -> str:
    """As one would type it, without a seed of 0, an empty `among` or a field that is not shown."""
    if not is_dataclass(maker):
        return _told(getattr(maker, "func", maker))
    given = {one.name: getattr(maker, one.name) for one in fields(maker) if one.repr}
    seed, among = given.pop("seed", 0), given.pop("among", None)
    told = [f"{name}={_told(value)}" for name, value in given.items()]
    if seed:
        told.append(f"seed={seed}")
    if among is not None and isinstance(maker, Stimulus) and maker.distractors:
        names = [among] if isinstance(among, str) else list(map(str, among))
        told.append(f"among={names if len(names) <= LISTED else f'{len(names)} categories'}")
    return f"{type(maker).__name__}({', '.join(told)})"


def _told(value: object) -> str:
    """A setting as it may be published: with no folder of its owner's, and no memory address."""
    if isinstance(value, PurePath) or (isinstance(value, str) and PurePath(value).is_absolute()):
        return repr(PurePath(value).name)
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_told, value))})"
    if value is None or isinstance(value, str | int | float | np.generic):
        return repr(as_json(value))
    if is_dataclass(value) and not isinstance(value, type):
        return str(value) if type(value).__str__ is not object.__str__ else described(value)
    return getattr(value, "__name__", type(value).__name__)
