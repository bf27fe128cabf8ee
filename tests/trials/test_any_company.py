"""Whatever is done to a list and an observer, a trial's answer does not depend on its company."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from PIL import Image

from vizattn_core import Attention, Classify, Detect, Observer, Trials, load_settings, region
from vizattn_core.stimuli import Blur, Noise, Search

TINY = {"backbone": "test_resnet", "weights": "random", "device": "cpu", "image_size": 64}
QUERIES = ["target == 'tabby'", "cue_colour == 'red'", "cue_place > 0", "index % 3 > 0", "present"]


class Cued(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor([0.5, 2.0]))

    def forward(self, h, cue):
        return h * (1 + self.gain[cue["colour"]].view(-1, 1, 1, 1) * region(cue["place"], h))


def first_list(folder):
    rng, rows = np.random.default_rng(0), []
    for number, (split, target, _) in enumerate(
        itertools.product(["train", "test"], ["tabby", "espresso", "goose"], range(4))
    ):
        pixels = rng.integers(256, size=(4, 4 + 2 * (number % 3), 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((8 * pixels.shape[1], 32)).save(folder / f"{number}.png")
        colour, present = ["red", "green"][number % 2], number % 4 < 3
        asked = target if present else {"tabby": "goose"}.get(target, "tabby")
        rows.append((f"{number}.png", asked, present, split, colour, number % 4))
        rows.append((f"{number}.png", target, True, split, colour, 3))
    columns = ["file", "target", "present", "split", "cue_colour", "cue_place"]
    return Trials(pd.DataFrame(rows, columns=columns), folder)


def same(one, other):
    number = "evidence" if "evidence" in one else "probability"
    assert list(one.answer) == list(other.answer)
    assert one[number].to_numpy() == pytest.approx(other[number].to_numpy(), abs=2e-3)


def test_a_trial_has_one_answer(tmp_path):
    first, paths = first_list(tmp_path), (tmp_path / f"out{n}" for n in itertools.count())
    untrained = Observer(load_settings("photos", max_epochs=1, **TINY), Cued)

    class Lab(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.whole = self.trials = first
            self.observer = untrained.with_settings()

        def answers(self, trials=None, observer=None):
            return (observer or self.observer).run(trials or self.trials, None)

        @rule(expression=st.sampled_from(QUERIES))
        def query(self, expression):
            kept = self.trials.table.eval(expression).to_numpy()
            if kept.any():
                before, self.trials = self.answers(), self.trials.query(expression)
                same(self.answers(), before[kept])

        @rule(row=st.integers(0, 99))
        def alone(self, row):
            row %= len(self.trials)
            same(self.answers(self.trials[row]), self.answers().iloc[[row]])

        @precondition(lambda self: len(self.trials) < 60)
        @rule()
        def concat(self):
            parts = [self.trials, self.whole[::-5]]
            self.trials = Trials.concat(parts)
            same(self.answers(), pd.concat(map(self.answers, parts)))

        @precondition(lambda self: self.whole is first)
        @rule(stimuli=st.sampled_from([Noise(0.1), Blur(1), Search(2, across=3, size=16)]))
        def shown_as(self, stimuli):
            self.whole, self.trials = first.shown_as(stimuli), self.trials.shown_as(stimuli)
            trial = ["file", "target", "cue_place"]
            within = self.answers(self.whole).drop_duplicates(trial)
            same(self.answers(), self.trials.table[trial].merge(within))

        @rule(warm=st.booleans())
        def fit(self, warm):
            self.observer.fit(self.whole, warm_start=warm)

        @rule(
            task=st.sampled_from([Classify(), Detect()]),
            learns=st.sampled_from(["attention", "readout"]),
        )
        def another_task(self, task, learns):
            self.observer = self.observer.with_settings(task=task, learns=learns)

        @rule(rate=st.sampled_from([0.01, 0.1]), seed=st.integers(0, 2))
        def with_settings(self, rate, seed):
            changed = self.observer.with_settings(learning_rate=rate, seed=seed)
            same(self.answers(observer=changed), self.answers())
            self.observer = changed

        @precondition(lambda self: self.observer.learned)
        @rule()
        def save_and_load(self):
            self.observer.save(file := next(paths))
            loaded = untrained.with_settings(task=type(self.observer.task)()).load(file)
            same(self.answers(observer=loaded), self.answers())
            self.observer = loaded

        @rule()
        def export(self):
            read = Trials.read(self.trials.export(next(paths)))
            same(self.answers(read), self.answers())

    quick = {"max_examples": 12, "stateful_step_count": 12, "deadline": None}
    seeded = {"derandomize": True, "database": None, "suppress_health_check": list(HealthCheck)}
    with warnings.catch_warnings(action="ignore"):
        run_state_machine_as_test(Lab, settings=settings(**quick, **seeded))
