"""The costly parts that a study's networks share, each made on first use."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from vizattn_core.data.bank import Bank
from vizattn_core.errors import DamagedFileError, VizattnError
from vizattn_core.storage import Arrays, Stored, cache_path, recall, remember, remember_with_meta
from vizattn_core.study.mechanism import Mechanism
from vizattn_core.study.own_head import fit_linear_head
from vizattn_core.study.selection import Selection
from vizattn_core.study.source import Source

if TYPE_CHECKING:
    from vizattn_core.attention.images import Images
    from vizattn_core.study.frozen import Attending, Frozen


class Setup:
    """`clean` is the setup of the same photos without stimuli, on which a read-out is fitted."""

    def __init__(self, source: Source, clean: "Setup | None" = None) -> None:
        self.source, self._clean = source, clean
        if source.stimuli is not None and not clean:
            self._clean = self.varied(stimuli=None)

    def varied(self, **changes: Any) -> "Setup":
        """The same photos and model, with another `mechanism` or `stimuli`, or `test_only`."""
        source = self.source
        same = {"mechanism": source.mechanism, "stimuli": source.stimuli, "test_only": False}
        other = Source(source.settings, model=source.model, twin=source, **same | changes)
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
            arrays = self.frozen.baseline(0 if self.source.test_only else len(self.bank.categories))
            return Stored(arrays, {"outputs": self.output_ids, "own_head": self.fits_readout})

        return remember_with_meta("baseline", self.selection.key, compute)

    # The head

    @cached_property
    def fits_readout(self) -> bool:
        known, outputs = self.source.cut.backbone.output_ids, self.source.cut.head.last.out_features
        if known and len(known) != outputs:
            raise VizattnError(
                f"output_ids has {len(known)} ids, and the model {outputs} outputs. Give one for "
                "each, in order."
            )
        return not set(self.bank.categories) <= set(known)

    @cached_property
    def output_ids(self) -> tuple[str, ...]:
        """What the model may answer. The bank's categories come first, so labels index outputs."""
        categories, known = self.bank.categories, self.source.cut.backbone.output_ids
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
            from vizattn_core.attention.scores import through

            if released := recall(cache_path("head", selection.key), "head"):  # 1.0.0's key
                return released.arrays
            neck = self.source.cut.head.neck.to(self.source.device)
            features = through(neck, self.images("train")).numpy()
            return fit_linear_head(features, selection.train_labels, selection.validation)

        return remember("head", selection.train_key, fit)

    @cached_property
    def frozen(self) -> "Frozen":
        return self.frozen_with(self.readout if self.fits_readout else None)

    def frozen_with(self, readout: Arrays | None) -> "Frozen":
        import torch

        from vizattn_core.data.head import Head
        from vizattn_core.study.frozen import Frozen

        cut = self.source.cut
        if readout:
            head = Head(
                cut.head.neck, torch.tensor(readout["weight"]), torch.tensor(readout["bias"])
            )
        else:
            index = {id: i for i, id in enumerate(cut.backbone.output_ids)}
            head = cut.head.with_outputs([index[id] for id in self.output_ids])
        return Frozen(head.to(self.source.device), self.images)

    @property
    def attending(self) -> "Attending":
        from vizattn_core.study.frozen import Attending

        return Attending(self.source.mechanism, self.source.shapes, self.source.pooled)

    # The images

    @cached_property
    def _images(self) -> "dict[str, Images]":
        return {}

    def images(self, split: str) -> "Images":
        from vizattn_core.attention.images import Images

        if split not in self._images:
            source, rows = self.source, getattr(self.selection, f"{split}_rows")
            self._images[split] = Images(
                lambda some: self._take(split, rows[some]),
                getattr(self.selection, f"{split}_labels"),
                source.device,
                pooled=source.pooled,
                hold=not source.settings.scheduler,  # Dask's workers will need the GPU's memory
            )
        return self._images[split]

    def _take(self, split: str, rows: np.ndarray) -> np.ndarray:
        try:
            return getattr(self.bank, split).take(rows)
        except DamagedFileError as error:
            if not self.source.extracts:
                raise VizattnError(f"{error} Make the bank again with vizattn extract.") from None
        self.source.bank = self.source.extract(recheck=True)
        return getattr(self.bank, split).take(rows)
