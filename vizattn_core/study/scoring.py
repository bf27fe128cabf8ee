"""Any network on a study's test images, wherever it was trained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core.data.mechanism import Mechanism, shapes_of
from vizattn_core.data.model import GIVE_PHOTOS
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.storage import Arrays, cache_path, content_key, recall, remember, save_arrays
from vizattn_core.study.networks import Network
from vizattn_core.study.results import image_table, trial_table
from vizattn_core.study.setup import Setup

if TYPE_CHECKING:
    from vizattn_core.engine.fit import Job
    from vizattn_core.observer import Observer


class Scoring:
    """One network on one setup's test images. Refuses a network that does not belong there."""

    def __init__(self, setup: Setup, network: Network) -> None:
        if not network.about:  # made by hand, for this study
            network = setup.placed(network)
        self.network, self.about = network, network.about
        self._name = f"The network {network.category_set.name!r}"
        self._require_same_model(setup)
        self.mechanism = self._mechanism(setup.source.mechanism)
        self.setup = setup
        if not self.about["pooled"] and setup.source.pooled:
            if not setup.source.extracts and setup.bank.source["pooled"]:
                raise VizattnError(
                    f"{self._name} needs positions, which the bank lacks. {GIVE_PHOTOS}"
                )
            self.setup = setup.with_positions
        chosen = network.category_set
        indexed = self.about.get("scored_categories", self.about["categories"])
        self.category_set = (chosen if chosen.ids else chosen.named(indexed)).named(
            setup.bank.categories
        )

    def _require_same_model(self, setup: Setup) -> None:
        about, made, layers = self.about, setup.bank.source, list(setup.source.layers)
        if about["weights_key"] != made["weights_key"]:
            raise VizattnError(
                f"{self._name} was trained in {about['backbone']}, and this study's "
                f"{made['backbone']} has other weights. Score it in a study with its model."
            )
        if about["layers"] != layers:
            raise VizattnError(
                f"{self._name} attends after {about['layers']}, and this study is cut after "
                f"{layers}. Score it in study.with_settings(layer={about['layers']})."
            )

    def _mechanism(self, own: Mechanism) -> Mechanism:
        about = self.about
        if not about["signature"]:
            return Mechanism(about["attention"].replace(":", ""))  # a file never names code to run
        mechanism = Mechanism(self.network.attention) if self.network.attention else own
        if mechanism.name != about["attention"]:
            raise VizattnError(
                f"{self._name} uses the mechanism {about['attention']}, and holds no code. "
                f"Score it in Study(settings, attention={about['attention']})."
            )
        if not mechanism.has_signature(about["signature"], about["shapes"]):
            raise VizattnError(
                f"{mechanism.name} does not do what it did when this network was trained. "
                "Restore the class and the values that it uses, or train again."
            )
        return mechanism

    @cached_property
    def readout(self) -> Arrays | None:
        """The fitted last layer that it was trained with, where that is not this study's own."""
        setup, readout = self.setup, self.network.readout
        if not (readout or setup.fits_readout):
            return None
        known = list(self.about["categories"]) if readout else setup.source.model.output_ids
        if unknown := [id for id in setup.output_ids if id not in known]:
            raise VizattnError(
                f"{self._name} has a read-out that cannot answer {first_few(unknown)}. "
                "Score it on photos of its own study's categories."
            )
        rows = [known.index(id) for id in setup.output_ids]
        here = {name: values[rows] for name, values in readout.items()}
        return None if setup.fits_readout and _same(here, setup.readout) else here

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        """Of the h that the mechanism gets here."""
        source, pooled = self.setup.source, self.about["pooled"]
        shapes = self.about["shapes"] if pooled else shapes_of(source.model.outline.examples, False)
        if not _same(self.mechanism.parameters(shapes, source.layers), self.about["parameters"]):
            raise VizattnError(
                f"{self._name} was trained at {self.about['image_size']} px, and its weights do "
                "not fit h here. Score it in a study with that image_size."
            )
        return list(map(tuple, shapes))

    def observer(self, attends: bool = True) -> "Observer":
        """The network or, if not `attends`, its baseline, which has the same read-out."""
        setup, settings, _ = self.setup, self.setup.source.settings, self._shapes
        model = (
            setup.source.model.answering(setup.output_ids, self.readout) if self.readout else None
        )
        if not attends:
            return setup.observer(settings, model=model)
        mechanism, seed = self.mechanism.acting_on(self.about["pooled"]), self.about.get("seed", 0)
        return setup.observer(settings, mechanism, seed, model=model, learned=self.network.weights)

    @property
    def _test_key(self) -> str:
        key = self.setup.selection.key
        return content_key(key, self.readout) if self.readout else key

    def baseline_logits(self) -> np.ndarray:
        if not self.readout:
            return self.setup.baseline.arrays["logits"]

        def compute() -> Arrays:
            return {"logits": self.observer(attends=False).logits(self.setup.test_trials)}

        return remember("logits", self._test_key, compute)["logits"]

    def logits(self) -> np.ndarray:
        return self.observer().logits(self.setup.test_trials)

    @cached_property
    def key(self) -> str:
        """A name for the network's answers."""
        network, seed = self.network, self.about.get("seed", 0)
        mechanism_key = self.setup.source.key_of(self.mechanism, self._shapes)
        noise = [seed] if seed and not self.mechanism.is_built_in else []
        weights = network.z, dict(network.buffers), self.category_set.members
        return content_key(self._test_key, mechanism_key, *weights, *noise)

    def job(self) -> "Job":
        """For `answer_all`. The task says which outputs are the set's."""
        from vizattn_core.engine.fit import Job
        from vizattn_core.engine.tasks import Task

        prepared, task = self.observer()._prepared(self.setup.test_trials, None), Task()
        ((network, trials),) = prepared.ready()
        task.outputs = list(self.category_set.members)
        return Job(network, task, trials, trials, seed=prepared.seed_of(0))

    def answered(self, answers: Arrays) -> Network:
        """The network, with this study's indices and these answers."""
        network, members = self.network, self.category_set.members
        about = {
            "scored_on": self._test_key,
            "scored_categories": self.setup.bank.categories,
            "answers_of": content_key(network.z, dict(network.buffers), members),
        }
        changes: dict = {"category_set": self.category_set, "about": {**self.about, **about}}
        changes.update(answers)
        return replace(network, **changes)

    def trials(self, names: Sequence[str]) -> pd.DataFrame:
        bank, selection = self.setup.bank, self.setup.selection
        rows, labels = selection.test_rows, selection.test_labels
        displays = [bank.test_displays[row] for row in rows] if bank.test_displays else []
        images = image_table([bank.test_files[row] for row in rows], labels, names, displays)
        images.insert(0, "set", self.category_set.name)
        answers = trial_table(
            self.category_set, self.logits(), self.baseline_logits(), labels, names
        )
        return images.join(answers)


