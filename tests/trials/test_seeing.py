"""The model sees the display that people see, and a place is the same part of it for both."""

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image, ImageDraw
from skimage import data
from torchvision.transforms.functional import to_tensor

from vizattn_core import (
    Attention,
    Observer,
    Study,
    Trials,
    VizattnError,
    change_map,
    load_settings,
    region,
)
from vizattn_core.stimuli import Search

TINY = {"backbone": "test_resnet", "weights": "random", "device": "cpu", "image_size": 64}
VIT = TINY | {"backbone": "test_vit"}
RED = (255, 0, 0)


def observer(attention=None, model=TINY, **settings):
    return Observer(load_settings("photos", max_epochs=2, **model | settings), attention)


def listed(*images, **columns):
    named = {f"{number}.png": image for number, image in enumerate(images)}
    return Trials(pd.DataFrame({"file": list(named), **columns}), images=named)


def noise(width, height, seed=0):
    pixels = np.random.default_rng(seed).integers(256, size=(height // 8, width // 8, 3))
    return Image.fromarray(pixels.astype(np.uint8)).resize((width, height))


def mixed(**columns):
    """Wide, tall and square displays, each in training and in test."""
    sizes = [(320, 180), (120, 200), (96, 96), (300, 180)] * 4
    images = (noise(*size, seed) for seed, size in enumerate(sizes))
    usual = {"target": ["tabby", "espresso"] * 8, "split": ["train"] * 12 + ["test"] * 4}
    return listed(*images, **usual | columns)


class Marks(Attention):
    """Turns h into the region itself."""

    def forward(self, h, cue):
        return region(cue["place"], h).expand_as(h)


class Spotlight(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.zeros(()))

    def forward(self, h, cue):
        return h * (1 + self.gain * region(cue["place"], h))


def test_an_object_at_the_edge_of_a_wide_display_gives_the_models_own_logits():
    display = Image.new("RGB", (1280, 720), "grey")
    display.paste(Image.fromarray(data.cat()).resize((240, 240)), (20, 240))
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    mean, std = (
        torch.tensor(model.pretrained_cfg[name])[:, None, None] for name in ("mean", "std")
    )
    pixels = (to_tensor(display.resize((400, 224), Image.Resampling.BICUBIC)) - mean) / std
    found = Observer(load_settings("photos", device="cpu")).logits(listed(display))
    assert found == pytest.approx(model(pixels[None]).detach().numpy(), abs=0.01)


@pytest.mark.parametrize(
    "model, settings, size",
    [
        (TINY, {}, (114, 64)),
        (VIT, {}, (64, 64)),
        (TINY, {"image_size": (96, 80)}, (96, 80)),
        (TINY, {"image_size": "96x80"}, (96, 80)),
        (VIT, {"image_size": "[128, 64]"}, (128, 64)),
    ],
)
def test_the_whole_display_is_seen_undistorted(model, settings, size):
    display = Image.new("RGB", (640, 360), "white")
    ImageDraw.Draw(display).rectangle([0, 120, 119, 239], RED)
    ImageDraw.Draw(display).rectangle([600, 0, 639, 39], "blue")
    watcher = observer(None, model, **settings)
    seen = np.asarray(watcher.seen(listed(display))).astype(int)
    assert seen.shape[1::-1] == size and np.isfinite(watcher.logits(listed(display))).all()
    red = abs(seen - RED).sum(2) < 200
    assert abs(red.any(0).sum() - red.any(1).sum()) <= 1 and red.sum() > 100
    assert (abs(seen - (0, 0, 255)).sum(2) < 100).any()


def test_a_model_that_would_misread_another_shape_gets_padding():
    class PoolsTheLeft(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.last = torch.nn.Conv2d(3, 4, 16, 16), torch.nn.Linear(4, 2)

        def forward(self, pixels):
            return self.last(self.body(pixels)[..., :4, :4].mean((2, 3)))

    watcher = Observer(load_settings("photos", image_size=64, layer="body"), model=PoolsTheLeft())
    assert watcher.seen(listed(noise(320, 160))).size == (64, 64)


def test_a_study_keeps_the_crop_and_takes_two_sides(make_study):
    assert make_study().bank.source["preprocessing"] == "model"
    wide = make_study(image_size=[96, 64], attention="element")
    assert wide.bank.shape[:2] == (2, 3)
    again = Study(load_settings(bank=wide.bank.path, weights="random", attention="element"))
    assert again.transform(noise(64, 64)).shape == (3, 64, 96)


def test_a_transform_needs_no_model():
    def upside_down(image):
        return to_tensor(image.resize((48, 32))).flip(1)

    settings, trials = load_settings("photos", **TINY), listed(noise(48, 32))
    watcher = Observer(settings, transform=upside_down)
    assert np.array_equal(watcher.seen(trials), np.asarray(trials.image(0))[::-1])
    assert watcher.with_settings(layer="layer3").seen(trials) == watcher.seen(trials)
    assert not np.allclose(watcher.logits(trials), Observer(settings).logits(trials))


def test_displays_of_several_shapes_are_each_seen_as_when_alone():
    trials, watcher = mixed()[12:], observer()
    logits, h = watcher.logits(trials), watcher.activations(trials)
    for row in range(4):
        alone = listed(trials.image(row))
        assert logits[row] == pytest.approx(watcher.logits(alone)[0], abs=1e-3)
        own = watcher.activations(alone)[0]
        assert h[row, : len(own), : own.shape[1]] == pytest.approx(own, abs=1e-3)
        pixels = watcher.transform(trials.image(row))[None]
        assert logits[row] == pytest.approx(watcher.to_torch(alone)(pixels)[0].numpy(), abs=0.02)


def test_training_on_several_shapes_is_a_plain_loop_over_the_displays():
    trials = mixed(cue_place=[0, 1, 3] * 5 + [2], split=["train"] * 9 + ["val"] * 3 + ["test"] * 4)
    fitted = observer(Spotlight, learning_rate=0.1).fit(trials)
    frozen, losses = observer(), []
    for row in range(9):
        losses.append(-np.log(frozen.run(trials[row], None).probability[0]))
    assert fitted.learned.loss[0] == pytest.approx(np.mean(losses), abs=1e-3)
    assert fitted.learned.state["gain"] != 0
    neutral = trials.assign(cue_place=-1)
    assert fitted.logits(neutral) == pytest.approx(frozen.logits(neutral), abs=1e-3)


@pytest.mark.parametrize("attention", [None, "channel", Spotlight])
def test_a_new_readout_is_fitted_on_several_shapes(attention):
    trials = mixed(target=["wide", "tall", "tall", "wide"] * 4, cue_place=0)
    fitted = observer(attention).fit(trials)
    assert fitted.run(trials, "train").correct.mean() > 0.75


def test_a_weight_for_each_position_settles_the_frame():
    trials = mixed()
    fitted = observer("element").fit(trials[[0, 4, 8, 1, 5, 12, 13]])
    assert fitted.learned.z.shape[:2] == (2, 4)
    assert {fitted.seen(trials, row).size for row in range(4)} == {(114, 64)}
    assert len(fitted.run(trials)) == 4


def test_a_mechanism_for_one_grid_gets_padded_displays():
    class Fixed(Attention):
        def forward(self, h):
            return h * torch.arange(4.0).view(2, 2, 1)

    assert observer(Fixed()).seen(mixed()).size == (64, 64)
    assert len(observer(Fixed()).run(mixed())) == 4


@pytest.mark.parametrize("across, down, side", [(2, 1, 7), (2, 2, 7), (3, 3, 4), (3, 3, 2)])
def test_the_parts_are_equal_and_cover_the_grid(across, down, side):
    count = across * down
    parts = region(torch.arange(count), torch.ones(count, side, side, 1), across, down)
    assert parts.sum((1, 2, 3)).tolist() == pytest.approx([side**2 / count] * count, abs=1e-2)
    assert parts.sum(0).numpy() == pytest.approx(1, abs=1e-2)


def test_a_place_follows_the_displays_own_grid(photos):
    shown = photos.query("split == 'test'").shown_as(Search(2, across=3, size=32))
    shown = shown.assign(cue_place=shown.table.place)
    marks = observer(Marks, image_size=96).activations(shown)[..., 0].reshape(len(shown), 9)
    assert np.array_equal(marks, np.eye(9)[shown.table.place])


@pytest.mark.parametrize("model", [TINY | {"image_size": (128, 128)}, VIT])
def test_a_place_is_a_part_of_the_display_and_not_of_the_padding(model):
    trials = listed(noise(128, 64), cue_place=[1])
    marks = observer(Marks, model).activations(trials)[0, ..., 0].ravel()[-16:].reshape(4, 4)
    assert marks.tolist() == [[0] * 4, [0, 0, 1, 1], [0] * 4, [0] * 4]

    class Doubles(Attention):
        def forward(self, h, cue):
            return h * (1 + region(cue["place"], h))

    assert (change_map(observer(Doubles, model), trials) > 0).tolist() == [[0, 0, 1, 1], [0] * 4]


def test_places_as_words():
    words = ["top left", "Top-Right", "bottom left", "lower right", "right", "none"]
    trials = listed(*[noise(64, 64)] * 6, cue_place=words)
    marks = observer(Marks).activations(trials)[..., 0].reshape(6, 4)
    assert marks.tolist() == [*np.eye(4).tolist(), [0, 1, 0, 1], [0] * 4]


@pytest.mark.parametrize("places", [[1, 2, 4, 3], [0, -2, 1, 1], [0, 0.5, 1, 1], list("abcd")])
def test_a_place_that_the_display_lacks_is_refused(places):
    with pytest.raises(VizattnError, match="no place"):
        observer(Marks).logits(listed(*[noise(64, 64)] * 4, cue_place=places))
