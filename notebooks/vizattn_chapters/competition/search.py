"""Several sets' search trials: how answers to them are scored, and how a mechanism is trained."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from vizattn_chapters.competition.design import invalid_cues, labels_of, with_choices
from vizattn_chapters.competition.mechanisms import at_each_place
from vizattn_core import CategorySet, Classify, Observer, Trials, fit_together, measures, search

SCALES = np.geomspace(1 / 16, 16, 33)  # of the logits
Arm = tuple[str, str, Iterable[np.ndarray]]  # a mechanism, a cue, and each set's test logits
ObserversAt = Callable[[float], list[Observer]]  # one for each set, at a learning rate or a β


@dataclass(eq=False)
class SearchTask:
    """`trials` has a list for each of `sets`, with each target's `place` among the `items`.

    `rates` holds the learning rate of each mechanism and stage. Those that it lacks are chosen on
    these validation trials and put into it, so tasks that share one dictionary choose only once.
    """

    frozen: Observer
    sets: Sequence[CategorySet]
    trials: Sequence[Trials]
    items: int
    rates: dict[tuple[str, str], float] = field(default_factory=dict)
    tried: list[dict[str, Any]] = field(default_factory=list)  # a row for each rate or β

    def observer(self, attention: Any = None, **settings: Any) -> Observer:
        return self.frozen.with_settings(attention=attention, **settings)

    def swapped(self, valid: Sequence) -> list:
        """Given something for each set, each gets that of another set."""
        return [valid[other] for other in invalid_cues(self.sets)]

    @property
    def cues(self) -> dict[str, list[tuple[int, ...]]]:
        """The categories that each kind of cue names, for each set."""
        valid = [one.members for one in self.sets]
        every = tuple(sorted(set().union(*valid)))
        return {"valid": valid, "neutral": [every] * len(valid), "invalid": self.swapped(valid)}

    def with_place_cue(self, trials: Trials, cue: str) -> Trials:
        """`cue_place` is the target's place if valid, any if neutral, and another if invalid."""
        places = trials.table["place"].to_numpy()
        if cue != "valid":
            least = 0 if cue == "neutral" else min(1, self.items - 1)
            moves = np.random.default_rng(len(trials)).integers(least, self.items, len(trials))
            places = (places + moves) % self.items
        return trials.assign(cue_place=places)

    def logits(
        self, observers: Observer | Sequence[Observer], cue: str = "valid", split: str = "test"
    ) -> list[np.ndarray]:
        """Each set's (trials, outputs), from its own observer or from one that serves them all.

        `cue` is the kind of cue to a place, for a mechanism that reads one.
        """
        if isinstance(observers, Observer):
            observers = [observers] * len(self.sets)
        pairs = zip(observers, self._splits[split], strict=True)
        return [one.logits(self.with_place_cue(trials, cue), None) for one, trials in pairs]

    @cached_property
    def places(self) -> list[np.ndarray]:
        """Each set's (test trials, places, outputs): the logits from each place alone."""
        side = math.isqrt(self.items)
        grid = (side, side) if side**2 == self.items else (self.items, 1)
        return [at_each_place(self.frozen, grid, trials) for trials in self._splits["test"]]

    @property
    def at_target(self) -> list[np.ndarray]:
        """Each set's (test trials, outputs): the logits from the target's place alone."""
        pairs = zip(self.places, self._splits["test"], strict=True)
        return [logits[np.arange(len(logits)), trials.table["place"]] for logits, trials in pairs]

    def score(self, arms: Iterable[Arm]) -> pd.DataFrame:
        """A row for each arm and set. Every answer is the best one within the set.

        `correct` is an array over the test displays with a target. `beats` holds, for each of them,
        the share of the displays without a target that seemed less likely to have one.
        """
        rows = []
        for mechanism, cue, logits in arms:
            for chosen, trials, found in zip(self.sets, self._splits["test"], logits, strict=True):
                members = np.array(chosen.members)
                present = np.broadcast_to(trials.table.get("present", True), len(trials))
                answers = members[found[:, members].argmax(1)]
                correct = answers == labels_of(trials, self.frozen.output_ids)
                row: dict[str, Any] = {"set": chosen.name, "mechanism": mechanism, "cue": cue}
                row["correct"] = correct[present]
                if not present.all():
                    evidence = softmax(found.astype(float), axis=1)[:, members].sum(1)
                    row["beats"] = measures.share_beaten(evidence[present], evidence[~present])
                rows.append(row)
        return pd.DataFrame(rows)

    def validation_loss(self, observers: Sequence[Observer], cue: str = "valid") -> float:
        """Cross-entropy within each set, at its best temperature: mere confidence earns nothing."""
        losses, logits = [], self.logits(observers, cue, "val")
        for chosen, trials, found in zip(self.sets, self._splits["val"], logits, strict=True):
            truth = np.searchsorted(chosen.members, labels_of(trials, self.frozen.output_ids))
            scaled = log_softmax(SCALES[:, None, None] * found[:, list(chosen.members)], axis=2)
            losses.append(-scaled[:, np.arange(len(truth)), truth].mean(1))
        return float(np.mean(losses, 0).min())

    def choose(self, mechanism: str, stage: str, observers_at: ObserversAt, first: float) -> float:
        """The learning rate, or the β, whose observers have the lowest validation loss."""
        cue = "valid" if stage == "valid" else "neutral"
        found = search(lambda value: self.validation_loss(observers_at(value), cue), first)
        for value, loss in found.tried.items():
            about = {"mechanism": mechanism, "stage": stage, "value": value}
            self.tried.append(about | {"val_loss": loss, "chosen": value == found.best})
        return found.best

    @cached_property
    def all_sets(self) -> Trials:
        """Every set's training and validation trials, with neutral cues to a place."""
        lists = [
            with_choices(trials.query("split != 'test'"), self.frozen.output_ids, chosen)
            for chosen, trials in zip(self.sets, self.trials, strict=True)
        ]
        return self.with_place_cue(Trials.concat(lists), "neutral")

    @cached_property
    def _splits(self) -> dict[str, list[Trials]]:
        return {name: [one[one.splits == name] for one in self.trials] for name in ("val", "test")}


