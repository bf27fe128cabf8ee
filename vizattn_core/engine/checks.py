"""Trying a user's mechanism on two displays before any long work. Each error names the fix."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from vizattn_core.engine.model import (
    AttentionNetwork,
    Head,
    MeanPool,
    mean_over_positions,
    takes_cue,
)
from vizattn_core.engine.model import Cue as AnyCase
from vizattn_core.engine.places import HIDDEN
from vizattn_core.engine.randomness import seeded
from vizattn_core.engine.state import has_lazy_layers, leaving_no_trace
from vizattn_core.errors import VizattnError

Make = Callable[[tuple[int, ...]], nn.Module]  # gives a mechanism that shares nothing
Cue = Mapping[str, Tensor]


def check(make: Make, name: str, h: Tensor, cue: Cue | None = None, trains: bool = True) -> None:
    """Refuse a mechanism that cannot be run or trained on h: (trials, *positions, channels)."""
    shape = tuple(h.shape[1:])
    network = _alone(make, h)
    advice = _how_it_is_called(shape, network.takes_cue, cue)
    with _blaming(f"{name}.forward", advice), seeded(0), torch.enable_grad():
        output = _attend(network.train(trains), h, cue)
    if not isinstance(output, Tensor) or output.shape != h.shape:
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        raise VizattnError(f"{name}.forward returns {found}. Return h's shape, {tuple(h.shape)}.")
    if output.dtype != h.dtype:
        raise VizattnError(f"{name}.forward returns {output.dtype}. Keep its tensors in float32.")
    if trains and (trained := [one for one in network.parameters() if one.requires_grad]):
        _check_gradients(name, output, trained)
        _check_training(make, name, h, cue)


def initialise(mechanism: nn.Module, name: str, shape: tuple[int, ...], cue: Cue) -> None:
    """Run a mechanism once, so that its lazy layers have weights before anything reads them."""
    h = torch.rand(2, *shape, generator=torch.Generator().manual_seed(0))
    advice = _how_it_is_called(shape, takes_cue(mechanism), cue)
    with _blaming(f"{name}.forward", advice), leaving_no_trace(mechanism):
        mechanism(*([h, AnyCase(cue)] if takes_cue(mechanism) else [h]))
    if has_lazy_layers(mechanism):
        raise VizattnError(
            f"{name} has a lazy layer that does not run at test, so its size is unknown. Give it "
            "its size, as in nn.Linear for nn.LazyLinear."
        )


def _how_it_is_called(shape: tuple[int, ...], is_cued: bool, cue: Cue | None) -> str:
    advice = f"It takes h with channels last, here (trials, {', '.join(map(str, shape))})."
    if is_cued:
        names = [name for name in cue or () if name[:1] != HIDDEN]
        advice += f" The trials' cues are: {', '.join(names) or 'none; add a column cue_NAME'}."
    return advice


@contextmanager
def _blaming(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except VizattnError:
        raise
    except Exception as error:  # a user's code may raise anything
        raise VizattnError(f"{what} raised {error!r}. {advice}") from error


def _alone(make: Make, h: Tensor) -> AttentionNetwork:
    with seeded(0):
        mechanism = make(tuple(h.shape[1:]))
    return AttentionNetwork(
        [mechanism], Head(MeanPool(), torch.zeros(1, h.shape[-1]), torch.zeros(1))
    )


def _attend(network: AttentionNetwork, h: Tensor, cue: Cue | None = None) -> Tensor:
    return network.h_at(0, h.clone(), cue)


def _check_gradients(name: str, output: Tensor, trained: list[nn.Parameter]) -> None:
    gradients: list[Tensor] = []
    if output.requires_grad:
        with _blaming(f"The gradient of {name}", "Avoid operations in place, such as h *= z."):
            found = torch.autograd.grad(output, trained, torch.ones_like(output), allow_unused=True)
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


def _check_training(make: Make, name: str, h: Tensor, cue: Cue | None) -> None:
    """After a few steps, a new mechanism with the stored state must act as the trained one does."""
    network = _alone(make, h)
    _jolt(network, name)
    advice = "It takes no arguments, and gives one number."
    for scale in (1, 2, 0.5):
        with _blaming(f"{name}.penalty", advice), seeded(0), torch.enable_grad():
            output = _attend(network.train(), scale * h, cue)
            float(torch.as_tensor(network.penalty()).detach())
        with _blaming(f"The gradient of {name}", "Detach what it keeps from batch to batch."):
            output.sum().backward()
    restored = _alone(make, h).load(network.learned())
    outputs = []
    for one in (network.eval(), restored):
        with seeded(0), torch.no_grad():
            outputs.append(_attend(one, h, cue))
    if not torch.allclose(outputs[0], outputs[1], rtol=1e-4, atol=1e-6, equal_nan=True):
        raise VizattnError(
            f"{name} remembers something that cannot be stored with its weights, or draws from a "
            "generator of its own. Keep its state in a buffer, or in an attribute that is one "
            "number or one tensor, and draw with torch.rand or torch.randn."
        )


@torch.no_grad()
def _jolt(network: AttentionNetwork, name: str = "The mechanism") -> None:
    """Move the parameters as training might. At its start, every mechanism leaves h alone."""
    with seeded(0):
        for parameter in network.mechanisms.parameters():
            if parameter.requires_grad:
                parameter.add_(torch.randn_like(parameter))
    advice = "It takes no arguments, and changes parameters in place, as in self.z.clamp_(min=0)."
    with _blaming(f"{name}.constrain", advice):
        network.constrain()


@torch.no_grad()
def needs_positions(make: Make, h: Tensor) -> bool:
    """Whether the mechanism must see all of h, where the head goes on to average it.

    It need not if attending and then averaging gives the same as averaging and then attending. We
    try that in training and at test, and at several scales, so that a threshold or a ceiling shows.
    """
    try:
        whole, pooled = _alone(make, h), _alone(make, mean_over_positions(h))
        if (declared := getattr(whole.mechanisms[0], "needs_positions", None)) is not None:
            return bool(declared)
        _jolt(whole)
        pooled.mechanisms.load_state_dict(whole.mechanisms.state_dict())
        for training, scale in ((mode, scale) for mode in (True, False) for scale in (0.1, 1, 100)):
            with seeded(0):
                first = mean_over_positions(_attend(whole.train(training), scale * h))
                second = _attend(pooled.train(training), mean_over_positions(scale * h))
            if not (first - second).abs().max() <= 1e-5 * first.abs().max():
                return True
    except Exception:  # it does not even run on one position
        return getattr(make(tuple(h.shape[1:])), "needs_positions", None) is not False
    return whole.takes_cue


def behaviour(make: Make, h: Tensor, cue: Cue | None = None) -> Tensor:
    """Numbers that change if the mechanism's output, gradient, penalty or constraint does."""
    network = _alone(make, h)
    found = [torch.tensor(network.learned().z).flatten()]
    _jolt(network)
    with seeded(0), torch.enable_grad():
        outputs = [_attend(network.train(training), h, cue) for training in (True, False)]
        penalty = torch.as_tensor(network.penalty(), dtype=torch.float32)
        if (loss := (outputs[0] * torch.rand_like(h)).sum() + penalty).requires_grad:
            loss.backward()
    found += [*outputs, penalty, *(p.grad for p in network.parameters() if p.grad is not None)]
    return torch.cat([one.detach().flatten() for one in found])


@torch.no_grad()
def signature(mechanism: nn.Module, shape: tuple[int, ...]) -> list[float]:
    """A few numbers that tell, on any machine, whether a class still does what it did."""
    with seeded(0):
        for parameter in mechanism.parameters():
            parameter.uniform_(0.5, 1.5)
        h, directions = 3 * torch.rand(2, *shape), torch.randn(4, 2, *shape)
        mechanism.eval()
        return (mechanism(h) * directions).flatten(1).sum(1).tolist()
