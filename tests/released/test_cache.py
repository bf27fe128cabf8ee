"""A cache that release 1.0.0 filled is found whole, and nothing in it is done again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from vizattn_core import Study, load_settings
from vizattn_core.engine.stopping import Progress
from vizattn_core.storage import load_arrays

CACHE = Path(__file__).parent / "cache"


def stored(kind, array):
    return [load_arrays(path, kind).arrays[array] for path in CACHE.glob(f"{kind}/*")]


def among(array, arrays):
    return any(np.array_equal(array, other) for other in arrays)


@pytest.fixture(autouse=True)
def filled(own_cache, monkeypatch):
    def refuse(*_):
        raise AssertionError("stored work was done again")

    shutil.copytree(CACHE, own_cache, dirs_exist_ok=True)
    monkeypatch.setattr(Progress, "record", refuse)
    monkeypatch.setattr("vizattn_core.observer.training.fit_readout", refuse)


@pytest.mark.parametrize(
    ("categories", "attention"), [((), "element"), ((list("abcdef"),), "channel")]
)
def test_a_study_on_photos(own_cache, draw_photos, move_bank, categories, attention):
    root = draw_photos(*categories)
    folder = move_bank(own_cache / "bank" / attention, root)
    shards = {path: path.stat().st_mtime_ns for path in folder.iterdir()}

    small = {"image_size": 64, "max_epochs": 3, "draws": 20, "device": "cpu", "sizes": [2, 3]}
    study = Study(load_settings("photos", data=root, attention=attention, repeats=1, **small))
    networks = study.train(study.size_sets()) + study.train(study.size_sets()[:1], intensity=0.5)
    assert study.bank.path == folder
    assert all(path.stat().st_mtime_ns == when for path, when in shards.items())
    assert all(among(network.z, stored("network", "z")) for network in networks)
    assert among(study.baseline_logits, stored("baseline", "logits"))
    table = study.table(networks[:2])
    inside = np.isin(study.test_labels, networks[0].category_set.members)
    correct = networks[0].predictions == study.test_labels
    assert among(networks[0].predictions, stored("network", "predictions"))
    assert table.attn_in[0] == correct[inside].mean()


def test_a_read_out_that_is_not_found_would_be_noticed(own_cache, draw_photos):
    shutil.rmtree(own_cache / "head")
    study = Study(load_settings("photos", data=draw_photos(list("abcdef")), image_size=64))
    with pytest.raises(AssertionError, match="done again"):
        study.observer()


def test_a_network_of_the_packaged_bank():
    study = Study(load_settings("sample", device="cpu"))
    (network,) = study.train([study.category_set(["tabby", "Persian cat", "lion"])])
    assert among(network.z, stored("network", "z"))
    assert among(network.predictions, stored("network", "predictions"))
