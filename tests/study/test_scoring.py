"""Scoring apart from training: trials, stimuli, other studies' photos, sweeps and saved files."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageOps

from vizattn_core import Network, Study, VizattnError
from vizattn_core.stimuli import Array, Blend, Blur, Contrast, Noise

CLOSE = {"atol": 0.02}  # a bank holds h in half precision


def trained(study, *names):
    return study.train([study.category_set(names or ["tabby", "espresso"], "pair")])


def gain(network):
    return {"layer4": lambda h: h * torch.tensor(network.z)}


def test_trials_and_the_table_follow_from_the_logits(real, by_hand):
    study = real()
    networks = trained(study) + study.train([study.category_set(["missile"], "one")])
    trials, table, labels = study.trials(networks), study.table(networks), study.test_labels
    pd.testing.assert_frame_equal(study.evaluate(networks), table)
    for network, (_, own) in zip(networks, trials.groupby("network"), strict=True):
        for prefix, edits in [("", gain(network)), ("base_", {})]:
            p = by_hand(study, edits).softmax(1)
            np.testing.assert_allclose(own[f"{prefix}probability"], p[range(12), labels], atol=0.01)
            assert list(own[f"{prefix}answer"]) == [study.output_names[i] for i in p.argmax(1)]
        assert [study.settings.data / file for file in own.file] == [
            *map(study.test_photo, range(12))
        ]
    inside = trials[trials.in_set].assign(right=lambda t: t.answer == t.category)
    assert inside.groupby("set", sort=False).right.mean().tolist() == table.attn_in.tolist()


def test_a_function_as_stimuli_retrains_nothing(real, by_hand, epochs):
    study = real()
    (network,) = trained(study)
    epochs.clear()
    images = [ImageOps.invert(Image.open(study.test_photo(i))) for i in range(12)]
    expected = by_hand(study, gain(network), images)
    np.testing.assert_allclose(study.logits(network, ImageOps.invert), expected, **CLOSE)
    (row,) = study.evaluate([network], ImageOps.invert).itertuples()
    inside = np.isin(study.test_labels, network.category_set.members)
    for found, logits in [(row.attn_in, expected), (row.base_in, by_hand(study, {}, images))]:
        assert found == (logits.argmax(1).numpy() == study.test_labels)[inside].mean()
    assert row.difficulty + row.base_in == pytest.approx(1) and not epochs


@pytest.mark.parametrize("stimuli", [Blend(0.6), Array(4, among=["missile", "espresso", "tabby"])])
def test_mixed_photos_can_be_rebuilt_from_their_trials(real, by_hand, stimuli):
    study = real(preprocessing="squash")
    (network,) = trained(study)
    trials, root = study.trials([network], stimuli), study.settings.data
    shown = study.with_settings(stimuli=stimuli).source.extractor.displays
    images = []
    for trial, photo in zip(trials.itertuples(), study.source.photos.test, strict=True):
        target, files = Image.open(root / trial.file), trial.distractors.split("; ")
        kinds = trial.distractor_categories.split("; ")
        assert all(file.startswith("val/") for file in files) and trial.category not in kinds
        if isinstance(stimuli, Blend):
            images.append(Image.blend(Image.open(root / files[0]), target, 0.6))
            continue
        images.append(shown.show(photo, "test").image)
        tiles = [
            images[-1].crop((x, y, x + 72, y + 72)).tobytes() for y in (0, 72) for x in (0, 72)
        ]
        assert tiles.pop(trial.place) == target.tobytes() and "academic gown" not in kinds
        assert sorted(tiles) == sorted(Image.open(root / file).tobytes() for file in files)
    p = by_hand(study, gain(network), images).softmax(1)[range(12), study.test_labels]
    np.testing.assert_allclose(trials.probability, p, atol=0.01)
    assert trials.place.nunique() > 1 or isinstance(stimuli, Blend)


def test_stimuli_follow_their_definitions():
    from scipy.ndimage import gaussian_filter
    from skimage import data

    grey, cat = Image.new("RGB", (90, 90), (128,) * 3), data.cat()[:90, :90]
    assert np.std(Noise(0.1)(grey)) == pytest.approx(25.5, rel=0.02)
    assert Noise(0.1)(grey) == Noise(0.1)(grey) != Noise(0.1, seed=1)(grey)
    blurred = gaussian_filter(cat.astype(float), (3, 3, 0), mode="nearest")
    assert np.abs(Blur(3)(Image.fromarray(cat)) - blurred).mean() < 1
    faint = np.array(Contrast(0.25)(Image.fromarray(cat)))
    assert faint.std() == pytest.approx(cat.std() / 4, rel=0.02)
    with pytest.raises(VizattnError, match="weight is from 0 to 1"):
        Blend(50)


def test_stimuli_are_seeded_kept_and_never_stale(make_study, own_cache, tmp_path, monkeypatch):
    def turned(most):
        return lambda image: image.rotate(random.uniform(0, most), fillcolor="red")

    def banks():
        return len(list(own_cache.glob("bank/[!.]*")))

    study = make_study()
    first = study.logits(None, turned(90))
    assert np.array_equal(study.logits(None, turned(90)), first) and banks() == 1
    assert not np.array_equal(study.logits(None, turned(45)), first) and banks() == 2
    study.logits(None, lambda image: image.rotate(np.random.default_rng().uniform(0, 360)))
    assert banks() == 2
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "empty"))
    assert np.array_equal(make_study(workers=3).logits(None, turned(90)), first)


def test_training_on_stimuli(real, by_hand):
    clean = real()
    shown = real(stimuli=ImageOps.invert)
    (network,), (same,) = (
        trained(shown),
        clean.train([trained(clean)[0].category_set], stimuli=ImageOps.invert),
    )
    rows = clean.selection.rows_for(network.category_set, 0).train
    images = [ImageOps.invert(Image.open(clean.source.photos.train[row].path)) for row in rows]
    labels = torch.tensor(clean.selection.train_labels[rows])
    loss = torch.nn.functional.cross_entropy(by_hand(clean, {}, images), labels)
    assert network.loss[0] == pytest.approx(loss.item(), rel=0.01)
    assert np.array_equal(network.z, same.z) and network.about["stimuli"] == "invert"
    assert np.array_equal(same.predictions, by_hand(clean, gain(same)).argmax(1))


@pytest.mark.parametrize(
    ("stimuli", "message"),
    [(Blend, "instance such as"), (np.asarray, "Return a PIL image"), (len, "raised TypeError")],
)
def test_faulty_stimuli_are_named_and_never_skipped(make_study, stimuli, message):
    with pytest.raises(VizattnError, match=message):
        make_study(skip_unreadable=True).logits(None, stimuli)


def test_stimuli_need_photos():
    with pytest.raises(VizattnError, match=r"--data.*tiny-imagenet"):
        Study().evaluate([], Blend(0.5))


def test_another_studys_networks_are_scored_on_this_studys_photos(real, crops, by_hand, tmp_path):
    (network,) = trained(real(attention="element"))
    network.save(tmp_path / "pair.safetensors")
    sent = Network.load(tmp_path / "pair.safetensors")
    assert sent.about["set"] == ["n02123045", "n07920052"] and sent.about["layers"] == ["layer4"]
    other = real(data=crops(["n02123045", "n07920052", "n01443537"], seed=1, test=4))
    right = by_hand(other, gain(network)).argmax(1).numpy() == other.test_labels
    for table in (other.table([network]), other.evaluate([sent])):
        assert table.attn_in[0] == right[other.test_labels > 0].mean()
        assert table.categories[0] == "n02123045 n07920052"
    np.testing.assert_allclose(other.logits(sent), by_hand(other, gain(network)), **CLOSE)
    for study, message in [
        (other.with_settings(layer="layer3"), "cut after"),
        (other.with_settings(weights="random"), "other weights"),
        (other.with_settings(image_size=96), "trained at 64 px"),
        (real(data=crops(["n02123045", "n01443537"])), "n07920052, of which this study has no"),
        (Study(), "needs positions"),
    ]:
        with pytest.raises(VizattnError, match=message):
            study.evaluate([sent])


def test_a_network_that_is_made_or_altered_by_hand(real, by_hand):
    study = real()
    (network,) = trained(study)
    lesioned = replace(
        network,
        z=network.z * (np.arange(512) % 2 == 0),
        category_set=study.category_set(["missile"]),
    )
    bare = Network(lesioned.category_set, lesioned.z, *[np.zeros(0)] * 4)
    for one in (lesioned, bare):
        np.testing.assert_allclose(study.logits(one), by_hand(study, gain(lesioned)), **CLOSE)
        assert study.evaluate([one]).categories[0] == "n03773504"


def test_a_fitted_readout_travels_with_its_network(real, crops, resnet, tmp_path):
    trained(real(data=crops("abcd")), "a", "b")[0].save(tmp_path / "ab.safetensors")
    network, other = Network.load(tmp_path / "ab.safetensors"), real(data=crops("abc", seed=1))
    pixels = torch.stack([other.transform(Image.open(other.test_photo(i))) for i in range(9)])
    h = resnet.forward_features(pixels).mean((2, 3)).numpy()
    expected = (h * network.z) @ network.readout["weight"][:3].T + network.readout["bias"][:3]
    np.testing.assert_allclose(other.logits(network), expected, **CLOSE)
    with pytest.raises(VizattnError, match="cannot answer e"):
        real(data=crops("abe")).table([network])


def test_other_test_images_retrain_nothing(make_study, make_photos, tmp_path, epochs):
    own = make_photos(tmp_path / "own", "abc")
    (network,) = trained(make_study(data=own), "a", "b")
    epochs.clear()
    Image.new("RGB", (24, 24), "white").save(own / "val/a/more.png")
    (again,) = trained(make_study(data=own), "a", "b")
    assert not epochs and np.array_equal(again.z, network.z) and len(again.predictions) == 10


def test_unequal_numbers_of_test_images(real, crops):
    data = crops()
    for number in range(20):
        Image.new("RGB", (24, 24), (number,) * 3).save(data / f"val/n07920052/dark{number}.png")
    study = real(data=data)
    table = study.table(study.train([study.category_set(study.categories.ids)]))
    assert table.base_in[0] != pytest.approx(study.categories.accuracy.mean(), abs=0.02)
    assert table.difficulty[0] + table.base_in[0] == pytest.approx(1)
    assert study.categories.difficulty(range(4)) == table.difficulty[0]


def test_a_sweep_is_the_tables_of_its_settings(real, by_hand, epochs):
    study = real()
    sets = [trained(study)[0].category_set, study.category_set(["missile"], "one")]
    table = study.sweep(sets, seed=[3, 4], attention=["channel", "additive"], batch_size=5)
    assert list(table)[:4] == ["seed", "attention", "batch_size", "set"]
    assert table.seed.tolist() == [3] * 4 + [4] * 4
    epochs.clear()
    one = study.with_settings(seed=4, attention="additive", batch_size=5)
    networks = one.train(sets)
    pd.testing.assert_frame_equal(table.iloc[6:, 3:-1].reset_index(drop=True), one.table(networks))
    assert table.val_loss[6] == pytest.approx(networks[0].val_loss.min(), rel=0.002)
    logits = by_hand(study, {"layer4": lambda h: h + torch.tensor(networks[0].z)})
    assert np.array_equal(networks[0].predictions, logits.argmax(1))
    with pytest.raises(VizattnError, match="Did you mean 'channel'"):
        study.sweep(sets, seed=9, attention=["additive", "chanel"])
    assert not epochs
