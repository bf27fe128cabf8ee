"""Real processes are killed, raced and starved of disk. The tables must not change."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from vizattn_core import VizattnError
from vizattn_core.data import extract

RUN = """
import atexit, gc, json, signal, sys
atexit.register(gc.freeze)  # to leave a second sooner
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
from vizattn_core import Study, load_settings
from vizattn_core.data import assemble, extract
extract.SHARD_IMAGES = 2
study = Study(load_settings(**json.loads(sys.argv[1])))
networks = study.train(study.thesis_sets()[:16])
print(study.table(networks).to_csv(), [network.z.tolist() for network in networks])
"""


@pytest.fixture
def start(small):
    processes = []

    def start(cache):
        settings = json.dumps(small | {"max_epochs": 40, "patience": 40}, default=str)
        environment = os.environ | {"VIZATTN_CACHE": str(cache)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        processes.append(
            subprocess.Popen([sys.executable, "-c", RUN, settings], env=environment, **pipes)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.stdout.close()


def output(process):
    text = process.stdout.read()
    assert process.wait() == 0
    return text


def stop_at(process, cache, pattern, count, how):
    """Signal the process once it has stored `count` such files. Gives those it left."""
    while len(list(cache.glob(pattern))) < count:
        assert process.poll() is None
        time.sleep(0.002)
    process.send_signal(how)
    assert process.wait() != 0
    return {path: path.stat().st_mtime_ns for path in cache.glob(pattern)}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.slow
def test_interrupted_and_simultaneous_runs_give_the_same_tables(start, own_cache, tmp_path):
    first, second = start(tmp_path / "shared"), start(tmp_path / "shared")
    expected = output(first)
    assert output(second) == expected

    shards = stop_at(start(own_cache), own_cache, "bank/*/[!.]*", 3, signal.SIGKILL)
    assert not list(own_cache.glob("bank/*/bank.safetensors"))
    networks = stop_at(start(own_cache), own_cache, "network/[!.]*", 2, signal.SIGKILL)
    networks |= stop_at(
        start(own_cache), own_cache, "network/[!.]*", len(networks) + 2, signal.SIGINT
    )
    assert len(networks) < len(list(tmp_path.glob("shared/network/*")))
    assert output(start(own_cache)) == expected
    assert all(path.stat().st_mtime_ns == when for path, when in (shards | networks).items())


def results(study):
    networks = study.train(study.size_sets())
    return study.table(networks).to_csv(), np.array([network.z for network in networks]).tolist()


DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "empty": lambda content: b"",
    "one bit": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_files_are_computed_again(make_study, own_cache, damage, monkeypatch):
    monkeypatch.setattr(extract, "SHARD_IMAGES", 30)
    expected = results(make_study())
    files = list(own_cache.rglob("*.safetensors"))
    assert {"network", "sets", "baseline"} < {path.parent.name for path in files}
    for spared in ("bank.safetensors", ""):  # a whole manifest hides damaged shards at first
        for path in (path for path in files if path.name != spared):
            content = DAMAGE[damage](path.read_bytes())
            path.unlink()  # earlier studies in this process still have the old file mapped
            path.write_bytes(content)
        assert results(make_study()) == expected


def test_a_damaged_bank_without_its_photos_is_refused(make_study):
    bank = make_study().bank.path
    shard = next(path for path in bank.iterdir() if path.name != "bank.safetensors")
    shard.write_bytes(DAMAGE["one bit"](shard.read_bytes()))
    with pytest.raises(VizattnError, match=f"{shard.name} is damaged"):
        results(make_study(data=None, bank=bank))


def test_a_write_that_runs_out_of_room_leaves_no_half_file(make_study, own_cache):
    resource = pytest.importorskip("resource")
    study = make_study()
    sets, before = study.size_sets(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, before[1]))
    try:
        with pytest.raises(VizattnError, match=r"Could not write.*finished work is kept"):
            study.train(sets[:1])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(own_cache.glob("network/*"))
    assert len(study.train(sets)) == len(sets)
