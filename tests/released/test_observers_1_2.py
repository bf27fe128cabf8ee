"""Observers that release 1.2.0 saved, and a list that it exported, give the answers of then."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

from vizattn_core import Trials, methods

HERE = Path(__file__).parent / "v1_2"
PROGRAM = runpy.run_path(str(HERE / "observers.py"))


def test_an_exported_list_reads_as_the_trials_that_were_exported():
    read, made = Trials.read(HERE / "export/trials.csv"), PROGRAM["made_up_trials"]()
    pd.testing.assert_frame_equal(read.table, made.table, check_dtype=False)
    assert all(read.image(row).tobytes() == made.image(row).tobytes() for row in range(len(made)))


@pytest.mark.parametrize("name, settings", [("crop", {}), ("squash", {"preprocessing": "squash"})])
def test_a_saved_observer_gives_the_same_answers(name, settings, tmp_path):
    trials, then = Trials.read(HERE / "export/trials.csv"), pd.read_csv(HERE / f"{name}.csv")
    loaded = PROGRAM["observer"](**settings).load(HERE / f"{name}.safetensors")
    loaded.save(tmp_path / "again.safetensors")
    again = PROGRAM["observer"](**settings).load(tmp_path / "again.safetensors")
    for observer in (loaded, again, again.with_settings(seed=1)):
        now = observer.run(trials, None)
        assert list(now.answer) == list(then.answer)
        assert list(now.evidence) == pytest.approx(list(then.evidence), abs=0.02)
    assert "3 epochs" in methods(again, trials).text
