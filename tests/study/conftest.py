"""Real photos and real weights, small enough for many tests: crops of scikit-image's four."""

import pytest
import torch
from PIL import Image

from vizattn_core import Study, load_settings


@pytest.fixture(scope="session")
def real_photos(crops):
    return crops()


@pytest.fixture
def real(real_photos):
    """real(attention=..., layer=...) is a study with ResNet-18's published weights."""

    def make(**given):
        own = {"attention", "model", "transform", "output_ids", "stimuli"}
        usual = {"data": real_photos, "image_size": 64, "device": "cpu", "learning_rate": 0.02}
        usual |= {"max_epochs": 3, "patience": 3}
        settings = usual | {name: value for name, value in given.items() if name not in own}
        arguments = {name: value for name, value in given.items() if name in own}
        return Study(load_settings("photos", **settings), **arguments)

    return make


@pytest.fixture(scope="session")
def resnet():
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval().requires_grad_(False)


@pytest.fixture
def by_hand(resnet):
    """Plain PyTorch: pixels through the uncut model, with `edits[layer]` applied to its output."""
    from timm.data import ImageNetInfo

    ids = ImageNetInfo().label_names()

    def logits(study, edits, images=None):
        paths = map(study.test_photo, range(len(study.test_labels)))
        images = images or [Image.open(path).convert("RGB") for path in paths]
        hooks = [
            resnet.get_submodule(layer).register_forward_hook(
                lambda _, __, h, edit=edit: edit(h.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            )
            for layer, edit in edits.items()
        ]
        try:
            outputs = resnet(torch.stack([study.transform(image) for image in images]))
        finally:
            for hook in hooks:
                hook.remove()
        return outputs[:, [ids.index(id) for id in study.categories.ids]]

    return logits


@pytest.fixture
def epochs(monkeypatch):
    """A list that grows with each epoch that is trained."""
    from vizattn_core.engine.stopping import Progress

    trained, record = [], Progress.record
    monkeypatch.setattr(Progress, "record", lambda *a: trained.append(a[1]) or record(*a))
    return trained
