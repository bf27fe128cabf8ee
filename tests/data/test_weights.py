import argparse
import os
import re
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torchvision

from vizattn_core import VizattnError
from vizattn_core.data.backbone import RANDOM, load_backbone


@pytest.fixture(scope="module")
def state():
    state = load_backbone("test_resnet", RANDOM).model.state_dict()
    return {key: value + 1 for key, value in state.items()}


@pytest.fixture
def load(tmp_path):
    def load(saved, name="test_resnet", size=None):
        torch.save(saved, tmp_path / "checkpoint.pth.tar")
        return load_backbone(name, tmp_path / "checkpoint.pth.tar", size)

    return load


def prefixed(prefix, state):
    return {prefix + key: value for key, value in state.items()}


def holds(backbone, state):
    loaded = backbone.model.state_dict()
    return all(torch.equal(loaded[key], value) for key, value in state.items())


ARGUMENTS = argparse.Namespace(lr=0.1, data=Path("photos"), device=torch.device("cpu"))
OPTIMISER = {"state": {0: {"exp_avg": torch.zeros(3)}}, "param_groups": [{"params": [0]}]}
CHECKPOINTS = {
    "bare": lambda state: state,
    "tutorial": lambda state: {"epoch": 3, "model_state_dict": state, "optimizer": OPTIMISER},
    "timm": lambda state: {"state_dict": state, "args": ARGUMENTS},
    "numpy": lambda state: {"net": state, "best": np.float64(0.9), "losses": np.ones(3)},
    "history": lambda state: {"model": state, "history": defaultdict(list, loss=[0.1])},
    "parallel": lambda state: {"model": prefixed("module._orig_mod.", state)},
    "lightning": lambda state: {"state_dict": prefixed("net.", state) | {"loss.w": torch.ones(2)}},
    "tuple": lambda state: (3, {"run": {"model": state}}),
}


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_a_checkpoint_gives_its_weights(load, state, kind):
    backbone = load(CHECKPOINTS[kind](state))
    assert holds(backbone, state) and len(backbone.output_ids) == 1000 and not backbone.notes


def test_a_safetensors_file(state, tmp_path):
    safetensors.torch.save_file(state, tmp_path / "model.safetensors")
    assert holds(load_backbone("test_resnet", tmp_path / "model.safetensors"), state)


def test_the_choice_among_several_is_stated(load, state):
    average = {key: value + 1 for key, value in state.items()}
    backbone = load({"state_dict_ema": average, "state_dict": state})
    assert holds(backbone, state)
    assert "'state_dict' is used, and not 'state_dict_ema'" in backbone.notes[0]


@pytest.mark.parametrize(
    "last",
    [
        {},
        {"fc.weight": torch.ones(12, 96), "fc.bias": torch.ones(12)},
        {"fc.1.bias": torch.ones(2)},
    ],
    ids=["none", "another size", "another kind"],
)
def test_features_load_without_their_last_layer(load, state, last):
    features = {key: value for key, value in state.items() if not key.startswith("fc.")}
    backbone = load(features | last)
    assert holds(backbone, features) and not backbone.output_ids
    assert "read-out fitted" in backbone.notes[0]


def test_a_study_fits_a_read_out_for_them_and_says_so(make_study, tmp_path):
    torch.save(timm.create_model("test_resnet", num_classes=12).state_dict(), tmp_path / "own.pth")
    study = make_study(weights=tmp_path / "own.pth")
    assert (study.baseline_logits.argmax(1) == study.test_labels).mean() > 0.5
    assert any("own.pth has no last layer" in note for note in study.notes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"layer1.7.conv1.weight": torch.ones(1)}, "layer1.7.conv1.weight has no place"),
        ({"bn1.weight": torch.ones(5)}, "bn1.weight is [5], not [32]"),
        ({"bn1.weight": None}, "bn1.weight is missing"),
    ],
)
def test_another_models_weights_are_refused(load, state, change, cause):
    with pytest.raises(VizattnError, match=re.escape(f"do not fit test_resnet ({cause})")):
        load(state | change)


def test_a_checkpoint_cannot_run_code(load, state, tmp_path):
    class Payload:
        def __init__(self, *call):
            self.call = call

        def __reduce__(self):
            return self.call

    ran = tmp_path / "ran"
    assert holds(load({"model": state, "hook": Payload(shutil.copy, (__file__, str(ran)))}), state)
    with pytest.raises(VizattnError, match="without running code"):
        load({"model": state, "hook": Payload(os.mkdir, (str(ran),))})
    assert not ran.exists()
    with pytest.raises(VizattnError, match=r"save model\.state_dict\(\)"):
        load(torch.nn.Linear(2, 2))


@pytest.mark.parametrize("name", ["googlenet", "inception_v3"])
def test_a_file_gives_what_fetching_it_gives(load, monkeypatch, name):
    """Made-up weights stand in for the download, and torchvision does the rest of its fetching."""
    published = torchvision.models.get_model(name, init_weights=False).state_dict()
    for value in published.values():  # or the signal dies away before the output
        value *= 6**0.5 if value.ndim == 4 else 1
    monkeypatch.setattr(
        torchvision.models.WeightsEnum, "get_state_dict", lambda *_, **__: published
    )
    fetched, given = load_backbone(f"torchvision/{name}"), load(published, f"torchvision/{name}")
    images = torch.randn(2, 3, 80, 80)
    expected = fetched.model(images)
    assert not torch.allclose(*expected) and torch.equal(given.model(images), expected)
    # Release 1.0.0 stored wrongly scaled features under the key of the fetched weights.
    assert given.weights_key != fetched.weights_key or name == "googlenet"


def test_a_transformers_file_is_resized_as_when_fetched(load):
    published = timm.create_model("test_vit").state_dict()
    overlay = {"state_dict": published}
    fetched = timm.create_model("test_vit", True, pretrained_cfg_overlay=overlay, img_size=64)
    assert holds(load(published, "test_vit", 64), fetched.state_dict())
