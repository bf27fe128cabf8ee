"""A whole study on a pretend card, against the CPU."""

import numpy as np
import pytest
import torch

from vizattn_core import Network
from vizattn_core.stimuli import Blend
from vizattn_core.study import estimate


@pytest.mark.parametrize(
    "changes", [{"attention": "element"}, {"attention": "spatial", "layer": ["layer3", "layer4"]}]
)
def test_every_call_gives_the_cpus_results(
    make_study, pretend_cuda, tmp_path, monkeypatch, changes
):
    def results(device):
        monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / device))
        study = make_study(device=device, max_epochs=2, train_images=3, test_images=1, **changes)
        ids = study.categories.ids
        networks = study.train([study.category_set(ids[:2]), study.category_set(ids[3:])])
        networks[0].save(tmp_path / "sent.safetensors")
        sent, pixels = Network.load(tmp_path / "sent.safetensors"), torch.ones(1, 3, 64, 64)
        photos = study.photo_trials(sent.category_set)
        assert estimate.extraction(study.source) == 0 < estimate.training(study.source, ["size"])[0]
        return [
            networks[1].z,
            study.trials(networks, Blend()).probability,
            study.activations(sent),
            study.to_torch(sent)(pixels).numpy(),
            study.train([sent.category_set], restrict=True, start=sent)[0].loss,
            study.observer().with_settings(learns="readout").fit(photos).logits(photos),
        ]

    expected = results("cpu")
    with pretend_cuda() as counts:
        found = results("cuda")
    assert counts["kernels"] > 500
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, atol=2e-3)
