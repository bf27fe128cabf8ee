"""The noisy channel, on the packaged bank."""

import numpy as np
import pandas as pd
import pytest
import torch

from vizattn_chapters.capacity.figures import conclusion
from vizattn_core import Attention
from vizattn_core.engine.stopping import Progress
from vizattn_core.measures import Estimate

pytestmark = pytest.mark.usefixtures("short_searches")
TINY = {"profile": "sample", "capacity_sets": 2, "items": [2], "channel_noise": [0, 1]}


def test_the_power_is_fixed_and_only_training_gets_fresh_noise(defined_in):
    cells = defined_in("capacity", category_sets=range(2))
    cells["weigh"] = cells["Gains"]
    channel = cells["Bottleneck"]((1, 1, 4000), scale=1).eval()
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
def test_the_results_follow_an_edit_of_the_noise_and_an_unchanged_run_trains_nothing(
    run_cells, monkeypatch
):
    epochs, record = [], Progress.record
    monkeypatch.setattr(Progress, "record", lambda *given: epochs.append(1) or record(*given))

    def accuracy(**edit):
        results = run_cells("capacity", until="results", **edit, **TINY)["results"]
        return results.groupby(["noise", "cue"]).accuracy.mean()

    normal, trained = accuracy(), len(epochs)
    assert trained and accuracy().equals(normal) and len(epochs) == trained

    # Uniform noise from −0.5 to 0.5 has a standard deviation of only 0.29.
    uniform = accuracy(edit=("torch.randn(", "-0.5 + torch.rand("))
    assert (uniform[1.0] > normal[1.0] + 0.03).all(), uniform - normal
    assert uniform[0.0, "none"] == normal[0.0, "none"]


@pytest.mark.slow
def test_a_users_mechanism_that_does_nothing_has_no_benefit(run_cells):
    """With another seed, too. Every arm must then be the same to the last trial."""
    given = {"Idle": Idle, "seed": 1, "edit": ("own = None", "own = Idle")}
    answers = run_cells("capacity", until="answers", **given, **TINY)["answers"]
    answers = answers[answers.variant == ""]
    assert set(answers.cue) == {"valid", "neutral", "invalid", "none"}
    for _, cell in answers.groupby(["set", "noise"]):
        assert all(np.array_equal(one, cell.correct.iloc[0]) for one in cell.correct)
    accuracy = answers.correct.map(np.mean).groupby(answers.noise).mean()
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
