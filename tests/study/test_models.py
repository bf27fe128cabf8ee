"""Users' modules and Hugging Face's models, on real photos, against the uncut model."""

import copy

import numpy as np
import pytest
import torch
from PIL import Image
from timm.data import ImageNetInfo
from torch import nn
from torchvision import transforms

from vizattn_core import VizattnError

GREY = transforms.Compose(
    [transforms.Grayscale(), transforms.Resize((20, 28)), transforms.ToTensor()]
)


class Awkward(nn.Module):
    """Grey and oblong input, a branch on a value, `view`, and a dictionary of probabilities."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.early, self.late = nn.Conv2d(1, 4, 3, 2), nn.Conv2d(4, 6, 3, 2)
        self.drop, self.out = nn.Dropout(), nn.Linear(6 * 4 * 6, 4)

    def forward(self, x):
        batch = len(x)
        x = self.early(x if x.max() < 1000 else x / 255).relu()
        x = self.late(x.view(batch, -1).view_as(x)).relu()
        return {"p": self.out(self.drop(x).view(batch, -1)).softmax(1)}


def pixels(study, transform=None):
    paths = map(study.test_photo, range(len(study.test_labels)))
    return torch.stack([(transform or study.transform)(Image.open(path)) for path in paths])


def first_two(study):
    return study.train([study.category_set(study.categories.ids[:2])])[0]


def test_a_module_gives_what_its_name_does_and_an_edit_retrains(real, resnet, epochs):
    model, ids = copy.deepcopy(resnet).train().requires_grad_(), ImageNetInfo().label_names()
    expected = first_two(real())
    np.testing.assert_allclose(
        first_two(real(model=model, output_ids=ids)).z, expected.z, atol=1e-6
    )
    assert model.training and model.fc.weight.requires_grad
    epochs.clear()
    first_two(real(model=copy.deepcopy(model), output_ids=ids))
    assert not epochs
    model.layer4[1].act2 = nn.Tanh()  # no weight changes
    first_two(real(model=model, output_ids=ids))
    assert epochs


def test_a_model_that_cannot_be_traced(real, crops):
    model, data = Awkward(), crops("abcd")
    study = real(model=model, transform=GREY, output_ids="dcba", layer=["early", "late"], data=data)
    network = first_two(study)
    model.eval()
    for name, z in network.state.items():
        gain = torch.tensor(z)[:, None, None]
        model.get_submodule(name[:-2]).register_forward_hook(lambda _, __, h, gain=gain: h * gain)
    expected = model(pixels(study, GREY))["p"].flip(1).detach()
    np.testing.assert_allclose(torch.tensor(study.logits(network)).softmax(1), expected, atol=1e-3)
    np.testing.assert_allclose(
        study.to_torch(network)(pixels(study)).softmax(1), expected, atol=1e-5
    )
    assert np.ptp(network.z) > 0.01 and not any("fitted" in note for note in study.notes)


def test_a_model_without_a_classifier_gets_a_fitted_readout(real, resnet):
    trunk = nn.Sequential(*list(resnet.children())[:-2])
    study = real(model=trunk)
    network = first_two(study)
    h = trunk(pixels(study)).mean((2, 3)).numpy()
    expected = (h * network.z) @ network.readout["weight"].T + network.readout["bias"]
    np.testing.assert_allclose(study.logits(network), expected, atol=0.02)
    assert study.categories.accuracy.mean() > 0.8 and any("fitted" in note for note in study.notes)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "resnet18"}, "setting backbone"),
        ({"model": None, "output_ids": "abcd"}, "Give that with model="),
        ({"transform": np.asarray}, "ToTensor"),
        ({"transform": transforms.ToTensor()}, "one size"),
        ({"transform": transforms.Compose([transforms.RandomHorizontalFlip(), GREY])}, "random"),
        ({"transform": None}, "does not take 64 px.*transform"),
        ({"output_ids": "abc"}, "3 ids, and the model 4"),
    ],
)
def test_mistakes_name_the_fix(real, given, message):
    with pytest.raises(VizattnError, match=message):
        _ = real(**{"model": Awkward(), "transform": GREY} | given).baseline_logits


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        ("microsoft/resnet-50", None),
        ("google/vit-base-patch16-224", -1),
        ("facebook/dinov2-small", None),
    ],
)
@pytest.mark.slow
def test_hugging_face_models(real, crops, name, layer):
    transformers = pytest.importorskip("transformers")
    classifies = "dino" not in name
    kind = transformers.AutoModelForImageClassification if classifies else transformers.AutoModel
    model = kind.from_pretrained(name).eval().requires_grad_(False)
    if layer:  # the last block but one, whose name differs between versions of transformers
        layer = next(n for n, _ in model.named_modules() if n.endswith(".10"))
    data = crops(["n02123045", "n07920052"], train=2, test=1)
    study = real(backbone=f"hf/{name}", image_size=None, layer=layer, data=data, max_epochs=1)
    network = first_two(study)
    z = torch.tensor(network.z)
    model.get_submodule(study.source.cut.layer).register_forward_hook(
        lambda _, __, h: h * (z[:, None, None] if h.ndim == 4 else z)
    )
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    output = model(pixels(study, lambda im: processor(im, return_tensors="pt").pixel_values[0]))
    if classifies:
        expected = output.logits[
            :, [model.config.label2id[n] for n in ("tabby, tabby cat", "espresso")]
        ]
    else:
        expected = (
            output.pooler_output.numpy() @ network.readout["weight"].T + network.readout["bias"]
        )
    np.testing.assert_allclose(study.logits(network), expected, atol=0.02)
    assert np.ptp(network.z) > 0.01
