"""Several sets' displays before one frozen network: how gains are applied, trained and judged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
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
from vizattn_core.data.head import Head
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
    """`shapes` are those of h at each of the head's places of attention."""

    searches: Sequence[Search]
    head: Head
    shapes: Sequence[tuple[int, ...]]
    recipe: Recipe
    seed: int = 0

    @property
    def device(self) -> torch.device:
        return self.head.last.weight.device

    def gains(self, zs: Sequence[np.ndarray] | None = None) -> AttentionNetwork:
        """The network with a z at each place: by default 1 for every channel."""
        zs = zs or [np.ones(shape[-1]) for shape in self.shapes]
        mechanisms = [Element(z.shape).to(self.device) for z in zs]
        flat = np.concatenate([z.ravel() for z in zs])
        return AttentionNetwork(mechanisms, self.head.stages()).load(Weights(flat))

    def logits(self, network: nn.Module, scenes: Scenes) -> np.ndarray:
        """(displays, outputs)."""
        return passed(network, scenes, self.device, self.recipe.precision)

    def channel_logits(self, network: nn.Module, scenes: Scenes) -> np.ndarray:
        """`logits`, sooner, for a network that treats all positions alike."""
        return self.logits(network, self._for_channels(scenes))

    def _for_channels(self, scenes: Scenes) -> Scenes:
        return scenes.averaged if self.head.pools else scenes

    @cached_property
    def at_each_place(self) -> Callable[[Scenes], np.ndarray]:
        """(displays, places, outputs): log probabilities from reading out each place alone."""
        return cache(partial(self.logits, nn.Sequential(self.head.last, nn.LogSoftmax(2))))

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
    def alone(self) -> list["Contest"]:
        """Each set by itself, before a head with only its outputs, which trains much sooner."""

        def narrowed(search: Search) -> Contest:
            members = search.members
            own = replace(search.category_set, members=tuple(range(len(members))))
            train, validation = (
                replace(self._for_channels(one), labels=np.searchsorted(members, one.labels))
                for one in (search.train, search.validation)
            )
            numbered = Search(own, train, validation, search.test)
            return replace(self, searches=[numbered], head=self.head.with_outputs(members))

        return list(map(narrowed, self.searches))

    @cached_property
    def _training(self) -> tuple[Images, Task]:
        parts = [part for search in self.searches for part in (search.train, search.validation)]
        h = np.concatenate([self._for_channels(part).h for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        owner, held_out = np.divmod(np.repeat(range(len(parts)), list(map(len, parts))), 2)
        outputs = np.arange(self.head.last.out_features)
        allowed = np.array([np.isin(outputs, search.members) for search in self.searches])
        name = self.searches[0].category_set.name if len(self.searches) == 1 else "neutral"
        train, validation = (np.flatnonzero(held_out == split) for split in (0, 1))
        task = Task(name, train, validation, allowed=allowed[owner])
        return Images(h.__getitem__, labels, self.device, hold=False), task

    def train(self, network: AttentionNetwork, rate: float, stage: int) -> AttentionNetwork:
        """On every set's displays. Each softmax runs over its own set."""
        images, task = self._training
        recipe = replace(self.recipe, learning_rate=rate)
        train_plainly(network, images, task._replace(seed=2 * self.seed + stage), recipe)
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
        build: Callable[[Contest], AttentionNetwork],
        first_rate: float,
        rates: dict[str, float] | None = None,
    ) -> None:
        self.contest, self._build, self._first_rate = contest, build, first_rate
        self._rates = rates or {}
        self.choices: dict[str, Choice] = {}

    @cached_property
    def shared(self) -> AttentionNetwork:
        def train(rate: float) -> list[AttentionNetwork]:
            return self._for_all(self.contest.train(self._build(self.contest), rate, stage=0))

        return self._best("shared", train, self._first_rate)[0]

    def neutral(self) -> list[AttentionNetwork]:
        def train(rate: float) -> list[AttentionNetwork]:
            return self._for_all(self.contest.train(self._copy(self.shared), rate, stage=1))

        return self._best("neutral", train, self._first_rate / 3)

    def valid(self) -> list[AttentionNetwork]:
        start = self.shared

        def train(rate: float) -> list[AttentionNetwork]:
            return [self._on_one_set(start, one, rate) for one in range(len(self.contest.searches))]

        return self._best("valid", train, self._first_rate / 3)

    @torch.no_grad()
    def _on_one_set(self, start: AttentionNetwork, number: int, rate: float) -> AttentionNetwork:
        alone, members = self.contest.alone[number], self.contest.searches[number].members
        whole, narrow = self._copy(start), self._build(alone)
        pairs = zip(whole.mechanisms.parameters(), narrow.mechanisms.parameters(), strict=True)
        # A read-out's parameters have a row for each output, and only the set's rows are trained.
        parts = [(full, own, ... if full.shape == own.shape else members) for full, own in pairs]
        for full, own, rows in parts:
            own.copy_(full[rows])
        alone.train(narrow, rate, stage=1)
        for full, own, rows in parts:
            full[rows] = own
        return whole

    def _copy(self, network: AttentionNetwork) -> AttentionNetwork:
        return self._build(self.contest).load(network.weights())

    def _for_all(self, network: AttentionNetwork) -> list[AttentionNetwork]:
        return [network] * len(self.contest.searches)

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
