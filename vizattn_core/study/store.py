"""Where networks and their answers are kept. Neither is made twice.

A network's key holds what trained it. A score's key holds the weights and the test images.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from tqdm import tqdm

from vizattn_core.attention.tasks import Order, Recipe, Task, Trained, Weights
from vizattn_core.sets import CategorySet
from vizattn_core.storage import (
    Arrays,
    cache_path,
    content_key,
    prefixed,
    recall,
    remember,
    save_arrays,
    under,
)
from vizattn_core.study.selection import Selection

Members = tuple[int, ...]
Train = Callable[[list[Order]], Iterable[tuple[int, Trained, Arrays]]]
Score = Callable[[Weights, Members], Arrays]
ANSWERS = ("predictions", "masked_predictions")


@dataclass(frozen=True)
class Regime:
    """How one call's networks are trained, beyond the recipe. See `Study.train`."""

    seed: int
    intensity: float | None = None
    images: int | None = None
    start: Weights | None = None
    outputs: int | None = None  # given where the softmax is restricted to the set

    def task(self, selection: Selection, category_set: CategorySet) -> Task:
        task = selection.task(category_set, self.seed, self.intensity, self.images)
        allowed = np.isin(np.arange(self.outputs), category_set.members) if self.outputs else None
        return task._replace(allowed=allowed, start=self.start)


def score_key(test_key: str, mechanism_key: str, weights: Weights, members: Members) -> str:
    return content_key(test_key, mechanism_key, weights.z, dict(weights.buffers), members)


@dataclass(frozen=True)
class NetworkStore:
    selection: Selection
    recipe: Recipe
    regime: Regime
    mechanism_key: str

    def fetch(
        self, sets: Sequence[CategorySet], train: Train, score: Score
    ) -> list[tuple[Trained, Arrays]]:
        """Each set's result and answers. Missing ones are made, and stored as they finish."""
        distinct = {one.members: one for one in sets}  # sets with the same members share a network
        done = {members: found for members in distinct if (found := self._recall(members))}
        if missing := [one for members, one in distinct.items() if members not in done]:
            orders = [(self.regime.task(self.selection, one), one.members) for one in missing]
            bar = {"total": len(missing), "disable": len(missing) == 1, "unit": "network"}
            bar |= {"mininterval": 1, "leave": None}  # within a sweep, it gives way to that bar
            for index, trained, answers in tqdm(train(orders), "Training", **bar):
                done[missing[index].members] = trained
                self._save(missing[index].members, trained, answers)
        scoring = tqdm(done.items(), "Scoring", unit="network", delay=3, mininterval=1)
        answers_of = {members: self._answers(members, one, score) for members, one in scoring}
        return [(done[one.members], answers_of[one.members]) for one in sets]

    @cached_property
    def _key(self) -> str:
        regime = self.regime
        start = regime.start and (regime.start.z, dict(regime.start.buffers))
        return content_key(self.selection.train_key, self.mechanism_key, self._about, start)

    @cached_property
    def _about(self) -> dict[str, Any]:
        """Its part of the key is written out, so that a new field cannot orphan stored work."""
        recipe, regime = asdict(self.recipe), self.regime
        steps = ("z_shape", "learning_rate", "batch_size", "max_epochs", "patience", "precision")
        unusual = {"images": regime.images, "restricted": regime.outputs}
        usual = {"seed": regime.seed, "intensity": regime.intensity}
        given = {name: value for name, value in unusual.items() if value}
        return usual | {name: recipe[name] for name in steps} | given

    def _recall(self, members: Members) -> Trained | None:
        if stored := recall(cache_path("network", content_key(self._key, members)), "network"):
            return _trained(stored.arrays)
        regime, steps = self.regime, dict(self._about)
        if not self.recipe.z_shape or regime.images or regime.start or regime.outputs:
            return None
        # Release 1.0.0 kept a network with its answers, under a key that holds the test images.
        seed, intensity = steps.pop("seed"), steps.pop("intensity")
        key = content_key(content_key(self.selection.key, steps, seed, intensity), members)
        if not (stored := recall(cache_path("network", key), "network")):
            return None
        trained = _trained(stored.arrays)
        self._save(members, trained, {name: stored.arrays[name] for name in ANSWERS})
        return trained

    def _save(self, members: Members, trained: Trained, answers: Arrays) -> None:
        arrays = {"z": trained.z, "loss": trained.loss, "val_loss": trained.val_loss}
        ids = [self.selection.categories[member] for member in members]
        path = cache_path("network", content_key(self._key, members))
        arrays |= prefixed("buffer.", trained.buffers)
        save_arrays(path, "network", arrays, {"categories": ids} | self._about)
        self._answers(members, trained, lambda *_: answers)

    def _answers(self, members: Members, trained: Trained, score: Score) -> Arrays:
        weights = Weights(trained.z, trained.buffers)
        key = score_key(self.selection.key, self.mechanism_key, weights, members)
        return remember("score", key, lambda: score(weights, members))


def _trained(arrays: Arrays) -> Trained:
    return Trained(arrays["z"], arrays["loss"], arrays["val_loss"], under("buffer.", arrays))
