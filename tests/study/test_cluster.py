import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import torch

from vizattn_core import Observer, Trials, VizattnError, cluster
from vizattn_core.data import extract

pytest.importorskip("distributed")
TOLERANCE = 1e-3  # on z, as docs/scale.md states


def kill_a_worker_once(client, cache, pattern):
    """From another thread, as soon as the first such file is stored. Gives how many there were."""
    victim, stored = next(iter(client.run(os.getpid).values())), []

    def watch():
        while not (found := list(cache.glob(pattern))):
            time.sleep(0.002)
        os.kill(victim, signal.SIGKILL)
        stored.append(len(found))

    threading.Thread(target=watch, daemon=True).start()
    return stored


@pytest.mark.slow
def test_a_cluster_that_loses_workers_matches_one_process(
    make_study, own_cache, tmp_path, monkeypatch
):
    monkeypatch.setattr(extract, "SHARD_IMAGES", 2)
    fixed = {"max_epochs": 30, "patience": 30, "attention": "element", "workers": 2}
    with cluster.connect("local") as client:
        study = make_study(scheduler=client.scheduler.address, **fixed)
        client.wait_for_workers(2)
        shards_at_kill = kill_a_worker_once(client, own_cache, "bank/*/[!.]*")
        sets = study.thesis_sets()
        client.wait_for_workers(2)
        networks_at_kill = kill_a_worker_once(client, own_cache, "network/[!.]*")
        networks = study.train(sets)
    assert shards_at_kill[0] < 36 and networks_at_kill[0] < len(list(own_cache.glob("network/*")))

    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "alone"))
    alone, rows = make_study(**fixed), np.arange(48)
    assert np.array_equal(study.bank.train.labels, alone.bank.train.labels)
    np.testing.assert_allclose(study.bank.train.take(rows), alone.bank.train.take(rows), atol=1e-3)

    # Another number of threads can round h differently, so training is compared on one bank.
    shutil.copytree(own_cache / "bank", tmp_path / "same" / "bank")
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "same"))
    for network, expected in zip(networks, make_study(**fixed).train(sets), strict=True):
        np.testing.assert_allclose(network.z, expected.z, atol=TOLERANCE)


@pytest.mark.slow
def test_an_observer_is_fitted_on_a_cluster_as_it_is_here(make_study, tmp_path, monkeypatch):
    study = make_study()
    trials = Trials.from_folder(study.settings.data)
    observer = Observer(study.settings, "spatial", learns=["attention", "readout"])
    with monkeypatch.context() as patch:
        patch.delattr("vizattn_core.engine.stopping.Progress.record")  # so it cannot train here
        there = observer.with_settings(scheduler="local").fit(trials)
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "alone"))
    np.testing.assert_allclose(there.logits(trials), observer.fit(trials).logits(trials), atol=1e-3)


def test_a_scheduler_that_does_not_answer(make_study, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(VizattnError, match="No Dask scheduler"):
            _ = make_study(scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}").bank


SCRIPT = """
import json, sys, torch
from vizattn_core import Attention, Study, load_settings

class Mine(Attention):
    def __init__(self, shape):
        super().__init__()
        self.z = torch.nn.Parameter(torch.ones(shape[-1]))

    def forward(self, h):
        return h * self.z**2

study = Study(load_settings(**json.loads(sys.argv[1])), stimuli=lambda image: image.rotate(90))
table = study.sweep([study.category_set(["tabby", "goose"])], attention=Mine, seed=[1, 2])
"""


@pytest.mark.slow
def test_an_unguarded_script_sweeps_its_own_class_and_stimuli_on_a_cluster(
    small, tmp_path, monkeypatch
):
    (script := tmp_path / "script.py").write_text(SCRIPT + "print(table.val_loss.tolist())")
    given = json.dumps(small | {"scheduler": "local", "batch_size": 3}, default=str)
    done = subprocess.run(
        [sys.executable, script, given], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "alone"))
    monkeypatch.setattr(sys, "argv", ["", given.replace('"local"', "null")])
    exec(SCRIPT, alone := {"__name__": "__main__"})
    np.testing.assert_allclose(json.loads(done.stdout), alone["table"].val_loss, atol=1e-5)


@pytest.mark.parametrize(
    ("device", "gpus", "threads"),
    [
        ("auto", ["4", "5"], "8"),
        ("cuda:1", ["4,5"], "16"),
        ("cpu", [""] * 8, "2"),
        ("mps", [""], "16"),
    ],
)
def test_local_workers_follow_the_device_and_share_the_cores(device, gpus, threads, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(cluster, "usable_cores", lambda: 16)
    expected = [{"CUDA_VISIBLE_DEVICES": gpu, cluster.THREADS: threads} for gpu in gpus]
    assert cluster.local_workers(device) == expected
