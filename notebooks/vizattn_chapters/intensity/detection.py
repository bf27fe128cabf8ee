"""Attention as signal detection (Green and Swets 1966): is this image one of the set's?"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from vizattn_core.analysis.scores import Scores
from vizattn_core.sets.measures import set_accuracies

MEASURES = ("hits", "accuracy_in")  # on which attention is set against its rivals


class Detection(NamedTuple):
    hits: float  # the share of in-set images that are answered with any category of the set
    false_alarms: float  # the share of out-of-set images that are so answered
    d_prime: float
    criterion: float  # below 0 leans toward the set
    accuracy_in: float
    accuracy_out: float


def detect(predictions: np.ndarray, labels: np.ndarray, members: Sequence[int]) -> Detection:
    """The measures of signal detection, where a yes is any answer within the set."""
    inside, yes = np.isin(labels, members), np.isin(predictions, members)
    hits, alarms = yes[inside], yes[~inside]
    z_hits, z_alarms = _probit(hits), _probit(alarms)
    rates = (hits.mean(), alarms.mean(), z_hits - z_alarms, -(z_hits + z_alarms) / 2)
    return Detection(*map(float, (*rates, *set_accuracies(predictions, labels, members))))


def _probit(answers: np.ndarray) -> float:
    """A rate of 0 or 1 is moved inward by half an image."""
    return special.ndtri(np.clip(answers.sum(), 0.5, len(answers) - 0.5) / len(answers))


class Shift:
    """The answers of a network when one constant is added to the logits of a set's categories.

    This moves the criterion and nothing else, so it is what attention has to beat.
    """

    def __init__(self, logits: np.ndarray, labels: np.ndarray, members: Sequence[int]) -> None:
        chosen = np.isin(np.arange(logits.shape[1]), members)
        within, without = np.where(chosen, logits, -np.inf), np.where(chosen, -np.inf, logits)
        self._within, self._without = within.argmax(1), without.argmax(1)
        self._needed = without.max(1).astype(float) - within.max(1)  # the shift that tips an image
        alarms = np.sort(self._needed[~np.isin(labels, members)])
        # Midway between one false alarm and the next, so as to favour neither side.
        self._shifts = np.hstack([alarms[0], (alarms[:-1] + alarms[1:]) / 2, np.inf])

    def for_false_alarms(self, rate: float) -> float:
        """The shift that gives this rate of false alarms."""
        return float(self._shifts[round(rate * (len(self._shifts) - 1))])

    def predictions(self, shift: float) -> np.ndarray:
        return np.where(self._needed < shift, self._within, self._without)


def advantage(scores: Scores, rivals: Sequence[str]) -> pd.DataFrame:
    """By `step`: the mean lead in each measure over each rival, whose columns bear its name."""
    rows, steps = [], scores.table.groupby("step")
    for rival, (step, table), measure in product(rivals, steps, MEASURES):
        lead = scores.mean(f"{measure} - {rival}_{measure}", table)
        rows.append((rival, step, table.intensity.iloc[0] if step else np.nan, measure, *lead))
    columns = ["rival", "step", "intensity", "measure", "estimate", "low", "high"]
    return pd.DataFrame(rows, columns=columns)
