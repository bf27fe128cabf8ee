"""Several sets' displays before one frozen network: how gains are applied, trained and judged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax
from torch import nn
from torch.nn.functional import adaptive_avg_pool2d

from vizattn_core.attention.images import Images
from vizattn_core.attention.mechanisms import Element
from vizattn_core.attention.method import AttentionNetwork, train_plainly
from vizattn_core.attention.scores import through
from vizattn_core.attention.tasks import Recipe, Task, Weights
from vizattn_core.competition.design import Scenes, Search
from vizattn_core.data.head import MeanPool
from vizattn_core.study.controls import search_rates

SCALES = np.geomspace(1 / 16, 16, 33)  # of the logits


class Choice(NamedTuple):
    """A value chosen on validation displays, and the loss of each that was tried."""

    value: float
    tried: dict[float, float]


def choose(loss: Callable[[float], float], first: float) -> Choice:
    """Every rate and every β gets this same search."""
    tried = search_rates(loss, first)
    return Choice(min(tried, key=tried.__getitem__), tried)


@dataclass(frozen=True, eq=False)
class Contest:
    """Each of `stages` follows a place of attention, where h has that place's shape in `shapes`."""

    searches: Sequence[Search]
    stages: Sequence[nn.Module]
    shapes: Sequence[tuple[int, ...]]
    recipe: Recipe
    seed: int = 0

    @property
    def pools(self) -> bool:
        """Whether the network only averages h and reads it out."""
        return len(self.stages) == 1 and isinstance(next(self.stages[0].children()), MeanPool)

    @property
    def last(self) -> nn.Linear:
        *_, last = (one for one in self.stages[-1].modules() if isinstance(one, nn.Linear))
        return last

    def gains(self, zs: Sequence[np.ndarray] | None = None) -> AttentionNetwork:
        """The network with a z at each place: by default 1 for every channel."""
        zs = zs or [np.ones(shape[-1]) for shape in self.shapes]
        mechanisms = [Element(z.shape).to(self.last.weight.device) for z in zs]
        flat = np.concatenate([z.ravel() for z in zs])
        return AttentionNetwork(mechanisms, self.stages).load(Weights(flat))

    def logits(self, network: nn.Module, scenes: Scenes) -> np.ndarray:
        """(displays, outputs)."""
        return passed(network, scenes, self.last.weight.device, self.recipe.precision)

    def channel_logits(self, network: nn.Module, scenes: Scenes) -> np.ndarray:
        """`logits`, sooner, for a network that treats all positions alike."""
        return self.logits(network, self._for_channels(scenes))

    def _for_channels(self, scenes: Scenes) -> Scenes:
        return scenes.averaged if self.pools else scenes

    @cached_property
    def at_each_place(self) -> Callable[[Scenes], np.ndarray]:
        """(displays, places, outputs): log probabilities from reading out each place alone."""
        return cache(lambda scenes: self.logits(nn.Sequential(self.last, nn.LogSoftmax(2)), scenes))

    def validation_loss(self, logits: Iterable[np.ndarray]) -> float:
        """Cross-entropy within each set, from its validation displays' logits.

        It is taken at the best temperature, so that mere confidence earns nothing.
        """
        losses = []
        for search, found in zip(self.searches, logits, strict=True):
            truth = np.searchsorted(search.members, search.validation.labels)
            scaled = log_softmax(SCALES[:, None, None] * found[:, search.members], axis=2)
            losses.append(-scaled[:, np.arange(len(truth)), truth].mean(1))
        return float(np.mean(losses, 0).min())

    def loss_of(self, networks: Iterable[nn.Module]) -> float:
        """`validation_loss`, given a network for each set."""
        pairs = zip(networks, self.searches, strict=True)
        return self.validation_loss(self.channel_logits(one, its.validation) for one, its in pairs)

    # Training

    @cached_property
    def _training(self) -> tuple[Images, np.ndarray, np.ndarray, np.ndarray]:
        """All training and validation displays, and each one's set, split and allowed answers."""
        parts = [part for search in self.searches for part in (search.train, search.validation)]
        h = np.concatenate([self._for_channels(part).h for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        owner, held_out = np.divmod(np.repeat(range(len(parts)), list(map(len, parts))), 2)
        outputs = np.arange(self.last.out_features)
        allowed = np.array([np.isin(outputs, search.members) for search in self.searches])
        images = Images(h.__getitem__, labels, self.last.weight.device, hold=False)
        return images, owner, held_out.astype(bool), allowed[owner]

    def train(
        self,
        network: AttentionNetwork,
        rate: float,
        start: AttentionNetwork | None = None,
        only: int | None = None,
    ) -> AttentionNetwork:
        """On the displays of all sets, or of `only` one. Each softmax runs over its own set."""
        images, owner, held_out, allowed = self._training
        used = np.ones_like(held_out) if only is None else owner == only
        task = Task(
            "neutral" if only is None else self.searches[only].category_set.name,
            np.flatnonzero(used & ~held_out),
            np.flatnonzero(used & held_out),
            seed=2 * self.seed + (start is not None),
            allowed=allowed,
            start=start.weights() if start else None,
        )
        train_plainly(network, images, task, replace(self.recipe, learning_rate=rate))
        return network


class Learner:
    """Trains what `build` gives in two stages, so that all cues have seen the same displays.

    The `shared` stage sees every set. From there, `valid` goes on with one set's displays, and
    `neutral` with all of them: otherwise a cue would be credited with the further training.
    `rates` has one for each stage. Those that it lacks are chosen here, and noted in `choices`.
    """

    def __init__(
        self,
        contest: Contest,
        build: Callable[[], AttentionNetwork],
        first_rate: float,
        rates: dict[str, float] | None = None,
    ) -> None:
        self.contest, self._build, self._first_rate = contest, build, first_rate
        self._rates = rates or {}
        self.choices: dict[str, Choice] = {}

    @cached_property
    def shared(self) -> AttentionNetwork:
        return self._for_all("shared", None, self._first_rate)[0]

    def neutral(self) -> list[AttentionNetwork]:
        return self._for_all("neutral", self.shared, self._first_rate / 3)

    def valid(self) -> list[AttentionNetwork]:
        contest, start = self.contest, self.shared

        def train(rate: float) -> list[AttentionNetwork]:
            sets = range(len(contest.searches))
            return [contest.train(self._build(), rate, start, only) for only in sets]

        return self._best("valid", train, self._first_rate / 3)

    def _for_all(
        self, stage: str, start: AttentionNetwork | None, first: float
    ) -> list[AttentionNetwork]:
        contest, count = self.contest, len(self.contest.searches)
        return self._best(
            stage, lambda rate: [contest.train(self._build(), rate, start)] * count, first
        )

    def _best(
        self, stage: str, train: Callable[[float], list[AttentionNetwork]], first: float
    ) -> list[AttentionNetwork]:
        if stage in self._rates:
            return train(self._rates[stage])
        once = cache(train)
        self.choices[stage] = choose(lambda rate: self.contest.loss_of(once(rate)), first)
        return once(self.choices[stage].value)


def quarters(h: np.ndarray) -> np.ndarray:
    """A grid's mean over each item of a 2×2 array, row by row: (displays, 4, channels)."""
    grid = adaptive_avg_pool2d(torch.from_numpy(h).float().movedim(-1, 1), 2)
    return grid.flatten(2).mT.contiguous().numpy()


def in_precision(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")


def passed(module: nn.Module, scenes: Scenes, device: torch.device, precision: str) -> np.ndarray:
    """The module's output for each display."""
    with in_precision(device, precision):
        images = Images(scenes.read, scenes.labels, device, hold=False)
        return through(module, images).float().numpy()
