"""Any network on a study's test images, wherever it was trained."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from vizattn_core.errors import VizattnError, first_few
from vizattn_core.sets import CategorySet
from vizattn_core.storage import Arrays, content_key, remember
from vizattn_core.study.mechanism import Mechanism
from vizattn_core.study.networks import Network
from vizattn_core.study.setup import Setup
from vizattn_core.study.source import GIVE_PHOTOS
from vizattn_core.study.store import score_key

if TYPE_CHECKING:
    from vizattn_core.study.frozen import Attending, Frozen


class Scoring:
    """One network on one setup's test images. Refuses a network that does not belong there."""

    def __init__(self, setup: Setup, network: Network) -> None:
        self.network, self.about = network, network.about
        self._name = f"The network {network.category_set.name!r}"
        self._require_same_model(setup)
        self.mechanism = self._mechanism(setup.source.mechanism)
        self.setup = setup
        if self.about and not self.about["pooled"] and setup.source.pooled:
            if not setup.source.extracts and setup.bank.source["pooled"]:
                raise VizattnError(
                    f"{self._name} needs positions, which the bank lacks. {GIVE_PHOTOS}"
                )
            self.setup = setup.with_positions
        self.category_set = self._set_here(setup.bank.categories)

    def _require_same_model(self, setup: Setup) -> None:
        about, made, layers = self.about, setup.bank.source, list(setup.source.layers)
        if about and about["weights_key"] != made["weights_key"]:
            raise VizattnError(
                f"{self._name} was trained in {about['backbone']}, and this study's "
                f"{made['backbone']} has other weights. Score it in a study with its model."
            )
        if about and about["layers"] != layers:
            raise VizattnError(
                f"{self._name} attends after {about['layers']}, and this study is cut after "
                f"{layers}. Score it in study.with_settings(layer={about['layers']})."
            )

    def _mechanism(self, own: Mechanism) -> Mechanism:
        about = self.about
        if not about:  # made by hand, for this study
            return own
        if not (then := about.get("signature")):
            return Mechanism(about["attention"].replace(":", ""))  # a file never names code to run
        mechanism = Mechanism(self.network.attention) if self.network.attention else own
        if mechanism.name != about["attention"]:
            raise VizattnError(
                f"{self._name} uses the mechanism {about['attention']}, and holds no code. "
                f"Score it in Study(settings, attention={about['attention']})."
            )
        if not np.allclose(
            mechanism.signature(about["shapes"]),
            then,
            0,
            1e-4 * np.abs(np.nan_to_num(then)).max(),
            equal_nan=True,
        ):
            raise VizattnError(
                f"{mechanism.name} does not do what it did when {self._name.lower()} was trained. "
                "Restore the class and the values that it uses, or train again."
            )
        return mechanism

    def _set_here(self, categories: tuple[str, ...]) -> CategorySet:
        chosen, index = self.network.category_set, {id: i for i, id in enumerate(categories)}
        if not self.about:
            return chosen
        if absent := [id for id in self.about["set"] if id not in index]:
            raise VizattnError(
                f"{self._name} attends to {first_few(absent)}, of which this study has no photos. "
                "Score it in a study that has its set's categories."
            )
        return CategorySet.of(
            chosen.name, chosen.family, map(index.get, self.about["set"]), chosen.repeat
        )  # type: ignore

    @cached_property
    def readout(self) -> Arrays | None:
        """The fitted last layer that it was trained with, where that is not this study's own."""
        setup, readout = self.setup, self.network.readout
        if not self.about or not (readout or setup.fits_readout):
            return None
        known = list(self.about["categories"]) if readout else setup.source.cut.backbone.output_ids
        if unknown := [id for id in setup.output_ids if id not in known]:
            raise VizattnError(
                f"{self._name} has a read-out that cannot answer {first_few(unknown)}. "
                "Score it on photos of its own study's categories."
            )
        rows = [known.index(id) for id in setup.output_ids]
        here = {name: values[rows] for name, values in readout.items()}
        return (
            None if setup.fits_readout and content_key(here) == content_key(setup.readout) else here
        )

    @cached_property
    def frozen(self) -> "Frozen":
        return self.setup.frozen_with(self.readout) if self.readout else self.setup.frozen

    @cached_property
    def attending(self) -> "Attending":
        from vizattn_core.study.frozen import Attending

        if not self.about:
            return self.setup.attending
        source, pooled = self.setup.source, self.about["pooled"]
        shapes = self.about["shapes"] if pooled else [h.shape[1:] for h in source.cut.examples]
        if not _same(self.mechanism.parameters(shapes, source.layers), self.about["parameters"]):
            raise VizattnError(
                f"{self._name} was trained at {self.about['image_size']} px, and its weights do "
                "not fit h here. Score it in a study with that image_size."
            )
        return Attending(self.mechanism, [tuple(shape) for shape in shapes], pooled)

    @property
    def _test_key(self) -> str:
        key = self.setup.selection.key
        return content_key(key, self.readout) if self.readout else key

    def baseline_logits(self) -> np.ndarray:
        if not self.readout:
            return self.setup.baseline.arrays["logits"]
        return remember("logits", self._test_key, lambda: self.frozen.baseline(0))["logits"]

    def logits(self) -> np.ndarray:
        return self.frozen.logits(self.attending, self.network.weights)

    def with_baseline(self) -> tuple[Network, np.ndarray]:
        """The network with this study's indices and its answers here, and the baseline's."""
        weights, members, attending = (
            self.network.weights,
            self.category_set.members,
            self.attending,
        )
        mechanism_key = self.mechanism.key(attending.shapes, self.setup.source.layers)
        key = score_key(self._test_key, mechanism_key, weights, members)
        answers = remember("score", key, lambda: self.frozen.answers(attending, weights, members))
        about: Mapping[str, Any] = self.about and {**self.about, "scored_on": self._test_key}
        network = replace(self.network, category_set=self.category_set, about=about, **answers)
        return network, self.baseline_logits().argmax(1)


def _same(first: object, second: object) -> bool:
    return content_key(first) == content_key(second)  # a file gives lists for tuples
