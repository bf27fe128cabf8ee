import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

from vizattn_core.engine import run
from vizattn_core.engine.activations import Activations
from vizattn_core.engine.attention import Channel, Element
from vizattn_core.engine.devices import choose_device
from vizattn_core.engine.fast import fit_many, train_together
from vizattn_core.engine.fit import fit
from vizattn_core.engine.recipe import Learned, Recipe, validation_mask
from vizattn_core.errors import VizattnError

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def fixed(**changes):
    return Recipe(
        **{"learning_rate": 0.02, "batch_size": 16, "max_epochs": 5, "patience": 99} | changes
    )


def train(jobs):
    done = dict(fit_many(jobs))
    return [done[index] for index in range(len(jobs))]


def assert_close(actual, expected, tolerance):
    for one, other in zip(actual, expected, strict=True):
        for name in ("z", "loss", "val_loss"):
            np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=tolerance)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("mechanism", [Element, Channel])
def test_trainer_agrees_with_the_plain_loop(jobs, mechanism, device):
    plain = list(map(fit, jobs(fixed(), mechanism)))
    assert all(np.abs(one.z - 1).max() > 0.1 for one in plain)
    assert_close(train(jobs(fixed(), mechanism, device)), plain, 2e-4)


def test_both_stop_early_alike_and_restore_the_best_z(jobs, head, h, labels):
    recipe = fixed(learning_rate=0.3, max_epochs=300, patience=2)
    (fast,) = train(jobs(recipe)[2:3])
    assert 3 <= len(fast.loss) < 300
    assert_close([fast], [fit(job := jobs(recipe)[2])], 1e-3)
    rows = job.validation.displays
    logits = head(torch.tensor(fast.z * h[rows]))
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels[rows]))
    assert loss.item() == pytest.approx(fast.val_loss[-3], rel=1e-5) == fast.best_val_loss


@pytest.mark.parametrize("device", DEVICES)
def test_a_result_does_not_depend_on_its_company(jobs, device, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    alone = [train([job])[0] for job in jobs(fixed(), device=device)]
    assert_close(train(jobs(fixed(), device=device)), alone, 0 if device == "cpu" else 1e-4)


@pytest.mark.parametrize("group_size", [2, 4])
@pytest.mark.parametrize("mechanism", [Element, Channel])
def test_stepping_together_as_a_gpu_does(jobs, mechanism, group_size):
    done = dict(train_together(jobs(fixed(), mechanism), group_size))
    assert_close([done[i] for i in range(4)], train(jobs(fixed(), mechanism)), 1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_bfloat16_follows_float32_at_the_thesis_rate(jobs, device):
    exact = train(jobs(fixed(learning_rate=3e-4), device=device))
    rough = train(jobs(fixed(learning_rate=3e-4, precision="bfloat16"), device=device))
    for one, other in zip(rough, exact, strict=True):
        assert not np.array_equal(one.z, other.z)
        assert np.corrcoef(one.z.ravel(), other.z.ravel())[0, 1] > 0.95
        np.testing.assert_allclose(one.val_loss, other.val_loss, rtol=0.02)


def test_only_z_is_trained_and_it_stays_non_negative(jobs, head, h):
    made, stored = jobs(fixed(learning_rate=0.5)), h.copy()
    assert all(result.z.min() == 0 for result in [*train(made), fit(made[0])])
    used, before = made[0].network.head, head.state_dict()
    assert all(torch.equal(before[name], value) for name, value in used.state_dict().items())
    assert np.array_equal(made[0].train.activations.h(torch.arange(len(h))), stored)
    assert all(parameter.grad is None for parameter in used.parameters())


@pytest.mark.parametrize("device", DEVICES)
def test_images_too_large_to_hold_give_the_same(jobs, device):
    held, read = (train(jobs(fixed(), device=device, hold=hold)) for hold in (True, False))
    assert_close(read, held, 1e-6)


def test_a_large_bank_is_not_read_until_a_batch_needs_it():
    read = []

    def activations(rows):
        read.extend(rows)
        return np.zeros((len(rows), 7, 7, 512), np.float16)

    Activations(activations, 200_000)  # 10 GB
    assert len(read) == 1


@pytest.mark.parametrize("head", ["pooling"], indirect=True)
def test_channel_attention_needs_only_pooled_activations(jobs):
    assert_close(train(jobs(fixed(), Channel, pooled=True)), train(jobs(fixed(), Channel)), 1e-4)


def test_a_loss_that_is_not_finite_names_the_set(jobs, h, labels):
    h[labels == 1] = np.nan
    threads = torch.get_num_threads()
    with pytest.raises(VizattnError, match="'set 1' is not finite"):
        train(jobs(fixed())[:3])
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("device", DEVICES)
def test_scores_follow_their_definitions(jobs, head, h, labels, device):
    z, job = (
        np.random.default_rng(1).random(h.shape[1:], np.float32),
        jobs(fixed(), device=device)[3],
    )
    shown, known = h[job.train.displays], labels[job.train.displays]
    logits, features = head(torch.tensor(z * shown)), head.neck(torch.tensor(shown).float())
    np.testing.assert_allclose(
        run.logits(job.network.load(Learned(z)), job.train), logits, atol=1e-4
    )
    means = [features[known == category].mean(0) for category in range(6)]
    np.testing.assert_allclose(run.mean_features(job.network, job.train, known), means, atol=1e-5)


def test_validation_takes_a_tenth_of_each_category():
    labels = np.random.default_rng(0).permutation(np.repeat(range(5), [1, 2, 3, 60, 1300]))
    assert np.bincount(labels[validation_mask(labels, 0.1)]).tolist() == [0, 1, 1, 6, 130]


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
