"""What could give attention's gain without being attention, scored on each network's set."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core.analysis.resampling import Resampler
from vizattn_core.sets import CategorySet
from vizattn_core.sets.measures import set_accuracies
from vizattn_core.storage import Arrays, Stored, content_key, remember, remember_with_meta
from vizattn_core.study.networks import Network
from vizattn_core.study.study import Study

if TYPE_CHECKING:
    from vizattn_core.attention.images import Images
    from vizattn_core.attention.method import AttentionNetwork
    from vizattn_core.attention.readouts import Kind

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
# A rate that suits z need not suit a rival, so each one's is searched for, starting from these.
FIRST_RATES: "dict[Kind, float]" = {"bias": 1.0, "last_layer": 0.01}
RATE_STEP, MAX_RATE_STEPS = 3, 6
PILOT_SETS = 3


def restricted(logits: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """Each image's best answer within the set: the thesis's category prior, for top-1."""
    return np.asarray(members)[logits[:, list(members)].argmax(1)]


def everything(study: Study) -> Network:
    """The network that attends to all the categories."""
    return study.train([CategorySet.of("everything", "control", range(len(study.categories)))])[0]


def everything_logits(study: Study) -> np.ndarray:
    """That network's (test images, outputs)."""
    network = everything(study)
    key = content_key(study.selection.key, network.z, *_mechanism(study))
    return remember("logits", key, lambda: {"logits": study.logits(network)})["logits"]


def _mechanism(study: Study) -> list[str]:
    """Its part of a key. For a single z ⊙ h, the shape of z says it all."""
    return [] if study.source.is_fast else [study.source.mechanism_key]


def search_rates(loss: Callable[[float], float], first: float) -> dict[float, float]:
    """The loss at each rate tried, walking up, or else down, for as long as it falls."""
    tried = {first: loss(first)}
    for factor in (RATE_STEP, 1 / RATE_STEP):
        rate = first
        while min(tried.values()) == tried[rate] and len(tried) <= MAX_RATE_STEPS:
            rate *= factor
            tried[rate] = loss(rate)
    return tried


