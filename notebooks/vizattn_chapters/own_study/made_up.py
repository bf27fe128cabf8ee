"""Data files in PsychoPy's form, for participants who do not exist."""

from pathlib import Path

import numpy as np

from vizattn_core import Trials


def write_participants(folder: Path, trials: Trials, count: int = 8) -> Path:
    """They get about four trials in five right, whatever the display or the cue, and miss a few."""
    rng, table = np.random.default_rng(0), trials.table
    folder.mkdir()
    for number in range(1, count + 1):
        says_yes = table["present"] == (rng.random(len(table)) < rng.uniform(0.7, 0.9))
        missed = rng.random(len(table)) < 0.02
        data = {
            "key_resp.keys": np.select([missed, says_yes], ["None", "f"], "j"),
            "key_resp.rt": np.where(missed, np.nan, rng.lognormal(-0.4, 0.3, len(table))),
            "participant": f"made-up {number}",
        }
        table.assign(**data).to_csv(folder / f"{number}.csv", index=False)
    return folder
