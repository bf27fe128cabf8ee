"""Trying a mechanism on a few images before any long work, with errors that name the fix."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from vizattn_core.data.head import mean_over_positions
from vizattn_core.errors import VizattnError
from vizattn_core.fingerprint import seeded

Make = Callable[[tuple[int, ...]], nn.Module]


def check(make: Make, name: str, h: Tensor) -> None:
    """Refuse a mechanism that could not be trained on this h: (images, *positions, channels)."""
    shape = tuple(h.shape[1:])
    try:
        with seeded(0):
            mechanism = make(shape)
    except Exception as error:  # a user's code may raise anything
        raise VizattnError(
            f"{name}({shape}) raised {error!r}. Its __init__ takes the shape of one image's h, "
            "and starts with super().__init__()."
        ) from error
    if not isinstance(mechanism, nn.Module):
        raise VizattnError(f"{name} is no nn.Module. Make it a subclass of Attention.")
    if not (trained := [p for p in mechanism.parameters() if p.requires_grad]):
        raise VizattnError(f"{name} has nothing to train. Wrap its tensors in nn.Parameter.")
    try:
        with seeded(0), torch.enable_grad():
            output = mechanism(h.clone())
    except Exception as error:
        raise VizattnError(
            f"{name}.forward raised {error!r}. It takes h with channels last, here "
            f"(images, {', '.join(map(str, shape))})."
        ) from error
    if not isinstance(output, Tensor) or output.shape != h.shape:
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise VizattnError(f"{name}.forward returns {found}. Return h's shape, {tuple(h.shape)}.")
    if output.dtype != h.dtype:
        raise VizattnError(f"{name}.forward returns {output.dtype}. Keep its tensors in float32.")
    _check_gradients(name, output, trained)
    try:
        with torch.no_grad():
            getattr(mechanism, "constrain", lambda: None)()
    except Exception as error:
        raise VizattnError(
            f"{name}.constrain raised {error!r}. It takes no arguments, and changes parameters in "
            "place, as in self.z.clamp_(min=0)."
        ) from error


def _check_gradients(name: str, output: Tensor, trained: list[nn.Parameter]) -> None:
    gradients: list[Tensor] = []
    if output.requires_grad:
        try:
            found = torch.autograd.grad(output, trained, torch.ones_like(output), allow_unused=True)
        except RuntimeError as error:
            raise VizattnError(
                f"{name} has no gradient ({error}). Avoid operations in place, such as h *= z."
            ) from error
        gradients = [gradient for gradient in found if gradient is not None]
    if not gradients:
        raise VizattnError(
            f"No gradient reaches the parameters of {name}. Use them in forward, without detach, "
            ".data or NumPy."
        )
    if not all(tensor.isfinite().all() for tensor in (output, *gradients)):
        raise VizattnError(
            f"The output of {name} or its gradient is not finite. h holds zeros: add a small "
            "constant before a division, root or logarithm."
        )


@torch.no_grad()
def needs_positions(make: Make, h: Tensor) -> bool:
    """False if the mechanism does to h's mean what it does on average, wherever training goes."""
    with seeded(0):
        if (declared := getattr(make, "needs_positions", None)) is not None:
            return declared
        try:
            whole = make(tuple(h.shape[1:])).eval()
            pooled = make(tuple(mean_over_positions(h).shape[1:])).eval()
            for parameter in whole.parameters():
                parameter.add_(torch.randn_like(parameter))
            getattr(whole, "constrain", lambda: None)()
            pooled.load_state_dict(whole.state_dict())
            # Several scales, so that a threshold or a ceiling shows.
            pairs = [
                (mean_over_positions(whole(scale * h)), pooled(mean_over_positions(scale * h)))
                for scale in (0.1, 1, 100)
            ]
        except Exception:  # it does not even run on one position
            return True
    return not all((a - b).abs().max() <= 1e-5 * a.abs().max() for a, b in pairs)


@torch.no_grad()
def signature(mechanism: nn.Module, shape: tuple[int, ...]) -> list[float]:
    """A few numbers that tell, on any machine, whether a class still does what it did."""
    with seeded(0):
        for parameter in mechanism.parameters():  # at its start, every mechanism leaves h alone
            parameter.uniform_(0.5, 1.5)
        h, directions = 3 * torch.rand(2, *shape), torch.randn(4, 2, *shape)
        return (mechanism.eval()(h) * directions).flatten(1).sum(1).tolist()
