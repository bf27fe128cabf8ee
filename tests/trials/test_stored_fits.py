"""A fit is done once, and again whenever anything that decides it has changed."""

import os

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from vizattn_core import Attention, Classify, Detect, Observer, Task, Trials, load_settings, stored
from vizattn_core.engine.stopping import Progress

TINY = {"backbone": "test_resnet", "weights": "random", "device": "cpu", "image_size": 64}
SMALL = load_settings("photos", max_epochs=1, **TINY)


@pytest.fixture
def trains(monkeypatch):
    epochs, record = [], Progress.record
    monkeypatch.setattr(Progress, "record", lambda *given: epochs.append(1) or record(*given))

    def trains(observer, trials, **options):
        epochs.clear()
        observer.fit(trials, **options)
        return bool(epochs)

    return trains


def gain(power):
    class Gain(Attention):
        def __init__(self, shape):
            super().__init__()
            self.z = torch.nn.Parameter(torch.ones(shape[-1]))

        def forward(self, h, cue):
            return h * self.z**power * (1 + cue["place"].view(-1, 1, 1, 1))

    return Gain


def test_only_a_change_trains_again(trials, trains):
    trials = Trials(trials.table.assign(present=np.arange(len(trials)) % 2), trials.root)
    first = Observer(SMALL, gain(1), Detect())
    assert trains(first, trials)
    again = Observer(SMALL, gain(1), Detect())
    assert not trains(again, Trials(trials.table, trials.root).assign(note="mine"))
    assert (
        again.run(trials).equals(first.run(trials)) and again.learned.about == first.learned.about
    )
    assert not trains(again, trials.query("split != 'test'"))
    changes = [
        *({"attention": gain(2)}, {"task": Classify()}, {"learns": ["attention", "bias"]}),
        *({"seed": 1}, {"learning_rate": 0.5}, {"image_size": 96}, {"layer": "layer3"}),
    ]
    for change in changes:
        assert trains(first.with_settings(**change), trials), change
    others = [
        trials[1:],
        trials.assign(cue_place=0),
        trials.assign(present=~trials.table.present),
        trials.assign(split=trials.table.split.replace("val", "train")),
        trials.assign(target="tabby"),
    ]
    assert all(trains(again, one) for one in others)
    assert trains(first, trials, warm_start=True)


def test_an_edited_photo_trains_again(photos, trains, tmp_path):
    mine, observer = Trials.read(photos.export(tmp_path / "mine")), Observer(SMALL, "channel")
    assert trains(observer, mine) and not trains(observer, mine)
    mine.image(20).save(mine.root / mine.table.file[0])
    assert trains(observer, mine)


def test_a_task_that_changed_unseen_trains_again(photos, trains, monkeypatch):
    class Scaled(Task):
        def loss(self, logits, trial):
            scaled = logits * float(os.getenv("SCALE"))
            return cross_entropy(scaled, trial["target"], reduction="none")

    for scale, is_new in [("1", True), ("2", True), ("1", False)]:
        monkeypatch.setenv("SCALE", scale)
        assert trains(Observer(SMALL, "channel", Scaled()), photos) == is_new


def test_a_stored_function_follows_its_arguments_and_its_values(own_cache):
    def maker(offset):
        return stored(lambda size: {"drawn": offset + np.random.default_rng().random(size)})

    first = maker(0)(3)["drawn"]
    assert np.array_equal(maker(0)(3)["drawn"], first)
    assert len(maker(0)(4)["drawn"]) == 4 and maker(5)(3)["drawn"].min() >= 5
