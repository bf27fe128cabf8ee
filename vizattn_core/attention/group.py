"""Networks that take their Adam steps together, in as many kernels for forty as for one."""

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from vizattn_core.attention.gradients import AnyHead
from vizattn_core.attention.images import Images
from vizattn_core.attention.stopping import Progress
from vizattn_core.attention.tasks import Recipe, Task, Trained
from vizattn_core.devices import in_passes


class Learner:
    """One network's own z, Adam state, batches and stopping."""

    def __init__(
        self, index: int, task: Task, images: Images, recipe: Recipe, outputs: int
    ) -> None:
        self.index, self.task, self.images = index, task, images
        start = task.start.z if task.start else np.ones(recipe.z_shape)
        self.z = torch.tensor(start, dtype=torch.float32).to(images.device)
        self.best = self.z.clone()
        self.mean, self.square = torch.zeros_like(self.z), torch.zeros_like(self.z)
        self.steps, self.loss = self.z.new_zeros(()), self.z.new_zeros(())
        weights = np.ones(outputs, np.float32)
        if task.category_weights is not None:
            weights[: len(task.category_weights)] = task.category_weights
        self.category_weights = torch.from_numpy(weights).to(images.device)
        self.validation = images.rows(task.validation_rows)
        self.progress = Progress(task.name, recipe.max_epochs, recipe.patience)
        self.rng = np.random.default_rng(task.seed)
        self.order = images.rows(self.rng.permutation(task.train_rows))
        self.left = len(task.train_rows)  # in this epoch; `left_there` is the device's copy
        self.left_there = images.rows(np.array(self.left))

    def end_epoch(self, head: AnyHead, pass_size: int) -> None:
        images, count = self.images, len(self.task.train_rows)

        def summed_loss(some: slice) -> Tensor:
            rows = self.validation[some]
            labels = images.labels[rows][None]
            h, weights = images.h(rows)[None], self.category_weights[labels]
            return head.loss(self.z[None], h, labels, weights)

        sums = in_passes(summed_loss, len(self.validation), pass_size)
        loss, *validation = torch.cat([self.loss[None], *sums]).tolist()
        if self.progress.record(loss / count, sum(validation) / len(self.validation)):
            self.best.copy_(self.z)
        self.order.copy_(torch.from_numpy(self.rng.permutation(self.task.train_rows)))
        self.loss.zero_()
        self.left = count
        self.left_there.fill_(count)

    def result(self) -> Trained:
        curves = np.array(self.progress.loss), np.array(self.progress.val_loss)
        return Trained(self.best.cpu().numpy(), *curves)


class Group:
    """Stacks its learners' tensors, and leaves each learner a view of its own part."""

    def __init__(self, learners: list[Learner], images: Images, recipe: Recipe) -> None:
        self.learners, self.images, self.recipe = list(learners), images, recipe
        self.z, self.loss, self.left = map(self._stack, ("z", "loss", "left_there"))
        self.category_weights = self._stack("category_weights")  # (networks, outputs)
        counts = [len(learner.order) for learner in learners]
        self.order = torch.cat([learner.order for learner in learners])
        for learner, view in zip(learners, self.order.split(counts), strict=True):
            learner.order = view
        self.ends = images.rows(np.cumsum(counts))[:, None]
        self.columns = images.rows(np.arange(min(recipe.batch_size, max(counts))))
        self.pass_size = len(learners)

    def _stack(self, name: str) -> Tensor:
        stacked = torch.stack([getattr(learner, name) for learner in self.learners])
        for learner, view in zip(self.learners, stacked, strict=True):
            setattr(learner, name, view)
        return stacked

    def step(self, head: AnyHead) -> list[Learner]:
        """One Adam step for each network. Gives those that have come to the end of an epoch."""
        images, learners, batch = self.images, self.learners, self.recipe.batch_size
        # Short batches are padded with images of weight zero.
        width = min(batch, max(learner.left for learner in learners))
        to_end = self.columns[:width] - self.left[:, None]  # (networks, width)
        rows, real = self.order.take(self.ends + to_end.clamp(max=-1)), (to_end < 0).float()
        real = real.to(images.device)
        labels, sizes = images.labels[rows], real.sum(1)
        weights = self.category_weights.gather(1, labels).mul_(real).div_(sizes[:, None])

        def gradient(some: slice) -> tuple[Tensor, Tensor]:
            h = images.h(rows[some].flatten()).unflatten(0, (-1, width))
            return head.gradient(self.z[some], h, labels[some], weights[some])

        losses, gradients = zip(*in_passes(gradient, len(learners), self.pass_size), strict=True)
        if len(losses) > 1:  # memory ran out, and would again
            self.pass_size = min(self.pass_size, len(losses[0]))
        self._adam([one for some in gradients for one in some.contiguous()])
        self.z.clamp_(min=0)
        self.loss.addcmul_(torch.cat(losses), sizes)
        self.left.sub_(batch)
        for learner in learners:
            learner.left -= batch
        return [learner for learner in learners if learner.left <= 0]

    def _adam(self, gradients: list[Tensor]) -> None:
        adam(
            [learner.z for learner in self.learners],
            gradients,
            [learner.mean for learner in self.learners],
            [learner.square for learner in self.learners],
            [],
            [learner.steps for learner in self.learners],
            fused=True,
            lr=self.recipe.learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )
