"""Several sets' search trials before a frozen observer, and how a mechanism is trained on them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import log_softmax

from vizattn_chapters.competition.design import labels_of
from vizattn_core import CategorySet, Classify, Observer, Trials, fit_together, search
from vizattn_core.engine.search import Search

SCALES = np.geomspace(1 / 16, 16, 33)  # of the logits


@dataclass(frozen=True, eq=False)
class SearchTask:
    """`trials` has a list for each of `sets`, with each target's `place` among the `items`."""

    frozen: Observer
    sets: Sequence[CategorySet]
    trials: Sequence[Trials]
    items: int

    @property
    def grid(self) -> tuple[int, int]:
        """The places across a display, and down it."""
        side = math.isqrt(self.items)
        return (side, side) if side**2 == self.items else (self.items, 1)

    @property
    def every_member(self) -> tuple[int, ...]:
        """A neutral cue names the categories of all the sets."""
        return tuple(sorted({member for one in self.sets for member in one.members}))

    def split(self, name: str) -> list[Trials]:
        return self._by_split[name]

    @cached_property
    def _by_split(self) -> dict[str, list[Trials]]:
        return {name: [one[one.splits == name] for one in self.trials] for name in ("val", "test")}

    def observer(self, attention: Any = None, **settings: Any) -> Observer:
        return self.frozen.with_settings(attention=attention, **settings)

    def key_of(self, attention: Any) -> str:
        return self.observer(attention).key(self.with_place_cue(self.trials[0], "valid"))

    def validation_loss(self, logits: Iterable[np.ndarray]) -> float:
        """Cross-entropy within each set, given the logits of each one's validation trials.

        It is taken at the best temperature, so that mere confidence earns nothing.
        """
        losses = []
        for chosen, trials, found in zip(self.sets, self.split("val"), logits, strict=True):
            truth = np.searchsorted(chosen.members, labels_of(trials, self.frozen.output_ids))
            scaled = log_softmax(SCALES[:, None, None] * found[:, list(chosen.members)], axis=2)
            losses.append(-scaled[:, np.arange(len(truth)), truth].mean(1))
        return float(np.mean(losses, 0).min())

    def loss_of(
        self, observers: Iterable[Observer], cued: Callable = lambda trials: trials
    ) -> float:
        """`validation_loss`, given an observer for each set."""
        pairs = zip(observers, self.split("val"), strict=True)
        return self.validation_loss(one.logits(cued(trials), None) for one, trials in pairs)

    @cached_property
    def all_sets(self) -> Trials:
        """Every set's training and validation trials. Each may be answered only within its set."""
        lists = []
        for chosen, trials in zip(self.sets, self.trials, strict=True):
            own, ids = trials[trials.splits != "test"], self.frozen.output_ids
            lists.append(own.assign(choices=[tuple(ids[m] for m in chosen.members)] * len(own)))
        return Trials.concat(lists)

    def with_place_cue(self, trials: Trials, cue: str) -> Trials:
        """`cue_place` is the target's place if valid, another if invalid, and any if neutral."""
        places, rng = trials.table["place"].to_numpy(), np.random.default_rng(len(trials))
        least = {"neutral": 0, "invalid": min(1, self.items - 1)}.get(cue)
        moves = 0 if least is None else rng.integers(least, self.items, len(places))
        return trials.assign(cue_place=(places + moves) % self.items)


class TwoStages:
    """Trains an observer in two stages, so that every cue has seen the same displays.

    The `shared` stage sees every set. From there, `valid` goes on with one set's displays, and
    `neutral` with all of them: otherwise a cue would be credited with the further training.
    `rates` has one for each stage. Those that it lacks are searched for, and noted in `choices`.
    """

    def __init__(
        self,
        task: SearchTask,
        untrained: Observer,
        first_rate: float,
        rates: dict[str, float] | None,
    ) -> None:
        self.task, self._untrained, self._first_rate, self._rates = (
            task,
            untrained,
            first_rate,
            rates,
        )
        self.choices: dict[str, Search] = {}

    @cached_property
    def shared(self) -> Observer:
        return self._on_all_sets("shared", self._untrained, 0, self._first_rate)[0]

    def neutral(self) -> list[Observer]:
        return self._on_all_sets("neutral", self.shared, 1, self._first_rate / 3)

    def valid(self) -> list[Observer]:
        start, lists = self.shared, [self.task.with_place_cue(t, "valid") for t in self.task.trials]

        def train(rate: float) -> list[Observer]:
            observers = [self._going_on(start, 1, rate, Classify()) for _ in lists]
            return list(fit_together(observers, lists, warm_start=True))

        return self._best("valid", train, self._first_rate / 3)

    def _on_all_sets(self, name: str, start: Observer, stage: int, first: float) -> list[Observer]:
        trials = self.task.with_place_cue(self.task.all_sets, "neutral")

        def train(rate: float) -> list[Observer]:
            observer = self._going_on(start, stage, rate, Classify(choices="choices"))
            return [observer.fit(trials, warm_start=True)] * len(self.task.sets)

        return self._best(name, train, first)

    def _going_on(self, start: Observer, stage: int, rate: float, task: Classify) -> Observer:
        seed = 2 * self.task.frozen.settings.seed + stage
        return start.with_settings(learning_rate=rate, seed=seed, task=task)

    def _best(
        self, name: str, train: Callable[[float], list[Observer]], first: float
    ) -> list[Observer]:
        if self._rates and name in self._rates:
            return train(self._rates[name])
        once, cue = cache(train), "valid" if name == "valid" else "neutral"

        def loss(rate: float) -> float:
            return self.task.loss_of(
                once(rate), lambda trials: self.task.with_place_cue(trials, cue)
            )

        self.choices[name] = search(loss, first)
        return once(self.choices[name].best)
