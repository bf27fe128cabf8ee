import math
import multiprocessing
import shutil
import time

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from vizattn_chapters.boosted import figures as report
from vizattn_chapters.boosted import gain
from vizattn_chapters.captioner import extra, features, training
from vizattn_chapters.captioner.chapters import sweep_results
from vizattn_chapters.captioner.saliency import fit_saliency
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.captioner.sweep import Sweep, design
from vizattn_chapters.captioner.sweep_tables import image_scores
from vizattn_chapters.captioner.uncertainty import METRICS, resample
from vizattn_core.data.backbone import RANDOM
from vizattn_core.errors import VizattnError
from vizattn_core.storage import load_arrays

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")


@pytest.fixture
def tiny(flickr, salicon):
    pytest.importorskip("pycocoevalcap")
    return {
        **{"caption_data": flickr, "saliency_data": salicon, "device": "cpu", "image_size": 64},
        **{"backbone": "test_resnet", "weights": "random", "width": 8, "hidden": 8, "epochs": 2},
        **{"epsilons": "[e]", "seeds": 1, "max_words": 6},
    }


@pytest.fixture
def sweep(tiny, monkeypatch):
    """A sweep that needs no Java, since it is never asked to score."""
    monkeypatch.setattr(extra, "require_java", lambda: None)
    return lambda **changes: Sweep(SweepSettings.parse(tiny | changes))


def test_the_default_design_is_the_supplements_with_repeats():
    epsilons = [epsilon for epsilon, _ in design(SweepSettings())]
    assert len(epsilons) == 11 and epsilons.count(None) == epsilons.count(math.e) == 3
    typed = SweepSettings.parse({"epsilons": "[1e-3, 1, e^0.5, 2.718, E, e**2, e^4]"})
    assert design(typed) == design(SweepSettings())
    with pytest.raises(VizattnError, match="epsilons cannot be"):
        SweepSettings.parse({"epsilons": 0})


@needs_java
@pytest.mark.slow
def test_from_files_to_chapter_and_again_from_the_cache(tiny, monkeypatch):
    settings, seen = SweepSettings.parse(tiny), []
    results = sweep_results(settings, on_run=seen.append)
    assert [len(table) for table in seen] == [1, 2]
    assert list(results.table) == ["epsilon", "seed", *METRICS]
    assert "sadly" not in results.table.to_csv() and "sadly" in str(results.originals)
    assert len(report.word_by_word(results).data["images"]) == 6
    assert len(report.figure_one(results)) == 4 and gain.distributions(results).data
    report.show_verdict(results)

    monkeypatch.setattr(Sweep, "captioner", None)
    monkeypatch.setattr(Sweep, "scorer", None)
    monkeypatch.setattr(features.Encoder, "_extract", None)
    pd.testing.assert_frame_equal(sweep_results(settings).table, results.table)


@needs_java
def test_resampling_every_image_once_gives_pycocoevalcaps_scores(monkeypatch):
    scores = pytest.importorskip("vizattn_chapters.captioner.scores")
    monkeypatch.setattr(scores, "Meteor", scores.Rouge)  # slow to start, and run by the test above
    references = [["A dog runs on the wet grass.", "Dog | lawn"], ["Two men sit on a long bench"]]
    run = scores.Scorer(references)(["a dog runs on the grass", "two men sit"])
    assert 0 < run["bleu4"] < 1
    images = image_scores({(None, 0): run | {"words": np.zeros(2)}})
    for metric in ("bleu4", "rouge_l", "cider"):
        assert resample(images, metric, np.ones((1, 2)))[0] == pytest.approx(run[metric], abs=1e-4)


@needs_java
def test_captions_are_tokenised_as_pycocoevalcap_does_but_with_no_file(monkeypatch):
    scores = pytest.importorskip("vizattn_chapters.captioner.scores")
    captions = [["A man's \"café\" (red), isn't it?", "..."], ["", "2 1/2 dogs -- wet"], ["U.S."]]
    given = {i: [{"caption": text} for text in image] for i, image in enumerate(captions)}
    expected = scores.ptbtokenizer.PTBTokenizer().tokenize(given)
    monkeypatch.setattr("tempfile.NamedTemporaryFile", None)  # as in a read-only install
    assert scores._tokenise(captions) == expected


