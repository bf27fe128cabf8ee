"""Maps over a scene's cells. Each is flat, row by row, and `cell` numbers a place in it."""

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.feature import match_template
from torch import Tensor

from vizattn_chapters.gaze.data import HEIGHT, WIDTH
from vizattn_core import Trials

CELL = 32  # px
ROWS, COLUMNS = HEIGHT // CELL, WIDTH // CELL
CELLS = ROWS * COLUMNS
DOWN, ACROSS = torch.tensor(np.indices((ROWS, COLUMNS)).reshape(2, -1), dtype=torch.float32)
DY, DX = DOWN - DOWN[:, None], ACROSS - ACROSS[:, None]  # (from, to), in cells
DISTANCE = torch.hypot(DX, DY)


def cell_of(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (np.asarray(y) // CELL * COLUMNS + np.asarray(x) // CELL).astype(int)


def on_cells(grids: np.ndarray) -> Tensor:
    """From (scenes, rows, columns, maps) of any size to (scenes, cells, maps)."""
    maps = torch.tensor(grids, dtype=torch.float32).permute(0, 3, 1, 2)
    mode = "area" if maps.shape[2] >= ROWS else "bilinear"
    return torch.nn.functional.interpolate(maps, (ROWS, COLUMNS), mode=mode).flatten(2).mT


def saccades(fixations: pd.DataFrame) -> tuple[pd.DataFrame, Tensor, Tensor]:
    """The fixations that follow another, the cell before each, and what was seen before that."""
    cells = torch.tensor(cell_of(fixations.x, fixations.y))
    seen = torch.zeros(len(cells), CELLS)
    for step in range(2, fixations.step.max() + 1):
        rows = np.flatnonzero(fixations.step == step)
        seen[rows] = after_seeing(seen[rows - 1], cells[rows - 2])
    later = np.flatnonzero(fixations.step > 0)
    table = fixations.iloc[later].assign(cell=cells[later]).reset_index(drop=True)
    return table, cells[later - 1], seen[later]


def after_seeing(seen: Tensor, cells: Tensor) -> Tensor:
    """`seen` is 1 at a cell that was looked at, and falls off around it."""
    return torch.maximum(seen, torch.exp(-(DISTANCE[cells] ** 2) / 8))


def around_target(scenes: Trials) -> Tensor:
    """(scenes, cells, 4): bumps of four widths on the target's place."""
    x, y = (torch.tensor(scenes.table[f"target_{axis}"].to_numpy() / CELL - 0.5) for axis in "xy")
    squared = (ACROSS - x[:, None]) ** 2 + (DOWN - y[:, None]) ** 2
    return torch.exp(-squared[..., None] / (2 * torch.tensor([0.7, 1.5, 3, 8]) ** 2)).float()


def by_pixels(scenes: Trials) -> tuple[Tensor, Tensor]:
    """Two maps that need no network: the match to the target's pixels, and the local contrast."""
    matches, contrasts = [], []
    for file, cue in zip(scenes.table["file"], scenes.table["cue_image"], strict=True):
        scene, target = (
            np.asarray(Image.open(scenes.root / name).convert("L").reduce(4), float)
            for name in (file, cue)
        )
        match = match_template(scene, target, pad_input=True)
        matches.append(match.reshape(ROWS, CELL // 4, COLUMNS, CELL // 4).max((1, 3)))
        contrasts.append(np.log(1 + gaussian_filter(np.hypot(*np.gradient(scene)), 4)))
    return on_cells(np.array(matches)[..., None]), on_cells(np.array(contrasts)[..., None])


def by_other_people(table: pd.DataFrame) -> tuple[Tensor, Tensor]:
    """(searches, cells, 3): the log density of the other people's fixations in that scene, at
    three widths. The second result is each fixation's row there."""
    searches, scenes = table.search.factorize()[0], table.scene.to_numpy()
    own = np.zeros((searches.max() + 1, CELLS), np.float32)
    np.add.at(own, (searches, table.cell), 1)
    scene_of = pd.Series(scenes).groupby(searches).first().to_numpy()
    others = torch.tensor(pd.DataFrame(own).groupby(scene_of).transform("sum").to_numpy() - own)
    blurs = (torch.softmax(-(DISTANCE**2) / (2 * width**2), 1) for width in (0.5, 1, 3))
    densities = torch.stack([others @ blur + 0.02 for blur in blurs], 2)
    return densities.log(), torch.tensor(searches)


def properties(starts: pd.DataFrame, cue: Tensor, oracle: Tensor, contrast: Tensor) -> pd.DataFrame:
    """How hard each scene was, how well its best decoy matches, and how cluttered it is."""
    is_near, match = oracle[..., 2] > 0.5, cue[..., 0]
    elsewhere, there = (match.masked_fill(one, -torch.inf).amax(1) for one in (is_near, ~is_near))
    usual = starts.groupby("allowed").found.transform("mean")  # scenes differ in their saccades
    found = (starts.found - usual).groupby(starts.scene).mean() + starts.found.mean()
    table = {"hard": 1 - found, "decoys": elsewhere / there, "clutter": contrast.mean((1, 2))}
    return pd.DataFrame(table).astype(float).round(4).rename_axis("scene").reset_index()


def from_0_to_1(maps: Tensor) -> Tensor:
    low, high = maps.amin(1, keepdim=True), maps.amax(1, keepdim=True)
    return (maps - low) / (high - low).clamp(min=1e-6)
