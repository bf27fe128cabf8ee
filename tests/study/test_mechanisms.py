"""Built-in and users' mechanisms, on real photos, against plain PyTorch."""

import sys
import threading
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn.functional import cross_entropy

from vizattn_core import Attention, Network, Study, VizattnError, load_settings
from vizattn_core.data.mechanism import Mechanism
from vizattn_core.engine.model import Head

CLOSE = {"atol": 0.02}  # a bank holds h in half precision
CELL = """
class Mine(Attention):
    def __init__(self, shape):
        super().__init__()
        self.z = nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h):
        return h * (1 + gain() * self.z)

def gain():
    return GAIN
"""


class Normalised(Attention):
    def __init__(self, shape, floor=0.5):
        super().__init__()
        self.z, self.pool = nn.Parameter(torch.ones(shape[-1])), nn.Parameter(torch.zeros(()))
        self.floor = floor

    def forward(self, h):
        drive = self.z * h
        return drive / (1 + self.pool * drive.mean(-1, keepdim=True))

    def constrain(self):
        self.z.clamp_(min=self.floor)


def pair(study):
    return [study.category_set(["tabby", "espresso"], "pair")]


def run_cell(text=CELL, **values):
    notebook = {"__name__": "__main__", "Attention": Attention, "nn": nn, "torch": torch, "GAIN": 1}
    notebook |= values
    exec(text, notebook)
    return notebook


@pytest.mark.parametrize(
    ("attention", "layer", "shapes"),
    [
        ("element", "layer4", {"z": (2, 2, 512)}),
        ("channel", "layer4", {"z": (512,)}),
        ("spatial", "layer3", {"z": (4, 4, 1)}),
        ("additive", "layer4", {"shift": (512,)}),
        ("channel", ["layer4", "layer3"], {"layer3.z": (256,), "layer4.z": (512,)}),
    ],
)
def test_built_ins_match_the_uncut_model(real, by_hand, attention, layer, shapes):
    study = real(attention=attention, layer=layer)
    (network,) = study.train(pair(study))
    state = {name: torch.tensor(values) for name, values in network.state.items()}
    assert {name: values.shape for name, values in state.items()} == shapes
    assert all(values.std() > 0.001 for values in state.values())
    edit = torch.add if attention == "additive" else torch.mul
    edits = {name.rpartition(".")[0] or layer: partial(edit, z) for name, z in state.items()}
    expected = by_hand(study, edits)
    assert not np.allclose(expected, study.baseline_logits, **CLOSE)
    np.testing.assert_allclose(study.logits(network), expected, **CLOSE)
    assert np.array_equal(network.predictions, expected.argmax(1))
    pixels = torch.stack([study.transform(Image.open(study.test_photo(i))) for i in range(12)])
    np.testing.assert_allclose(study.to_torch(network)(pixels), expected, atol=1e-3)
    seen = []
    last = list(edits)[-1]
    by_hand(study, edits | {last: lambda h: seen.append(edits[last](h)) or seen[0]})
    found = study.activations(network)
    h = seen[0] if found.shape[1] > 1 else seen[0].mean((1, 2), keepdim=True)
    np.testing.assert_allclose(found, h, **CLOSE)


