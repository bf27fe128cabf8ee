"""Searchers that start where people started, and have as many saccades."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vizattn_chapters.gaze.data import is_on_target
from vizattn_chapters.gaze.maps import ACROSS, CELL, CELLS, DOWN, after_seeing, cell_of

ALLOWED = (2, 4, 8, 12)  # a few searches allowed another number of saccades
Chooser = Callable[[Tensor, Tensor, Tensor], Tensor]  # from scenes, cells and `seen` to new cells


def starts_of(fixations: pd.DataFrame) -> pd.DataFrame:
    """A row for each search that began off the target, with whether the person `found` it."""
    in_time = fixations.on_target & (fixations.step <= fixations.allowed)
    found = fixations.assign(found=in_time.groupby(fixations.search).transform("any"))
    return found[(found.step == 0) & ~found.on_target & found.allowed.isin(ALLOWED)]


def search(choose: Chooser, starts: pd.DataFrame, targets: np.ndarray) -> np.ndarray:
    """Whether each search reaches its target in time. A fixation falls anywhere in its cell."""
    scenes, allowed = torch.tensor(starts.scene.to_numpy()), starts.allowed.to_numpy()
    cells, seen = torch.tensor(cell_of(starts.x, starts.y)), torch.zeros(len(starts), CELLS)
    found = np.zeros(len(starts), bool)
    for step in range(max(ALLOWED)):
        rows = np.flatnonzero(~found & (step < allowed))
        if not len(rows):
            break
        chosen = choose(scenes[rows], cells[rows], seen[rows])
        seen[rows], cells[rows] = after_seeing(seen[rows], cells[rows]), chosen
        corners = torch.stack([ACROSS[chosen], DOWN[chosen]], 1)
        positions = CELL * (corners + torch.rand(corners.shape)).numpy()
        found[rows] = is_on_target(positions, targets[scenes[rows].numpy()])
    return found
