"""Reading participants' files and comparing their conditions, at two sizes of study."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vizattn_core.timing import seconds

PARTICIPANTS, TRIALS = 200, 1000


def measure() -> Iterator[str]:
    import pandas as pd
    from PIL import Image

    from vizattn_core import Trials

    rng, numbers = np.random.default_rng(0), np.arange(TRIALS)
    design = {"present": numbers % 2 == 0, "cue": numbers // 2 % 2, "items": numbers // 4 % 5 + 1}
    table = pd.DataFrame({"file": [f"{n}.png" for n in numbers], "target": "bar"} | design)
    trials = Trials(table, images=dict.fromkeys(table["file"], Image.new("RGB", (8, 8))))
    times = []
    with TemporaryDirectory() as folder:
        for first, count in [(0, PARTICIPANTS), (PARTICIPANTS, 10 * PARTICIPANTS)]:
            for person in range(first, count):
                keys = np.where(rng.normal(table["present"]) > 0.5, "f", "j")
                answers = {"key_resp.keys": keys, "key_resp.rt": rng.random(TRIALS).round(4)}
                table.assign(**answers).to_csv(Path(folder) / f"{person}.csv", index=False)
            times.append(seconds(partial(_analyse, folder, trials)))
    yield f"{PARTICIPANTS} participants of {TRIALS:,} trials: {times[0]:.1f} s (aim 10)"
    yield f"Ten times as many: {times[1]:.1f} s: {times[1] / times[0]:.1f} times (aim 10)"


def _analyse(folder: str, trials: Any) -> None:
    from vizattn_core import measures, read_answers

    people = read_answers(folder, trials, keys={"f": True, "j": False})
    measures.compare(people, "d_prime", "cue", by="items")
    measures.slope(people, "rt", over="items", by="present")
    measures.agreement(trials.table.assign(answer=True, correct=trials.table["present"]), people)
