"""What could give attention's gain without being attention, scored on each network's set."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core.sets import CategorySet
from vizattn_core.sets.measures import set_accuracies
from vizattn_core.storage import Arrays, Stored, content_key, remember, remember_with_meta
from vizattn_core.study.networks import Network
from vizattn_core.study.outcomes import Outcomes, restricted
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


def all_categories(study: Study) -> CategorySet:
    return CategorySet.of("everything", "control", range(len(study.categories)))


def everything(study: Study) -> Network:
    """The network that attends to all the categories."""
    return study.train([all_categories(study)])[0]


def everything_logits(study: Study) -> np.ndarray:
    """That network's (test images, outputs)."""
    network = everything(study)
    key = content_key(study.selection.key, network.z, *mechanism_key(study))
    return remember("logits", key, lambda: {"logits": study.logits(network)})["logits"]


def mechanism_key(study: Study) -> list[str]:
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


def pilot_sets(study: Study) -> list[CategorySet]:
    """A few random sets, on whose validation images every learning rate is chosen."""
    count, rng = len(study.categories), np.random.default_rng(0)
    drawn = (rng.permutation(count)[: max(2, count // 20)] for _ in range(PILOT_SETS))
    return [CategorySet.of("pilot", "control", members) for members in drawn]


def pilot_table(tried: Iterable[Sequence]) -> pd.DataFrame:
    table = pd.DataFrame(tried, columns=["control", "learning_rate", "val_loss"])
    return table.assign(chosen=table.index.isin(table.groupby("control").val_loss.idxmin()))


def chosen_rates(pilot: pd.DataFrame) -> dict:
    return pilot[pilot.chosen].set_index("control").learning_rate.to_dict()


class Controls:
    """Trains and stores the controls of one study."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._key = content_key(study.selection.key, asdict(study.recipe), study.settings.seed)

    @cached_property
    def pilot(self) -> pd.DataFrame:
        """Each rival's mean validation loss on a few random sets, at each rate that was tried."""

        def loss(kind: "Kind", rate: float) -> float:
            return float(np.mean([self._train(one, kind, rate)[1] for one in sets]))

        def search() -> Stored:
            tried = [
                (kind, *trial)
                for kind, first in FIRST_RATES.items()
                for trial in sorted(search_rates(partial(loss, kind), first).items())
            ]
            return Stored({}, {"tried": tried})

        sets, key = pilot_sets(self.study), content_key(self._key, FIRST_RATES)
        return pilot_table(remember_with_meta("pilot", key, search).meta["tried"])

    @cached_property
    def rates(self) -> "dict[Kind, float]":
        return chosen_rates(self.pilot)

    def answers(self, network: Network) -> Arrays:
        """Each trained control's answer for each test image."""
        members, mechanism = network.category_set.members, mechanism_key(self.study)
        key = content_key(self._key, self.rates, members, network.z, *mechanism)
        return remember("controls", key, partial(self._answers, network))

    def _answers(self, network: Network) -> Arrays:
        from vizattn_core.attention.scores import through

        chosen, study, found = network.category_set, self.study, {}
        for kind, rate in self.rates.items():
            logits = through(self._train(chosen, kind, rate)[0], self._inputs[kind, "test"])
            found[str(kind)] = logits.argmax(1).numpy()
        rng = np.random.default_rng(study.selection.task(chosen, study.settings.seed).seed)
        shuffled = np.concatenate([rng.permutation(one.ravel()) for one in network.state.values()])
        mixed = replace(network, z=shuffled.reshape(network.z.shape))
        found["shuffled"] = study.logits(mixed).argmax(1)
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
