"""Networks that take their Adam steps together, in as many kernels for forty as for one."""

import numpy as np
import torch
from torch import Tensor

from vizattn_core.engine import adam
from vizattn_core.engine.devices import in_passes
from vizattn_core.engine.fast.gradients import AnyHead
from vizattn_core.engine.fit import Job
from vizattn_core.engine.recipe import Learned
from vizattn_core.engine.stopping import Progress
from vizattn_core.engine.trials import EncodedTrials


class Learner:
    """One network's own z, Adam state, batches and stopping."""

    def __init__(self, index: int, job: Job) -> None:
        self.index, self.job, self.activations = index, job, job.train.activations
        self.z = next(job.network.parameters()).detach().clone()
        self.best = self.z.clone()
        self.moments, self.loss = adam.Moments(self.z), self.z.new_zeros(())
        self.progress = Progress(job.name, job.recipe.max_epochs, job.recipe.patience)
        self.rng = np.random.default_rng(job.seed)
        self.validation = self._tensors(job.validation, np.arange(len(job.validation)))
        self.displays, self.labels, self.weights = self._shuffled()
        self.left = len(job.train)  # in this epoch; `left_there` is the device's copy
        self.left_there = self.activations.rows(np.array(self.left))

    def _shuffled(self) -> tuple[Tensor, Tensor, Tensor]:
        return self._tensors(self.job.train, self.rng.permutation(len(self.job.train)))

    def _tensors(self, trials: EncodedTrials, rows: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """These trials' displays, labels and weights in the loss."""
        weight, device = getattr(self.job.task, "weight", None), self.activations.device
        weights = trials.columns[weight][rows] if weight else np.ones(len(rows))
        return (
            self.activations.rows(trials.displays[rows]),
            torch.from_numpy(trials.columns["target"][rows]).to(device),
            torch.from_numpy(weights).float().to(device),
        )

    def end_epoch(self, head: AnyHead, pass_size: int) -> None:
        count, (displays, labels, weights) = len(self.job.train), self.validation

        def summed_loss(some: slice) -> Tensor:
            h = self.activations.h(displays[some])
            return head.loss(self.z[None], h[None], labels[None, some], weights[None, some])

        sums = in_passes(summed_loss, len(displays), pass_size)
        loss, *validation = torch.cat([self.loss[None], *sums]).tolist()
        if self.progress.record(loss / count, sum(validation) / len(displays)):
            self.best.copy_(self.z)
        order = self.displays, self.labels, self.weights
        for own, shuffled in zip(order, self._shuffled(), strict=True):
            own.copy_(shuffled)
        self.loss.zero_()
        self.left = count
        self.left_there.fill_(count)

    def result(self) -> Learned:
        curves = np.array(self.progress.loss), np.array(self.progress.val_loss)
        return Learned(self.best.cpu().numpy(), *curves)


class Group:
    """Stacks its learners' tensors, and leaves each learner a view of its own part."""

    def __init__(self, learners: list[Learner]) -> None:
        self.learners = list(learners)
        self.activations, self.recipe = learners[0].activations, learners[0].job.recipe
        self.z, self.loss, self.left = map(self._stack, ("z", "loss", "left_there"))
        self.displays, self.labels, self.weights = map(
            self._join, ("displays", "labels", "weights")
        )
        counts = [len(learner.displays) for learner in learners]
        self.ends = self.activations.rows(np.cumsum(counts))[:, None]
        self.columns = self.activations.rows(np.arange(min(self.recipe.batch_size, max(counts))))
        self.pass_size = len(learners)

    def _join(self, name: str) -> Tensor:
        parts = [getattr(learner, name) for learner in self.learners]
        joined = torch.cat(parts)
        for learner, view in zip(self.learners, joined.split(list(map(len, parts))), strict=True):
            setattr(learner, name, view)
        return joined

    def _stack(self, name: str) -> Tensor:
        stacked = torch.stack([getattr(learner, name) for learner in self.learners])
        for learner, view in zip(self.learners, stacked, strict=True):
            setattr(learner, name, view)
        return stacked

    def _batches(self, width: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each network's next displays, labels and weights, and how many of them are real."""
        if len(self.learners) == 1 and self.z.is_cpu:  # a slice, in a tenth of the time
            start = len(self.displays) - self.learners[0].left
            some = None, slice(start, start + width)
            weights = self.weights[some] / width
            return self.displays[some], self.labels[some], weights, self.z.new_full([1], width)
        # Short batches are padded with trials of weight zero.
        to_end = self.columns[:width] - self.left[:, None]  # (networks, width)
        trials = self.ends + to_end.clamp(max=-1)
        real = (to_end < 0).float().to(self.activations.device)
        sizes = real.sum(1)
        weights = self.weights[trials].mul_(real).div_(sizes[:, None])
        return self.displays[trials], self.labels[trials], weights, sizes

    def step(self, head: AnyHead) -> list[Learner]:
        """One Adam step for each network. Gives those that have come to the end of an epoch."""
        learners, batch = self.learners, self.recipe.batch_size
        width = min(batch, max(learner.left for learner in learners))
        rows, labels, weights, sizes = self._batches(width)

        def gradient(some: slice) -> tuple[Tensor, Tensor]:
            h = self.activations.h(rows[some].flatten()).unflatten(0, (-1, width))
            return head.gradient(self.z[some], h, labels[some], weights[some])

        losses, gradients = zip(*in_passes(gradient, len(learners), self.pass_size), strict=True)
        if len(losses) > 1:  # memory ran out, and would again
            self.pass_size = min(self.pass_size, len(losses[0]))
        adam.step(
            [learner.z for learner in learners],
            [one for some in gradients for one in some.contiguous()],
            [learner.moments for learner in learners],
            self.recipe.learning_rate,
        )
        self.z.clamp_(min=0)
        self.loss.addcmul_(torch.cat(losses), sizes)
        self.left.sub_(batch)
        for learner in learners:
            learner.left -= batch
        return [learner for learner in learners if learner.left <= 0]
