"""The quicker ways to compute a layer on a CPU give what the layer itself gives."""

import pytest
import torch
from torch import nn

from vizattn_core.data.winograd import WinogradConvolution, with_winograd
from vizattn_core.engine import sparse


@pytest.fixture
def bags(monkeypatch):
    """Small layers count as large. The list grows with each sparse product."""
    calls, real = [], sparse.embedding_bag
    monkeypatch.setattr(sparse, "LARGE", 1000)
    monkeypatch.setattr(sparse, "embedding_bag", lambda *a, **k: calls.append(1) or real(*a, **k))
    torch.manual_seed(0)
    return calls


def output_and_gradient(module, x):
    x = x.clone().requires_grad_()
    output = module(x)
    return output, *torch.autograd.grad(output.square().sum(), x)


@pytest.mark.parametrize("zeros", [0.2, 0.9, 1])
@pytest.mark.parametrize("first", ["linear", "convolution", "no bias"])
def test_skipping_zeros_changes_no_output_and_no_gradient(bags, first, zeros):
    layers = {
        "linear": [nn.Flatten(), nn.Linear(300, 70)],
        "convolution": [nn.Conv2d(12, 70, 5), nn.Flatten()],
        "no bias": [nn.Flatten(), nn.Linear(300, 70, bias=False)],
    }[first]
    head = nn.Sequential(*layers, nn.Threshold(0.1, 0, inplace=True), nn.Linear(70, 9))
    head.requires_grad_(False)
    x = torch.rand(7, 12, 5, 5) * (torch.rand(7, 12, 5, 5) > zeros)
    found = output_and_gradient(sparse.SkipZeros(head), x)
    torch.testing.assert_close(found, output_and_gradient(head, x))
    assert bags or zeros < 0.5


def test_edited_weights_are_not_served_from_their_old_blocks(bags):
    layer, x = nn.Linear(300, 70).requires_grad_(False), torch.eye(300)[:5]
    sparse.SkipZeros(layer)(x)
    layer.weight.mul_(2)
    torch.testing.assert_close(sparse.SkipZeros(layer)(x), layer(x))


def test_a_true_convolution_and_a_layer_in_training_are_left_alone(bags):
    x = torch.zeros(2, 12, 5, 5)
    sparse.SkipZeros(nn.Conv2d(12, 70, 5, padding=1).requires_grad_(False))(x)
    sparse.SkipZeros(nn.Linear(300, 70))(x.flatten(1))
    assert not bags


@torch.no_grad()
@pytest.mark.parametrize("size", [(4, 4), (7, 10), (66, 62)])
def test_winograd_gives_the_direct_convolution(size):
    torch.manual_seed(0)
    front = nn.Sequential(
        nn.Conv2d(3, 64, 3, padding=1),
        nn.Conv2d(64, 64, 3, padding=1, bias=False),
        nn.Conv2d(64, 8, 3, stride=2, padding=1),
    )
    faster, x = with_winograd(front), torch.randn(3, 3, *size)
    assert [isinstance(layer, WinogradConvolution) for layer in faster] == [False, True, False]
    torch.testing.assert_close(faster(x), front(x), atol=1e-4, rtol=1e-4)
