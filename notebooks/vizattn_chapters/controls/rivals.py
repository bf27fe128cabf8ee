"""How any rival of attention is tuned and scored. The notebooks say what each rival is.

A rival is a function that takes a study and some sets, and gives a trained network or observer for
each set. `Study.train` is one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

import vizattn_core
from vizattn_core import CategorySet, Network, Study, measures, search

Sets = Sequence[CategorySet]
Rival = Callable[[Study, Sets], Sequence[Any]]

PILOT_SETS = 3
SIDE_BY_SIDE = 6  # more at once could fill the memory, behind a head as large as VGG16's
# The columns of `control_table`, as the set browser names them.
CONTROLS = {
    "base_in": "baseline",
    "attn_in": "attention",
    "masked_in": "baseline, restricted",
    "attn_masked_in": "attention, restricted",
    "bias_in": "trained output bias",
    "last_layer_in": "retrained last layer",
    "shuffled_in": "shuffled z",
    "everything_in": "attention to everything",
    "everything_masked_in": "attention to everything, restricted",
}


def all_categories(study: Study) -> CategorySet:
    return CategorySet.of("everything", "control", range(len(study.categories)))


def each_set(arm: Callable[[Study, CategorySet], tuple]) -> Rival:
    """A rival, from a function that gives one set's observer and the trials that it learns from."""

    def train(study: Study, sets: Sets) -> list:
        fitted: list = []
        for start in tqdm(range(0, len(sets), SIDE_BY_SIDE), "Training", delay=3, leave=False):
            arms = [arm(study, chosen) for chosen in sets[start : start + SIDE_BY_SIDE]]
            observers, trials = zip(*arms, strict=True)
            fitted += vizattn_core.fit_together(observers, trials)
        return fitted

    return train


def shuffled(study: Study, network: Network) -> Network:
    """The network with the values of each parameter in random places."""
    rng = np.random.default_rng(study.observer(category_set=network.category_set).settings.seed)
    z = np.concatenate([rng.permutation(values.ravel()) for values in network.state.values()])
    return replace(network, z=z.reshape(network.z.shape))


def tune(study: Study, rival: Rival, first_rate: float) -> Any:
    """`search` for a rival's learning rate, by its validation loss on a few random sets."""
    count, rng = len(study.categories), np.random.default_rng(0)
    drawn = [rng.permutation(count)[: max(2, count // 20)] for _ in range(PILOT_SETS)]
    sets = [CategorySet.of("pilot", "control", members) for members in drawn]

    def loss(rate: float) -> float:
        trained = rival(study.with_settings(learning_rate=rate), sets)
        learned = [one.weights if isinstance(one, Network) else one for one in trained]
        return float(np.mean([one.best_val_loss for one in learned]))

    return search(loss, first_rate)


def rate_table(searches: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each rate that each named `search` tried."""
    rows = [
        (name, rate, loss, rate == found.best)
        for name, found in searches.items()
        for rate, loss in found.tried.items()
    ]
    return pd.DataFrame(rows, columns=["control", "learning_rate", "val_loss", "chosen"])


def correct(study: Study, trained: Sequence[Any], sets: Sets, outside: bool = True) -> np.ndarray:
    """Which test images each set's rival gets right: answering freely, and restricted to the set.

    Both are (sets, images). Without `outside`, an observer is shown only its set's images.
    """
    labels = study.test_labels
    found = np.zeros((2, len(sets), len(labels)), bool)
    logits_of = lru_cache(maxsize=4)(study.logits)  # one network may serve many sets
    for row, chosen in enumerate(tqdm(sets, "Scoring", delay=3, leave=False)):
        rival, members = trained[row], np.array(chosen.members)
        shown = np.isin(labels, members) | outside
        if not isinstance(rival, Network):
            logits = rival.logits(study.photo_trials(None if outside else chosen))
        elif rival.category_set.members != chosen.members:
            logits = logits_of(rival)[shown]
        else:  # the study stores a network's answers for its own set
            (own,) = study.scored(rival)
            found[:, row] = np.array([own.predictions, own.masked_predictions]) == labels
            continue
        answers = np.array([logits.argmax(1), members[logits[:, members].argmax(1)]])
        found[:, row, shown] = answers == labels[shown]
    return found


def control_table(study: Study, networks: Sequence[Network]) -> pd.DataFrame:
    """For the set browser: the cheaper controls, with attention to everything left untuned."""

    def retrained(learns: str, study: Study, chosen: CategorySet) -> tuple:
        observer = study.observer(category_set=chosen).with_settings(learns=learns)
        return observer, study.photo_trials(chosen)

    sets, trained = [one.category_set for one in networks], {}
    for name, learns, first_rate in [("bias", "bias", 1.0), ("last_layer", "readout", 0.01)]:
        rival = each_set(partial(retrained, learns))
        rate = tune(study, rival, first_rate).best
        trained[name] = rival(study.with_settings(learning_rate=rate), sets)
    trained["shuffled"] = [shuffled(study, one) for one in networks]
    trained["everything"] = study.train([all_categories(study)]) * len(sets)
    found = {name: correct(study, rivals, sets) for name, rivals in trained.items()}

    scores = measures.scores(study, networks)
    for name, (free, _) in found.items():
        scores.add(f"{name}_in", free)
    scores.add("everything_masked_in", found["everything"][1])
    for name, (free, _) in found.items():
        scores.add(f"{name}_out", free, outside=True)
    return scores.table
