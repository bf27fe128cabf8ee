import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn
from torchvision.transforms import CenterCrop, Compose, ToTensor

from vizattn_chapters.controls import figures as controls
from vizattn_chapters.controls.experiment import all_categories, chosen_rates
from vizattn_chapters.controls.rivals import Rivals, control_scores, learning_rates
from vizattn_chapters.generalisation.runs import current_run
from vizattn_chapters.intensity.experiment import Sweep
from vizattn_core import Attention, Study, load_settings
from vizattn_core.sets import CategorySet
from vizattn_core.study.frozen import Frozen

CATEGORIES, USEFUL, FEATURES = 24, 48, 192


@pytest.fixture
def same_best_z(tmp_path):
    """A world in which the same features help every category, and the rest are noise to all."""
    rng, names = np.random.default_rng(0), [f"kind{n:02}" for n in range(CATEGORIES)]
    weights = rng.choice([-1, 1], (CATEGORIES, FEATURES))
    for name, weight in zip(names, weights, strict=True):
        for split, count in (("train", 10), ("val", 30)):
            (folder := tmp_path / split / name).mkdir(parents=True)
            for number in range(count):
                values = 0.3 * weight * (np.arange(FEATURES) < USEFUL) + rng.normal(size=FEATURES)
                pixels = (127.5 + 30 * values).round().clip(0, 255).astype("uint8")
                Image.fromarray(pixels.reshape(8, 8, 3)).save(folder / f"{number}.png")
    features, last = nn.Conv2d(3, FEATURES, 8), nn.Linear(FEATURES, CATEGORIES, bias=False)
    each_pixel = torch.eye(FEATURES).view(FEATURES, 8, 8, 3).permute(0, 3, 1, 2)
    features.weight.data, features.bias.data = 8.5 * each_pixel, torch.full((FEATURES,), -4.25)
    last.weight.data = 0.3 * torch.tensor(weights, dtype=torch.float32)
    small = {"attention": "channel", "layer": "0", "learning_rate": 0.1, "max_epochs": 20}
    settings = load_settings("photos", data=tmp_path, device="cpu", **small)
    model = nn.Sequential(features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), last)
    return Study(
        settings, model=model, transform=Compose([CenterCrop(8), ToTensor()]), output_ids=names
    )


def test_where_one_z_suits_all_only_more_images_give_a_lead(same_best_z):
    sets = [CategorySet.of("set", "own", one) for one in np.arange(CATEGORIES).reshape(-1, 3)]
    scores = control_scores(same_best_z, same_best_z.train(sets), 100)
    leads = scores.differences(controls.HEADLINE)
    equal, more = (leads["attn_masked_in", f"{name}_masked_in"] for name in ("equal", "everything"))
    assert more.high < -0.02
    assert equal.low < 0 < equal.high and abs(equal.value) < 0.02
    assert "cannot be told from attention tuned to everything" in controls.verdict(leads)


def test_the_rivals_have_the_sets_images_and_a_tuned_rate(make_study):
    study = make_study()
    rivals, labels = Rivals(study), study.selection.train_labels
    sets = [study.category_set(study.categories.ids[:count]) for count in (2, 4)]
    rates = chosen_rates(rivals.pilot)
    for one, rival in zip(sets, rivals.equal(sets), strict=True):
        own = study.selection.task(one, 0)
        its = study.selection.task(all_categories(study), 0, images=rival.about["images"])
        assert len(its.train_rows) == len(own.train_rows)
        assert len(its.validation_rows) == len(own.validation_rows)
        assert np.ptp(np.bincount(labels[its.train_rows], minlength=8)) <= 1
        assert rival.about["learning_rate"] == rates["equal"]
    (tuned,) = rivals.fine_tuned(sets[:1])
    assert tuned.about["fine_tuned"] and tuned.about["learning_rate"] == rates["fine_tuned"]
    assert rivals.everything.about["learning_rate"] == rates["everything"]
    table = learning_rates(study)
    assert not controls.tuning(table, rates["attention"])
    assert "favours the rivals" in controls.tuning(table, 2 * rates["attention"])[0]


class TwoParts(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gain, self.shift = nn.Parameter(torch.ones(shape[-1])), nn.Parameter(torch.zeros(1))

    def forward(self, h):
        return self.gain * h + self.shift


@pytest.mark.parametrize(
    ("attention", "layer"),
    [("spatial", None), ("additive", None), (TwoParts, ["layer3", "layer4"])],
)
def test_part_two_serves_any_mechanism(make_study, attention, layer, monkeypatch):
    monkeypatch.setattr("vizattn_core.engine.search.MOST_STEPS", 1)
    few = {"sizes": [2, 3], "repeats": 1, "windows": [3], "anchors": 2, "max_epochs": 1}
    study = make_study(layer=layer, **few).with_settings(attention=attention)
    ids = study.categories.ids
    networks = study.train(study.category_set(some) for some in (ids[:1], ids[2:5]))
    table = control_scores(study, networks, 50).table
    assert table.filter(like="masked_in").iloc[0].eq(1).all()
    assert (table.equal_masked_in >= table.equal_in).all()
    swept = Sweep(study, {1: networks}).scores(50).table
    assert swept[swept.step == 1].accuracy_in.tolist() == pytest.approx(table.attn_in.tolist())
    assert (current_run(study).positions is not None) == (attention == "spatial")

    monkeypatch.delattr(Frozen, "train")  # all that follows is stored work
    monkeypatch.delattr(Study, "logits")
    pd.testing.assert_frame_equal(control_scores(study, networks, 50).table, table)
