"""Lazy layers, TorchScript parts, and edits of the arrays that a study hands out."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from vizattn_core import Attention, Observer, Trials, VizattnError, load_settings

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")


class Gate(Attention):
    """Its lazy form draws the same first weights as its plain form."""

    def __init__(self, shape, lazy):
        super().__init__()
        self.steps = 0
        self.norm = nn.LazyBatchNorm1d() if lazy else nn.BatchNorm1d(shape[-1])
        self.gate = nn.LazyLinear(shape[-1]) if lazy else nn.Linear(shape[-1], shape[-1])

    def forward(self, h):
        self.steps += 1
        normed = self.norm(h.flatten(0, -2)).view_as(h)
        return h * self.gate(normed).sigmoid() * (1 + 1 / self.steps)


class Cued(Attention):
    def __init__(self, shape, lazy):
        super().__init__()
        self.gate = nn.LazyLinear(shape[-1]) if lazy else nn.Linear(1, shape[-1])

    def forward(self, h, cue):
        return h * self.gate(cue["side"].float().view(-1, 1, 1, 1)).sigmoid()


def stateless(shape, lazy):
    layer = nn.LazyLinear(shape[-1]) if lazy else nn.Linear(shape[-1], shape[-1])
    return nn.Sequential(layer, nn.ReLU())


@pytest.mark.parametrize("kind", [Gate, stateless])
def test_a_study_trains_a_lazy_layer_as_a_plain_one(colours, kind):
    studies = [colours.study(attention=partial(kind, lazy=lazy)) for lazy in (True, False)]
    lazy, plain = map(colours.train, studies)
    np.testing.assert_allclose(lazy.z, plain.z, atol=1e-6)
    np.testing.assert_allclose(studies[0].logits(lazy), studies[1].logits(plain), atol=1e-6)


@pytest.mark.parametrize("kind", [Gate, Cued])
def test_an_observer_fits_and_loads_a_lazy_layer_as_a_plain_one(small, tmp_path, kind):
    settings = load_settings(**small)
    trials = Trials.from_folder(small["data"])
    trials = trials.assign(cue_side=np.arange(len(trials)) / len(trials))
    lazy, plain = (Observer(settings, partial(kind, lazy=lazy)) for lazy in (True, False))
    lazy.fit(trials), plain.fit(trials)
    np.testing.assert_allclose(lazy.logits(trials), plain.logits(trials), atol=1e-6)
    lazy.save(tmp_path / "lazy.safetensors")
    loaded = Observer(settings, partial(kind, lazy=True)).load(tmp_path / "lazy.safetensors")
    np.testing.assert_allclose(loaded.logits(trials), plain.logits(trials), atol=1e-6)


class OneImage(nn.Module):
    def forward(self, x):
        return x.view(int(x.shape[0]), 8, 4, 4)


def traced(part):
    return torch.jit.trace(part, torch.rand(1, 8, 4, 4), check_trace=False)


def with_traced_body(colours):
    model = colours.Net()
    model.body = torch.jit.trace(model.body, torch.rand(1, 3, 32, 32))
    return model


def test_a_model_with_a_traced_part_runs(colours):
    study = colours.study(model := colours.Net(traced(nn.Conv2d(8, 8, 1))))
    colours.same(study.logits(None), model(colours.pixels(study)))


@pytest.mark.parametrize(
    ("make", "layer", "cause"),
    [
        (with_traced_body, None, "cannot be cut"),
        (with_traced_body, "body", "cannot be cut after 'body'"),
        (with_traced_body, "body.0", "cannot be cut after 'body.0'"),
        (lambda c: c.Net(traced(nn.BatchNorm2d(8))), None, "training mode"),
        (lambda c: c.Net(traced(nn.Dropout())), None, "training mode"),
        (lambda c: c.Net(traced(OneImage())), None, "size of batch"),
    ],
)
def test_or_is_refused_for_that_part(colours, make, layer, cause):
    with pytest.raises(VizattnError, match=f"TorchScript part.*body.*{cause}"):
        colours.study(make(colours), layer=layer).describe()


def test_no_edit_of_an_array_changes_a_later_table(make_study):
    study = make_study()
    chosen = study.category_set(["tabby", "goose"])
    (network,) = study.train(chosen)
    table, trials = study.table(network), study.trials(network)
    holders = [study, study.selection, study.categories, study.bank.train, study.bank.test, network]
    found = [getattr(one, name) for one in holders for name in dir(one) if name[0] != "_"]
    arrays = [one for one in found if isinstance(one, np.ndarray) and one is not network.z]
    assert len(arrays) > 15
    for array in arrays:
        with suppress(ValueError):
            array[...] = 0
    pd.testing.assert_frame_equal(study.table(network), table)
    pd.testing.assert_frame_equal(study.trials(network), trials)
    pd.testing.assert_frame_equal(study.table(study.train(chosen)), table)


def test_an_edit_of_one_networks_weights_leaves_its_twin_alone(make_study):
    study = make_study()
    first, second = study.train([study.category_set(["tabby", "goose"])] * 2)
    first.z[:] = 0
    assert second.z.all()
