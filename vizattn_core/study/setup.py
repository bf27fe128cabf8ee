"""The costly parts that a study's networks share, each made on first use."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vizattn_core.data.bank import Bank
from vizattn_core.data.mechanism import Mechanism
from vizattn_core.data.model import Model
from vizattn_core.errors import DamagedFileError, VizattnError
from vizattn_core.storage import Arrays, Stored, cache_path, recall, remember, remember_with_meta
from vizattn_core.study.selection import Selection
from vizattn_core.study.source import Source

if TYPE_CHECKING:
    from vizattn_core.study.frozen import Attending, Frozen, Images
    from vizattn_core.trials import Trials


class Setup:
    """`clean` is the setup of the same photos without stimuli, on which a read-out is fitted."""

    def __init__(self, source: Source, clean: "Setup | None" = None) -> None:
        self.source, self._clean = source, clean
        self._images: dict[tuple[str, bool], Images] = {}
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
            arrays = {"logits": self.frozen.logits(self.frozen.without_attention)}
            if not self.source.test_only:
                arrays["representations"] = self.frozen.representations()
            return Stored(arrays, {"outputs": self.output_ids, "own_head": self.fits_readout})

        stored = remember_with_meta("baseline", self.selection.key, compute)
        for array in stored.arrays.values():
            array.setflags(write=False)  # every table is computed from them
        return stored

    # The head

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
        if self._clean:
            return self._clean.readout
        selection = self.selection

        def fit() -> Arrays:
            from vizattn_core.engine.readout import fit_readout
            from vizattn_core.engine.tasks import Classify

            if released := recall(cache_path("head", selection.key), "head"):  # 1.0.0's key
                return released.arrays
            trials, held = self.images("train", self.source.pooled).trials, selection.validation
            train, validation = (np.flatnonzero(r) for r in (~held, held if held.any() else ~held))
            neck, outputs = self.source.model.head.neck, len(self.bank.categories)
            return fit_readout(
                neck, Classify(), outputs, trials.only(train), trials.only(validation)
            )

        return remember("head", selection.train_key, fit)

    @cached_property
    def model(self) -> Model:
        """The model, with this study's outputs."""
        readout = self.readout if self.fits_readout else None
        rounds = self.bank.source.get("precision") == "bfloat16" == self.source.precision
        return self.source.model.answering(self.output_ids, readout, rounds)

    @cached_property
    def frozen(self) -> "Frozen":
        return self.frozen_with(None)

    def frozen_with(self, readout: Arrays | None) -> "Frozen":
        from vizattn_core.study.frozen import Frozen

        model = self.source.model.answering(self.output_ids, readout) if readout else self.model
        return Frozen(model.head, self.images, self.source.pooled)

    @property
    def attending(self) -> "Attending":
        from vizattn_core.study.frozen import Attending

        return Attending(self.source.mechanism, self.source.shapes, self.source.pooled)

    # The images

    def images(self, split: str, pooled: bool) -> "Images":
        from vizattn_core.study.frozen import Images

        if (split, pooled) not in self._images:
            source, rows = self.source, getattr(self.selection, f"{split}_rows")
            hold = not source.settings.scheduler  # Dask's workers will need the GPU's memory
            images = Images(
                lambda some: self._take(split, rows[some]),
                len(rows),
                source.model.device,
                pooled,
                hold,
            )
            files = np.array(self.bank.test_files)[rows] if split == "test" else None
            labels = getattr(self.selection, f"{split}_labels")
            self._images[split, pooled] = images.labelled(labels, files)
        return self._images[split, pooled]

    def _take(self, split: str, rows: np.ndarray) -> np.ndarray:
        try:
            return getattr(self.bank, split).take(rows)
        except DamagedFileError as error:
            if not self.source.extracts:
                raise VizattnError(f"{error} Make the bank again with vizattn extract.") from None
        self.source.bank = self.source.extract(recheck=True)
        return getattr(self.bank, split).take(rows)

    @cached_property
    def photo_trials(self) -> "Trials":
        """A trial for each training photo, and then for each test photo."""
        from vizattn_core.data.pictures import Picture
        from vizattn_core.trials import Trials
        from vizattn_core.trials.displays import BankPhotos, Pictures

        source, bank, selection = self.source, self.bank, self.selection
        rows, trained = (
            np.hstack([selection.train_rows, selection.test_rows]),
            len(selection.train_rows),
        )

        def read(numbers: np.ndarray) -> np.ndarray:
            parts = {"train": numbers < trained, "test": numbers >= trained}
            found = {
                split: self._take(split, rows[numbers[some]])
                for split, some in parts.items()
                if some.any()
            }
            h = np.empty((len(numbers), *bank.shape), next(iter(found.values())).dtype)
            for split, values in found.items():
                h[parts[split]] = values
            return h

        names, root, pictures = [f"train/{row}" for row in range(len(bank.train))], Path(), None
        if source.extracts:
            every, root = map(source.photos.name, source.photos.train), source.photos.root
            names = [name for name in every if name not in bank.skipped]
        files = [
            *np.array(names)[selection.train_rows],
            *np.array(bank.test_files)[selection.test_rows],
        ]
        if source.extracts and source.stimuli is None:
            pictures = Pictures([Picture.of_file(root / name) for name in files])
        labels = np.hstack([selection.train_labels, selection.test_labels])
        splits = [
            *np.where(selection.validation, "val", "train"),
            *["test"] * len(selection.test_rows),
        ]
        table = pd.DataFrame(
            {"file": files, "target": np.array(bank.categories)[labels], "split": splits}
        )
        made = bank.source | (
            {"code_key": source.model.source["code_key"]} if source.model.own else {}
        )
        photos = BankPhotos(len(table), read, made, pictures, packed=bank.path.is_file())
        return Trials.of_displays(table, photos, root)
