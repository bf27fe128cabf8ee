"""Each way to use a cue, and each rival. All give logits for a set's displays, under each cue."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax
from torch import nn

from vizattn_core.attention.method import AttentionNetwork
from vizattn_core.attention.readouts import readout
from vizattn_core.competition.contest import Choice, Contest, Learner, choose
from vizattn_core.competition.design import Pool, Scenes, invalid_cues
from vizattn_core.data.head import MeanPool

Observer = Callable[[Scenes], np.ndarray]  # gives (displays, outputs) logits
Rates = dict[str, float] | None
FIRST_RATES = {"channel": 0.03, "last_layer": 0.001}
FIRST_BETA = 1.0
TINY = np.finfo(np.float32).tiny


class Entry(NamedTuple):
    """A mechanism, ready to be tested."""

    observers: dict[str, list[Observer]]  # by cue, one for each set; "" where it takes no cue
    choices: dict[str, Choice]


def none(contest: Contest) -> Entry:
    """The frozen network, which averages over the whole display."""
    return Entry({"": _observers(contest, [contest.gains()] * len(contest.searches))}, {})


def channel(contest: Contest, rates: Rates = None) -> Entry:
    """The thesis's z, a weight for each channel, trained on displays."""
    learner = Learner(contest, Contest.gains, FIRST_RATES["channel"], rates)
    valid = _observers(contest, learner.valid())
    cues = {"valid": valid, "neutral": _observers(contest, learner.neutral())}
    return Entry(cues | {"invalid": _swapped(contest, valid)}, learner.choices)


def tuning_curve(photos: Pool, members: Sequence[int]) -> np.ndarray:
    """How many standard deviations each channel's mean for these categories is above its mean."""
    lead = photos.h[np.isin(photos.labels, members)].mean(0) - photos.h.mean(0)
    return lead / np.maximum(photos.h.std(0), 1e-12)


def tuning(contest: Contest, photos: Sequence[Pool], neutral: bool = False) -> Entry:
    """z = max(0, 1 + βf), untrained. `photos` are the clean training ones, at each place.

    The `neutral` cue takes f from the categories of all the sets together, and has its own β.
    """

    def cued(cues: list[list[int]]) -> tuple[list[Observer], Choice]:
        curves = [[tuning_curve(place, members) for place in photos] for members in cues]

        def networks(beta: float) -> list[AttentionNetwork]:
            return [contest.gains([np.maximum(0, 1 + beta * f) for f in fs]) for fs in curves]

        beta = choose(lambda beta: contest.loss_of(networks(beta)), FIRST_BETA)
        return _observers(contest, networks(beta.value)), beta

    sets = [search.members for search in contest.searches]
    valid, beta = cued(sets)
    entry = Entry({"valid": valid, "invalid": _swapped(contest, valid)}, {"valid": beta})
    if neutral:
        everything = sorted({member for members in sets for member in members})
        entry.observers["neutral"], entry.choices["neutral"] = cued([everything] * len(sets))
    return entry


def place_weights(log_probabilities: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """(displays, places), in proportion to the probability of the set at each place."""
    return softmax(logsumexp(log_probabilities[..., list(members)], axis=2), axis=1)


def guided(contest: Contest) -> Entry:
    """The cue picks a place: h is pooled with `place_weights`."""

    def observe(members: list[int], scenes: Scenes) -> np.ndarray:
        logits = contest.at_each_place(scenes)
        # The read-out is linear and the weights sum to 1, so logits may be pooled in place of h.
        return np.einsum("dp,dpo->do", place_weights(logits, members), logits)

    valid: list[Observer] = [partial(observe, search.members) for search in contest.searches]
    return Entry({"valid": valid, "invalid": _swapped(contest, valid)}, {})


def location(contest: Contest) -> Entry:
    """Only the target's place is read out."""

    def observe(scenes: Scenes) -> np.ndarray:
        return contest.at_each_place(scenes)[np.arange(len(scenes)), scenes.places]

    return Entry({"": [observe] * len(contest.searches)}, {})


def late_selection(contest: Contest) -> Entry:
    """A rival: each place is classified apart, and the probabilities are summed."""

    def observe(scenes: Scenes) -> np.ndarray:
        return np.log(np.exp(contest.at_each_place(scenes)).sum(1) + TINY)

    return Entry({"": [observe] * len(contest.searches)}, {})


def last_layer(contest: Contest, rates: Rates = None) -> Entry:
    """A rival: the read-out is retrained, on the same displays and stages as a valid z."""

    def build(its: Contest) -> AttentionNetwork:
        rival = readout(its.head, "last_layer")
        return AttentionNetwork([nn.Sequential(MeanPool(), *rival.mechanisms)], list(rival.stages))

    learner = Learner(contest, build, FIRST_RATES["last_layer"], rates)
    return Entry({"": _observers(contest, learner.valid())}, learner.choices)


def place_gain(contest: Contest, items: int) -> Entry:
    """A location cue as a gain of 1 + β on the target's part of a square grid.

    The neutral cue gives a gain to every part, and has its own β.
    """
    across = math.isqrt(items)

    def part(shape: tuple[int, ...], place: int) -> np.ndarray:
        rows, columns = ((np.arange(length) + 0.5) * across // length for length in shape[:2])
        return (across * rows[:, None] + columns == place)[..., None]

    def observe(beta: float, everywhere: bool, scenes: Scenes) -> np.ndarray:
        logits = np.empty((len(scenes), contest.head.last.out_features), np.float32)
        for place in np.unique(scenes.places):
            rows = np.flatnonzero(scenes.places == place)
            zs = [1 + beta * (part(shape, place) | everywhere) for shape in contest.shapes]
            logits[rows] = contest.logits(contest.gains(zs), scenes.only(rows))
        return logits

    def loss(everywhere: bool, beta: float) -> float:
        shown = (search.validation for search in contest.searches)
        return contest.validation_loss(observe(beta, everywhere, scenes) for scenes in shown)

    entry = Entry({}, {})
    for cue, everywhere in {"valid": False, "neutral": True}.items():
        entry.choices[cue] = beta = choose(partial(loss, everywhere), FIRST_BETA)
        entry.observers[cue] = [partial(observe, beta.value, everywhere)] * len(contest.searches)
    return entry


def _observers(contest: Contest, networks: Sequence[nn.Module]) -> list[Observer]:
    return [partial(contest.channel_logits, network) for network in networks]


def _swapped(contest: Contest, valid: list[Observer]) -> list[Observer]:
    """Each set is given another's cue."""
    return [valid[other] for other in invalid_cues([s.category_set for s in contest.searches])]
