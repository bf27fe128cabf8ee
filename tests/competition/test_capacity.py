"""The noisy channel, on the packaged bank."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from vizattn_chapters.capacity import experiment as capacity
from vizattn_chapters.capacity.bottleneck import Bottleneck, Gains
from vizattn_chapters.capacity.figures import conclusion
from vizattn_core import Attention, Study
from vizattn_core.analysis.resampling import Estimate


def test_the_power_is_fixed_and_only_training_gets_fresh_noise():
    channel = Bottleneck((1, 1, 4000), partial(Gains, cues=2), scale=1).eval()
    channel.attend.z.data[1] = 50 * torch.rand(4000)
    h, cue = torch.rand(2, 1, 1, 4000), {"set": torch.arange(2), "noise": torch.zeros(2)}
    clear, noisy = channel(h, cue), cue | {"noise": torch.full((2,), 3.0)}
    assert clear.square().mean(-1).flatten().tolist() == pytest.approx([1, 1], rel=1e-4)
    assert (channel(h, noisy) - clear).std().item() == pytest.approx(3, rel=0.03)
    assert torch.equal(channel(h, noisy), channel(h, noisy))
    assert not torch.equal(channel.train()(h, noisy), channel(h, noisy))


class Idle(Attention):
    def __init__(self, shape):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(1))

    def forward(self, h):
        return h + 0 * self.unused


@pytest.mark.slow
def test_a_users_mechanism_that_does_nothing_has_no_benefit(monkeypatch):
    """With another seed, too. Every arm must then be the same to the last trial."""
    monkeypatch.setitem(capacity.TRAINING, "max_epochs", 2)
    found = capacity.Capacity(Study().with_settings(seed=1), 2, [2], [0, 1], Idle).run()
    assert set(found.answers.cue) == set(capacity.CUES)
    for _, cell in found.answers.groupby(["set", "noise"]):
        assert all(np.array_equal(one, cell.correct.iloc[0]) for one in cell.correct)
    accuracy = found.answers.correct.map(np.mean).groupby(found.answers.noise).mean()
    assert accuracy[0] > accuracy[1] > 0.1


@pytest.mark.parametrize(
    ("growth", "words"),
    [
        ((0.08, 0.06, 0.1), "is useful when"),
        ((0, -1, 1), "cannot tell"),
        ((-2, -3, -1), "less good"),
    ],
)
def test_the_answer_can_come_out_either_way(growth, words):
    rows = pd.DataFrame({"noise": [0, 2], "valid": [0.7, 0.5], "neutral": [0.7, 0.4]})
    found = conclusion(Estimate(0, -0.01, 0.01), Estimate(0.1, 0.08, 0.12), Estimate(*growth), rows)
    assert words in found["finding"] and "about 10 more answers" in found["finding"]
