"""The noisy channel, on the packaged bank."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import ndtr

from vizattn_chapters.capacity import boundary
from vizattn_chapters.capacity.figures import conclusion
from vizattn_core import Attention, CategorySet
from vizattn_core.engine.stopping import Progress

pytestmark = pytest.mark.usefixtures("short_searches")
TINY = {"profile": "sample", "capacity_sets": 2, "items": [2], "channel_noise": [0, 1]}
TINY |= {"widths": [2, 16], "tasks": [1, 4]}


def test_the_power_is_fixed_and_only_training_gets_fresh_noise(defined_in):
    last = {"weight": torch.randn(5, 4000), "bias": torch.zeros(5), "back": torch.eye(5, 4000)}
    cells = defined_in("capacity", category_sets=range(2), usual=torch.full((4000,), 0.5), **last)
    cells["weigh"] = cells["Gains"]
    for code in cells["CODES"]:
        cue = {"set": torch.arange(2), "noise": torch.zeros(2)}
        sent = cells["Bottleneck"]((2, 2, 4000), 1, code)(torch.rand(2, 2, 2, 4000), cue)
        assert torch.allclose(sent.square().mean(-1), torch.ones(1), rtol=1e-4)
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
        given = TINY | {"channel_noise": [0, 2]} | edit
        results = run_cells("capacity", until="results", **given)["results"]
        return results.groupby(["noise", "cue"]).accuracy.mean()

    normal, trained = accuracy(), len(epochs)
    assert trained and accuracy().equals(normal) and len(epochs) == trained

    # Uniform noise from −0.5 to 0.5 has a standard deviation of only 0.29.
    uniform = accuracy(edit=("torch.randn(", "-0.5 + torch.rand("))
    assert (uniform[2.0] > normal[2.0] + 0.03).all(), uniform - normal
    assert uniform[0.0, "none"] == normal[0.0, "none"]


@pytest.mark.slow
def test_a_users_mechanism_that_does_nothing_has_no_benefit(run_cells):
    """With another seed, too. Every arm must then be the same to the last trial."""
    given = {"Idle": Idle, "seed": 1, "edit": ("own = None", "own = Idle")}
    answers = run_cells("capacity", until="answers", **given, **TINY)["answers"]
    answers = answers.query("variant == '' and code == 'centred'")
    assert set(answers.cue) == {"valid", "neutral", "invalid", "none"}
    for _, cell in answers.groupby(["set", "noise"]):
        assert all(np.array_equal(one, cell.correct.iloc[0]) for one in cell.correct)
    accuracy = answers.correct.map(np.mean).groupby(answers.noise).mean()
    assert accuracy[0] > accuracy[1] > 0.1


def separate_tasks(tasks=4, photos=200):
    """Each task has two answers, which differ along a channel of its own, by a d′ of 6."""
    rng, found = np.random.default_rng(0), {}
    for split in ("train", "val", "test"):
        labels = np.tile(np.arange(photos) % 2, (tasks, 1))
        signal = 6 * (labels[..., None] - 0.5) * np.eye(tasks)[:, None]
        found[split] = (signal + rng.normal(size=signal.shape)).astype(np.float32)
        found[f"{split} labels"] = labels
    return found, (np.eye(tasks)[:, None] * [[-1], [1]]).astype(np.float32)


def test_a_code_comes_near_the_ideal_observer_and_a_wide_line_needs_no_cue(defined_in):
    through_line, (photos, scores) = defined_in("capacity")["through_line"], separate_tasks()

    def accuracy(tasks, width):
        return through_line(photos, scores, tasks, width, 1.0, 0.03, 0)["accuracy"].mean()

    # One value of unit power holds a signal of 9 and a noise of 1, and the line adds a noise of 10.
    ideal = ndtr(3 / np.sqrt(11))
    assert accuracy(1, 1) == pytest.approx(ideal, abs=0.025)
    assert accuracy(4, 1) < ideal - 0.03
    assert accuracy(4, 64) == pytest.approx(accuracy(1, 64), abs=0.01)


def test_sets_of_unequal_size_count_each_test_photo_once():
    labels, splits = np.array([0, 1, 1, 2, 3] * 3), np.repeat(["train", "val", "test"], 5)
    sets = [CategorySet.of("a", "", [0, 1]), CategorySet.of("b", "", [2, 3])]
    found = boundary.by_set(np.arange(15)[:, None], labels, splits, sets)
    assert found["test"][..., 0].tolist() == [[10, 11, 12], [13, 14, 13]]
    assert found["test labels"].tolist() == [[0, 1, 1], [0, 1, boundary.UNCOUNTED]]


def lines_of(tasks, wider):
    """Accuracy rises by a tenth for each doubling, on a line that must be so many times `wider`."""
    rows = list(product(range(6), [2, 8, 32]))
    table = pd.DataFrame(rows, columns=["set", "width"]).assign(tasks=tasks)
    luck = np.random.default_rng(tasks).normal(0, 1e-3, len(table))
    return table.assign(accuracy=0.4 + np.log2(table.width / wider) / 10 + luck)


def test_the_exchange_rate_is_how_much_wider_a_line_does_as_well():
    lines = pd.concat([lines_of(1, 1), lines_of(4, 3)])
    assert boundary.exchange_rate(lines, 8, 4) == pytest.approx([3, 3, 3], rel=0.03)
    assert np.isnan(boundary.exchange_rate(lines, 32, 4).value)


@pytest.mark.parametrize(
    ("wider", "words"), [(2, "worth 10.0 points"), (1, "cannot tell"), (0.5, "did better than")]
)
def test_the_answer_follows_the_better_fixed_code_and_can_come_out_either_way(wider, words):
    lines = pd.concat([lines_of(1, 1), lines_of(4, 4)])
    assert words in conclusion(lines, lines_of(4, wider))["finding"]
