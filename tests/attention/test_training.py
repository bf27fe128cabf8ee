import copy
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

from vizattn_core.attention import scores
from vizattn_core.attention.fast import train_many, train_together
from vizattn_core.attention.images import Images
from vizattn_core.attention.mechanisms import Element
from vizattn_core.attention.method import AttentionNetwork, train_plainly
from vizattn_core.attention.tasks import Recipe, intensity_weights, validation_mask
from vizattn_core.devices import choose_device
from vizattn_core.errors import VizattnError

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
ELEMENT, CHANNEL = (2, 2, 8), (8,)


def fixed(z_shape=ELEMENT, **changes):
    settings = {"learning_rate": 0.02, "batch_size": 16, "max_epochs": 5, "patience": 99}
    return Recipe(z_shape, **settings | changes)


def train(head, h, labels, tasks, recipe, device="cpu", **options):
    images = Images(h.__getitem__, labels, torch.device(device), **options)
    done = dict(train_many(copy.deepcopy(head).to(device), images, tasks, recipe, lambda *p: p))
    return [done[index] for index in range(len(tasks))]


def plainly(head, images, task, recipe):
    network = AttentionNetwork([Element(recipe.z_shape)], head.stages())
    return train_plainly(network, images, task, recipe)


def assert_close(actual, expected, tolerance):
    for one, other in zip(actual, expected, strict=True):
        for array, reference in zip(one[:3], other[:3], strict=True):
            np.testing.assert_allclose(array, reference, atol=tolerance)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("z_shape", [ELEMENT, CHANNEL])
def test_trainer_agrees_with_the_plain_loop(head, h, labels, tasks, z_shape, device):
    plain = [plainly(head, Images(h.__getitem__, labels), t, fixed(z_shape)) for t in tasks]
    assert all(np.abs(one.z - 1).max() > 0.1 for one in plain)
    assert_close(train(head, h, labels, tasks, fixed(z_shape), device), plain, 2e-4)


def test_both_stop_early_alike_and_restore_the_best_z(head, h, labels, tasks):
    recipe, task = fixed(learning_rate=0.3, max_epochs=300, patience=2), tasks[2]
    (fast,) = train(head, h, labels, [task], recipe)
    assert 3 <= len(fast.loss) < 300
    assert_close([fast], [plainly(head, Images(h.__getitem__, labels), task, recipe)], 1e-3)
    rows = task.validation_rows
    logits = head(torch.tensor(fast.z * h[rows]))
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels[rows]))
    assert loss.item() == pytest.approx(fast.val_loss[-3], rel=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_a_result_does_not_depend_on_its_company(head, h, labels, tasks, device, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    alone = [train(head, h, labels, [task], fixed(), device)[0] for task in tasks]
    together = train(head, h, labels, tasks, fixed(), device)
    assert_close(together, alone, 0 if device == "cpu" else 1e-4)


@pytest.mark.parametrize("group_size", [2, 4])
@pytest.mark.parametrize("z_shape", [ELEMENT, CHANNEL])
def test_stepping_together_as_a_gpu_does(head, h, labels, tasks, z_shape, group_size):
    images = Images(h.__getitem__, labels)
    done = dict(train_together(head, images, tasks, fixed(z_shape), group_size))
    assert_close([done[i] for i in range(4)], train(head, h, labels, tasks, fixed(z_shape)), 1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_bfloat16_follows_float32_at_the_thesis_rate(head, h, labels, tasks, device):
    exact = train(head, h, labels, tasks, fixed(learning_rate=3e-4), device)
    rough = train(head, h, labels, tasks, fixed(learning_rate=3e-4, precision="bfloat16"), device)
    for one, other in zip(rough, exact, strict=True):
        assert not np.array_equal(one.z, other.z)
        assert np.corrcoef(one.z.ravel(), other.z.ravel())[0, 1] > 0.95
        np.testing.assert_allclose(one.val_loss, other.val_loss, rtol=0.02)


def test_only_z_is_trained_and_it_stays_non_negative(head, h, labels, tasks):
    before, stored = copy.deepcopy(head.state_dict()), h.copy()
    images, recipe = Images(h.__getitem__, labels), fixed(learning_rate=0.5)
    results = list(train_many(head, images, tasks, recipe, lambda _, trained: trained))
    results.append(plainly(head, images, tasks[0], recipe))
    assert all(result.z.min() == 0 for result in results)
    assert all(torch.equal(before[name], value) for name, value in head.state_dict().items())
    assert np.array_equal(images.h(torch.arange(len(h))), stored)
    assert all(parameter.grad is None for parameter in head.parameters())


@pytest.mark.parametrize("device", DEVICES)
def test_images_too_large_to_hold_give_the_same(head, h, labels, tasks, device):
    held = train(head, h, labels, tasks, fixed(), device)
    assert_close(train(head, h, labels, tasks, fixed(), device, hold=False), held, 1e-6)


def test_a_large_bank_is_not_read_until_a_batch_needs_it():
    read = []

    def activations(rows):
        read.extend(rows)
        return np.zeros((len(rows), 7, 7, 512), np.float16)

    Images(activations, np.zeros(200_000, int))  # 10 GB
    assert len(read) == 1


@pytest.mark.parametrize("head", ["pooling"], indirect=True)
def test_channel_attention_needs_only_pooled_activations(head, h, labels, tasks):
    pooled = train(head, h, labels, tasks, fixed(CHANNEL), pooled=True)
    assert_close(pooled, train(head, h, labels, tasks, fixed(CHANNEL)), 1e-4)


def test_a_loss_that_is_not_finite_names_the_set(head, h, labels, tasks):
    h[labels == 1] = np.nan
    threads = torch.get_num_threads()
    with pytest.raises(VizattnError, match="'set 1' is not finite"):
        train(head, h, labels, tasks[:3], fixed())
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("device", DEVICES)
def test_scores_follow_their_definitions(head, h, labels, device):
    z = np.random.default_rng(1).random(ELEMENT, np.float32)
    logits, features = head(torch.tensor(z * h)), head.neck(torch.tensor(h).float())
    images = Images(h.__getitem__, labels, torch.device(device))
    np.testing.assert_allclose(scores.logits(head.to(device), images, z).cpu(), logits, atol=1e-4)
    means = [features[labels == category].mean(0) for category in range(6)]
    np.testing.assert_allclose(scores.category_representations(head, images, 6), means, atol=1e-5)


def test_validation_takes_a_tenth_of_each_category():
    labels = np.random.default_rng(0).permutation(np.repeat(range(5), [1, 2, 3, 60, 1300]))
    assert np.bincount(labels[validation_mask(labels, 0.1)]).tolist() == [0, 1, 1, 6, 130]


def test_intensity_is_the_sets_share_of_the_loss():
    labels, inside = np.repeat(range(4), [5, 10, 20, 15]), np.array([True, True, False, False])
    weights = intensity_weights(labels, inside, 0.8)[labels]
    assert weights.mean() == pytest.approx(1)
    assert weights[:15].sum() / weights.sum() == pytest.approx(0.8)
    np.testing.assert_allclose(intensity_weights(labels, inside, 15 / 50), 1)


def test_devices():
    assert choose_device("auto").type == ("cuda" if torch.cuda.is_available() else "cpu")
    for name in ("cuda:99", "gpu"):
        with pytest.raises(VizattnError, match="Set device to cpu"):
            choose_device(name)


def test_training_and_benchmarks_import_on_a_bare_gpu_machine():
    absent = ["pydantic", "pooch", "plotly", "papermill", "pandas", "platformdirs", "ruamel"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import vizattn_core.bench"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