def test_a_users_mechanism_trains_as_plain_pytorch_does(real, by_hand):
    study = real(attention=partial(Normalised, floor=0.97))
    (network,) = study.train(pair(study))
    assert study.bank.shape == (2, 2, 512) and study.attention == "Normalised(floor=0.97)"

    task, mine = study.selection.rows_for(pair(study)[0], 0), Normalised((512,), 0.97)
    images = [Image.open(study.source.photos.train[row].path) for row in task.train]
    labels = torch.tensor(study.selection.train_labels[task.train])
    optimizer, losses = torch.optim.Adam(mine.parameters(), 0.02), []
    for _ in range(3):
        loss = cross_entropy(by_hand(study, {"layer4": mine}, images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        mine.z.data.clamp_(min=0.97)
        losses.append(loss.item())
    np.testing.assert_allclose(network.loss, losses, rtol=0.01)
    assert network.state["z"].min() == pytest.approx(0.97)
    mine.load_state_dict({name: torch.tensor(one) for name, one in network.state.items()})
    expected = by_hand(study, {"layer4": mine}).detach()
    np.testing.assert_allclose(study.logits(network), expected, **CLOSE)


def test_only_an_edit_retrains(epochs):
    def trains(notebook):
        epochs.clear()
        study = Study(load_settings(max_epochs=1, test_images=2), attention=notebook["Mine"])
        study.train(pair(study))
        return bool(epochs)

    assert trains(run_cell())
    assert not trains(run_cell("# run again\n\n" + CELL, z=5, shape=(1, 2)))  # unrelated names
    assert trains(run_cell(GAIN=2))
    assert trains(run_cell(CELL.replace("1 + gain", "1 - gain")))
    assert trains(run_cell(CELL.replace("zeros", "ones")))
    unsafe = run_cell(CELL.replace("return GAIN", "return LOCK and 1"), LOCK=threading.Lock())
    assert trains(unsafe) and trains(unsafe)


def test_what_has_no_safe_key_is_not_kept(make_study, own_cache):
    notebook = run_cell(CELL.replace("return GAIN", "return eval('GAIN')"))
    study = make_study().with_settings(attention=notebook["Mine"])
    study.table(study.train(pair_of_ids(study)))
    assert not [*own_cache.glob("network/*"), *own_cache.glob("score/*")]


def pair_of_ids(study):
    return [study.category_set(study.categories.ids[:2])]


def test_a_network_is_not_scored_with_a_class_that_has_changed(make_study, tmp_path):
    notebook = run_cell()
    study = make_study().with_settings(attention=notebook["Mine"])
    (network,) = study.train(pair_of_ids(study))
    network.save(tmp_path / "sent.safetensors")
    sent = Network.load(tmp_path / "sent.safetensors")
    colleague = make_study().with_settings(attention=run_cell()["Mine"])
    np.testing.assert_array_equal(colleague.logits(sent), study.logits(network))
    with pytest.raises(VizattnError, match=r"holds no code.*attention=Mine"):
        make_study().evaluate([sent])
    notebook["GAIN"] = 3
    with pytest.raises(VizattnError, match="does not do what it did"):
        study.evaluate([network])


def test_a_class_by_name(make_study, tmp_path, monkeypatch):
    imports = "import torch\nfrom torch import nn\nfrom vizattn_core import Attention\nGAIN = 1\n"
    (tmp_path / "named_gain.py").write_text(imports + CELL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    study = make_study(attention="named_gain:Mine")
    same = study.with_settings(attention=run_cell()["Mine"])
    assert np.array_equal(study.train(pair_of_ids(study))[0].z, same.train(pair_of_ids(study))[0].z)
    for name, message in [("named_gain:Yours", "Yours"), ("chanel", "Did you mean 'channel'")]:
        with pytest.raises(VizattnError, match=message):
            make_study(attention=name)


def test_randomness_and_buffers_are_seeded_and_kept(make_study, monkeypatch, tmp_path):
    class Gate(nn.Module):
        def __init__(self, shape):
            super().__init__()
            width = shape[-1]
            self.net = nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(), nn.Linear(width, width))

        def forward(self, h):
            return h * self.net(h.mean((1, 2))).sigmoid()[:, None, None]

    def logits():
        study = make_study().with_settings(attention=Gate)
        (network,) = study.train(pair_of_ids(study))
        assert network.buffers["0.net.0.running_mean"].any()
        return study.logits(network)

    first, stored = logits(), logits()
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "empty"))
    assert np.array_equal(first, stored) and np.array_equal(first, logits())


def test_positions_are_never_silently_pooled():
    class OnTheMean(Normalised):
        needs_positions = False

    sample = Study(load_settings(max_epochs=1, test_images=2))
    for attention in ("spatial", "element", Normalised):
        with pytest.raises(VizattnError, match=r"needs positions.*--data.*tiny-imagenet"):
            sample.with_settings(attention=attention).train(pair(sample))
    for attention in ("additive", OnTheMean):
        assert sample.with_settings(attention=attention).train(pair(sample))[0].epochs == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("super().__init__()", "pass", r"super\(\).__init__"),
        ("self, shape", "self", "takes the shape"),
        ("shape[-1]", "shape[-1], 1, 1", "channels last"),
        ("return h *", "return h.mean(1) *", "Return h's shape"),
        ("self.z)", "self.z.detach())", "No gradient reaches"),
        ("return h *", "return (0 * h).log() *", "not finite"),
    ],
)
def test_the_probe_names_the_fix(old, new, message):
    mechanism, h = Mechanism(run_cell(CELL.replace(old, new))["Mine"]), torch.rand(2, 3, 3, 5)
    with pytest.raises(VizattnError, match=message):
        mechanism.takes_mean(Head(nn.Identity(), torch.eye(5), torch.zeros(5)), [h])


def test_a_study_refuses_a_mechanism_with_nothing_to_train(real):
    with pytest.raises(VizattnError, match=r"Wrap its tensors in nn\.Parameter"):
        real(attention=run_cell(CELL.replace("nn.Parameter", ""))["Mine"]).describe()


def test_an_instance_is_refused():
    with pytest.raises(VizattnError, match="takes a class, not an instance"):
        Study(attention=Normalised((4,)))


def test_fine_tuning_fewer_images_and_a_restricted_softmax(make_study):
    study = make_study(max_epochs=1)
    sets, everything = pair_of_ids(study), [study.category_set(study.categories.ids)]
    (start,) = study.train(everything)
    (tuned,), (fresh,) = study.train(sets, start=start), study.train(sets)
    assert np.abs(tuned.z - start.z).max() < 0.0301 < np.abs(tuned.z - fresh.z).max() + 0.02
    assert not np.array_equal(tuned.z, fresh.z)

    task = study.selection.rows_for(everything[0], 0, images=20)
    counts = np.bincount(study.selection.train_labels[task.train])
    assert len(task.train) + len(task.validation) == 20 and np.ptp(counts) == 1
    assert not np.array_equal(study.train(everything, images=20)[0].z, start.z)

    rows = study.selection.rows_for(sets[0], 0).train
    logits = study.observer().head(torch.tensor(study.bank.train.take(rows)).float())[:, :2]
    loss = cross_entropy(logits, torch.tensor(study.selection.train_labels[rows]))
    assert study.train(sets, restrict=True)[0].loss[0] == pytest.approx(loss.item(), rel=1e-4)
