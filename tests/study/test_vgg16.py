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
