"""Our work leaves the user's flags and generators as they were. No real GPU is used."""

import pytest
import torch
from torch import nn

from vizattn_core import Attention
from vizattn_core.data.backbone import RANDOM, load_backbone
from vizattn_core.engine.devices import choose_device, true_float32
from vizattn_core.engine.randomness import seeded

CONV, MATMUL = torch.backends.cudnn.conv, torch.backends.cuda.matmul


def flags():
    return CONV.fp32_precision, MATMUL.fp32_precision


@pytest.fixture
def tf32():
    before = flags()
    CONV.fp32_precision = MATMUL.fp32_precision = "tf32"
    yield
    CONV.fp32_precision, MATMUL.fp32_precision = before


class Gain(Attention):
    def __init__(self, shape):
        super().__init__()
        self.z = nn.Parameter(torch.ones(shape))

    def forward(self, h):
        return self.z * h


@pytest.mark.parametrize("attention", ["element", Gain])
def test_a_card_extracts_trains_and_scores_without_tf32(
    make_study, pretend_cuda, tf32, monkeypatch, attention
):
    seen, convolve = [], nn.Conv2d._conv_forward

    def watched(layer, x, *rest):
        if x.is_cuda and len(x) > 1:  # one image only sizes a pass
            seen.append(flags())
        return convolve(layer, x, *rest)

    monkeypatch.setattr(nn.Conv2d, "_conv_forward", watched)
    with pretend_cuda():
        study = make_study(device="cuda", layer="layer3", precision="float32", max_epochs=1)
        study = study.with_settings(attention=attention)
        study.train(study.category_set(["tabby", "goose"]))
    assert set(seen) == {("ieee", "ieee")}
    assert flags() == ("tf32", "tf32")


def test_the_last_block_to_end_puts_the_flags_back(tf32):
    first, second = (true_float32(torch.device("cuda")) for _ in range(2))
    first.__enter__(), second.__enter__()  # as two threads may
    first.__exit__(None, None, None)
    assert flags() == ("ieee", "ieee")
    second.__exit__(None, None, None)
    assert flags() == ("tf32", "tf32")


def test_auto_passes_over_a_card_that_is_too_new(pretend_cuda, monkeypatch, capsys):
    def zeros(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pretend_cuda(capability=(13, 0)), monkeypatch.context() as patch:
        patch.setattr(torch, "zeros", zeros)
        assert choose_device("auto").type == "cpu"
    assert "no kernels" in capsys.readouterr().err


def test_loading_a_model_seeds_no_generator_of_the_users(monkeypatch):
    seeds, before = [], torch.get_rng_state()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    monkeypatch.setattr(torch.mps, "manual_seed", seeds.append)
    load_backbone("test_resnet", RANDOM)
    assert not seeds and torch.equal(torch.get_rng_state(), before)


def test_apples_generator_is_seeded_and_put_back(monkeypatch):
    generator = torch.Generator().manual_seed(7)
    before = generator.get_state()
    monkeypatch.setattr(torch.mps, "_get_default_mps_generator", lambda: generator)
    with seeded(3, torch.device("mps")):
        assert generator.initial_seed() == 3
    assert torch.equal(generator.get_state(), before)
