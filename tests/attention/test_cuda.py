"""The CUDA path, on a pretend card. test_training.py runs it on a real one, where there is one."""

import copy
import threading

import numpy as np
import pytest
import torch

from vizattn_core.attention import fast, scores
from vizattn_core.attention.gradients import differentiator
from vizattn_core.attention.group import Group, Learner
from vizattn_core.attention.images import Images
from vizattn_core.attention.mechanisms import BUILT_IN
from vizattn_core.attention.method import AttentionNetwork, train_plainly
from vizattn_core.attention.tasks import Recipe, Task
from vizattn_core.devices import choose_device, fastest_precision
from vizattn_core.errors import VizattnError

CUDA, SHAPE = torch.device("cuda"), (2, 2, 8)
RECIPE = Recipe(SHAPE, learning_rate=0.02, batch_size=16, max_epochs=2, patience=9)


def placed(head, h, labels, device, **options):
    return copy.deepcopy(head).to(device), Images(
        h.__getitem__, labels, torch.device(device), **options
    )


def zs(head, images, tasks):
    done = dict(fast.train_many(head, images, tasks, RECIPE, lambda *pair: pair))
    return np.array([done[index].z for index in range(len(tasks))])


@pytest.mark.parametrize("hold", [True, False])
def test_a_group_on_cuda_gets_the_cpus_results(head, h, labels, tasks, pretend_cuda, hold):
    expected = zs(*placed(head, h, labels, "cpu"), tasks)
    with pretend_cuda():
        on_card = placed(head, h, labels, CUDA, hold=hold)
        assert fast.group_size(*on_card, RECIPE) >= len(tasks)
        np.testing.assert_allclose(zs(*on_card, tasks), expected, atol=1e-4)


@pytest.mark.parametrize("hold", [True, False])
def test_a_step_costs_the_same_for_any_number_of_networks(head, h, labels, pretend_cuda, hold):
    def cost(networks):
        with pretend_cuda() as counts:
            on_card, images = placed(head, h, labels, CUDA, hold=hold)
            tasks = [
                Task("", np.arange(100 + seed), np.arange(5), seed) for seed in range(networks)
            ]
            group = Group([Learner(0, task, images, RECIPE, 6) for task in tasks], images, RECIPE)
            shared = differentiator(on_card, "bfloat16", alone=False)
            counts.clear()
            group.step(shared)
            return counts["kernels"], counts["waits"]

    kernels, waits = cost(2)
    assert cost(20) == (kernels, waits) and 10 < kernels < 60 and (waits == 0) == hold


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_plain_trainer_waits_by_the_epoch_and_not_by_the_step(
    head, h, labels, tasks, pretend_cuda, name
):
    def train(device, batch_size=16):
        there, images = placed(head, h, labels, device)
        network = AttentionNetwork([BUILT_IN[name](SHAPE).to(device)], there.stages())
        return train_plainly(network, images, tasks[2], Recipe((), 0.02, batch_size, 2)).z

    expected = train("cpu")
    with pretend_cuda() as few:
        np.testing.assert_allclose(train(CUDA), expected, atol=1e-5)
    with pretend_cuda() as many:
        train(CUDA, batch_size=8)
    assert many["waits"] == few["waits"] and many["kernels"] > few["kernels"]


def test_passes_are_sized_by_free_memory(head, h, labels, pretend_cuda):
    def images_a_pass(free):
        with pretend_cuda(free=free) as counts:
            on_card = placed(head, h, labels, CUDA, hold=False)
            scores.logits(*on_card)
            return counts["largest"] / (4 * h[0].size)

    assert images_a_pass(2**30) == len(h) and 10 < images_a_pass(20_000) < 40


def test_a_pass_halves_when_memory_runs_out(head, h, labels, tasks, pretend_cuda):
    on_cpu = placed(head, h, labels, "cpu")
    expected = zs(*on_cpu, tasks), scores.logits(*on_cpu)
    with pretend_cuda(limit=4 * 40 * h[0].size) as counts:
        on_card = placed(head, h, labels, CUDA, hold=False)
        np.testing.assert_allclose(zs(*on_card, tasks), expected[0], atol=1e-4)
        np.testing.assert_allclose(scores.logits(*on_card).cpu(), expected[1], atol=1e-4)
    assert 0 < counts["refused"] < 12  # of 22 steps: the group remembers
    with pretend_cuda(limit=4 * 14 * h[0].size), pytest.raises(VizattnError, match="Lower batch"):
        zs(*placed(head, h, labels, CUDA, hold=False), tasks[:2])


@pytest.mark.parametrize(("card", "precision"), [((7, 5), "float32"), ((8, 0), "bfloat16")])
def test_bfloat16_is_chosen_only_where_it_is_native(pretend_cuda, card, precision):
    with pretend_cuda(capability=card):
        assert fastest_precision(choose_device("cuda")) == precision


def test_a_card_that_torch_has_no_kernels_for(pretend_cuda, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with (
        pretend_cuda(capability=(7, 0)),
        pytest.raises(VizattnError, match=r"sm_70.*device to cpu"),
    ):
        choose_device("auto")


@pytest.mark.parametrize("head", ["pooling"], indirect=True)
def test_apples_gpu_is_driven_from_one_thread(head, h, labels, tasks, monkeypatch):
    images, threads = Images(h.__getitem__, labels), set()
    images.device = torch.device("mps")

    def note(*_):
        threads.add(threading.current_thread())
        return []

    monkeypatch.setattr(fast, "train_together", note)
    list(fast.train_many(head, images, tasks, RECIPE, lambda *pair: pair))
    assert threads == {threading.current_thread()}
