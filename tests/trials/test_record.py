"""A trial means the same in any company, and all that was learned is one record."""

import numpy as np
import pandas as pd
import pytest
import torch
from torchvision.transforms.functional import to_tensor

from vizattn_core import (
    Attention,
    Classify,
    Detect,
    Observer,
    Trials,
    VizattnError,
    change_map,
    load_settings,
    methods,
)

TINY = {"backbone": "test_resnet", "weights": "random", "device": "cpu"}
SMALL = load_settings("photos", image_size=64, max_epochs=3, **TINY)


class Side(Attention):
    def forward(self, h, cue):
        return h * (0.2 + 3 * (torch.arange(2) == cue["side"][:, None])[:, None, :, None])


def affine(*names):
    class Affine(Attention):
        def __init__(self, shape):
            super().__init__()
            for name in names:
                setattr(
                    self, name, torch.nn.Parameter(torch.full(shape[-1:], float(name == "gain")))
                )

        def forward(self, h):
            return h * self.gain + getattr(self, "shift", 0)

    return Affine


@pytest.fixture
def saved(tmp_path):
    def save(observer):
        observer.save(tmp_path / "observer.safetensors")
        return tmp_path / "observer.safetensors"

    return save


@pytest.fixture
def asked(photos):
    return photos.assign(present=np.arange(len(photos)) % 2)


def anew(trials):
    return Trials(trials.table, trials.root)


def test_a_part_of_a_list_has_the_answers_of_the_whole(photos):
    whole = Observer(SMALL).run(photos).query("target == 'missile'").reset_index(drop=True)
    pd.testing.assert_frame_equal(Observer(SMALL).run(photos.query("target == 'missile'")), whole)
    two = photos.query("target != 'missile'")
    assert len(Observer(SMALL, task=Classify(among=["tabby", "espresso"])).run(two)) == 8


def test_a_fit_settles_the_answers_for_another_list(photos, saved):
    fitted, cats = Observer(SMALL, "channel").fit(photos), photos.query("target == 'tabby'")
    loaded = Observer(SMALL, "channel").load(saved(fitted))
    pd.testing.assert_frame_equal(loaded.run(anew(cats)), fitted.run(cats))
    with pytest.raises(VizattnError, match="one answer"):
        Observer(SMALL).run(anew(cats))
    others = photos.assign(target=["goose", "teapot"] * 18)
    assert set(fitted.run(others).answer) <= {"goose", "teapot"}


def test_a_word_keeps_its_code_in_a_part_and_in_another_list(photos):
    trials, observer = photos.assign(cue_side=["left", "right"] * 18), Observer(SMALL, Side())
    right, whole = trials.query("cue_side == 'right'"), observer.logits(trials, None)
    assert observer.logits(right, None) == pytest.approx(whole[1::2], abs=1e-4)
    assert change_map(observer, trials, row=1).mean(0).argmax() == 1
    shouted = anew(right.assign(cue_side="RIGHT"))
    assert observer.fit(trials).logits(shouted, None) == pytest.approx(whole[1::2], abs=1e-4)
    assert observer.fit(right).logits(right, None) == pytest.approx(whole[1::2], abs=1e-4)
    with pytest.raises(VizattnError, match="never saw the cue_side"):
        observer.run(trials)
    assert len(observer.fit(trials, warm_start=True).run(trials)) == 12


def test_a_position_reaches_the_mechanism_as_two_numbers(photos):
    seen = []

    class Notes(Attention):
        def forward(self, h, cue):
            seen.append({name: values.tolist() for name, values in cue.items()})
            return h

    Observer(SMALL, Notes()).logits(photos[:2].assign(cue_xy=["[0.5, 0]", "[-0.5, 0]"]), None)
    assert seen[-1] == {"xy": [[0.5, 0], [-0.5, 0]]}


def test_a_read_out_and_then_attention_are_saved_together(photos, saved):
    first = Observer(SMALL, learns="readout").fit(photos)
    untrained = first.with_settings(attention="channel", learns="attention")
    loaded = Observer(SMALL, "channel").load(saved(untrained))
    assert loaded.logits(photos) == pytest.approx(first.logits(photos), abs=1e-4)
    both = untrained.fit(photos).fit(photos)
    assert [fit["trained"] for fit in both.learned.about["fits"]] == [["readout"], ["attention"]]
    loaded = Observer(SMALL, "channel").load(saved(both))
    assert np.array_equal(loaded.logits(photos), both.logits(photos))
    assert np.array_equal(loaded.learned.readout["weight"], first.learned.readout["weight"])
    assert loaded.learned.about == both.learned.about


