"""The training loop. It serves every mechanism and every task."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vizattn_core.engine import adam
from vizattn_core.engine.devices import true_float32
from vizattn_core.engine.model import AttentionNetwork
from vizattn_core.engine.randomness import seeded
from vizattn_core.engine.recipe import Learned, Recipe
from vizattn_core.engine.state import copy_of
from vizattn_core.engine.stopping import Progress
from vizattn_core.engine.tasks import Detect, Task, Trial
from vizattn_core.engine.trials import EncodedTrials
from vizattn_core.errors import VizattnError

OnEpoch = Callable[[list[float], list[float]], object]
NEGLIGIBLE = 60  # this far below the best logit, probabilities turn subnormal and slow a CPU down
RECENT = 32  # trials that Detect's curve is fitted to at each step, if a batch holds fewer


class Job(NamedTuple):
    """One network to train. Every parameter of it that requires a gradient is trained."""

    network: AttentionNetwork
    task: Task
    train: EncodedTrials
    validation: EncodedTrials
    recipe: Recipe = Recipe()
    seed: int = 0  # of the order of its batches, and of any randomness in the mechanism
    name: str = ""


def fit(job: Job, on_epoch: OnEpoch | None = None) -> Learned:
    """Train until the validation loss stalls, and give the weights of the best epoch."""
    network, recipe, activations = job.network, job.recipe, job.train.activations
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    moments_of = cache(adam.Moments)  # at its first step, when a lazy parameter has a shape
    progress = Progress(job.name, recipe.max_epochs, recipe.patience)
    rng, best = np.random.default_rng(job.seed), network.learned()
    validation = activations.rows(np.arange(len(job.validation))).split(recipe.batch_size)
    sizes = _batch_sizes(job)

    with seeded(job.seed, activations.device), true_float32(activations.device):
        scale = _Scale(job)
        while not progress.finished:
            network.train()
            losses = []
            for rows in activations.rows(rng.permutation(len(job.train))).split(sizes):
                with torch.enable_grad():
                    logits, trial = _forward(job, job.train, rows)
                    loss = _summed_loss(scale.following(logits, trial), logits, trial)
                    loss = loss + len(rows) * network.penalty()
                    for parameter in trained:
                        parameter.grad = None
                    (loss / len(rows)).backward()
                gradients = {one: one.grad for one in trained if one.grad is not None}
                moments = list(map(moments_of, gradients))
                adam.step([*gradients], [*gradients.values()], moments, recipe.learning_rate)
                network.constrain()
                losses.append(loss.detach())
            network.eval()
            with torch.no_grad():
                task = scale.of_all_training_trials()
                batches = (_forward(job, job.validation, rows) for rows in validation)
                val_losses = [_summed_loss(task, *batch) for batch in batches]
            if progress.record(_mean(losses, job.train), _mean(val_losses, job.validation)):
                best = network.learned()
            if on_epoch:
                on_epoch(list(progress.loss), list(progress.val_loss))
    return replace(best, loss=np.array(progress.loss), val_loss=np.array(progress.val_loss))


class _Scale:
    """Keeps `Detect`'s loss at the scale and offset that the evidence has now.

    Any other task is handed back as it is.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._recent = torch.empty(0, 2)  # the evidence and the truth of the latest trials
        self.of_all_training_trials()

    @torch.no_grad()
    def of_all_training_trials(self) -> Task:
        """The task for validation, which so has one curve for all batches, and never fits it."""
        job, task = self._job, self._job.task
        if not isinstance(task, Detect):
            return task
        job.network.eval()
        rows = job.train.activations.rows(np.random.default_rng(0).permutation(len(job.train)))
        batches = (_forward(job, job.train, some) for some in rows.split(job.recipe.batch_size))
        self._recent = torch.cat([_evidence_and_truth(task, *batch) for batch in batches])
        return task.scaled_to(*self._recent.T)

    @torch.no_grad()
    def following(self, logits: Tensor, trial: Trial) -> Task:
        """The task for one step. Earlier trials fill up a batch that is too small for a curve."""
        task = self._job.task
        if not isinstance(task, Detect):
            return task
        kept = max(len(logits), min(RECENT, len(self._job.train)))
        self._recent = torch.cat([self._recent, _evidence_and_truth(task, logits, trial)])[-kept:]
        return task.scaled_to(*self._recent.T)


def _evidence_and_truth(task: Detect, logits: Tensor, trial: Trial) -> Tensor:
    return torch.stack([task.evidence(logits, trial), trial["present"].to(logits)], 1)


def _batch_sizes(job: Job) -> list[int]:
    """A last batch of one joins the one before it, if the mechanism cannot train on one trial."""
    full, rest = divmod(len(job.train), job.recipe.batch_size)
    sizes = [job.recipe.batch_size] * full + [rest] * (rest > 0)
    if full and rest == 1 and not job.network.is_built_in:
        h, cue, _ = job.train.batches(job.train.activations.rows(np.arange(1)))[0]
        try:
            with seeded(0), torch.no_grad():
                AttentionNetwork(list(copy_of(job.network.mechanisms)), job.network.head).train()(
                    h, cue
                )
        except ValueError:  # as batch normalisation raises
            return [*sizes[:-2], sizes[0] + 1]
    return sizes


def _forward(job: Job, trials: EncodedTrials, rows: Tensor) -> tuple[Tensor, Trial]:
    batches, device = trials.batches(rows), trials.activations.device
    with torch.autocast(device.type, torch.bfloat16, enabled=job.recipe.precision == "bfloat16"):
        logits = torch.cat([job.network(batch.h, batch.cue).float() for batch in batches])
    trial = {name: torch.cat([batch.trial[name] for batch in batches]) for name in batches[0].trial}
    if job.network.head.last.bias.requires_grad:  # a trained read-out drives logits far apart
        logits = logits + (logits.amax(1, keepdim=True) - NEGLIGIBLE - logits).detach().clamp(min=0)
    return logits, trial


def _summed_loss(task: Task, logits: Tensor, trial: Trial) -> Tensor:
    losses = task.loss(logits, trial)
    if not isinstance(losses, Tensor) or losses.shape not in ((), (len(logits),)):
        raise VizattnError(f"{type(task).__name__}.loss must give a tensor of (trials,).")
    return losses.sum() if losses.ndim else losses * len(logits)  # one number is the batch's mean


def _mean(sums: list[Tensor], trials: EncodedTrials) -> float:
    return sum(torch.stack(sums).tolist()) / len(trials)  # one wait for a GPU, not one a batch
