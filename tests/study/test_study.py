import numpy as np
import pytest
import safetensors.torch
import torch
from timm.data import ImageNetInfo

from vizattn_core import Study, VizattnError, load_settings
from vizattn_core.data.images import read_image
from vizattn_core.errors import NotApplicableError
from vizattn_core.study.selection import intensity_weights

COLUMNS = (
    "set repeat size difficulty similarity base_in base_out attn_in attn_out delta_in delta_out"
)


def stored_networks(cache):
    return {path: path.stat().st_mtime_ns for path in cache.glob("network/*")}


def test_the_sample_profile_on_real_weights():
    study = Study()
    assert study.settings.bank.stat().st_size <= 8_000_000
    assert np.bincount(study.bank.train.labels).tolist() == [60] * 200
    assert np.bincount(study.test_labels).tolist() == [50] * 200
    assert study.categories.accuracy.mean() == pytest.approx(0.477, abs=0.01)
    sets = study.thesis_sets()
    assert len({one.name for one in sets}) == len(sets) == 91
    (row,) = study.table(study.train([study.category_set(["tabby", "Lion"])])).itertuples()
    assert row.delta_in > 0.1 and row.delta_out < 0
    assert row.categories == "n02123045 n02129165"


@pytest.mark.parametrize("outputs", ["present", "all"])
def test_categories_are_matched_to_outputs_by_wordnet_id(make_study, outputs):
    study = make_study(outputs=outputs, attention="element")
    backbone = study.source.cut.backbone
    images = torch.stack([backbone.transform(read_image(study.test_photo(i))) for i in range(24)])
    columns = list(map(ImageNetInfo().label_names().index, study.categories.ids))
    expected = backbone.model(images)[:, columns]
    assert study.baseline_logits.shape == (24, 8 if outputs == "present" else 1000)
    np.testing.assert_allclose(study.baseline_logits[:, :8], expected, atol=1e-3)


def test_the_table_with_sets_of_one_and_of_all(make_study):
    study = make_study()
    sets = [study.category_set(["tabby"], "one"), study.category_set(study.categories.ids, "all")]
    table = study.table(study.train(sets))
    assert list(table) == [*COLUMNS.split(), "epochs", "categories"]
    assert table.similarity.isna().tolist() == [True, False]
    assert table.delta_out.isna().tolist() == table.base_out.isna().tolist() == [False, True]
    assert "2 of 2 networks reached the cap of 3" in " ".join(study.notes)


def test_a_rerun_trains_only_what_changed(make_study, own_cache):
    study = make_study()
    first, second = study.category_set(["tabby", "goose"]), study.category_set(["teapot"])
    study.train([first])
    before = stored_networks(own_cache)
    make_study().train([first, second])
    assert before.items() < stored_networks(own_cache).items()
    changes = [
        *({"seed": 1}, {"learning_rate": 0.1}, {"batch_size": 2}, {"max_epochs": 2}),
        *({"patience": 1}, {"attention": "element"}, {"outputs": "all"}, {"layer": "layer3"}),
        *({"train_images": 5}, {"validation_share": 0.4}, {"precision": "bfloat16"}),
    ]
    for count, change in enumerate(changes, 3):
        study.with_settings(**change).train([first])
        assert len(stored_networks(own_cache)) == count, change


def test_changed_weights_are_never_mixed_with_stored_work(make_study, tmp_path):
    file, state = (
        tmp_path / "w.safetensors",
        make_study().source.cut.backbone.model.state_dict(),
    )
    state = {name: tensor.contiguous() for name, tensor in state.items()}
    safetensors.torch.save_file(state, file)
    study = make_study(weights=file)
    before, bank = study.baseline_logits, study.bank.path
    safetensors.torch.save_file(state | {"fc.bias": state["fc.bias"] + 1}, file)
    np.testing.assert_allclose(make_study(weights=file).baseline_logits, before + 1, atol=1e-5)
    with pytest.raises(VizattnError, match="made with other weights"):
        _ = make_study(weights=file, data=None, bank=bank).baseline_logits


@pytest.mark.parametrize("names", [["red oak", "érable"], ["a", "b", "c d", "e", "f", "猫"]])
def test_own_categories_get_a_fitted_head(make_study, make_photos, tmp_path, names):
    study = make_study(data=make_photos(tmp_path / "own", names))
    assert study.categories.accuracy.mean() > 0.8
    assert "linear last layer was fitted" in " ".join(study.notes)
    (ids,) = study.table(study.train([study.category_set(names)])).categories
    assert study.category_set(ids.split()).members == tuple(range(len(names)))
    with pytest.raises(NotApplicableError, match="WordNet"):
        study.semantic_sets()


def test_categories_with_very_few_training_images(make_study, small):
    for category, keep in [("n02123045", 1), ("n04398044", 2)]:
        for path in sorted((small["data"] / "train" / category).iterdir())[keep:]:
            path.unlink()
    study = make_study()
    lone, pair = study.category_set(["tabby"]), study.category_set(["teapot"])
    task = study.selection.rows_for(pair, seed=0)
    assert len(task.train) == len(task.validation) == 1
    assert task.train != task.validation
    assert study.train([lone])[0].epochs >= 1
    assert "Categories with one training image: 1." in " ".join(study.notes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone": "resnet50.a1_in1k"}, "made with backbone resnet18.*--data"),
        ({"layer": "layer3"}, "made with layer layer4"),
        ({"attention": "element"}, "must be channel"),
        ({"device": "cuda:99"}, "no device"),
        ({"profile": "thesis"}, "needs photos"),
        ({"bank": "nowhere"}, "no finished bank"),
    ],
)
def test_settings_that_the_bank_cannot_meet(changes, message):
    with pytest.raises(VizattnError, match=message):
        _ = Study(load_settings(**changes)).bank


def test_a_cut_in_the_middle_trains_alike_in_reduced_precision(make_study):
    study = make_study(layer="layer2", attention="element")
    sets = [study.category_set(["tabby", "goose"])]
    (exact,), (rough,) = study.train(sets), study.with_settings(precision="bfloat16").train(sets)
    assert exact.z.shape == (8, 8, 48) and exact.loss[-1] < exact.loss[0]
    np.testing.assert_allclose(rough.val_loss, exact.val_loss, rtol=0.02)


def test_networks_that_stop_before_they_move_are_reported(make_study):
    for rate, warned in [(1e-5, True), (0.03, False)]:
        study = make_study(learning_rate=rate, max_epochs=10)
        study.train([study.category_set(["tabby", "goose"])])
        assert any("before any weight had moved" in note for note in study.notes) == warned


def test_intensity_is_the_sets_share_of_the_loss():
    labels, inside = np.repeat(range(4), [5, 10, 20, 15]), np.array([True, True, False, False])
    weights = intensity_weights(labels, inside, 0.8)[labels]
    assert weights.mean() == pytest.approx(1)
    assert weights[:15].sum() / weights.sum() == pytest.approx(0.8)
    np.testing.assert_allclose(intensity_weights(labels, inside, 15 / 50), 1)
