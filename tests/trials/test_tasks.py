"""What the tasks count as a loss, and which questions they refuse to ask."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import ndtr
from torch import nn

from vizattn_core import Attention, Classify, Detect, VizattnError, region
from vizattn_core.data.names import names_of, senses
from vizattn_core.engine.activations import Activations
from vizattn_core.engine.devices import CPU
from vizattn_core.engine.fit import Job, fit
from vizattn_core.engine.model import AttentionNetwork, Head, MeanPool
from vizattn_core.engine.psychometric import fit_curve
from vizattn_core.engine.recipe import Recipe
from vizattn_core.engine.trials import EncodedTrials

IDS = ("n02123045", "n07920052", "n03954731", "n03793489", "n03127747")


class Gain(Attention):
    def __init__(self):
        nn.Module.__init__(self)
        self.gain = nn.Parameter(torch.zeros(()))

    def forward(self, h, cue):
        return h * (1 + self.gain * region(cue["place"], h))


def cued_job(scale=16.0, offset=0.0, floor=0.0, batch_size=64, validation=slice(256, 320)):
    """The cued one of four items may hold a signal of 2 SD. A gain also raises the `floor`."""
    rng, number = np.random.default_rng(0), np.arange(320)
    present, place, items = number % 2 == 1, number // 2 % 4, rng.normal(floor, 1, (320, 4))
    items[number, place] += 2 * present
    h = items.reshape(320, 2, 2, 1).astype(np.float32)
    columns = {"target": np.zeros(320, int), "present": present}
    trials = EncodedTrials(Activations(h.__getitem__, 320, CPU), number, columns, {"place": place})
    head = Head(MeanPool(), torch.tensor([[scale], [0]]), torch.tensor([offset, 0]))
    task = Detect()
    task.prepare(["tabby"], names_of(IDS[:2]))
    recipe = Recipe(
        learning_rate=0.05, batch_size=batch_size, max_epochs=40 * batch_size // 256 + 1
    )
    parts = trials.only(number[:256]), trials.only(number[validation])
    return Job(AttentionNetwork([Gain()], head), task, *parts, recipe)


@pytest.mark.parametrize(
    "options",
    [{}, {"floor": -10}, {"floor": 10}, {"batch_size": 1}, {"validation": slice(257, 320, 2)}],
    ids=["spreads", "lowers", "raises", "batches of one", "validation of one kind"],
)
def test_a_valid_cue_is_learned_whatever_else_the_gain_does_to_the_evidence(options):
    weight = 1 + float(fit(cued_job(**options)).z)
    assert ndtr(2 * weight / np.sqrt(2 * (weight**2 + 3))) > 0.85  # the AUC; 0.76 with no gain


def test_training_is_the_same_for_any_scale_and_offset_of_the_evidence():
    one, other = fit(cued_job()), fit(cued_job(scale=0.5, offset=-9.0))
    assert one.z == pytest.approx(other.z, abs=0.01)
    assert one.val_loss == pytest.approx(other.val_loss, abs=1e-3)


def test_training_leaves_a_threshold_that_was_set_by_hand():
    job = cued_job()
    job.task.threshold = 2.0
    fit(job)
    logits, trial = torch.tensor([[1.9, 0], [2.1, 0]]), {"target": torch.zeros(2, dtype=int)}
    answers = job.task.answer(logits, trial | {"present": torch.tensor([True, True])})
    assert answers["answer"].tolist() == [False, True]


def test_the_curve_is_the_ideal_one_and_always_rises():
    present = torch.arange(20_000) % 2 == 1
    evidence = 5 + 3 * (torch.tensor(np.random.default_rng(0).normal(size=20_000)) + 2 * present)
    assert fit_curve(evidence, present) == pytest.approx((2 / 3, 8), rel=0.03)
    for values in (-evidence, torch.zeros(20_000), present.float(), evidence[:1]):
        curve = fit_curve(values, present[: len(values)])
        assert curve.slope > 0 and np.isfinite(curve).all()


@pytest.mark.parametrize(
    ("task", "targets"),
    [
        (Classify(), ["tabby"]),
        (Classify(), ["tabby", "Tabby cat"]),
        (Classify(among="tabby"), ["tabby"]),
        (Classify({"cat": ["tabby", "espresso"]}), ["tabby", "espresso"]),
    ],
)
def test_a_choice_among_one_answer_is_refused(task, targets):
    with pytest.raises(VizattnError, match="choice among one answer"):
        task.prepare(targets, names_of(IDS))


def test_a_trial_with_one_choice_is_refused():
    task = Classify(among="all", choices="open")
    task.prepare(["tabby"], names_of(IDS))
    table = pd.DataFrame({"target": "tabby", "open": ["tabby|espresso", "tabby", "tabby|tabby"]})
    assert (~task.encode(table[:1])["open"]).sum() == 2
    with pytest.raises(VizattnError, match="one answer, or none, in 2 of the trials"):
        task.encode(table)


def test_the_sense_that_was_taken_is_told_wherever_a_word_could_mean_something_else():
    targets = ["plane", "Mouse", "espresso", "crash helmet", "n02123045", "our own name"]
    assert senses(targets, IDS) == {
        "plane": "carpenter's plane (n03954731)",
        "Mouse": "computer mouse (n03793489)",
        "espresso": "a kind of coffee (n07920052)",
    }
    assert senses(["plane"], ("plane", "car")) == {}
