import itertools
import math

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from vizattn_chapters.captioner.captioner import Captioner
from vizattn_chapters.captioner.layer import BoostedAttention
from vizattn_chapters.captioner.saliency import Saliency
from vizattn_chapters.captioner.settings import Recipe
from vizattn_chapters.captioner.training import Split, mean_loss, train
from vizattn_chapters.captioner.vocabulary import END, PAD, START, Vocabulary
from vizattn_core import VizattnError

CAPTIONS = ["a dog runs", "a cat sleeps on the mat", "two birds fly", "a dog sleeps"]
WORDS = Vocabulary(CAPTIONS, 100)
FEATURES = torch.rand(4, 8, 2, 2, generator=torch.Generator().manual_seed(0))
DATA = Split(FEATURES, torch.from_numpy(WORDS.encode([[text] for text in CAPTIONS], 8)))


def constant(value):
    w_sal = nn.Conv2d(8, 1, 1)
    nn.init.zeros_(w_sal.weight)
    nn.init.constant_(w_sal.bias, value)
    return w_sal


def captioner(words=None):
    torch.manual_seed(0)
    return Captioner(BoostedAttention(8, 16, Saliency(8)), words or len(WORDS), 32, dropout=0)


@pytest.mark.parametrize(
    ("epsilon", "saliency", "gain"),
    [(math.e, 0, 1), (None, 5, 1), (1, 0, 0), (1, math.e**2 - 1, 2), (0.001, 0, -6.907755)],
)
def test_gain(epsilon, saliency, gain):
    """The first case: ε = e with zero saliency leaves W_v·I unchanged."""
    layer = BoostedAttention(8, 5, constant(saliency), epsilon)
    assert layer.w_v(FEATURES).any()
    torch.testing.assert_close(layer(FEATURES), gain * layer.w_v(FEATURES))


def test_a_logarithm_that_cannot_exist_is_refused():
    with pytest.raises(VizattnError, match=r"use 0\.001"):
        BoostedAttention(8, 5, constant(0), 0)
    with pytest.raises(VizattnError, match="negative saliency"):
        BoostedAttention(8, 5, constant(-1))(FEATURES)


def test_captioner_learns_a_tiny_data_set_and_leaves_w_sal_alone(tmp_path, monkeypatch):
    # An epoch is one step here, so it gains too little to keep the rate up.
    monkeypatch.setattr("vizattn_chapters.captioner.training.next_share", lambda _: 1.0)
    model = captioner()
    before = model.boost.w_sal.weight.clone()
    train(model, DATA, DATA, Recipe(epochs=50, learning_rate=0.02), 0, tmp_path / "model")
    words, attention = model.beam_search(FEATURES, beams=3, max_words=8)
    assert [WORDS.decode(row) for row in words.tolist()] == CAPTIONS
    torch.testing.assert_close(attention[:, :3].sum(-1), torch.ones(4, 3))
    assert torch.equal(model.boost.w_sal.weight, before)


def test_the_epoch_of_least_dev_loss_is_kept(tmp_path):
    model, dev = captioner(), Split(FEATURES, DATA.captions.roll(1, 0))
    losses = train(model, DATA, dev, Recipe(epochs=25, learning_rate=0.02), 0, tmp_path / "model")
    assert mean_loss(model, dev) == pytest.approx(losses[:, 1].min())
    assert losses[:, 1].min() < losses[-1, 1]


def test_a_loss_that_is_not_finite_names_the_run(tmp_path):
    broken = Split(FEATURES * math.inf, DATA.captions)
    with pytest.raises(VizattnError, match=r"not finite at epsilon 2\.7.*seed 4"):
        train(captioner(), broken, DATA, Recipe(), 4, tmp_path / "model")


@torch.no_grad()
def test_a_wide_beam_finds_what_trying_every_caption_finds():
    model = captioner(words=7).eval()
    nn.init.normal_(model.output.weight)
    options = [[*words, END] for n in (1, 2) for words in itertools.product((4, 5, 6), repeat=n)]
    options += [list(words) for words in itertools.product((4, 5, 6), repeat=3)]
    found, _ = model.beam_search(FEATURES, beams=len(options), max_words=3)
    for image, words in zip(FEATURES, found.tolist(), strict=True):
        losses = [model(image[None], torch.tensor([[[START, *o]]])).sum() for o in options]
        assert words == [*options[torch.stack(losses).argmin()], END][:3]


def test_padding_and_other_images_do_not_change_a_loss():
    model = captioner().eval()
    padded = torch.cat([DATA.captions, torch.full_like(DATA.captions, PAD)], 1)
    alone = sum(model(FEATURES[[i]], DATA.captions[[i]]).sum() for i in range(4))
    torch.testing.assert_close(model(FEATURES, padded).sum(), alone)


def test_no_gradient_is_summed_in_an_order_that_cuda_leaves_to_chance():
    repeats = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if "index_add" in function.name():
                repeats.append(len(args[2]) - len(args[2].unique()))
            return function(*args, **kwargs or {})

    loss = captioner()(FEATURES, DATA.captions).mean()
    with Watch():
        loss.backward()
    assert repeats and not any(repeats)
