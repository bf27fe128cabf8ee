"""The costly parts that a study's observers share, each made on first use."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vizattn_core.data.bank import Bank
from vizattn_core.data.mechanism import Mechanism
from vizattn_core.data.model import Model
from vizattn_core.data.pictures import Picture
from vizattn_core.engine.recipe import Learned
from vizattn_core.settings import Settings
from vizattn_core.storage import Arrays, Stored, remember_with_meta
from vizattn_core.study import earlier
from vizattn_core.study.networks import Network
from vizattn_core.study.selection import Selection
from vizattn_core.study.source import Source
from vizattn_core.trials import Trials
from vizattn_core.trials.displays import BankPhotos, BankReader, Pictures

if TYPE_CHECKING:
    from vizattn_core.engine.tasks import Task
    from vizattn_core.observer import Observer


class Setup:
    """`clean` is the setup of the same photos without stimuli, on which a read-out is fitted."""

    def __init__(self, source: Source, clean: "Setup | None" = None) -> None:
        self.source, self._clean = source, clean
        if source.stimuli is not None and not clean:
            self._clean = self.varied(stimuli=None)

    def varied(self, **changes: Any) -> "Setup":
        other = self.source.varied(**changes)
        return Setup(other, None if other.stimuli is None else self._clean or self)

    @cached_property
    def with_positions(self) -> "Setup":
        return self.varied(mechanism=Mechanism("element"), test_only=self.source.test_only)

    @property
    def bank(self) -> Bank:
        return self.source.bank

    @cached_property
    def selection(self) -> Selection:
        if self._clean and self.fits_readout:
            return self.source.selection(self._clean.selection.train_key)
        return self.source.selection()

    @cached_property
    def baseline(self) -> Stored:
        def compute() -> Stored:
            frozen, photos = self.observer(self.source.settings), self.photo_trials
            arrays = {"logits": frozen.logits(photos)}
            if not self.source.test_only:
                learned_from = frozen._prepared(photos[photos.splits != "test"], None)
                arrays["representations"] = learned_from.mean_features(self.selection.train_labels)
            return Stored(arrays, {"outputs": self.output_ids, "own_head": self.fits_readout})

        stored = remember_with_meta("baseline", self.selection.key, compute)
        for array in stored.arrays.values():
            array.setflags(write=False)  # every table is computed from them
        return stored

    # The model

    @cached_property
    def fits_readout(self) -> bool:
        return not set(self.bank.categories) <= set(self.source.model.output_ids)

    @cached_property
    def output_ids(self) -> tuple[str, ...]:
        """What the model may answer. The bank's categories come first, so labels index outputs."""
        categories, known = self.bank.categories, self.source.model.output_ids
        if self.fits_readout or self.source.settings.outputs == "present":
            return categories
        return (*categories, *sorted(set(known) - set(categories)))

    @cached_property
    def readout(self) -> Arrays:
        """The last layer that is fitted where the model does not know the categories."""
        from vizattn_core.observer.fitting import fit_all

        if self._clean:
            return self._clean.readout
        if stored := earlier.readout(self.selection):
            return stored
        # The read-out needs no recipe, so none of the study's may become part of its key.
        frozen = self.observer(Settings(), model=self.source.model)
        (learned,) = fit_all([frozen._training(self.photo_trials, new_ids=self.bank.categories)])
        return dict(learned.readout)

    @cached_property
    def model(self) -> Model:
        """The model, with this study's outputs."""
        readout = self.readout if self.fits_readout else None
        rounds = self.bank.source.get("precision") == "bfloat16" == self.source.precision
        return self.source.model.answering(self.output_ids, readout, rounds)

    def observer(
        self,
        settings: Settings,
        attention: Any = None,
        seed: int | None = None,
        task: "Task | None" = None,
        model: Model | None = None,
        learned: Learned | None = None,
    ) -> "Observer":
        """`learned` is a network's weights, which the caller has found to belong here."""
        from vizattn_core.engine.tasks import Classify
        from vizattn_core.observer import Observer, record

        own = {"seed": settings.seed if seed is None else seed, "precision": self.source.precision}
        settings, task = settings.model_copy(update=own), task or Classify(among="all")
        observer = Observer(settings, attention, task, model=model or self.model)
        observer.learned = learned and replace(record.read(learned), readout={})
        return observer

    def placed(self, network: Network, about: Mapping[str, Any] | None = None) -> Network:
        """A network of this study, with all that another study must know to run it."""
        mechanism = self.source.mechanism
        return replace(
            network,
            about=self._placement | dict(about or {}),
            readout=self.readout if self.baseline.meta["own_head"] else {},
            attention=None if mechanism.is_built_in else mechanism.given,
        )

    @property
    def _placement(self) -> dict[str, Any]:
        source, made = self.source, self.bank.source
        mechanism, shapes, layers = source.mechanism, source.shapes, source.layers
        shown = ("backbone", "weights_key", "image_size", "preprocessing")
        return {name: made[name] for name in shown} | {
            "attention": mechanism.name,
            "layers": list(layers),
            "shapes": shapes,
            "pooled": made["pooled"] if source.is_fast else source.pooled,
            "parameters": mechanism.parameters(shapes, layers),
            "signature": None if mechanism.is_built_in else mechanism.signature(shapes),
            "categories": self.bank.categories,
        }

    # The photos

    @cached_property
    def photo_trials(self) -> Trials:
        """A trial for each training photo, and then for each test photo."""
        source, bank, selection = self.source, self.bank, self.selection
        names, root, pictures = [f"train/{row}" for row in range(len(bank.train))], Path(), None
        if source.extracts:
            every, root = map(source.photos.name, source.photos.train), source.photos.root
            names = [name for name in every if name not in bank.skipped]
        files = [names[row] for row in selection.train_rows]
        files += [bank.test_files[row] for row in selection.test_rows]
        if source.extracts and source.stimuli is None:
            pictures = Pictures([Picture.of_file(root / name) for name in files])
        labels = np.hstack([selection.train_labels, selection.test_labels])
        splits = np.where(selection.validation, "val", "train").tolist()
        splits += ["test"] * len(selection.test_rows)
        targets = np.array(bank.categories)[labels]
        table = pd.DataFrame({"file": files, "target": targets, "split": splits})
        repair = source.repaired if source.extracts else None
        reader = BankReader(bank, selection.train_rows, selection.test_rows, repair)
        photos = BankPhotos(reader, bank.source | source.model.source, pictures)
        return Trials.of_displays(table, photos, root)

    @cached_property
    def test_trials(self) -> Trials:
        return self.photo_trials[len(self.selection.train_rows) :]
