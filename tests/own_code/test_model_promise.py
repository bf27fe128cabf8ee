"""The model that we run is the user's model."""

import copy
import threading

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from timm.models import SwinTransformer
from torch import nn

from vizattn_core import Observer, Trials, VizattnError, load_settings
from vizattn_core.data.backbone import RANDOM, load_backbone
from vizattn_core.data.cut import cut_backbone
from vizattn_core.data.extract import Extractor


def with_forward(colours, forward, *more, **layers):
    model = type("Model", (colours.Net,), {"forward": forward})(*more)
    for name, layer in layers.items():
        model.add_module(name, layer)
    return model.eval()


def test_channels_last_on_a_grid_that_is_not_square(colours):
    swin = SwinTransformer((32, 64), 4, 3, 4, "avg", 8, (1, 1), (1, 1), window_size=4).eval()
    study = colours.study(swin, width=64)
    assert colours.train(study).z.shape == (16,)
    colours.same(study.logits(None), swin(colours.pixels(study)))


def test_a_single_position_whose_channels_follow_the_pixels(colours):
    each_pixel = nn.Conv2d(3, 48, 4, bias=False)
    each_pixel.weight.data = torch.eye(48).view(48, 4, 4, 3).permute(0, 3, 1, 2)
    model = nn.Sequential(nn.AdaptiveAvgPool2d(4), each_pixel, nn.Flatten(), nn.Linear(48, 4))
    assert colours.train(colours.study(model, layer="1")).z.shape == (48,)


def test_tokens_before_the_batch(colours):
    def forward(self, x):
        return self.fc(self.block(self.body(x).flatten(2).permute(2, 0, 1)).mean(0))

    model = with_forward(colours, forward, block=nn.TransformerEncoderLayer(8, 2, 16))
    study = colours.study(model, "element", layer="block")
    assert colours.train(study).z.shape == (16, 8)
    colours.same(study.logits(None), model(colours.pixels(study)))


def test_of_several_outputs_only_one_may_be_the_logits(colours):
    def forward(self, x):
        return self.other(features := self.body(x).mean((2, 3))), self.fc(features)

    study = colours.study(model := with_forward(colours, forward, other=nn.Linear(8, 5)))
    colours.same(study.logits(None), model(colours.pixels(study))[1])
    with pytest.raises(VizattnError, match="several tensors"):
        colours.study(with_forward(colours, forward, other=nn.Linear(8, 4))).describe()


def test_a_final_softmax_gives_the_models_own_probabilities(colours):
    last = nn.Conv2d(8, 4, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Softmax(1)
    study = colours.study(model := nn.Sequential(colours.Net().body, *last), layer="0")
    right = model(colours.pixels(study))[range(8), study.test_labels]
    colours.same(study.trials(colours.train(study)).base_probability, right)


def random_in_eval_mode(colours):
    return with_forward(
        colours, lambda self, x: self.fc(nn.functional.dropout(self.body(x)).mean((2, 3)))
    )


def holding_a_lock(colours):
    (model := colours.Net()).lock = threading.Lock()
    return model


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda c: c.Net(nn.BatchNorm2d(8, track_running_stats=False)), "rest of its batch"),
        (random_in_eval_mode, "random in eval mode"),
        (
            lambda c: torch.jit.script(nn.Sequential(nn.Conv2d(3, 4, 32), nn.Flatten())),
            "TorchScript",
        ),
        (lambda c: c.Net(nn.LazyConv2d(8, 1)), "lazy"),
        (holding_a_lock, "cannot be copied"),
    ],
)
def test_refusals_name_the_cause(colours, make, cause):
    with pytest.raises(VizattnError, match=cause):
        colours.study(make(colours)).describe()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "make",
    [
        lambda c: c.Net(nn.utils.weight_norm(nn.Conv2d(8, 8, 1))),
        lambda c: c.Net(torch.jit.script(nn.Conv2d(8, 8, 1))),
        lambda c: type(
            "Model", (c.Net,), {"train": lambda self, mode: nn.Module.train(self, mode) and None}
        )(),
        lambda c: nn.DataParallel(c.Net()),
    ],
    ids=["weight_norm", "a scripted part", "eval returns nothing", "DataParallel"],
)
def test_these_run_as_they_are(colours, make):
    study = colours.study(model := make(colours))
    colours.train(study)
    colours.same(study.to_torch(None)(pixels := colours.pixels(study)), model(pixels))
    colours.same(study.logits(None), model(pixels))


