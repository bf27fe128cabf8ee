"""The methods paragraph tells all that was done, and nothing that was not."""

import shutil
from dataclasses import replace

import pytest

from vizattn_core import Detect, Observer, Trials, VizattnError, load_settings, methods
from vizattn_core.data.bank import pack_bank
from vizattn_core.stimuli import Noise


@pytest.fixture
def trials(small):
    return Trials.from_folder(small["data"])


@pytest.fixture
def settings(small):
    return load_settings(**small | {"max_epochs": 1})


def test_it_names_the_stimuli_the_preprocessing_and_the_sense_of_a_target(settings, trials):
    shown = trials[:2].assign(target=["plane", "teapot"]).shown_as(Noise(0.15))
    text = methods(Observer(settings), shown).text
    assert "Noise(" in text and "0.15" in text and "whole and undistorted" in text
    assert "“plane” as carpenter's plane (n03954731)" in text
    assert "cropped" in methods(Observer(settings.changed(preprocessing="model")), shown).text


def test_it_names_every_fit_with_its_own_stimuli_and_settings(settings, trials):
    first = Observer(settings.changed(learning_rate=0.07), learns="readout").fit(trials)
    second = first.with_settings(attention="channel", learns="attention", learning_rate=0.02)
    assert "mechanism was not trained" in methods(second, trials).text
    text = methods(second.fit(trials.shown_as(Noise(0.15))), trials).text
    one, two = text.split("Fit 1 ")[1].split("Fit 2 ")
    assert one.startswith("trained the last layer on 40") and "rate of 0.07" in one
    assert two.startswith("trained the attention mechanism on 40") and "rate of 0.02" in two
    assert "no attention" in one and "Noise" not in one and "Noise" in two
    assert "not trained" not in text and "also" not in text


def test_it_counts_what_training_and_test_share_in_one_list_or_across_two(settings, trials):
    train = trials.query("split == 'train'")
    leaking = Trials.concat([train, train.assign(split="test")])
    observer = Observer(settings, "channel")
    assert "48 were also in training" in methods(observer, leaking).text
    later = Trials.concat([train[:5].assign(split="test"), trials.query("split == 'test'")])
    assert "test trials, 5 showed a photo" in methods(observer.fit(train), later).text
    checked = Trials.concat([train, train[:3].assign(split="val")])
    assert "validation trials, 3 showed a photo" in methods(observer, checked).text


def test_an_observer_claims_no_validation_that_did_not_happen(settings, trials):
    one_each = trials[trials.table.drop_duplicates(["target", "split"]).index.to_numpy()]
    observer = Observer(settings, "channel").fit(one_each)
    text = methods(observer, one_each).text
    assert "validation" not in text and "none held out" in text and "training loss" in text

    as_released = dict(observer.learned.about)
    (fit,) = as_released.pop("fits")
    as_released["fitted"] = {name: fit[name] for name in fit if name != "stimuli"} | {"val": 8}
    observer.load(replace(observer.learned, about=as_released))
    assert "validation" not in methods(observer, one_each).text


def test_it_tells_a_fitted_threshold_from_one_set_by_hand(settings, trials):
    asked = trials.assign(present=[number % 2 for number in range(len(trials))])
    observer = Observer(settings, task=Detect(threshold=2))
    assert "yes was 2, and was not fitted" in methods(observer, asked).text
    text = methods(observer.fit(asked), asked).text
    assert f"{observer.task.threshold:.3g}, and was set on the training trials" in text
    assert "Adam" not in text and "validation" not in text


def test_a_study_claims_no_validation_that_did_not_happen(make_study, photo_folder):
    for photo in sorted(min((photo_folder / "train").iterdir()).iterdir())[1:]:
        photo.unlink()
    study = make_study(max_epochs=1)
    lone, full = (study.category_set([one]) for one in study.categories.ids[:2])
    for networks in (study.train([lone]), study.train([full], images=1)):
        text = methods(study, networks).text
        assert "validation loss" not in text and "No set had an image to hold out" in text
    assert "For 1 of the sets no image" in methods(study, study.train([lone, full])).text
    assert "training loss" not in methods(study, study.train([full])).text


def test_a_study_counts_test_photos_that_were_trained_on(make_study, photo_folder):
    photo = min((photo_folder / "train").glob("*/*.png"))
    shutil.copy(photo, photo_folder / "val" / photo.parent.name)
    study = make_study(max_epochs=1)
    networks = study.train([study.category_set(["tabby"])])
    assert "Of the 25 test photos, 1 were also training" in methods(study, networks).text


def test_rounded_features_are_named(make_study, tmp_path, monkeypatch):
    exact = make_study(max_epochs=1)
    pack_bank(exact.bank, tmp_path / "packed.safetensors")
    packed = make_study(max_epochs=1, data=None, bank=tmp_path / "packed.safetensors")
    for study in (packed, exact):
        networks = study.train([study.category_set(["tabby"])])
        for text in (methods(study, networks), methods(study.observer(), study.photo_trials())):
            assert ("4 bits" in text.text or "4-bit" in text.text) == (study is packed)
            assert "TF32" not in text.text
    monkeypatch.setattr(type(exact.source), "may_hold_tf32", True)
    monkeypatch.setitem(exact.bank.source, "precision", "bfloat16")
    text = methods(exact, networks).text
    assert "in TF32" in text and "computed with bfloat16" in text


def test_save_replaces_its_own_files_and_never_the_users(settings, trials, tmp_path):
    first, second = (methods(Observer(settings), one) for one in (trials, trials[:9]))
    first.save(tmp_path / "paper")
    second.save(tmp_path / "paper")
    file = tmp_path / "paper/methods.txt"
    assert file.read_text("utf-8") == f"{second.text}\n" != f"{first.text}\n"
    file.write_text("Our own sentence.")
    with pytest.raises(VizattnError, match="changed since"):
        first.save(tmp_path / "paper")
    assert file.read_text() == "Our own sentence."
