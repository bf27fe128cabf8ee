import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from vizattn_core import VizattnError, load_settings, open_bank
from vizattn_core.data import extract, shards
from vizattn_core.data.bank import pack_bank
from vizattn_core.data.images import read_image
from vizattn_core.study.source import Source

TABBY = "n02123045"
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(extract, "SHARD_IMAGES", 10)


def shard_times(cache):
    return {path.name: path.stat().st_mtime_ns for path in cache.glob("bank/*/*.safetensors")}


@pytest.mark.parametrize(
    "changes",
    [{"workers": 0}, {"workers": 3}, pytest.param({"device": "cuda"}, marks=needs_gpu)],
    ids=str,
)
def test_labels_travel_with_their_images(small, changes):
    source = Source(load_settings(**small | changes, attention="element"))
    bank, front = source.bank, source.cut.front.cpu()
    for split, photos in [(bank.train, source.photos.train), (bank.test, source.photos.test)]:
        images = torch.stack([source.cut.backbone.transform(read_image(p.path)) for p in photos])
        expected = front(images).numpy()
        stored = split.take(np.arange(len(split)))
        np.testing.assert_allclose(stored, expected, atol=0.005 * expected.max())
        assert [bank.categories[i] for i in split.labels] == [p.path.parent.name for p in photos]


@pytest.mark.parametrize("keep", [0, 200], ids=["empty", "truncated"])
def test_an_unreadable_image_is_named_and_finished_work_kept(make_study, small, own_cache, keep):
    bad = small["data"] / "val" / TABBY / "val1_0.png"
    bad.write_bytes(bad.read_bytes()[:keep])
    with pytest.raises(VizattnError, match=r"val1_0\.png.*skip_unreadable"):
        _ = make_study().bank
    finished = shard_times(own_cache)
    study = make_study(skip_unreadable=True)
    assert len(study.bank.test) == 23 and "Unreadable images skipped: 1" in " ".join(study.notes)
    assert len(finished) >= 5 and finished.items() <= shard_times(own_cache).items()
    with pytest.raises(VizattnError, match=r"val1_0\.png"):
        _ = make_study().bank


def test_a_changed_photo_is_extracted_again(make_study, small):
    before = make_study().baseline_logits
    Image.new("RGB", (24, 24), "white").save(small["data"] / "val/n01443537/val0_0.png")
    changed = np.abs(make_study().baseline_logits - before).max(1) > 1e-6
    assert changed.tolist() == [True] + [False] * 23


def test_the_disk_needed_is_stated_first_and_refused_where_missing(make_study, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
        with pytest.raises(VizattnError, match=r"needs 13\.8kB.*VIZATTN_CACHE"):
            _ = make_study().bank
    _ = make_study().bank
    assert capsys.readouterr().err.startswith("The bank needs 13.8kB")


def test_a_bank_can_be_moved_and_brings_its_model(make_study, tmp_path):
    study = make_study()
    moved = shutil.copytree(study.bank.path, tmp_path / "sent")
    other = make_study(profile="sample", data=None, bank=moved, backbone=None, image_size=None)
    np.testing.assert_array_equal(other.baseline_logits, study.baseline_logits)


def test_a_packed_bank_is_within_half_a_level(make_study, tmp_path):
    bank = make_study().bank
    pack_bank(bank, tmp_path / "packed.safetensors")
    packed, rows = open_bank(tmp_path / "packed.safetensors"), np.arange(48)
    exact = bank.train.take(rows).astype(float)
    error = np.abs(np.sqrt(packed.train.take(rows)) - np.sqrt(exact))
    assert np.all(error <= np.sqrt(exact.max(0)) / 30 + 1e-3)
    assert np.array_equal(packed.test.labels, bank.test.labels)


def test_a_stored_bank_reads_only_the_shards_that_are_used(make_study, monkeypatch):
    first, checked, load = make_study(), [], shards.load_arrays
    expected = first.bank.train.take(np.array([47, 0, 45]))
    monkeypatch.setattr(shards, "load_arrays", lambda *a: checked.append(a[0]) or load(*a))
    bank = make_study().bank
    assert not checked
    for _ in range(2):
        assert np.array_equal(bank.train.take(np.array([47, 0, 45])), expected)
    assert len(checked) == 2  # of 8
    assert np.array_equal(expected[1], load(checked[0], "shard").arrays["h"][0])


def test_a_bank_in_use_keeps_no_file_open_or_mapped(make_study):
    study = make_study()
    study.observer().logits(study.photo_trials(), None)
    process = psutil.Process()
    held = [*process.open_files(), *getattr(process, "memory_maps", list)()]
    assert not [one.path for one in held if study.bank.path.name in one.path]


def test_a_script_without_a_main_guard_extracts_where_python_spawns(small, tmp_path):
    settings = json.dumps(small | {"workers": 2}, default=str)
    (script := tmp_path / "script.py").write_text(
        "import multiprocessing\nmultiprocessing.set_start_method('spawn', force=True)\n"
        "from vizattn_core import Study, load_settings\n"
        f"print(len(Study(load_settings(**{settings})).bank.train))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300)
    assert done.stdout == "48\n", done.stderr


def test_negative_activations_are_reported(make_study):
    assert any("can be negative" in note for note in make_study(layer="bn1").notes)
    assert not any("can be negative" in note for note in make_study().notes)
