"""The thesis's own network, with its published weights."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.nn.functional import cross_entropy

from vizattn_chapters.shared.recorded import Results
from vizattn_core import Study, load_settings

TABBY, ESPRESSO = "n02123045", "n07920052"


@pytest.mark.slow
def test_the_cut_network_and_a_trained_z_equal_plain_pytorch(crops):
    folder = crops(["cat", "coffee"], train=4, test=1)
    for split in folder.iterdir():
        for name, id in {"cat": TABBY, "coffee": ESPRESSO}.items():
            (split / name).rename(split / id)
    recipe = {"learning_rate": 0.01, "max_epochs": 2, "precision": "float32", "outputs": "all"}
    study = Study(load_settings("vgg16", data=folder, device="cpu", **recipe))
    model = timm.create_model("vgg16.tv_in1k", pretrained=True).eval().requires_grad_(False)
    ids = timm.data.ImageNetInfo().label_names()
    order = [ids.index(id) for id in study.observer().output_ids]

    def pixels(split):
        files = study.photo_trials().query(f"split == '{split}'").table.file
        return torch.stack([study.transform(Image.open(folder / name)) for name in files])

    assert study.bank.shape == (7, 7, 512)
    np.testing.assert_allclose(study.baseline_logits, model(pixels("test"))[:, order], atol=0.02)

    (network,) = study.train([study.category_set([TABBY, ESPRESSO])])
    h = model.forward_features(pixels("train")).half().float()  # as a bank stores it
    targets = study.photo_trials().query("split == 'train'").table.target
    labels, z = (
        torch.tensor(list(map(ids.index, targets))),
        torch.ones(512, 7, 7, requires_grad=True),
    )
    optimizer, losses, zs = torch.optim.Adam([z], 0.01), [], []
    for _ in range(2):  # each epoch is one batch
        optimizer.zero_grad()
        (loss := cross_entropy(model.forward_head(z * h), labels)).backward()
        optimizer.step()
        z.data.clamp_(min=0)
        losses.append(loss.item())
        zs.append(z.detach().permute(1, 2, 0).numpy().copy())
    assert network.loss == pytest.approx(losses, rel=0.01)
    kept = zs[int(network.val_loss[1] < 0.999 * network.val_loss[0])]
    # Adam takes a full step however small a gradient is, so rounding may turn a few of them round.
    assert abs(kept - 1).max() > 0.009 and np.mean(abs(network.z - kept) < 1e-3) > 0.995


def test_the_recording_has_all_91_networks_and_its_controls():
    results = Results.read("vgg16")
    assert results.table.groupby("family").size().to_dict() == {
        "difficulty": 25,
        "semantic": 6,
        "similarity": 40,
        "size": 20,
    }
    controls = results.parts["controls"].query("model == 'VGG16'")
    assert len(controls) >= 20 and controls.family.nunique() == 3
    assert "--profile vgg16" in results.facts["command"] and results.facts["minutes"] > 0


@pytest.fixture
def tiny(small):
    few = {"sizes": [2, 3], "repeats": 1, "windows": [3], "anchors": 2, "max_epochs": 1}
    return small | few | {"attention": "element"}


def test_the_cells_compute_tables_like_the_recorded_ones(run_cells, tiny, monkeypatch, tmp_path):
    monkeypatch.setattr("vizattn_core.engine.search.MOST_STEPS", 1)
    second = load_settings(**tiny | {"attention": "channel"})
    monkeypatch.setattr("vizattn_core.load_settings", lambda *_, **__: second)
    run_cells("vgg16", edit=('if "vgg16" in', 'if "test" in'), control_sets=3, resamples=50, **tiny)

    found, recorded = Results.read("vgg16", tmp_path / "out/results"), Results.read("vgg16")
    assert list(found.table) == list(recorded.table)
    assert set(found.parts) == set(recorded.parts)
    for name, table in recorded.parts.items():
        assert list(found.parts[name]) == list(table)
    assert set(found.facts) == set(recorded.facts) - {"minutes"}
    pairs = ["model", "ahead", "behind"]
    assert found.parts["leads"][pairs].equals(recorded.parts["leads"][pairs])
    controls = found.parts["controls"]
    assert len(controls) == 6 and (controls.neutral_masked_in >= controls.neutral_in).all()
    same = controls.query("model == 'ResNet-18'")  # whose own z is a channel z
    assert same.channel_masked_in.tolist() == pytest.approx(same.attn_masked_in.tolist(), abs=0.2)


def test_the_neutral_z_has_as_many_photos_from_all_categories(make_study, defined_in, monkeypatch):
    monkeypatch.setattr("vizattn_chapters.controls.rivals.each_set", lambda arm: arm)
    study = make_study()
    pair = study.category_set(study.categories.ids[:2])
    _, trials = defined_in("vgg16")["neutral"](study, pair)
    own = study.photo_trials(pair).table.query("split != 'test'")
    table = trials.table
    assert table.split.value_counts().to_dict() == own.split.value_counts().to_dict()
    counts = table.query("split == 'train'").target.value_counts()
    assert len(counts) == 8 and counts.max() - counts.min() <= 1
    assert all(len(row.choices) == 2 and row.target in row.choices for row in table.itertuples())


def test_without_vgg16_the_cells_show_the_recording(run_cells, tmp_path):
    found = run_cells("vgg16")
    saved = Results.read("vgg16", tmp_path / "out/results")
    assert saved.recorded == found["results"].recorded == "2026-12-29"
    assert "59% to 99%" in found["vgg16"].prior(saved)
