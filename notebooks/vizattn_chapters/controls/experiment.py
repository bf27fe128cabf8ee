"""What could give attention's gain without being attention, scored on each network's set."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.shared.outcomes import restricted, restricted_table
from vizattn_core import CategorySet, Network, Study, search
from vizattn_core.sets.measures import set_accuracies
from vizattn_core.storage import Arrays, Stored, content_key, remember, remember_with_meta

if TYPE_CHECKING:
    from vizattn_core import Observer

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
FIRST_RATES = {"bias": 1.0, "last_layer": 0.01}
PILOT_SETS = 3


def all_categories(study: Study) -> CategorySet:
    return CategorySet.of("everything", "control", range(len(study.categories)))


def everything(study: Study) -> Network:
    """The network that attends to all the categories."""
    return study.train([all_categories(study)])[0]


def weights_key(study: Study, *weights: object) -> list:
    """The part of a key that stands for some weights of the study's mechanism."""
    return [*weights, *filter(None, [study.mechanism_key])]


def everything_logits(study: Study) -> np.ndarray:
    """That network's (test images, outputs)."""
    network = everything(study)
    key = content_key(study.key, *weights_key(study, network.z))
    return remember("logits", key, lambda: {"logits": study.logits(network)})["logits"]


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


def retrained(study: Study, chosen: CategorySet, control: str, rate: float) -> "Observer":
    """The frozen model, with its `bias` or its whole `last_layer` trained on the set's photos."""
    observer = study.observer(category_set=chosen).with_settings(
        learns="bias" if control == "bias" else "readout", learning_rate=rate
    )
    return observer.fit(study.photo_trials(chosen))


class Controls:
    """Trains and stores the controls of one study."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._key = content_key(study.key, study.training, study.settings.seed)

    @cached_property
    def pilot(self) -> pd.DataFrame:
        """Each rival's mean validation loss on a few random sets, at each rate that was tried."""

        def loss(control: str, rate: float) -> float:
            trained = (retrained(self.study, one, control, rate) for one in pilot_sets(self.study))
            return float(np.mean([one.best_val_loss for one in trained]))

        def compute() -> Stored:
            found = {name: search(partial(loss, name), rate) for name, rate in FIRST_RATES.items()}
            tried = [(name, *trial) for name, one in found.items() for trial in one.tried.items()]
            return Stored({}, {"tried": tried})

        key = content_key(self._key, FIRST_RATES)
        return pilot_table(remember_with_meta("pilot", key, compute).meta["tried"])

    @cached_property
    def rates(self) -> dict[str, float]:
        return chosen_rates(self.pilot)

    def answers(self, network: Network) -> Arrays:
        """Each trained control's answer for each test image."""
        weights = weights_key(self.study, network.z)
        key = content_key(self._key, self.rates, network.category_set.members, *weights)
        return remember("controls", key, partial(self._answers, network))

    def _answers(self, network: Network) -> Arrays:
        chosen, study = network.category_set, self.study
        found = {
            control: retrained(study, chosen, control, rate).logits(study.photo_trials()).argmax(1)
            for control, rate in self.rates.items()
        }
        rng = np.random.default_rng(study.observer(category_set=chosen).settings.seed)
        shuffled = np.concatenate([rng.permutation(one.ravel()) for one in network.state.values()])
        mixed = replace(network, z=shuffled.reshape(network.z.shape))
        found["shuffled"] = study.logits(mixed).argmax(1)
        found["everything"] = self._everything_logits.argmax(1)
        found["everything_masked"] = restricted(self._everything_logits, chosen.members)
        return {name: answers.astype(np.int32) for name, answers in found.items()}

    @cached_property
    def _everything_logits(self) -> np.ndarray:
        return everything_logits(self.study)


def control_table(study: Study, networks: Sequence[Network]) -> pd.DataFrame:
    """``Study.table``, with each control's accuracy in the set and, unless restricted, outside."""
    controls, networks, rows = Controls(study), study.scored(networks), []
    for network in tqdm(networks, "Training the controls", delay=3, mininterval=1):
        row = {}
        for name, answers in controls.answers(network).items():
            scores = set_accuracies(answers, study.test_labels, network.category_set.members)
            row[f"{name}_in"], row[f"{name}_out"] = scores
        rows.append(row)
    trained = [name for name in CONTROLS if name in rows[0]]
    outside = [name.replace("_in", "_out") for name in trained if "masked" not in name]
    return restricted_table(study, networks).join(pd.DataFrame(rows)[trained + outside])
