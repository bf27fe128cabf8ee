"""Trials through a network, a batch at a time."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from vizattn_core.engine.devices import in_passes, true_float32
from vizattn_core.engine.fast import logits_of
from vizattn_core.engine.model import AttentionNetwork, mean_over_positions
from vizattn_core.engine.randomness import seeded
from vizattn_core.engine.tasks import Task
from vizattn_core.engine.trials import Batch, EncodedTrials
from vizattn_core.errors import VizattnError


def run(
    network: AttentionNetwork, task: Task, trials: EncodedTrials, seed: int = 0
) -> dict[str, np.ndarray]:
    """The task's columns, such as `answer` and `correct`."""
    parts = []
    for batch, logits in _passes(network, trials, logits_of(network), seed):
        found = task.answer(logits, batch.trial)
        columns = found if isinstance(found, Mapping) else {"answer": found}
        parts.append({name: _column(values) for name, values in columns.items()})
        if any(values.shape != (len(logits),) for values in parts[-1].values()):
            raise VizattnError(f"{type(task).__name__}.answer must give a value for each trial.")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def logits(network: AttentionNetwork, trials: EncodedTrials, seed: int = 0) -> np.ndarray:
    """(trials, outputs)."""
    passes = _passes(network, trials, logits_of(network), seed)
    return np.concatenate([output.cpu().numpy() for _, output in passes])


def activations(
    network: AttentionNetwork,
    trials: EncodedTrials,
    place: int,
    attended: bool = True,
    pooled: bool = False,
    seed: int = 0,
) -> np.ndarray:
    """(trials, *positions, channels) at one place of attention."""

    def forward(batch: Batch) -> Tensor:
        h = network.h_at(place, batch.h, batch.cue, attended)
        return mean_over_positions(h) if pooled else h

    return np.concatenate([h.cpu().numpy() for _, h in _passes(network, trials, forward, seed)])


def mean_features(network: AttentionNetwork, trials: EncodedTrials, by: np.ndarray) -> np.ndarray:
    """The thesis's Eq. 10: the frozen penultimate layer's mean for each label in `by`."""
    labels, done = torch.tensor(by), 0
    sums = torch.zeros(by.max() + 1, network.head.last.in_features, dtype=torch.float64)
    for _, features in _passes(network, trials, lambda batch: network.head.neck(batch.h)):
        end = done + len(features)
        sums.index_add_(0, labels[done:end], features.cpu().double())  # a GPU's sums would vary
        done = end
    return (sums / labels.bincount()[:, None]).float().numpy()


@torch.no_grad()
def _passes(
    network: AttentionNetwork,
    trials: EncodedTrials,
    forward: Callable[[Batch], Tensor],
    seed: int = 0,
) -> Iterator[tuple[Batch, Tensor]]:
    def work(some: slice) -> tuple[Batch, Tensor]:
        batch = trials.batch(trials.activations.rows(np.arange(some.start, some.stop)))
        with true_float32(trials.activations.device):
            output = forward(batch)
        if not output.sum().isfinite() and not (finite := output.flatten(1).isfinite()).all():
            row = some.start + int(finite.all(1).int().argmin())
            raise VizattnError(
                "The output is not finite for the trial"
                f" {row if trials.names is None else trials.names[row]}."
                " Look for a division by zero in the mechanism: h can be all zeros."
            )
        return batch, output

    passes = in_passes(work, len(trials), trials.activations.pass_size(network.head))
    if network.is_built_in:  # these may run in several threads, which share the generators
        yield from passes
        return
    with seeded(seed, trials.activations.device):  # a mechanism may draw noise even at test
        yield from passes


def _column(values: object) -> np.ndarray:
    if isinstance(values, Tensor):
        return values.cpu().numpy()
    return np.array(values, object) if isinstance(values, list) else np.asarray(values)
