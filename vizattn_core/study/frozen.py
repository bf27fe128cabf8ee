"""A study's frozen head, with its images on the device: where all tensor work is done."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from vizattn_core.attention import scores
from vizattn_core.attention.fast import train_many
from vizattn_core.attention.images import Images
from vizattn_core.attention.method import AttentionNetwork, OnEpoch, train_plainly
from vizattn_core.attention.tasks import Recipe, Task, Trained, Weights
from vizattn_core.data.head import Head, mean_over_positions
from vizattn_core.fingerprint import seeded
from vizattn_core.storage import Arrays
from vizattn_core.study.mechanism import Mechanism, Shape


class Attending(NamedTuple):
    """A mechanism, and how it sits in the model."""

    mechanism: Mechanism
    shapes: Sequence[Shape]
    pooled: bool  # it acts on the mean of h

    @property
    def is_fast(self) -> bool:
        return self.mechanism.is_gain and len(self.shapes) == 1


@dataclass(frozen=True)
class Frozen:
    """`images` gives those of "train" or "test"."""

    head: Head
    images: Callable[[str], Images]

    @cached_property
    def train_images(self) -> Images:
        return self.images("train")

    @cached_property
    def test_images(self) -> Images:
        return self.images("test")

    def baseline(self, categories: int) -> Arrays:
        """The logits of the test images and, for `categories` above 0, their representations."""
        with tqdm(desc="Scoring the baseline", total=2, delay=5) as bar:
            found = {"logits": scores.logits(self.head, self.test_images).numpy()}
            bar.update()
            if categories:
                means = scores.category_representations(self.head, self.train_images, categories)
                found["representations"] = means
            bar.update()
        return found

    def network(self, attending: Attending, seed: int = 0) -> AttentionNetwork:
        mechanisms = attending.mechanism.build(attending.shapes, seed)
        device = self.head.last.weight.device
        return AttentionNetwork([one.to(device) for one in mechanisms], self.head.stages())

    def logits(self, attending: Attending, weights: Weights) -> np.ndarray:
        """(test images, outputs), always computed in float32."""
        if attending.is_fast:
            return scores.logits(self.head, self.test_images, weights.z).numpy()
        return self._scored(attending, weights, lambda network, h: network(h))

    def activations(self, attending: Attending, weights: Weights, place: int) -> np.ndarray:
        return self._scored(attending, weights, lambda network, h: network.attended(h, place))

    def _scored(self, attending: Attending, weights: Weights, read: Callable) -> np.ndarray:
        network = self.network(attending).load(weights)

        def forward(h: torch.Tensor) -> torch.Tensor:
            return read(network, mean_over_positions(h) if attending.pooled else h)

        with seeded(0):  # a mechanism may draw noise even when it is not training
            return scores.through(
                self.head if attending.pooled else network, self.test_images, forward
            ).numpy()

    def answers(self, attending: Attending, weights: Weights, members: Sequence[int]) -> Arrays:
        """Each test image's best output, and its best among `members`."""
        logits, allowed = torch.from_numpy(self.logits(attending, weights)), torch.tensor(members)
        return {
            "predictions": logits.argmax(1).int().numpy(),
            "masked_predictions": allowed[logits[:, allowed].argmax(1)].int().numpy(),
        }

    def train(
        self,
        attending: Attending,
        orders: Sequence[tuple[Task, Sequence[int]]],
        recipe: Recipe,
        on_epoch: OnEpoch | None = None,
    ) -> Iterator[tuple[int, Trained, Arrays]]:
        """For each task and its set's members, as it finishes: its index, result and answers."""
        images, _ = self.train_images, self.test_images  # loaded before any thread asks
        tasks = [task for task, _ in orders]

        def finish(index: int, trained: Trained) -> tuple[int, Trained, Arrays]:
            weights = Weights(trained.z, trained.buffers)
            return index, trained, self.answers(attending, weights, orders[index][1])

        if attending.is_fast and all(task.allowed is None for task in tasks):
            yield from train_many(self.head, images, tasks, recipe, finish, on_epoch)
            return
        for index, task in enumerate(tasks):
            network = self.network(attending, task.seed)
            with seeded(task.seed, images.device):
                trained = train_plainly(network, images, task, recipe, on_epoch)
            yield finish(index, trained)
