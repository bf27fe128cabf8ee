"""Three more networks of the study's own mechanism, which tell a set's lessons from its images.

Attention to `everything` learns from every category's images, so from far more than a set's
network does. The `equal` rival learns from as many as the set has, drawn evenly from all the
categories. The `fine_tuned` network starts as attention to everything, and goes on with the set.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.controls import experiment as controls
from vizattn_chapters.shared.outcomes import resample, restricted
from vizattn_core import CategorySet, Network, Study, search
from vizattn_core.analysis.scores import Scores
from vizattn_core.storage import Arrays, content_key, remember
from vizattn_core.study.cluster import keeping_connections

SHARING = 10  # so many sets with equally many images meet the same equal rival


class Rivals:
    """Each is trained at the learning rate that gave it the lowest validation loss."""

    def __init__(self, study: Study) -> None:
        self.study = study

    @cached_property
    def pilot(self) -> pd.DataFrame:
        """The validation loss at each rate tried. `attention` is a set's own network."""
        sets = controls.pilot_sets(self.study)
        trials: dict[str, Callable[[float], list[Network]]] = {
            "attention": lambda rate: self._at(rate).train(sets),
            "equal": lambda rate: self._equal(sets, rate, sharing=1),
            "everything": lambda rate: [controls.everything(self._at(rate))],
            "fine_tuned": lambda rate: self._at(rate).train(sets, start=self.everything),
        }
        tried = [(name, *row) for name, train in trials.items() for row in self._search(train)]
        return controls.pilot_table(tried)

    @cached_property
    def everything(self) -> Network:
        tried = dict(self._search(lambda rate: [controls.everything(self._at(rate))]))
        return controls.everything(self._at(min(tried, key=lambda rate: tried[rate])))

    def equal(self, sets: Sequence[CategorySet]) -> list[Network]:
        return self._equal(sets, controls.chosen_rates(self.pilot)["equal"], SHARING)

    def fine_tuned(self, sets: Sequence[CategorySet]) -> list[Network]:
        rate = controls.chosen_rates(self.pilot)["fine_tuned"]
        return self._at(rate).train(sets, start=self.everything)

    def answers(self, sets: Sequence[CategorySet]) -> dict[str, np.ndarray]:
        """Each rival's answers, as (sets, images): free, and restricted to the set (`_masked`)."""
        with keeping_connections():
            shared = {"everything": [self.everything] * len(sets), "equal": self.equal(sets)}
            tuned = self.fine_tuned(sets)
        found = {}
        for name, networks in shared.items():
            found[name] = np.array([network.predictions for network in networks])
            found[f"{name}_masked"] = self._restricted(networks, sets)
        found["fine_tuned"] = np.array([network.predictions for network in tuned])
        found["fine_tuned_masked"] = np.array([network.masked_predictions for network in tuned])
        return found

    def _at(self, rate: float, draw: int = 0) -> Study:
        return self.study.with_settings(learning_rate=rate, seed=self.study.settings.seed + draw)

    def _search(self, train: Callable[[float], list[Network]]) -> list[tuple[float, float]]:
        def loss(rate: float) -> float:
            return float(np.mean([network.weights.best_val_loss for network in train(rate)]))

        return list(search(loss, self.study.settings.learning_rate).tried.items())

    def _equal(self, sets: Sequence[CategorySet], rate: float, sharing: int) -> list[Network]:
        study, met = self.study, Counter[int]()

        @cache
        def rival(images: int, draw: int) -> Network:
            return self._at(rate, draw).train([controls.all_categories(study)], images=images)[0]

        found = []
        for one in tqdm(sets, "Training the equal rivals", delay=5, leave=False):
            images = int(np.isin(study.train_labels, one.members).sum())
            found.append(rival(images, met[images] // sharing))
            met[images] += 1
        return found

    def _restricted(self, networks: Sequence[Network], sets: Sequence[CategorySet]) -> np.ndarray:
        """Each network's best answers within its set. One that serves many is scored once."""
        study = self.study
        found = np.empty((len(sets), len(study.test_labels)), np.int32)

        def score(network: Network, members: list[tuple[int, ...]]) -> Arrays:
            logits = study.logits(network)
            return {"answers": np.array([restricted(logits, one) for one in members], np.int32)}

        for network in dict.fromkeys(networks):
            rows = [row for row, one in enumerate(networks) if one is network]
            members = [sets[row].members for row in rows]
            weights = controls.weights_key(study, network.z, dict(network.buffers))
            key = content_key(study.key, weights, members)
            found[rows] = remember("controls", key, partial(score, network, members))["answers"]
        return found


def control_scores(study: Study, networks: Sequence[Network], resamples: int = 500) -> Scores:
    """`resample`, with each control's accuracy in the set and, unless restricted, outside it."""
    networks = study.scored(networks)
    scores, simple = resample(study, networks, resamples), controls.Controls(study)
    bar = tqdm(networks, "Training the controls", delay=3, mininterval=1)
    by_set = [simple.answers(network) for network in bar]
    answers = {name: np.array([one[name] for one in by_set]) for name in by_set[0]}
    answers |= Rivals(study).answers([network.category_set for network in networks])
    for name, given in sorted(answers.items()):
        scores.add(f"{name}_in", given == study.test_labels)
        if "masked" not in name:
            scores.add(f"{name}_out", given == study.test_labels, outside=True)
    return scores


def learning_rates(study: Study) -> pd.DataFrame:
    """Every rate that was tried for a control, with its validation loss."""
    return pd.concat([Rivals(study).pilot, controls.Controls(study).pilot], ignore_index=True)
