"""Trials whose displays are put together from the features of single photos."""

import hashlib
from functools import cache

import numpy as np
import pandas as pd

from vizattn_core.tables import refuse_rows
from vizattn_core.trials.displays import Composed
from vizattn_core.trials.origins import Origin, identities

COMPOSED = "composed from the features of single photos"
STAGES = {"train": 0, "val": 1, "test": 2}


class _Composition(Origin):
    """A study makes a great many, so each works out its picture and categories only when asked."""

    __slots__ = ("_displays", "_number")

    def __init__(
        self,
        displays: Composed,
        number: int,
        mark: str,
        parts: tuple[Origin, ...],
        steps: tuple[str, ...],
        grid: tuple[int, int],
    ) -> None:
        self._displays, self._number = displays, number
        self.name, self.identity = f"composed/{mark}.png", int(mark, 16)
        self.parts, self.steps, self.grid = parts, steps, grid

    def __getattr__(self, unset: str) -> object:
        if unset == "picture":
            return self._displays.picture(self._number)
        if unset == "categories":
            return frozenset().union(*(part.categories for part in self.parts))
        raise AttributeError(unset)


def composed_origins(displays: Composed, items: np.ndarray) -> list[Origin]:
    """`items` is (displays, places), and holds the origin of each photo."""
    ids, (down, across) = identities(items.ravel()), displays.grid
    step, grid = f"{COMPOSED}, {across} across and {down} down", (across, down)
    steps, origins = cache(lambda before: (*before, step)), list[Origin]()
    for number, parts in enumerate(map(tuple, items.tolist())):
        mark = hashlib.sha256(str([ids[part] for part in parts]).encode()).hexdigest()[:16]
        origins.append(_Composition(displays, number, mark, parts, steps(parts[0].steps), grid))
    return origins


def refuse_leaks(photos: pd.DataFrame, rows: np.ndarray, splits: pd.Series) -> None:
    """No row of `photos` may serve two of the `splits`, nor be learned from if it is held out."""
    stage = splits.map(STAGES).to_numpy()[:, None]
    latest = np.zeros(len(photos), int)
    if "split" in photos:
        latest = photos["split"].map(STAGES).to_numpy(int, copy=True)
    np.maximum.at(latest, rows, np.broadcast_to(stage, rows.shape))
    refuse_rows(
        pd.Series((latest[rows] > stage).any(1)),
        splits,
        "compose would put a test or validation photo into a display of another split",
        "Take each display's items from its own split.",
    )