def score_all(scorings: Sequence[Scoring]) -> list[Network]:
    """The networks with their answers, which are worked out once and stored."""
    from vizattn_core.observer.remote import carry_out

    paths = [cache_path("score", one.key) for one in scorings]
    stored = {path: recall(path, "score") for path in paths}
    answers = {path: found.arrays for path, found in stored.items() if found}
    if missing := {
        path: one for path, one in zip(paths, scorings, strict=True) if not stored[path]
    }:
        jobs, wanted = [one.job() for one in missing.values()], list(missing)
        results = carry_out(answer_all, jobs, scorings[0].setup.source.settings)
        for index, found in tqdm(results, "Scoring", len(jobs), False, unit="network", delay=3):
            answers[wanted[index]] = found
            save_arrays(wanted[index], "score", found)
    return [one.answered(answers[path]) for path, one in zip(paths, scorings, strict=True)]


def answer_all(jobs: "Sequence[Job]") -> Iterator[tuple[int, Arrays]]:
    """Each test image's best output, and its best among the set's."""
    from vizattn_core.engine import run

    for index, job in enumerate(jobs):
        logits, members = (
            run.logits(job.network, job.train, job.seed),
            np.array(job.task.outputs, np.int32),
        )
        best = logits.argmax(1).astype(np.int32)
        yield (
            index,
            {"predictions": best, "masked_predictions": members[logits[:, members].argmax(1)]},
        )


def _same(first: object, second: object) -> bool:
    return content_key(first) == content_key(second)  # a file gives lists for tuples
