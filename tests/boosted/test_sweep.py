import math
import multiprocessing
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from vizattn_chapters.boosted.tables import image_scores
from vizattn_chapters.boosted.uncertainty import METRICS, resample
from vizattn_chapters.captioner import extra, features, layer, store, task, training
from vizattn_chapters.captioner.layer import equation_two
from vizattn_chapters.captioner.saliency import fit_saliency
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.captioner.task import CaptionTask
from vizattn_core import VizattnError
from vizattn_core.storage import load_arrays

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")


@pytest.fixture
def tiny(flickr, salicon):
    pytest.importorskip("pycocoevalcap")
    return {
        **{"caption_data": flickr, "saliency_data": salicon, "device": "cpu", "image_size": 64},
        **{"backbone": "test_resnet", "weights": "random", "width": 8, "hidden": 8, "epochs": 2},
        **{"epsilons": "[e]", "seeds": 1, "max_words": 6, "saliency_scales": [1, 10]},
    }


@pytest.fixture
def sweep(tiny, monkeypatch):
    """A sweep that needs no Java, since it is never asked to score."""
    monkeypatch.setattr(extra, "require_java", lambda: None)
    return lambda **changes: CaptionTask(SweepSettings.parse(tiny | changes))


def random_encoder(backbone):
    settings = SweepSettings(backbone=backbone, weights="random", image_size=64, device="cpu")
    return features.Encoder(settings)


def test_the_default_design_is_the_supplements_with_repeats(run_cells):
    arms = run_cells("boosted", "arms")["arms"]
    epsilons = [epsilon for epsilon, _ in arms]
    assert len(epsilons) == 11 and epsilons.count(None) == epsilons.count(math.e) == 3
    typed = "[1e-3, 1, e^0.5, 2.718, E, e**2, e^4]"
    assert run_cells("boosted", "arms", epsilons=typed)["arms"] == arms
    with pytest.raises(VizattnError, match="epsilons cannot be"):
        SweepSettings.parse({"epsilons": 0})


@needs_java
@pytest.mark.slow
def test_from_files_to_chapter_and_again_from_the_cache(tiny, monkeypatch, run_cells):
    found = run_cells("boosted", **tiny)
    results = found["results"]
    assert list(results.table) == ["epsilon", "seed", *METRICS] and len(results.table) == 2
    assert "sadly" not in results.table.to_csv() and "sadly" in str(results.originals)
    assert len(found["figures"].word_by_word(results).data["images"]) == 6
    assert len(found["panels"]) == 4
    scales = results.parts["scales"].set_index("scale").dev_loss
    assert scales.nunique() == 2 and results.facts["scale"] == scales.idxmin()
    assert results.parts["training"].dropna().dev_loss.item() == scales.min()

    monkeypatch.setattr("vizattn_chapters.captioner.training._run_epoch", None)
    monkeypatch.setattr(CaptionTask, "scorer", None)
    monkeypatch.setattr(features.Encoder, "_extract", lambda *_: pytest.fail("extracted again"))
    again = run_cells("boosted", "results", **tiny)["results"]
    pd.testing.assert_frame_equal(again.table, results.table)


def test_an_edit_of_the_formula_trains_again(sweep, defined_in, own_cache):
    def losses(formula, epsilon=math.e):
        return sweep().train(formula, epsilon, 0)[1].tolist()

    def added(encoded, saliency, epsilon):
        return encoded + saliency

    assert losses(defined_in("boosted")["boost"]) == losses(equation_two) != losses(added)
    assert losses(added) != losses(lambda encoded, saliency, _: encoded * saliency)
    assert losses(added, None) == losses(equation_two, None)
    assert len(list(own_cache.glob("captioner/*.safetensors"))) == 4


def test_an_edit_of_a_module_trains_again(sweep, tmp_path, monkeypatch):
    key, copy = sweep().key, tmp_path / "layer.py"
    copy.write_text(Path(layer.__file__).read_text("utf-8").replace("ReLU()", "Tanh()"), "utf-8")
    assert store.edits(layer.__file__) == [] != store.edits(copy)
    monkeypatch.setattr(task, "EDITS", store.edits(copy))
    assert sweep().key != key