def test_a_warm_start_adds_to_the_record_and_a_cold_one_begins_anew(asked):
    observer = Observer(SMALL, "channel", Detect(), learns=["attention", "bias"]).fit(asked)
    once = observer.run(asked)
    assert len(observer.fit(asked, warm_start=True).learned.about["fits"]) == 2
    pd.testing.assert_frame_equal(observer.fit(asked).run(asked), once)
    assert len(observer.learned.about["fits"]) == 1


@pytest.mark.parametrize(
    "change", [{"image_size": 96}, {"layer": "layer3"}, {"attention": "additive"}]
)
def test_an_observer_that_forgets_its_fit_answers_as_a_new_one(asked, change):
    untrained = Observer(SMALL, "channel", Detect())
    new, fitted = untrained.with_settings(**change), untrained.with_settings().fit(asked)
    assert fitted.task.threshold != 0 and fitted.with_settings(**change).learned is None
    pd.testing.assert_frame_equal(fitted.with_settings(**change).run(asked), new.run(asked))


def test_another_device_or_rate_keeps_the_record(asked):
    fitted = Observer(SMALL, "channel", Detect()).fit(asked)
    assert fitted.with_settings(device="auto", learning_rate=1).learned is fitted.learned


def test_another_task_brings_its_threshold_into_the_record(asked, saved):
    changed = Observer(SMALL, task=Detect()).fit(asked).with_settings(task=Detect(threshold=2.5))
    assert Observer(SMALL, task=Detect()).load(saved(changed)).task.threshold == 2.5
    assert "was 2.5, and was not fitted" in methods(changed, asked).text


def test_parameters_are_loaded_by_name(photos, saved):
    fitted = Observer(SMALL, affine("gain", "shift")).fit(photos)
    loaded = Observer(SMALL, affine("shift", "gain")).load(saved(fitted))
    assert np.array_equal(loaded.logits(photos), fitted.logits(photos))
    with pytest.raises(VizattnError, match=r"parameters gain, shift.*has gain, offset"):
        Observer(SMALL, affine("gain", "offset")).load(saved(fitted))


def test_load_shows_the_displays_as_they_were_shown(photos, saved):
    fitted = Observer(SMALL.changed(preprocessing="model"), "channel").fit(photos)
    loaded = Observer(load_settings("photos", **TINY), "channel").load(saved(fitted))
    assert np.array_equal(loaded.logits(photos), fitted.logits(photos))
    for name, value in {"preprocessing": "whole", "image_size": 96}.items():
        with pytest.raises(VizattnError, match=f"learned with {name}"):
            Observer(SMALL.changed(**{name: value}), "channel").load(saved(fitted))


def test_load_refuses_another_transform(photos, saved):
    def scaled(by):
        return Observer(
            SMALL, "channel", transform=lambda one: by * to_tensor(one.resize((64, 64)))
        )

    file = saved(scaled(1).fit(photos))
    assert scaled(1).load(file).learned
    with pytest.raises(VizattnError, match="another transform"):
        scaled(2).load(file)


def test_save_replaces_only_an_observer(photos, tmp_path):
    (file := tmp_path / "trials.csv").write_text("file,target")
    with pytest.raises(VizattnError, match="no saved observer"):
        Observer(SMALL).fit(photos).save(file)
    assert file.read_text() == "file,target"


def test_the_seed_decides_the_noise_at_test(photos):
    class Noisy(Attention):
        def forward(self, h):
            return h + torch.randn_like(h)

    one, again, other = (Observer(SMALL.changed(seed=s), Noisy()).logits(photos) for s in (1, 1, 2))
    assert np.array_equal(one, again) and not np.allclose(one, other)


def test_the_sense_of_a_doubtful_target_comes_with_the_result(photos):
    result = Observer(SMALL).run(photos.assign(target=["mouse", "plane"] * 18))
    assert {one.split(" (")[0] for one in result.sense} == {"computer mouse", "carpenter's plane"}


def test_a_composed_display_follows_an_edit_of_its_photo(photos, tmp_path):
    mine = Trials.read(photos[:4].export(tmp_path / "mine"))
    composed, observer = mine.compose([[0, 1, 2, 3]]), Observer(SMALL)
    observer.activations(composed)
    mine.image(3).save(mine.root / mine.table.file[0])
    h = observer.activations(composed)[0]
    assert h[0, 0] == pytest.approx(h[1, 1], abs=1e-3)


def test_the_check_for_slips_compares_a_new_name_only_with_known_ones(photos, monkeypatch):
    from vizattn_core.observer import encoding

    compared = []
    monkeypatch.setattr(
        encoding, "get_close_matches", lambda _, some, cutoff: compared.extend(some)
    )
    names = [f"kind {number}" for number in range(40) for _ in range(2 + 8 * (number % 2))]
    many = Trials(
        pd.DataFrame({"file": "cat0.png", "target": names, "split": "train"}), photos.root
    )
    assert len(encoding.new_outputs(Classify(), many, Observer(SMALL).output_ids)) == 40
    assert not compared
