"""Trials whose displays are put together from the features of single photos."""

import hashlib

import numpy as np
import pandas as pd

from vizattn_core.tables import refuse_rows
from vizattn_core.trials.displays import Composed
from vizattn_core.trials.origins import Origin, identities

COMPOSED = "composed from the features of single photos"
STAGES = {"train": 0, "val": 1, "test": 2}


def composed_origins(displays: Composed, items: np.ndarray) -> list[Origin]:
    """`items` is (displays, places), and holds the origin of each photo."""
    ids, (down, across) = identities(items.ravel()), displays.grid
    step, origins = f"{COMPOSED}, {across} across and {down} down", []
    for number, parts in enumerate(map(tuple, items)):
        mark = hashlib.sha256(str([ids[part] for part in parts]).encode()).hexdigest()[:16]
        origin = Origin(
            f"composed/{mark}.png",
            displays.picture(number),
            int(mark, 16),
            frozenset().union(*(part.categories for part in parts)),
            parts,
            (*parts[0].steps, step),
            (across, down),
        )
        origins.append(origin)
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