class Outcomes:
    """Which test images the networks, and the baseline, get right: ready for resampling."""

    def __init__(self, study: Study, networks: Sequence[Network], resamples: int = 500) -> None:
        networks = study.scored(networks)
        self.study, self.networks, self.resamples = study, networks, resamples
        self.members = [network.category_set.members for network in networks]
        self.errors = study.baseline_predictions != study.test_labels
        self.gains = self.correct([one.predictions for one in networks]) - 1 + self.errors
        self.masked = self.correct([restricted(study.baseline_logits, m) for m in self.members])
        self.attn_masked = self.correct([one.masked_predictions for one in networks])

    def correct(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """(networks, images), as small integers, so that they can be subtracted."""
        return np.array([answers == self.study.test_labels for answers in predictions], np.int8)

    @cached_property
    def resampler(self) -> Resampler:
        study = self.study
        return Resampler(study.test_labels, self.members, self.resamples, study.settings.seed)

    @cached_property
    def gain(self) -> np.ndarray:
        """`delta_in` under each of the resampler's weightings."""
        return self.resampler.means(self.gains)

    @cached_property
    def difficulty(self) -> np.ndarray:
        """Likewise: a regression that adjusts for difficulty resamples it with the gain."""
        return self.resampler.means(self.errors)

    @cached_property
    def table(self) -> pd.DataFrame:
        """`Study.table`, with each set's family and the two controls that need no training."""
        inside = np.array([np.isin(self.study.test_labels, members) for members in self.members])
        return self.study.table(self.networks).assign(
            family=[network.category_set.family for network in self.networks],
            masked_in=self.masked.mean(1, where=inside),
            attn_masked_in=self.attn_masked.mean(1, where=inside),
        )


class Controls:
    """Trains and stores the controls of one study."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._key = content_key(study.selection.key, asdict(study.recipe), study.settings.seed)

    @cached_property
    def pilot(self) -> pd.DataFrame:
        """Each rival's mean validation loss on a few random sets, at each rate that was tried."""
        count, rng = len(self.study.categories), np.random.default_rng(0)
        drawn = (rng.permutation(count)[: max(2, count // 20)] for _ in range(PILOT_SETS))
        sets = [CategorySet.of("pilot", "control", members) for members in drawn]

        def loss(kind: "Kind", rate: float) -> float:
            return float(np.mean([self._train(one, kind, rate)[1] for one in sets]))

        def search() -> Stored:
            tried = [
                (kind, *trial)
                for kind, first in FIRST_RATES.items()
                for trial in sorted(search_rates(partial(loss, kind), first).items())
            ]
            return Stored({}, {"tried": tried})

        tried = remember_with_meta("pilot", content_key(self._key, FIRST_RATES), search).meta
        table = pd.DataFrame(tried["tried"], columns=["control", "learning_rate", "val_loss"])
        return table.assign(chosen=table.index.isin(table.groupby("control").val_loss.idxmin()))

    @cached_property
    def rates(self) -> "dict[Kind, float]":
        return self.pilot[self.pilot.chosen].set_index("control").learning_rate.to_dict()

    def answers(self, network: Network) -> Arrays:
        """Each trained control's answer for each test image."""
        members, mechanism = network.category_set.members, _mechanism(self.study)
        key = content_key(self._key, self.rates, members, network.z, *mechanism)
        return remember("controls", key, partial(self._answers, network))

    def outcomes(self, outcomes: Outcomes) -> dict[str, np.ndarray]:
        """For each column of `CONTROLS`, the images that it gets right: (networks, images)."""
        answers = list(map(self.answers, outcomes.networks))
        base = np.broadcast_to(~outcomes.errors, outcomes.gains.shape).astype(np.int8)
        found = {
            "base_in": base,
            "attn_in": base + outcomes.gains,
            "masked_in": outcomes.masked,
            "attn_masked_in": outcomes.attn_masked,
        }
        trained = {f"{name}_in": [one[name] for one in answers] for name in answers[0]}
        found |= {name: outcomes.correct(values) for name, values in trained.items()}
        return {name: found[name] for name in CONTROLS}

    def _answers(self, network: Network) -> Arrays:
        from vizattn_core.attention.scores import through

        chosen, study, found = network.category_set, self.study, {}
        for kind, rate in self.rates.items():
            logits = through(self._train(chosen, kind, rate)[0], self._inputs[kind, "test"])
            found[str(kind)] = logits.argmax(1).numpy()
        rng = np.random.default_rng(study.selection.task(chosen, study.settings.seed).seed)
        shuffled = np.concatenate([rng.permutation(one.ravel()) for one in network.state.values()])
        logits = study.logits(replace(network, z=shuffled.reshape(network.z.shape)))
        found["shuffled"] = logits.argmax(1)
        found["everything"] = self._everything_logits.argmax(1)
        found["everything_masked"] = restricted(self._everything_logits, chosen.members)
        return {name: answers.astype(np.int32) for name, answers in found.items()}

    def _train(
        self, chosen: CategorySet, kind: "Kind", rate: float
    ) -> "tuple[AttentionNetwork, float]":
        """The trained rival, and its validation loss."""
        from vizattn_core.attention.method import train_plainly
        from vizattn_core.attention.readouts import readout
        from vizattn_core.attention.stopping import kept_loss

        study, rival = self.study, readout(self.study.frozen.head, kind)
        task = study.selection.task(chosen, study.settings.seed)
        recipe = replace(study.recipe, learning_rate=rate, precision="float32")
        trained = train_plainly(rival, self._inputs[kind, "train"], task, recipe)
        return rival, kept_loss(trained.val_loss)

    @cached_property
    def _inputs(self) -> "dict[tuple[Kind, str], Images]":
        from vizattn_core.attention.readouts import readout_inputs

        frozen = self.study.frozen
        return {
            (kind, split): inputs
            for split in ("train", "test")
            for kind, inputs in readout_inputs(frozen.head, frozen.images(split)).items()
        }

    @cached_property
    def _everything_logits(self) -> np.ndarray:
        return everything_logits(self.study)


def control_table(study: Study, networks: Sequence[Network]) -> pd.DataFrame:
    """`Study.table`, with each control's accuracy in the set and, unless restricted, outside it."""
    controls, networks, rows = Controls(study), study.scored(networks), []
    for network in tqdm(networks, "Training the controls", delay=3, mininterval=1):
        row = {}
        for name, answers in controls.answers(network).items():
            scores = set_accuracies(answers, study.test_labels, network.category_set.members)
            row[f"{name}_in"], row[f"{name}_out"] = scores
        rows.append(row)
    trained = [name for name in CONTROLS if name in rows[0]]
    outside = [name.replace("_in", "_out") for name in trained if "masked" not in name]
    return Outcomes(study, networks).table.join(pd.DataFrame(rows)[trained + outside])
