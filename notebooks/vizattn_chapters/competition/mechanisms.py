"""Each way to use a cue, and each rival. All give logits for a set's trials, under each cue."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax, logsumexp, softmax
from torch import Tensor

from vizattn_chapters.competition.design import invalid_cues, labels_of
from vizattn_chapters.competition.search import SearchTask, TwoStages
from vizattn_core import Attention, Observer, Trials, region, search
from vizattn_core.engine.search import Search

Logits = Callable[[Trials], np.ndarray]  # gives (trials, outputs)
Rates = dict[str, float] | None
FIRST_RATES = {"channel": 0.03, "last_layer": 0.001}
FIRST_BETA = 1.0


class Ready(NamedTuple):
    """A mechanism that is ready to be tested."""

    by_cue: dict[str, list[Logits]]  # one for each set; the cue is "" where it takes none
    choices: dict[str, Search]  # each rate or β that was chosen for it


class FixedGain(Attention):
    """A weight for each channel that is set by hand."""

    needs_positions = False
    z: Tensor

    def __init__(self, z: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("z", torch.tensor(z, dtype=torch.float32))

    def forward(self, h: Tensor) -> Tensor:
        return h * self.z


class PlaceGain(Attention):
    """A gain of 1 + β at the cued place or, with `everywhere`, at all of them."""

    def __init__(self, grid: tuple[int, int], beta: float, everywhere: bool = False) -> None:
        super().__init__()
        self.grid, self.beta, self.everywhere = grid, beta, everywhere

    def forward(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        return h * (1 + self.beta * (1 if self.everywhere else region(cue["place"], h, *self.grid)))


class OnePlace(Attention):
    """Shuts out all but the cued place, so that the mean over positions is that place's mean."""

    def __init__(self, grid: tuple[int, int]) -> None:
        super().__init__()
        self.grid = grid

    def forward(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        there = region(cue["place"], h, *self.grid)
        return h * (there / there.mean((1, 2), keepdim=True))


class NoisyItems(OnePlace):
    """Noise of this `spread` on each item of a 2×2 display, and then any cue to the place."""

    spread: Tensor

    def __init__(self, spread: np.ndarray, cued: bool) -> None:
        super().__init__((2, 2))
        self.cued = cued
        self.register_buffer("spread", torch.tensor(spread, dtype=torch.float32))

    def forward(self, h: Tensor, cue: Mapping[str, Tensor]) -> Tensor:
        noisy = h + self.spread * torch.randn_like(h)
        return super().forward(noisy, cue) if self.cued else noisy


def _logits(task: SearchTask, observers: Sequence[Observer], cue: str = "") -> list[Logits]:
    def logits(observer: Observer, trials: Trials) -> np.ndarray:
        return observer.logits(task.with_place_cue(trials, cue) if cue else trials, None)

    return [partial(logits, observer) for observer in observers]


def _swapped(task: SearchTask, valid: Sequence) -> list:
    """Each set is given another's cue."""
    return [valid[other] for other in invalid_cues(task.sets)]


def none(task: SearchTask) -> Ready:
    """The frozen network, which averages over the whole display."""
    return Ready({"": _logits(task, [task.frozen] * len(task.sets))}, {})


def trained(task: SearchTask, attention: Any = "channel", rates: Rates = None) -> Ready:
    """A mechanism that is trained on displays: the thesis's z for each channel, or a user's own."""
    stages = TwoStages(task, task.observer(attention), FIRST_RATES["channel"], rates)
    valid = stages.valid()
    observers = {"valid": valid, "neutral": stages.neutral(), "invalid": _swapped(task, valid)}
    return Ready({cue: _logits(task, some, cue) for cue, some in observers.items()}, stages.choices)


def last_layer(task: SearchTask, rates: Rates = None) -> Ready:
    """A rival: the read-out is retrained, on the same displays and in the same stages as a z."""
    stages = TwoStages(task, task.observer(learns="readout"), FIRST_RATES["last_layer"], rates)
    return Ready({"": _logits(task, stages.valid())}, stages.choices)


def category_preferences(frozen: Observer, photos: Trials) -> Callable[[Sequence[int]], list]:
    """For any categories, each channel's `tuning_curve` at each layer, from the training photos."""
    photos = photos[photos.splits == "train"]
    means = [frozen.activations(photos, None, layer, pooled=True) for layer in frozen.layers]
    labels = labels_of(photos, frozen.output_ids)
    return lambda members: [tuning_curve(h.reshape(len(h), -1), labels, members) for h in means]


def tuning_curve(h: np.ndarray, labels: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """How many standard deviations each channel's mean for these categories is above its mean."""
    return (h[np.isin(labels, members)].mean(0) - h.mean(0)) / np.maximum(h.std(0), 1e-12)


def tuning(task: SearchTask, preferences: Callable) -> Ready:
    """z = max(0, 1 + βf), which is not trained. f is from `category_preferences`.

    The neutral cue takes f from the categories of all the sets together, and has its own β.
    """

    def cued(cues: list[tuple[int, ...]]) -> tuple[list[Logits], Search]:
        curves = list(map(cache(preferences), cues))

        def observers(beta: float) -> list[Observer]:
            gains = ([FixedGain(np.maximum(0, 1 + beta * f)) for f in fs] for fs in curves)
            return list(map(task.observer, gains))

        beta = search(lambda beta: task.loss_of(observers(beta)), FIRST_BETA)
        return _logits(task, observers(beta.best)), beta

    valid, beta = cued([one.members for one in task.sets])
    neutral, its_beta = cued([task.every_member] * len(task.sets))
    by_cue = {"valid": valid, "neutral": neutral, "invalid": _swapped(task, valid)}
    return Ready(by_cue, {"valid": beta, "neutral": its_beta})


def place_gain(task: SearchTask) -> Ready:
    """A cue to the target's place, as a gain there. The neutral cue gives one to every place."""
    ready = Ready({}, {})
    for cue in ("valid", "neutral"):

        def cued(beta: float, everywhere: bool = cue == "neutral") -> list[Logits]:
            observer = task.observer(PlaceGain(task.grid, beta, everywhere))
            return _logits(task, [observer] * len(task.sets), "valid")

        def loss(beta: float, cued: Callable = cued) -> float:
            return task.validation_loss(
                map(lambda f, trials: f(trials), cued(beta), task.split("val"))
            )

        ready.choices[cue] = search(loss, FIRST_BETA)
        ready.by_cue[cue] = cued(ready.choices[cue].best)
    return ready


def at_each_place(frozen: Observer, grid: tuple[int, int], trials: Trials) -> np.ndarray:
    """(trials, places, outputs): the logits from reading out each place alone."""
    observer, places = frozen.with_settings(attention=OnePlace(grid)), range(grid[0] * grid[1])
    logits = [observer.logits(trials.assign(cue_place=place), None) for place in places]
    return np.stack(logits, 1)


def place_weights(logits: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """(trials, places), in proportion to the probability of the set at each place."""
    return softmax(logsumexp(log_softmax(logits, 2)[..., list(members)], axis=2), axis=1)


def by_place(task: SearchTask) -> dict[str, Ready]:
    """The mechanisms that begin by reading out each place alone."""
    read = cache(partial(at_each_place, task.frozen, task.grid))

    def guided(members: Sequence[int], trials: Trials) -> np.ndarray:
        # The read-out is linear and the weights sum to 1, so logits may be pooled in place of h.
        return np.einsum("tp,tpo->to", place_weights(read(trials), members), read(trials))

    def location(trials: Trials) -> np.ndarray:
        return read(trials)[np.arange(len(trials)), trials.table["place"]]

    def late_selection(trials: Trials) -> np.ndarray:
        return np.log(softmax(read(trials), 2).sum(1) + np.finfo(np.float32).tiny)

    def late_max(trials: Trials) -> np.ndarray:
        return read(trials).max(1)

    valid: list[Logits] = [partial(guided, one.members) for one in task.sets]
    neutral: list[Logits] = [partial(guided, task.every_member)] * len(task.sets)
    return {
        "guided": Ready({"valid": valid, "neutral": neutral, "invalid": _swapped(task, valid)}, {}),
        "late_max": Ready({"": [late_max] * len(task.sets)}, {}),
        "location": Ready({"": [location] * len(task.sets)}, {}),
        "late_selection": Ready({"": [late_selection] * len(task.sets)}, {}),
    }
