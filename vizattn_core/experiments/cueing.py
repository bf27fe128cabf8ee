"""Cueing: valid, neutral and invalid cues for any list, and a small example to learn on."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from vizattn_core import Trials, VizattnError
from vizattn_core.stimuli import Search

SUBJECTS = {"tabby": "cat", "espresso": "coffee", "missile": "rocket", "crash helmet": "astronaut"}
CROPS, TRAINING_CROPS = 16, 8  # of each photo
CUES = ("valid", "neutral", "invalid")


def cued(
    trials: Trials, to: str = "place", validity: float = 0.75, seed: int = 0, column: str = "cue"
) -> Trials:
    """Each test trial three times: with a valid cue, a neutral one and an invalid one.

    The new ``column`` says which. Each training trial gets one cue, which is valid for the share
    ``validity`` of them, and otherwise invalid.

    A cue ``to="place"`` is the column ``cue_place``. An invalid one names any other place, which
    may be empty. A cue ``to="feature"`` is the column ``cue_image``, and an invalid one shows
    another trial's target. If the list has only one target, no such cue can be invalid.
    """
    needed = {"place": "place", "feature": "cue_image"}.get(to)
    if needed not in trials.table:
        raise VizattnError(
            'A cue to="place" needs the column place, and one to="feature" needs cue_image.'
            " search_trials gives both."
        )
    if column in trials.table:
        raise VizattnError(f"The list has a column {column}. Give cued another name as column.")
    if not 0 <= validity <= 1:
        raise VizattnError(f"validity is a share from 0 to 1, and {validity} is not.")
    rng, is_test = np.random.default_rng(seed), trials.splits == "test"
    can_mislead = to == "place" or len(trials.targets) > 1
    kinds = CUES if can_mislead else CUES[:2]
    rows = np.hstack([np.flatnonzero(~is_test), np.tile(np.flatnonzero(is_test), len(kinds))])
    in_training = np.where(rng.random(np.sum(~is_test)) < validity, "valid", kinds[-1])
    kind = np.hstack([in_training, np.repeat(kinds, is_test.sum())])
    trials = trials[rows].assign(**{column: kind})

    true = trials.table[needed].to_numpy()
    if to == "place":
        places = trials.grids.prod(1)
        if (places < 2).any():
            raise VizattnError("A cue to a place needs made displays with at least two places.")
        false = (true + rng.integers(1, places)) % places
    else:
        false = true[with_other_target(trials, rng)] if can_mislead else true
    neutral: int | str = -1 if to == "place" else "none"
    given = np.select([kind == "valid", kind == "invalid"], [true, false], neutral)
    return trials.assign(**{"cue_place" if to == "place" else "cue_image": given})


def with_other_target(trials: Trials, rng: np.random.Generator) -> np.ndarray:
    """For each trial, the row of one from its split that asks about something else."""
    targets, splits = trials.table["target"].to_numpy(), trials.splits
    rows = np.zeros(len(trials), int)
    for split, target in dict.fromkeys(zip(splits, targets, strict=True)):
        own = (splits == split) & (targets == target)
        others = np.flatnonzero((splits == split) & ~own)
        if not len(others):
            raise VizattnError(f"Every {split} trial has the target {target}. Add other targets.")
        rows[own] = np.resize(rng.permutation(others), own.sum())
    return rows


def example_list(folder: str | Path, seed: int = 0) -> Path:
    """Write the displays and the CSV file of a cueing experiment, and give that file's path.

    Each display has two objects in a 2×2 grid. Half of them hold the object that is asked about.
    """
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as crops:
        photos = Trials(_write_crops(Path(crops), rng), crops)
        names = list(SUBJECTS)
        others = [rng.choice([one for one in names if one != own]) for own in photos.table.target]
        asked = Trials.concat(
            [photos.assign(present=True), photos.assign(target=others, present=False)]
        )
        shown = asked.shown_as(Search(2, across=2, size=64, seed=seed), others=photos)
        return cued(shown, seed=seed, column="validity").export(folder)


def _write_crops(folder: Path, rng: np.random.Generator) -> pd.DataFrame:
    from skimage import data

    photos, rows = {name: Image.fromarray(getattr(data, name)()) for name in SUBJECTS.values()}, []
    for (target, name), number in product(SUBJECTS.items(), range(CROPS)):
        side = int(rng.integers(180, 300))
        left, top = (int(rng.integers(length - side)) for length in photos[name].size)
        photos[name].resize((64, 64), box=(left, top, left + side, top + side)).save(
            folder / f"{name}{number}.png"
        )
        rows.append((f"{name}{number}.png", target, "train" if number < TRAINING_CROPS else "test"))
    return pd.DataFrame(rows, columns=["file", "target", "split"])
