"""The CUDA path, on a pretend card. test_training.py runs it on a real one, where there is one."""

import threading

import numpy as np
import pytest
import torch

from vizattn_core.engine import fast, run
from vizattn_core.engine.attention import BUILT_IN
from vizattn_core.engine.devices import choose_device, fastest_precision
from vizattn_core.engine.fast.gradients import differentiator
from vizattn_core.engine.fast.group import Group, Learner
from vizattn_core.engine.fit import fit
from vizattn_core.engine.recipe import Recipe
from vizattn_core.errors import VizattnError

RECIPE = Recipe(learning_rate=0.02, batch_size=16, max_epochs=2, patience=9)


def zs(jobs):
    done = dict(fast.fit_many(jobs))
    return np.array([done[index].z for index in range(len(jobs))])


def logits(jobs):
    return run.logits(jobs[3].network, jobs[3].train)


@pytest.mark.parametrize("hold", [True, False])
def test_a_group_on_cuda_gets_the_cpus_results(jobs, pretend_cuda, hold):
    expected = zs(jobs(RECIPE))
    with pretend_cuda():
        on_card = jobs(RECIPE, device="cuda", hold=hold)
        assert fast.group_size(on_card[0]) >= len(on_card)
        np.testing.assert_allclose(zs(on_card), expected, atol=1e-4)


@pytest.mark.parametrize("hold", [True, False])
def test_a_step_costs_the_same_for_any_number_of_networks(jobs, pretend_cuda, hold):
    def cost(networks):
        with pretend_cuda() as counts:
            job = jobs(RECIPE, device="cuda", hold=hold)[3]
            sized = (
                job._replace(train=job.train.only(np.arange(100 + n))) for n in range(networks)
            )
            group = Group([Learner(0, one) for one in sized])
            shared = differentiator(job.network.head, "bfloat16", alone=False)
            counts.clear()
            group.step(shared)
            return counts["kernels"], counts["waits"]

    kernels, waits = cost(2)
    assert cost(20) == (kernels, waits) and 10 < kernels < 60 and (waits == 0) == hold


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_plain_trainer_waits_by_the_epoch_and_not_by_the_step(jobs, pretend_cuda, name):
    def train(device, batch_size=16):
        return fit(jobs(Recipe(0.02, batch_size, 2), BUILT_IN[name], device)[2]).z

    expected = train("cpu")
    with pretend_cuda() as few:
        np.testing.assert_allclose(train("cuda"), expected, atol=1e-5)
    with pretend_cuda() as many:
        train("cuda", batch_size=8)
    assert many["waits"] == few["waits"] and many["kernels"] > few["kernels"]


def test_passes_are_sized_by_free_memory(jobs, h, pretend_cuda):
    def images_a_pass(free):
        with pretend_cuda(free=free) as counts:
            logits(jobs(RECIPE, device="cuda", hold=False))
            return counts["largest"] / (4 * h[0].size)

    assert images_a_pass(2**30) == 0.9 * len(h) and 10 < images_a_pass(20_000) < 40


def test_a_pass_halves_when_memory_runs_out(jobs, h, pretend_cuda):
    expected = zs(jobs(RECIPE)), logits(jobs(RECIPE))
    with pretend_cuda(limit=4 * 40 * h[0].size) as counts:
        on_card = jobs(RECIPE, device="cuda", hold=False)
        np.testing.assert_allclose(zs(on_card), expected[0], atol=1e-4)
        np.testing.assert_allclose(logits(on_card), expected[1], atol=1e-4)
    assert 0 < counts["refused"] < 12  # of 22 steps: the group remembers
    with pretend_cuda(limit=4 * 14 * h[0].size), pytest.raises(VizattnError, match="Lower batch"):
        zs(jobs(RECIPE, device="cuda", hold=False)[:2])


@pytest.mark.parametrize(("card", "precision"), [((7, 5), "float32"), ((8, 0), "bfloat16")])
def test_bfloat16_is_chosen_only_where_it_is_native(pretend_cuda, card, precision):
    with pretend_cuda(capability=card):
        assert fastest_precision(choose_device("cuda")) == precision


def test_a_card_that_torch_has_no_kernels_for(pretend_cuda, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pretend_cuda(capability=(7, 0)):
        assert choose_device("auto").type == "cpu"
        with pytest.raises(VizattnError, match=r"sm_70.*device to cpu"):
            choose_device("cuda")
    assert "Using the CPU. This torch has no kernels" in capsys.readouterr().err


@pytest.mark.parametrize("head", ["pooling"], indirect=True)
def test_apples_gpu_is_driven_from_one_thread(jobs, monkeypatch):
    made, threads = jobs(RECIPE), set()
    made[0].train.activations.device = torch.device("mps")

    def note(*_):
        threads.add(threading.current_thread())
        return []

    monkeypatch.setattr(fast, "train_together", note)
    list(fast.fit_many(made))
    assert threads == {threading.current_thread()}
