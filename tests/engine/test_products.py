import pytest
import torch
from torch.nn.functional import linear

from vizattn_core.engine import products
from vizattn_core.engine.products import dense


@pytest.fixture(autouse=True)
def by_onednn(monkeypatch):
    if not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr(products, "HAS_WIDE_VECTORS", True)
    monkeypatch.setattr(products, "FEWEST_PRODUCTS", 1)


@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize("is_transposed", [True, False])
def test_a_dense_layer_has_the_values_and_gradients_of_torchs_own(has_bias, is_transposed):
    torch.manual_seed(0)
    x, weight, upstream = torch.randn(37, 64), torch.randn(21, 64), torch.randn(37, 21)
    if is_transposed:
        x, weight = x.T.contiguous().T, weight.T.contiguous().T
    inputs = [one.requires_grad_() for one in [x, weight] + [torch.randn(21)] * has_bias]
    found, expected = dense(*inputs), linear(*inputs)
    assert type(found.grad_fn) is not type(expected.grad_fn)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-5)
    gradients = [torch.autograd.grad(one, inputs, upstream) for one in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-5)


def test_a_dense_layer_follows_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert dense(torch.randn(8, 16), torch.randn(4, 16)).dtype == torch.bfloat16
