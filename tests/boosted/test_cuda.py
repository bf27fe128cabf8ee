"""The captioner under CUDA's rules on where tensors lie."""

import math

import numpy as np
import pytest

from vizattn_chapters.captioner import extra, training
from vizattn_chapters.captioner.layer import equation_two
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.captioner.task import CaptionTask


def test_an_interrupted_sweep_on_cuda_gets_the_cpus_results(
    flickr, salicon, pretend_cuda, monkeypatch, tmp_path
):
    monkeypatch.setattr(extra, "require", lambda *_: None)  # nothing is scored
    monkeypatch.setattr(extra, "require_java", lambda: None)
    data = {"caption_data": flickr, "saliency_data": salicon, "image_size": 64, "max_words": 4}
    small = {"backbone": "test_resnet", "weights": "random", "width": 8, "hidden": 8, "epochs": 2}

    def work(device):
        monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / device))
        sweep = CaptionTask(SweepSettings.parse(data | small | {"device": device, "dropout": 0}))
        model, losses = sweep.train(equation_two, math.e, 0)
        return losses, *sweep.describe(model), sweep.saliency()

    def save_and_stop(*arguments, save=training.save_arrays):
        save(*arguments)
        raise InterruptedError

    expected = work("cpu")
    with pretend_cuda() as counts:
        with monkeypatch.context() as patch, pytest.raises(InterruptedError):
            patch.setattr(training, "save_arrays", save_and_stop)
            work("cuda")
        found = work("cuda")
    assert counts["kernels"] > 0
    for actual, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4)
