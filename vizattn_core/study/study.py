"""The experiment from end to end: draw sets, train a network on each, and score them."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core.arrays import read_only
from vizattn_core.data.bank import Bank
from vizattn_core.data.mechanism import Mechanism
from vizattn_core.data.model import Model
from vizattn_core.data.names import Names
from vizattn_core.data.wordnet import category_name
from vizattn_core.engine.recipe import Recipe
from vizattn_core.errors import NotApplicableError, VizattnError
from vizattn_core.sets import Categories, CategorySet, Design
from vizattn_core.sets.files import read_sets
from vizattn_core.sets.samplers import SAMPLERS
from vizattn_core.sets.semantic import semantic_sets
from vizattn_core.settings import Settings, load_settings
from vizattn_core.storage import Stored, content_key, remember_with_meta
from vizattn_core.study import grid
from vizattn_core.study.networks import Network, training_notes
from vizattn_core.study.results import results_table
from vizattn_core.study.scoring import Scoring, score_all
from vizattn_core.study.selection import Regime, Selection, seed_of
from vizattn_core.study.setup import Setup
from vizattn_core.study.source import Source
from vizattn_core.study.training import train_networks

if TYPE_CHECKING:
    from torch import nn

    from vizattn_core.data.backbone import Transform
    from vizattn_core.data.displays import Stimuli
    from vizattn_core.observer import Observer
    from vizattn_core.trials import Trials

Networks = Network | Iterable[Network]
DESIGN_SETTINGS = {
    *("seed", "set_size", "sorted_sets", "thresholds", "accuracy_edges"),
    *("sizes", "windows", "anchors", "repeats", "draws"),
}
# Studies that differ only in these share their bank, head and baseline.
LIGHT_SETTINGS = DESIGN_SETTINGS | {"learning_rate", "batch_size", "max_epochs", "patience"}


class Study:
    """A bank, its frozen network, and the attention networks trained on them.

    Give it ``Settings``, or nothing for the ``sample`` profile. Photos are extracted on first
    use. All finished work is stored in the cache, so asking twice costs little.

    ``attention`` is a mechanism's class or name, in place of the setting. ``model`` is any
    ``nn.Module`` in place of ``backbone``, with its ``transform`` from a PIL image to a tensor, and
    the category that each output means in ``output_ids``; without those, a read-out is fitted.
    ``stimuli`` are applied to every training and test photo.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        attention: Any = None,
        model: "nn.Module | None" = None,
        transform: "Transform | None" = None,
        output_ids: Sequence[str] | None = None,
        stimuli: "Stimuli | None" = None,
    ) -> None:
        settings = settings or load_settings()
        settings = settings.changed(attention=attention) if isinstance(attention, str) else settings
        mechanism = Mechanism(settings.attention if attention is None else attention)
        source = Source(
            settings, mechanism, Model.of(settings, model, transform, output_ids), stimuli
        )
        self._start(settings, Setup(source))

    def _start(self, settings: Settings, setup: Setup) -> None:
        self.settings, self._setup, self._first_settings = settings, setup, settings
        self._warnings: list[str] = []
        self._trained: dict[tuple[CategorySet, float | None], Network] = {}

    def with_settings(self, **changes: Any) -> "Study":
        """The same study with some settings changed, or with other ``attention`` or ``stimuli``."""
        setup, source, swapped = self._setup, self._setup.source, {}
        if "stimuli" in changes:
            swapped["stimuli"] = changes.pop("stimuli")
        if "attention" in changes:
            swapped["mechanism"] = Mechanism(changes["attention"])
            if not isinstance(changes["attention"], str):
                del changes["attention"]
        if "profile" in changes:
            raise VizattnError(
                "A profile is a whole study, so it cannot be changed or swept. Make one study for "
                "each, as in Study(load_settings(profile))."
            )
        settings = self.settings.changed(**changes)
        if not changes.keys() <= LIGHT_SETTINGS | {"attention"}:
            kept = {"mechanism": source.mechanism, "stimuli": source.stimuli}
            setup = Setup(Source(settings, model=source.model.changed(settings), **kept | swapped))
        elif swapped:
            setup = setup.varied(**swapped)
        other = object.__new__(type(self))
        other._start(settings, setup)
        other._first_settings = self._first_settings
        return other

    # The frozen network

    @property
    def bank(self) -> Bank:
        """The activations that all training reads."""
        return self._setup.bank

    @property
    def source(self) -> Source:
        return self._setup.source

    @property
    def attention(self) -> str:
        """The mechanism's name."""
        return self.source.mechanism.name

    @property
    def mechanism(self) -> Any:
        """The mechanism as it was given: a name or a class."""
        return self.source.mechanism.given

    @property
    def layers(self) -> tuple[str, ...]:
        """The layers after which attention acts."""
        return self.source.layers

    @property
    def precision(self) -> str:
        """The precision of training, which the setting ``auto`` leaves to the machine."""
        return self.source.precision

    @property
    def key(self) -> str:
        """A name for the frozen model and its images, under which results can be stored."""
        return self.selection.key

    @property
    def mechanism_key(self) -> str:
        """The same for the mechanism. It is empty for a single z, whose shape says it all."""
        return "" if self.source.is_fast else self.source.mechanism_key

    @property
    def transform(self) -> "Transform":
        """The model's preprocessing, from one PIL image to a tensor. It applies no stimuli."""
        return self.source.cut.backbone.transform

    @property
    def selection(self) -> Selection:
        return self._setup.selection

    @property
    def train_labels(self) -> np.ndarray:
        """Each training image's category, as an index into ``categories.ids``."""
        return self.selection.train_labels.copy()

    @property
    def validating(self) -> np.ndarray:
        """True for each training image that is held out for validation."""
        return self.selection.validation.copy()

    @property
    def test_labels(self) -> np.ndarray:
        """Each test image's category, as an index into ``categories.ids``."""
        return self.selection.test_labels.copy()

    @property
    def baseline_logits(self) -> np.ndarray:
        """(test images, outputs), without attention."""
        return self._setup.baseline.arrays["logits"]

    @cached_property
    def baseline_predictions(self) -> np.ndarray:
        """Each test image's answer without attention, as an index into ``output_names``."""
        return read_only(self.baseline_logits.argmax(1))

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        """What the model may answer. The bank's categories come first."""
        return tuple(map(category_name, self._setup.baseline.meta["outputs"]))

    @cached_property
    def categories(self) -> Categories:
        """The bank's categories, with their accuracy and similarity."""
        representations = self._setup.baseline.arrays["representations"]
        unscored = Categories(self.bank.categories, np.empty(0), representations)
        return unscored.answering(self.baseline_predictions, self.test_labels)

    def test_photo(self, image: int) -> Path | None:
        source = self.source
        name = self.bank.test_files[self.selection.test_rows[image]]
        return source.photos.root / name if source.extracts else None

    # The same study, in trials

    def photo_trials(self, category_set: CategorySet | None = None) -> "Trials":
        """The study's photos as trials, or only one set's. Each ``target`` is a category's id.

        Their ``split`` is the one that ``train`` uses, and their h comes from the bank.
        """
        photos = self._setup.photo_trials
        if category_set is None:
            return photos
        labels = np.hstack([self.selection.train_labels, self.test_labels])
        return photos[np.isin(labels, self._here(category_set)[0].members)].settled()

    def observer(
        self, attention: Any = None, category_set: CategorySet | None = None
    ) -> "Observer":
        """An ``Observer`` with this study's model and settings, which answers among its outputs.

        With a ``category_set``, it has the seed that ``train`` gives to that set's network.
        """
        seed = self.settings.seed
        seed = seed_of(self._here(category_set)[0], seed) if category_set else seed
        return self._setup.observer(self.settings, attention, seed)

    # Category sets

    def _here(self, sets: CategorySet | Iterable[CategorySet]) -> list[CategorySet]:
        sets = [sets] if isinstance(sets, CategorySet) else sets
        return [one.named(self.bank.categories) for one in sets]

    def category_set(self, categories: Iterable[str], name: str = "custom") -> CategorySet:
        """The set of these categories, given by name or by id."""
        if not (members := Names(self.bank.categories).indices(categories)):
            raise VizattnError(f"The set {name!r} is empty. Name at least one category.")
        return CategorySet.of(name, "semantic", members).named(self.bank.categories)

    def semantic_sets(self) -> list[CategorySet]:
        """The six sets defined by WordNet ancestry, or those in the file ``sets``."""
        ids, file = self.bank.categories, self.settings.sets
        keep = self.settings.keep_present
        sets = self._noting(read_sets(file, ids, keep) if file else semantic_sets(ids))
        if not sets:
            raise NotApplicableError("None of these categories is in any of the semantic sets.")
        return sets

    def difficulty_sets(self) -> list[CategorySet]:
        """The sorted sets, easiest first, and then Algorithm 1's."""
        return self._drawn("difficulty")

    def size_sets(self) -> list[CategorySet]:
        """Algorithm 2's sets."""
        return self._drawn("size")

    def similarity_sets(self) -> list[CategorySet]:
        """Algorithm 3's sets."""
        return self._drawn("similarity")

    def thesis_sets(self) -> list[CategorySet]:
        """All four families, or three where the categories have no semantic sets."""
        drawn = [one for family in SAMPLERS for one in self._drawn(family)]
        with suppress(NotApplicableError):
            return self.semantic_sets() + drawn
        return drawn

    def _drawn(self, family: str) -> list[CategorySet]:
        def draw() -> Stored:
            sets, notes = SAMPLERS[family](self.categories, self.settings)
            return Stored({}, {"sets": [one.as_stored() for one in sets], "notes": notes})

        design = self.settings.model_dump(include=DESIGN_SETTINGS)
        key = content_key(self.selection.key, self.categories.accuracy, family, design)
        drawn = remember_with_meta("sets", key, draw).meta
        sets = [CategorySet.of(name, family, members, n) for name, _, n, members in drawn["sets"]]
        return self._noting(Design(sets, drawn["notes"]))

    def _noting(self, design: Design) -> list[CategorySet]:
        self._warnings += design.notes
        return [one.named(self.bank.categories) for one in design.sets]

    # Training

    @property
    def training(self) -> dict[str, Any]:
        """The settings that decide how a network is trained, and the shape of a single z."""
        return asdict(Recipe.of(self.settings, self.precision)) | {"z_shape": self.source.z_shape}

    def train(
        self,
        sets: Iterable[CategorySet],
        on_epoch: Callable[[list[float], list[float]], object] | None = None,
        intensity: float | None = None,
        *,
        stimuli: "Stimuli | None" = None,
        start: Network | None = None,
        images: int | None = None,
        restrict: bool = False,
    ) -> list[Network]:
        """A network for each set, in order. Only those not in the cache are trained.

        ``on_epoch(loss, val_loss)`` follows the curves. With an ``intensity``, training sees all
        images, and the set's have that share of the loss. ``stimuli`` are applied to the training
        photos. ``start`` is a network to fine-tune. ``images`` keeps so many training and
        validation images in all, drawn evenly. ``restrict`` confines the softmax to the set.
        """
        if restrict and intensity not in (None, 1):
            raise VizattnError("restrict leaves no answer for other images. Drop it, or intensity.")
        setup = self._setup if stimuli is None else self._setup.varied(stimuli=stimuli)
        start = start and Scoring(setup, start).network
        if start and start.about["attention"] != self.attention:
            raise VizattnError(
                f"start must be a network of this study's mechanism, {self.attention}."
            )
        regime = Regime(
            seed=self.settings.seed,
            intensity=None if intensity == 1 else intensity,
            images=None if images is None else int(images),
            start=start.weights if start else None,
            outputs=len(self.output_names) if restrict else None,
        )
        trained = train_networks(setup, self.settings, self._here(sets), regime, on_epoch)
        networks = score_all([Scoring(self._setup, network) for network in trained])
        if stimuli is None and not (start or images or restrict):
            self._trained |= {(one.category_set, intensity): one for one in networks}
        return networks

    def sweep(self, sets: Iterable[CategorySet], /, **values: Any) -> pd.DataFrame:
        """``table`` for each combination of these settings' values, with a column for each.

        ``attention`` may hold classes, and ``stimuli`` and ``intensity`` may be swept too. Choose
        among settings by the column ``val_loss``, which involves no test image.
        """
        sets, points = self._here(sets), grid.points(values)
        for point in points:  # a mistake in the last one shows before any training
            self.with_settings(
                **{name: one.value for name, one in point.items() if name != "intensity"}
            )

        def table(study: Study, light: dict[str, Any]) -> pd.DataFrame:
            intensity = light.pop("intensity", None)
            study = study.with_settings(**light)
            networks = study.train(sets, intensity=intensity)
            self._warnings += study.notes
            return study.table(networks).assign(
                val_loss=[n.weights.best_val_loss for n in networks]
            )

        light = LIGHT_SETTINGS | {"intensity"}
        return grid.long_table(points, light, lambda heavy: self.with_settings(**heavy), table)

    # Scores

    def scored(self, networks: Networks) -> list[Network]:
        """The networks with their answers to this study's test images. Others' are scored now."""
        return [network for network, _ in self._with_baselines(networks)]

    def table(self, networks: Networks) -> pd.DataFrame:
        """A row a network: its set's properties, and its accuracy before and after."""
        return results_table(self._with_baselines(networks), self.categories, self.test_labels)

    def _with_baselines(self, networks: Networks) -> list[tuple[Network, np.ndarray]]:
        return list(map(self._with_baseline, _listed(networks)))

    def _with_baseline(self, network: Network) -> tuple[Network, np.ndarray]:
        about, study = network.about, self
        by_hand = not about and len(network.predictions) == len(self.test_labels)
        now = content_key(network.z, dict(network.buffers), network.category_set.members)
        if by_hand or (about.get("scored_on"), about.get("answers_of")) == (
            self.selection.key,
            now,
        ):
            return network, self.baseline_predictions
        same_model = about.get("weights_key") == self.bank.source["weights_key"]
        if same_model and self.source.extracts and about["layers"] != list(self.source.layers):
            study = self.with_settings(layer=about["layers"])  # a table may hold several depths
        scoring = Scoring(study._setup, network)
        return score_all([scoring])[0], scoring.baseline_logits().argmax(1)

    def evaluate(self, networks: Networks, stimuli: "Stimuli | None" = None) -> pd.DataFrame:
        """``table``'s columns, scored now on this study's test photos, or on ``stimuli`` of them.

        The networks may come from any study with the same model and cut. Nothing is retrained.
        ``difficulty`` and the baseline are those of the images that were scored.
        """
        scorings = self._scorings(networks, stimuli)
        baselines = [one.baseline_logits().argmax(1) for one in scorings]
        scored = list(zip(score_all(scorings), baselines, strict=True))
        return results_table(scored, self.categories, self.test_labels)

    def trials(self, networks: Networks, stimuli: "Stimuli | None" = None) -> pd.DataFrame:
        """A row for each network and test image, in the order of ``test_labels``."""
        scorings = tqdm(self._scorings(networks, stimuli), "Scoring", unit="network", delay=3)
        tables = [one.trials(self.output_names) for one in scorings]
        for number, table in enumerate(tables):
            table.insert(0, "network", number)
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def logits(self, network: Network | None, stimuli: "Stimuli | None" = None) -> np.ndarray:
        """(test images, outputs), in ``output_names``' order. For ``None``, the baseline's."""
        if network is None:
            return self._shown(stimuli).baseline.arrays["logits"].copy()
        return Scoring(self._shown(stimuli), network).logits()

    def activations(
        self, network: Network | None, stimuli: "Stimuli | None" = None, layer: str | None = None
    ) -> np.ndarray:
        """Each test image's h after attention, or for ``None`` without it.

        ``layer`` is by default the last place of attention. The result is
        ``(images, *positions, channels)``, with one position where the study pools h.
        """
        observer, setup, pooled = self._in_place(self._shown(stimuli), network)
        return observer.activations(setup.test_trials, layer=layer, pooled=pooled)

    def to_torch(self, network: Network | None) -> "nn.Module":
        """A frozen module on the CPU, from ``transform``'s pixels to ``output_names``' logits."""
        observer, setup, _ = self._in_place(self._setup, network)
        return observer.to_torch(setup.test_trials)

    def _in_place(self, setup: Setup, network: Network | None) -> "tuple[Observer, Setup, bool]":
        """A network as an observer, the setup that has its h, and whether that is pooled."""
        if network is None:
            return setup.observer(self.settings), setup, setup.source.pooled
        scoring = Scoring(setup, network)
        return scoring.observer(), scoring.setup, scoring.about["pooled"]

    def _shown(self, stimuli: "Stimuli | None") -> Setup:
        """Only the test photos are extracted."""
        return (
            self._setup if stimuli is None else self._setup.varied(stimuli=stimuli, test_only=True)
        )

    def _scorings(self, networks: Networks, stimuli: "Stimuli | None") -> list[Scoring]:
        setup = self._shown(stimuli)
        return [Scoring(setup, network) for network in _listed(networks)]

    # What a reader should know

    @property
    def notes(self) -> list[str]:
        """Warnings on the images, and on the sets drawn and the networks trained so far."""
        notes = [*self.bank.notes, *self.selection.notes(), *self._warnings]
        notes += training_notes(list(self._trained.values()), self.settings.max_epochs)
        if self._setup.baseline.meta["own_head"]:
            notes.append(
                "The model does not know all these categories, so a linear last layer was fitted "
                "on the training images and then frozen."
            )
        if self.source.may_hold_tf32:
            notes.append(
                "An earlier release extracted this bank. If it did so on this GPU, its "
                "convolutions were rounded to TF32, which keeps about three digits. For true "
                "float32, run the study with VIZATTN_CACHE set to an empty folder."
            )
        if self.settings.weights == Path("random") and not self.source.model.own:
            notes.append("The weights are random. This run tests the code, and finds nothing.")
        return list(dict.fromkeys(notes))

    def describe(self) -> dict[str, str]:
        """The ``model``, the ``images`` and any ``changes`` of settings, for ``Chapter.record``."""
        made, selection, name = self.bank.source, self.selection, self.attention
        if z_shape := self.source.z_shape:
            kind = "a weight a channel" if name == "channel" else "element-wise"
            attention = f"z is {kind} ({'×'.join(map(str, z_shape))})"
        else:
            attention = f"attention is {name}"
        top1 = (self.baseline_predictions == self.test_labels).mean()
        first, now = (one.model_dump(mode="json") for one in (self._first_settings, self.settings))
        changes = {name: value for name, value in now.items() if value != first[name]}
        shown = f", shown as {made['stimuli']}" if "stimuli" in made else ""
        return {
            "model": f"{made['backbone']} at {made['image_size']} px, cut after "
            f"{' and '.join(self.source.layers)}; {attention}; "
            f"{len(self.output_names):,} outputs; baseline top-1 {top1:.3f}",
            "images": f"{len(self.bank.categories):,} categories, {len(selection.train_rows):,} "
            f"training and {len(selection.test_rows):,} test images{shown}",
        } | ({"changes": json.dumps(changes)} if changes else {})


def _listed(networks: Networks) -> list[Network]:
    return [networks] if isinstance(networks, Network) else list(networks)
