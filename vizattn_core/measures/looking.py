"""How well a map predicts where someone looked. The definitions are those of pysaliency."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vizattn_core.errors import VizattnError


def fixations(maps: ArrayLike, rows: ArrayLike, columns: ArrayLike) -> pd.DataFrame:
    """Score each fixation, which fell at one of ``rows`` and ``columns``, counted from 0.

    ``maps`` is one map of (rows, columns), or a map for each fixation. It is a density, or any
    multiple of one, such as ``priority_maps`` gives. The result has a row for each fixation.

    ``bits`` is the information gained over a uniform map. ``auc`` is the share of the map's cells
    that lie lower, with ties counting half. ``nss`` is the map's z-score there, and is 0 for a
    flat map.
    """
    grids, places = np.asarray(maps), np.array([np.ravel(rows), np.ravel(columns)], float)
    count = places.shape[1]
    if grids.ndim not in (2, 3) or (grids.ndim == 3 and len(grids) != count):
        raise VizattnError(f"Give one map, or one for each of the {count:,} fixations.")
    if not (np.isfinite(grids).all() and grids.min() >= 0 and grids.any((-2, -1)).all()):
        raise VizattnError("A map must be finite, nowhere negative, and somewhere above 0.")
    if outside := np.sum(~((places >= 0) & (grids.shape[-2:] > places.T).T).all(0)):
        height, width = grids.shape[-2:]
        raise VizattnError(
            f"{outside:,} of the fixations lie outside the map's {height} rows and {width} columns."
            " Divide their pixels by the size of a cell, and leave out any that miss the display."
        )
    flat = grids.reshape(-1, grids.shape[-2] * grids.shape[-1])
    cells = np.ravel_multi_index(tuple(places.astype(int)), grids.shape[-2:])
    there = flat[np.arange(count) % len(flat), cells]
    if len(flat) == 1:  # it may have a million pixels
        ordered = np.sort(flat[0])
        lower = (ordered.searchsorted(there, "left") + ordered.searchsorted(there, "right")) / 2
    else:
        lower = ((flat < there[:, None]).sum(1) + (flat <= there[:, None]).sum(1)) / 2
    mean, spread = flat.mean(1, dtype=float), flat.std(1, dtype=float)
    is_flat = np.ptp(flat.astype(float, copy=False), axis=1) == 0
    with np.errstate(divide="ignore"):  # a fixation where the map is 0 loses without end
        bits = np.log2(there / mean)
    nss = np.where(is_flat, 0, (there - mean) / np.where(is_flat, 1, spread))
    return pd.DataFrame({"bits": bits, "auc": lower / flat.shape[1], "nss": nss})
