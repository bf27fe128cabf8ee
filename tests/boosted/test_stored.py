"""Files stored by format version 1, from made-up photos. Never regenerate them."""

from pathlib import Path

import pytest
import torch

from vizattn_chapters.captioner.captioner import Captioner
from vizattn_chapters.captioner.layer import BoostedAttention
from vizattn_chapters.captioner.saliency import Saliency
from vizattn_chapters.captioner.settings import Recipe
from vizattn_chapters.captioner.training import train
from vizattn_core.storage import load_arrays

V1 = Path(__file__).parent / "v1"


@pytest.mark.parametrize(
    ("kind", "shapes"),
    [
        ("caption-features", {"grids": (3, 2, 2, 96)}),
        ("saliency", {"weight": (1, 96, 3, 3), "bias": (1,)}),
        ("caption-run", {"cider": (), "bleu4/images": (6, 10), "attention": (6, 6, 4)}),
        ("map-scores", {"scores": (12, 3)}),
    ],
)
def test_stored_work_opens(kind, shapes):
    arrays = load_arrays(V1 / f"{kind}.safetensors", kind).arrays
    assert {name: arrays[name].shape for name in shapes} == shapes


def test_a_stored_captioner_still_fits_the_model():
    model = Captioner(BoostedAttention(96, 4, Saliency(96)), 12, hidden=4, dropout=0)
    losses = train(model, None, None, Recipe(epochs=2), 0, V1 / "captioner.safetensors")
    w_sal = load_arrays(V1 / "saliency.safetensors", "saliency").arrays["weight"]
    assert losses.shape == (2, 2) and torch.equal(model.boost.w_sal.weight, torch.tensor(w_sal))
