"""The figures and sentences of part two, from tables and fits that were made elsewhere."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any


def forward(*names: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for the names that release 1.0.0's notebooks take from it."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(name)
        return resolve_name(f"vizattn_core.released_part_two:{name}")

    return find