def test_missing_java_is_reported_before_any_work(tiny, monkeypatch, own_cache):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(VizattnError, match="need Java"):
        sweep_results(SweepSettings.parse(tiny))
    assert not list(own_cache.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"backbone": "test_vit"}, "needs a grid"), ({"device": "cuda:99"}, "no device")],
)
def test_wrong_settings_are_refused(sweep, change, message):
    with pytest.raises(VizattnError, match=message):
        sweep(**change)


def test_torchvisions_resnets_give_a_grid_too(flickr):
    encoder = features.Encoder("torchvision/resnet18", RANDOM, 64, "cpu")
    assert encoder(list(flickr.glob("images/dev*")))[[2, 0]].shape == (2, 512, 2, 2)


def test_a_cut_photo_is_named_or_skipped_and_finished_work_is_kept(sweep, flickr, own_cache):
    photo = flickr / "images" / "test_03.jpg"
    photo.write_bytes(photo.read_bytes()[:300])
    with pytest.raises(VizattnError, match=r"test_03\.jpg"):
        sweep()
    assert len(list(own_cache.glob("caption-features/*.safetensors"))) == 3
    kept = sweep(skip_unreadable=True)
    assert (kept.skipped, len(kept.features["test"]), len(kept.texts["test"])) == (1, 5, 5)


def test_damaged_files_are_computed_again_and_stale_ones_not_used(sweep, flickr, own_cache):
    first = sweep()
    key, losses = first.key, first.captioner(math.e, 0)[1]
    del first
    for path in own_cache.rglob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-4] + b"oops")
    np.testing.assert_array_equal(sweep().captioner(math.e, 0)[1], losses)
    assert sweep().key == key != sweep(dropout=0.5).key
    Image.new("RGB", (32, 32)).save(flickr / "images" / "train_00.jpg")
    assert sweep().key != key


TRAIN = """
import os
from vizattn_core.boosted import extra, sweep
os.environ["VIZATTN_CACHE"], extra.require_java = cache, lambda: None
sweep.Sweep(sweep.SweepSettings.parse(settings)).captioner(1.0, 0)
"""


def test_killed_and_racing_runs_end_with_the_same_model(sweep, tiny, own_cache, tmp_path):
    context, shared = multiprocessing.get_context("forkserver"), tmp_path / "shared"
    context.set_forkserver_preload(
        ["vizattn_chapters.captioner.sweep"]
    )  # so torch is imported once

    def start():
        names = {"cache": str(shared), "settings": tiny | {"epochs": 30}}
        process = context.Process(target=exec, args=(TRAIN, names), daemon=True)
        process.start()
        return process

    def checkpoint(cache):
        return load_arrays(next(cache.glob("captioner/*.safetensors")), "captioner").arrays

    victim = start()
    while victim.is_alive() and not list(shared.glob("captioner/*.safetensors")):
        time.sleep(0.002)
    victim.kill()
    victim.join()
    assert 0 < len(checkpoint(shared)["losses"]) < 30
    for racer in [start(), start()]:
        racer.join()
        assert racer.exitcode == 0
    sweep(epochs=30).captioner(1.0, 0)
    np.testing.assert_equal(checkpoint(shared), checkpoint(own_cache))


def test_finished_epochs_are_not_trained_again(sweep, monkeypatch):
    losses = sweep().captioner(None, 0)[1]
    monkeypatch.setattr(training, "_run_epoch", None)
    np.testing.assert_array_equal(sweep().captioner(None, 0)[1], losses)


def test_w_sal_learns_what_centre_bias_cannot(salicon, monkeypatch):
    photos, maps = (sorted(salicon.glob(f"{sub}/train/*")) for sub in ("images", "maps"))
    monkeypatch.setattr(features, "CHUNK", 7)
    encoder = features.Encoder("test_resnet", RANDOM, 64, "cpu")
    encoder.front = lambda pixels: torch.nn.AvgPool2d(16)(pixels).permute(0, 2, 3, 1)
    grids = encoder(photos)
    w_sal, scores = fit_saliency(grids, maps)
    cc = scores.groupby("map")["cc"].mean()
    assert cc["w_sal"] > 0.8 > 0.2 > cc["centre"]
    assert (w_sal(-100 * grids[[0]]) >= 0).all() and not w_sal.weight.requires_grad
