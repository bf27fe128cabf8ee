"""The displays that release 1.2.0 stored are found again, and give the same answers."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from vizattn_core.data.extract import Extractor
from vizattn_core.storage import content_key, load_arrays, save_arrays

HERE = Path(__file__).parent / "v1_2"
PROGRAM = runpy.run_path(str(HERE / "displays.py"))
OF_FILES = "4a5446880041ca75d6a0322d.safetensors"


@pytest.fixture
def folder(own_cache, tmp_path, draw):
    """The release names a file's features by its place, which differs in every test."""
    shutil.copytree(HERE / "cache/pictures", own_cache / "pictures")
    paths = [tmp_path / name for name in PROGRAM["NAMES"]]
    for number, path in enumerate(paths):
        draw(path, number)
    keys = [content_key(f"{path}|3085|1700000000000000000") for path in paths]
    meta = {"name": f"{content_key(keys)}.safetensors", "displays": [[key] for key in keys]}
    for shard in list(own_cache.glob(f"pictures/*/{OF_FILES}")):
        save_arrays(shard.with_name(meta["name"]), "shard", load_arrays(shard, "shard")[0], meta)
        shard.unlink()
    return tmp_path


@pytest.mark.parametrize("preprocessing", ["squash", "model"])
def test_nothing_is_extracted_again(folder, preprocessing, monkeypatch):
    def refuse(_self, shards, _load):
        assert not shards, "stored displays were extracted again"
        return []

    monkeypatch.setattr(Extractor, "write", refuse)
    released = json.loads((HERE / "displays.json").read_bytes())[preprocessing]
    np.testing.assert_allclose(PROGRAM["logits"](folder, preprocessing), released, atol=1e-5)