def test_features_of_a_transparent_photo_are_not_those_that_1_0_misread(tmp_path):
    photo = Image.new("RGBA", (8, 8), "red")
    photo.save(tmp_path / "solid.png")
    photo.putpixel((0, 0), (0, 0, 0, 0))
    photo.save(tmp_path / "holed.png")
    assert "|converted" in features._photo_key(tmp_path / "holed.png")
    assert "|converted" not in features._photo_key(tmp_path / "solid.png")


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
        CaptionTask(SweepSettings.parse(tiny))
    assert not list(own_cache.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"backbone": "test_vit"}, "needs a grid"), ({"device": "cuda:99"}, "no device")],
)
def test_wrong_settings_are_refused(sweep, change, message):
    with pytest.raises(VizattnError, match=message):
        sweep(**change)


def test_torchvisions_resnets_give_a_grid_too(flickr):
    encoder = random_encoder("torchvision/resnet18")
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
    key, losses = first.key, first.train(equation_two, math.e, 0)[1]
    del first
    for path in own_cache.rglob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-4] + b"oops")
    np.testing.assert_array_equal(sweep().train(equation_two, math.e, 0)[1], losses)
    assert sweep().key == key != sweep(dropout=0.5).key
    Image.new("RGB", (32, 32)).save(flickr / "images" / "train_00.jpg")
    assert sweep().key != key


TRAIN = """
import os
from vizattn_chapters.captioner import extra, task
os.environ["VIZATTN_CACHE"], extra.require_java = cache, lambda: None
task.CaptionTask(task.SweepSettings.parse(settings)).train(task.equation_two, 1.0, 0)
"""


def test_killed_and_racing_runs_end_with_the_same_model(sweep, tiny, own_cache, tmp_path):
    context, shared = multiprocessing.get_context("forkserver"), tmp_path / "shared"
    context.set_forkserver_preload([task.__name__])  # so that torch is imported once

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
    stopped_at = len(checkpoint(shared)["losses"])
    for racer in [start(), start()]:
        racer.join()
        assert racer.exitcode == 0
    sweep(epochs=30).train(equation_two, 1.0, 0)
    np.testing.assert_equal(checkpoint(shared), checkpoint(own_cache))
    assert 0 < stopped_at < len(checkpoint(shared)["losses"])


@pytest.mark.parametrize(
    ("losses", "share"),
    [
        ([], 1),
        ([3, 2.8], 1),
        ([3, 2.8, 2.85], 1 / 3),  # the first setback is no reason to stop
        ([3, 2.8, 2.75, 2.6], 1 / 3),
        ([3, 2.8, 2.75, 2.7], 1 / 9),
        ([3, 2.8, 2.75, 2.7495], None),
    ],
)
def test_the_rate_falls_as_the_loss_slows_and_training_ends_when_that_stops(losses, share):
    assert training.next_share(np.array(losses, float)) == pytest.approx(share)


def test_finished_epochs_are_not_trained_again(sweep, monkeypatch):
    losses = sweep().train(equation_two, None, 0)[1]
    monkeypatch.setattr(training, "_run_epoch", None)
    np.testing.assert_array_equal(sweep().train(equation_two, None, 0)[1], losses)


def test_w_sal_learns_what_centre_bias_cannot(salicon, monkeypatch):
    photos, maps = (sorted(salicon.glob(f"{sub}/train/*")) for sub in ("images", "maps"))
    monkeypatch.setattr(features, "CHUNK", 7)
    encoder = random_encoder("test_resnet")
    encoder.front = lambda pixels: torch.nn.AvgPool2d(16)(pixels).permute(0, 2, 3, 1)
    grids = encoder(photos)
    w_sal, scores = fit_saliency(grids, maps)
    cc = scores.groupby("map")["cc"].mean()
    assert cc["w_sal"] > 0.8 > 0.2 > cc["centre"]
    assert (w_sal(-100 * grids[[0]]) >= 0).all() and not w_sal.weight.requires_grad
