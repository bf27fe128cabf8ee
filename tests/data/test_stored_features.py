"""Stored features follow a file's content, and survive what happens to a cache folder."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from vizattn_core import load_settings
from vizattn_core.data import shard_index
from vizattn_core.data import survey as surveying
from vizattn_core.data.extract import Extractor
from vizattn_core.data.folders import find_photos
from vizattn_core.data.model import Model
from vizattn_core.data.pictures import Picture, stored_h
from vizattn_core.data.survey import file_stamp, survey
from vizattn_core.stamps import stamp
from vizattn_core.storage import cache_path, content_key, load_arrays, save_arrays

SMALL = {"backbone": "test_resnet", "weights": "random", "image_size": 64, "device": "cpu"}


@pytest.fixture(scope="module")
def model():
    return Model(load_settings("photos", **SMALL))


@pytest.fixture
def twins(tmp_path):
    """Photos of one size and date. The first two are test photos of different categories."""
    rng, paths = np.random.default_rng(0), []
    for name in ("val/a/0", "val/b/0", "train/a/0", "train/b/0", "train/a/1", "train/b/1"):
        paths.append(path := tmp_path / "twins" / f"{name}.bmp")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(path)
        os.utime(path, (1_700_000_000,) * 2)
    return paths


def swap(first, second):
    aside = first.rename(first.with_name("aside"))
    second.rename(first)
    aside.rename(second)


def h_of(model, paths):
    return stored_h(model, list(map(Picture.of_file, paths)), "float32")(np.arange(len(paths)))


def same(found, right):
    np.testing.assert_allclose(found, right, atol=2e-3 * np.abs(right).max())


def forbid_extraction(monkeypatch):
    monkeypatch.delattr(Extractor, "_seen")


@pytest.mark.parametrize("harm", [lambda path: None, os.remove, lambda p: p.write_text("x" * 999)])
def test_displays_that_swap_names_swap_features(model, twins, own_cache, monkeypatch, harm):
    before = h_of(model, twins[:2])
    swap(*twins[:2])
    same(h_of(model, twins[:2]), before[::-1])
    forbid_extraction(monkeypatch)
    databases = list(own_cache.rglob("*.sqlite"))
    assert len(databases) == 2
    for database in databases:
        harm(database)
    same(h_of(model, twins[:2]), before[::-1])
    swap(*twins[:2])
    same(h_of(model, twins[:2]), before)


@pytest.mark.parametrize("in_a_copy", [False, True])
def test_a_study_follows_photos_that_swap_names(make_study, twins, tmp_path, in_a_copy):
    root = twins[0].parents[2]
    before = make_study(data=root).baseline_logits
    root = shutil.copytree(root, tmp_path / "copy") if in_a_copy else root
    swap(root / "val/a/0.bmp", root / "val/b/0.bmp")
    same(make_study(data=root).baseline_logits, before[::-1])


def test_digests_and_a_chapters_inputs_follow_a_swap(twins):
    before, folder = survey(twins), stamp(twins[0].parents[2])
    swap(*twins[:2])
    assert survey(twins)[twins[0]].digest == before[twins[1]].digest != before[twins[0]].digest
    assert stamp(twins[0].parents[2]).key != folder.key


def test_a_swap_since_an_earlier_releases_survey_is_seen(twins):
    paths = [*sorted(twins[2:]), *twins[:2]]
    digests = np.array(list(map(surveying._digest, paths)), np.uint64)
    key = content_key([f"{path}|{file_stamp(path)}" for path in paths])
    save_arrays(cache_path("survey", key), "survey", {"digests": digests})
    swap(*twins[:2])
    photos = find_photos(twins[0].parents[2])
    marked = [p.path for p in photos.train + photos.test if photos.stamp(p).count("|") > 3]
    assert marked == twins[:2]


def test_a_file_is_read_once_and_a_touch_extracts_nothing(model, twins, monkeypatch):
    before, read, digest = h_of(model, twins), [], surveying._digest
    forbid_extraction(monkeypatch)
    monkeypatch.setattr(surveying, "_digest", lambda path: read.append(path) or digest(path))
    shutil.copy2(twins[0], twins[0].with_name("copy")).replace(twins[0])
    assert np.array_equal(h_of(model, twins), before)
    assert read == twins[:1]


@pytest.mark.parametrize("name", ["{} (1)", "{} copy", "._{}", "0" * 24])
def test_a_stray_copy_of_a_shard_does_no_harm(model, make_study, twins, own_cache, name):
    before, logits = h_of(model, twins), make_study(data=twins[0].parents[2]).baseline_logits
    for shard in [*own_cache.glob("pictures/*/*.safetensors"), *own_cache.glob("bank/*/*")]:
        shutil.copy(shard, shard.with_stem(name.format(shard.stem)))
    shutil.rmtree(own_cache / "baseline")
    assert np.array_equal(h_of(model, twins), before)
    same(make_study(data=twins[0].parents[2]).baseline_logits, logits)


def test_a_damaged_shard_is_made_again(model, twins, own_cache):
    before = h_of(model, twins)
    for _ in range(2):  # before it is indexed, and after
        (shard,) = own_cache.glob("pictures/*/*.safetensors")
        shard.write_bytes(shard.read_bytes()[:20])
        assert np.array_equal(h_of(model, twins), before)
        h_of(model, twins)


def test_the_shards_of_other_displays_are_not_opened(model, twins, own_cache, monkeypatch):
    before = h_of(model, twins[:1])
    (mine,) = own_cache.glob("pictures/*/*.safetensors")
    for path in [*twins[1:], twins[1]]:
        h_of(model, [path])
    for other in set(own_cache.glob("pictures/*/*.safetensors")) - {mine}:
        other.write_text("It would be removed if it were read.")
    monkeypatch.delattr(shard_index, "listed_displays")
    assert np.array_equal(h_of(model, twins[:1]), before)
    assert len(list(own_cache.glob("pictures/*/*.safetensors"))) == len(twins)


def test_runs_may_share_the_register_of_photos(twins):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(survey, [twins] * 8))
    assert all(one == found[0] for one in found)


def test_what_an_earlier_release_may_have_rounded(model, make_study, twins, own_cache, monkeypatch):
    root = twins[0].parents[2]
    h_of(model, twins), make_study(data=root).bank
    monkeypatch.setattr("vizattn_core.engine.devices.has_tf32", lambda device: True)
    assert "TF32" not in str(make_study(data=root).notes)
    (shard,), (bank,) = own_cache.glob("pictures/*/*.safetensors"), own_cache.glob("bank/*/bank.*")
    for path, kind in [(shard, "shard"), (bank, "bank")]:
        arrays, meta = load_arrays(path, kind)
        del meta["tf32"]
        save_arrays(path, kind, arrays, meta)
    assert "TF32" in str(make_study(data=root).notes)
    h_of(model, twins)
    assert load_arrays(shard, "shard").meta["tf32"] is False