def test_data_parallel_does_not_scatter(colours):
    (model := nn.DataParallel(colours.Net())).device_ids = [0, 1]  # as on a machine with two cards
    assert colours.study(model).logits(None).shape == (8, 4) and model.device_ids == [0, 1]


def test_output_ids_are_counted_before_any_extraction(colours, monkeypatch):
    monkeypatch.delattr(Extractor, "write")
    (model := colours.Net()).fc = nn.Linear(8, 5)
    with pytest.raises(VizattnError, match="4 ids, and the model 5"):
        colours.study(model).describe()


FAMILIES = {
    "resnet10t": 512, "regnetx_002": 368, "densenet121": 1024, "efficientnet_lite0": 1280,
    "mobilenetv3_small_050": 288, "convnext_atto": 320, "repvgg_a0": 1280, "edgenext_xx_small": 168,
    "vit_tiny_patch16_224": 192, "deit_tiny_distilled_patch16_224": 192,
    "swin_tiny_patch4_window7_224": 768,
    "mobilevit_xxs": 320, "poolformer_s12": 512, "mixer_s32_224": 512, "pvt_v2_b0": 256,
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_timms_families(name):
    backbone = load_backbone(name, RANDOM, 64)
    for layer in backbone.model.modules():  # random weights with fresh statistics give only zeros
        layer.momentum = 1.0
    backbone.model.train()(torch.randn(8, 3, 64, 64))
    backbone.model.eval()
    cut = cut_backbone(backbone)
    image = torch.randn(1, 3, 64, 64)
    expected = backbone.model(image)
    assert cut.shape[-1] == FAMILIES[name]
    torch.testing.assert_close(
        cut.head(cut.front(image)), expected, atol=1e-3 * expected.abs().max(), rtol=0
    )


PHOTO = Image.merge(
    "RGB", [Image.radial_gradient("L"), Image.linear_gradient("L"), Image.new("L", (256, 256), 40)]
).resize((90, 70))
TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
VISION = TINY | {"image_size": 32, "patch_size": 8}
SQUARE = {"size": {"height": 32, "width": 32}}


@pytest.fixture
def hub(tmp_path):
    """hub(kind) saves a tiny model of that kind with its processor, and gives both and its name."""
    hf = pytest.importorskip("transformers")
    cropped = {"size": {"shortest_edge": 36}, "crop_size": {"height": 32, "width": 32}}
    makers = {
        "mobilevit": lambda: (
            hf.MobileViTForImageClassification(
                hf.MobileViTConfig(
                    hidden_sizes=[8, 8, 8], neck_hidden_sizes=[8] * 7, initializer_range=0.3
                )
            ),
            hf.MobileViTImageProcessor(**cropped),
        ),
        "efficientnet": lambda: (
            hf.EfficientNetForImageClassification(
                hf.EfficientNetConfig(
                    width_coefficient=0.1,
                    depth_coefficient=0.1,
                    hidden_dim=128,
                    initializer_range=0.3,
                )
            ),
            hf.EfficientNetImageProcessor(**SQUARE),
        ),
        "vit": lambda: (
            hf.ViTForImageClassification(hf.ViTConfig(**VISION)),
            hf.ViTImageProcessor(**SQUARE),
        ),
        "dino": lambda: (
            hf.ViTModel(hf.ViTConfig(**VISION), add_pooling_layer=False),
            hf.ViTImageProcessor(**SQUARE),
        ),
        "clip": lambda: (
            hf.CLIPModel(hf.CLIPConfig(text_config=TINY, vision_config=VISION)),
            hf.CLIPImageProcessor(**cropped),
        ),
        "siglip": lambda: (
            hf.SiglipModel(hf.SiglipConfig(text_config=TINY, vision_config=VISION)),
            hf.SiglipImageProcessor(**SQUARE),
        ),
    }

    def hub(kind, folder="model"):
        model, processor = makers[kind]()
        if kind == "efficientnet":  # random weights with fresh statistics give only zeros
            for layer in model.modules():
                layer.momentum = 1.0
            model.train()(torch.randn(8, 3, 32, 32) + 1)
        for part in (model, processor):
            part.save_pretrained(tmp_path / folder)
        return model.eval().requires_grad_(False), processor, f"hf/{tmp_path / folder}"

    return hub


def pixels_of(processor, photo=PHOTO, **options):
    return processor(photo, return_tensors="pt", **options).pixel_values


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mobilevit", "efficientnet"])
def test_a_processor_gives_its_own_pixels_at_any_size(hub, kind):
    _, processor, name = hub(kind)
    square = pixels_of(
        processor,
        PHOTO.resize((64, 64), Image.Resampling.BICUBIC),
        do_resize=False,
        do_center_crop=False,
    )
    torch.testing.assert_close(
        load_backbone(name, None, 64, squash=True).transform(PHOTO), square[0]
    )
    size = {"shortest_edge": 72} if kind == "mobilevit" else {"height": 64, "width": 64}
    resized = pixels_of(processor, size=size, crop_size={"height": 64, "width": 64})
    torch.testing.assert_close(load_backbone(name, None, 64).transform(PHOTO), resized[0])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mobilevit", "efficientnet", "vit", "dino", "clip", "siglip"])
def test_hugging_faces_kinds_give_their_own_outputs(hub, kind):
    model, processor, name = hub(kind)
    output = getattr(model, "vision_model", model)(pixels_of(processor))
    expected = (
        output.last_hidden_state[:, 0]
        if kind == "dino"
        else output.get("logits", output.get("pooler_output"))
    )
    trial = Trials({"file": ["photo"]}, images={"photo": PHOTO})
    found = Observer(load_settings("photos", backbone=name, preprocessing="model")).logits(trial)
    np.testing.assert_allclose(found, expected, atol=0.01 * float(expected.abs().max()))


@pytest.mark.slow
def test_a_fine_tuned_vit_loads_as_weights(hub, tmp_path):
    (_, processor, name), (tuned, *_) = hub("vit"), hub("vit", "tuned")
    loaded = load_backbone(name, tmp_path / "tuned/model.safetensors").model
    torch.testing.assert_close(
        loaded(pixels_of(processor)).logits, tuned(pixels_of(processor)).logits
    )


@pytest.mark.slow
def test_a_broken_model_is_not_blamed_on_the_network(hub, tmp_path):
    *_, name = hub("vit")
    (tmp_path / "model/model.safetensors").write_bytes(b"broken")
    with pytest.raises(VizattnError, match="could not be loaded") as caught:
        load_backbone(name)
    assert "connection" not in str(caught.value)


class EasyDict(dict):
    def __init__(self, **values):
        super().__init__(values)
        vars(self).update(values)


def test_a_checkpoint_with_its_own_kind_of_dictionary(tmp_path):
    state = copy.deepcopy(timm.create_model("test_resnet").state_dict())
    torch.save(
        EasyDict(model=state, best=np.float64(1), cfg=EasyDict(lr=0.1)), tmp_path / "own.pth"
    )
    loaded = load_backbone("test_resnet", tmp_path / "own.pth").model.state_dict()
    assert all(torch.equal(loaded[name], value) for name, value in state.items())