class TwoStages:
    """Trains an observer in two stages, so that every cue has seen the same displays.

    The `shared` stage sees every set. From there, `valid` goes on with one set's displays, and
    `neutral` with all of them: otherwise a cue would be credited with the further training.
    """

    def __init__(self, task: SearchTask, name: str, untrained: Observer, first_rate: float) -> None:
        self.task, self.name = task, name
        self.later_rate = first_rate / 3  # where the second stage's search begins
        self.shared = self._on_all_sets("shared", untrained, first_rate)[0]

    def neutral(self) -> list[Observer]:
        return self._on_all_sets("neutral", self.shared, self.later_rate)

    def valid(self) -> list[Observer]:
        lists = [self.task.with_place_cue(trials, "valid") for trials in self.task.trials]

        def train(rate: float) -> list[Observer]:
            observers = [self._going_on(self.shared, "valid", rate) for _ in lists]
            return list(fit_together(observers, lists, warm_start=True))

        return self._at_best_rate("valid", train, self.later_rate)

    def _on_all_sets(self, stage: str, start: Observer, first: float) -> list[Observer]:
        def train(rate: float) -> list[Observer]:
            observer = self._going_on(start, stage, rate).fit(self.task.all_sets, warm_start=True)
            return [observer] * len(self.task.sets)

        return self._at_best_rate(stage, train, first)

    def _going_on(self, start: Observer, stage: str, rate: float) -> Observer:
        seed = 2 * self.task.frozen.settings.seed + (stage != "shared")
        task = Classify() if stage == "valid" else Classify(choices="choices")
        return start.with_settings(learning_rate=rate, seed=seed, task=task)

    def _at_best_rate(self, stage: str, train: ObserversAt, first: float) -> list[Observer]:
        train, rates = cache(train), self.task.rates
        if (self.name, stage) not in rates:
            rates[self.name, stage] = self.task.choose(self.name, stage, train, first)
        return train(rates[self.name, stage])
