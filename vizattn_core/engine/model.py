"""The frozen layers after the cut, and the network that puts attention in front of them."""

import inspect
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vizattn_core.engine.attention import BUILT_IN, NoAttention
from vizattn_core.engine.places import HIDDEN, showing
from vizattn_core.engine.products import dense
from vizattn_core.engine.recipe import Learned
from vizattn_core.engine.state import changed_state, copy_of, plain_state, restore_state


def mean_over_positions(h: Tensor) -> Tensor:  # (images, 1, …, 1, channels), in float32
    grid = h.reshape(len(h), -1, h.shape[-1]).mean(1, dtype=torch.float32)
    return grid.view(len(h), *[1] * (h.ndim - 2), -1)


class Stages(nn.Sequential):
    """A neck with attention at several places: each stage starts at one of them."""


class MeanPool(nn.Module):
    """The neck of a model that only averages h over its positions."""

    def forward(self, h: Tensor) -> Tensor:  # (images, *positions, channels)
        grid = h.reshape(len(h), -1, h.shape[-1])
        return grid[:, 0] if grid.shape[1] == 1 else grid.mean(1)  # (images, channels)


class Head(nn.Module):
    """The thesis's VGG₂. `neck` gives the penultimate layer, and `last` the logits."""

    def __init__(self, neck: nn.Module, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.neck = neck
        self.last = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
        self.last.weight = nn.Parameter(weight.detach().clone())
        self.last.bias = nn.Parameter(bias.detach().clone())
        self.eval().requires_grad_(False)

    @property
    def pools(self) -> bool:
        """Whether the head is linear in the mean of h, which makes several things cheap."""
        return isinstance(self.neck, MeanPool)

    def stages(self) -> list[nn.Module]:
        """What follows each place of attention, up to the next place or the last layer."""
        return list(self.neck) if isinstance(self.neck, Stages) else [self.neck]

    def forward(self, h: Tensor) -> Tensor:
        return self.last(self.neck(h))

    def with_outputs(self, outputs: Sequence[int]) -> "Head":
        """The head that gives only these outputs, in this order."""
        index = torch.tensor(outputs)
        return Head(self.neck, self.last.weight[index], self.last.bias[index])

    def with_last(self, readout: Mapping[str, np.ndarray]) -> "Head":
        """The head with a last layer of this `weight` and `bias`."""
        weight, bias = (
            torch.tensor(readout[n]).to(self.last.bias.device) for n in ("weight", "bias")
        )
        return Head(self.neck, weight, bias)


class Cue(dict[str, Tensor]):
    """Its keys are in lower case, and it answers to any case, as a trial list's headers do."""

    def __missing__(self, name: str) -> Tensor:
        if name.lower() not in self:
            raise KeyError(name)
        return self[name.lower()]


def takes_cue(mechanism: nn.Module) -> bool:
    """Whether its `forward` has a second argument that is required, or that is called `cue`."""
    more = list(inspect.signature(mechanism.forward).parameters.values())[1:2]
    return any(
        one.name == "cue" or (one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD)
        for one in more
    )


class AttentionNetwork(nn.Module):
    """From h to logits. Each mechanism is followed by a stage of the head; usually there is one."""

    def __init__(self, mechanisms: Sequence[nn.Module], head: Head) -> None:
        super().__init__()
        self.mechanisms, self.head = nn.ModuleList(mechanisms), head
        self._stages, self._cued = head.stages(), list(map(takes_cue, mechanisms))
        self._as_built = plain_state(self.mechanisms)
        self.eval()

    def forward(self, h: Tensor, cue: Mapping[str, Tensor] | None = None) -> Tensor:
        """(trials, *positions, channels) to (trials, outputs)."""
        features, last = self.penultimate(h, cue), self.head.last
        return dense(features, last.weight, last.bias)

    def penultimate(self, h: Tensor, cue: Mapping[str, Tensor] | None) -> Tensor:
        return self._stages[-1](self.h_at(len(self._stages) - 1, h, cue))

    def h_at(
        self, place: int, h: Tensor, cue: Mapping[str, Tensor] | None, attended: bool = True
    ) -> Tensor:
        """h as it leaves the mechanism at this place or, if not `attended`, as it gets there."""
        if place:
            h = self._stages[place - 1](self.h_at(place - 1, h, cue))
        if not attended:
            return h
        mechanism = self.mechanisms[place]
        if self._cued[place]:
            given = Cue({name: one for name, one in (cue or {}).items() if name[:1] != HIDDEN})
            with showing(cue or {}):
                h = mechanism(h, given)
        else:
            h = mechanism(h)
        return h if self.head.pools else h.clone()  # the next stage may work in place

    @property
    def takes_cue(self) -> bool:
        return any(self._cued)

    @property
    def is_built_in(self) -> bool:
        return all(type(one) in (NoAttention, *BUILT_IN.values()) for one in self.mechanisms)

    def fresh_copy(self) -> "AttentionNetwork":
        """A copy of all that training can change, in front of the same frozen layers."""
        head = copy_of(self.head) if self.head.last.bias.requires_grad else self.head
        other = AttentionNetwork(list(copy_of(self.mechanisms)), head)
        other._as_built = self._as_built
        return other

    def train(self, mode: bool = True) -> "AttentionNetwork":
        self.mechanisms.train(mode)  # the head stays in eval mode
        return self

    def penalty(self) -> Tensor | int:
        found = (getattr(mechanism, "penalty", None) for mechanism in self.mechanisms)
        return sum(penalty() for penalty in found if callable(penalty))

    @torch.no_grad()
    def constrain(self) -> None:
        for mechanism in self.mechanisms:
            getattr(mechanism, "constrain", lambda: None)()

    def learned(self) -> Learned:
        """A copy of all that training can change."""
        values = [_copied(parameter) for parameter in self.mechanisms.parameters()]
        flat = [one.ravel() for one in values] or [np.empty(0, np.float32)]
        last, trains_last = self.head.last, self.head.last.bias.requires_grad
        return Learned(
            z=values[0] if len(values) == 1 else np.concatenate(flat),
            buffers=changed_state(self.mechanisms, self._as_built),
            readout={name: _copied(one) for name, one in last.named_parameters() if trains_last},
        )

    @torch.no_grad()
    def load(self, learned: Learned) -> "AttentionNetwork":
        """Set the mechanisms. A read-out that was learned comes in with the head."""
        parameters = list(self.mechanisms.parameters())
        pieces = torch.tensor(learned.z).flatten().split([one.numel() for one in parameters])
        for parameter, piece in zip(parameters, pieces, strict=False):
            parameter.copy_(piece.view_as(parameter))
        restore_state(self.mechanisms, learned.buffers, self.head.last.weight.device)
        return self


class _Pool(nn.Module):
    def forward(self, h: Tensor) -> Tensor:
        return mean_over_positions(h)


class WholeModel(nn.Module):
    """From pixels to logits. It is a frozen copy on the CPU, so nothing done to it does harm."""

    def __init__(
        self,
        front: nn.Module,
        network: AttentionNetwork,
        pooled: bool,
        example_cue: Mapping[str, Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.layout = {n: one[:1] for n, one in (example_cue or {}).items() if n[:1] == HIDDEN}
        self.front, self.attention = copy_of(front), copy_of(network)
        self.pool = _Pool() if pooled else nn.Identity()
        self.cpu().eval().requires_grad_(False)

    def forward(self, pixels: Tensor, cue: Mapping[str, Tensor] | None = None) -> Tensor:
        layout = {
            name: one.to(pixels.device).expand(len(pixels), *one.shape[1:])
            for name, one in self.layout.items()
        }
        h, cue = self.pool(self.front(pixels)), layout | dict(cue or {})
        return self.attention.head.last(self.attention.penultimate(h, cue))  # for users' hooks


def _copied(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
