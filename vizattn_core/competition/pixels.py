"""Displays of real pixels for each set, through the study's own stimuli and extractor."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from vizattn_core.competition.contest import in_precision
from vizattn_core.competition.design import Pool, Scenes, Search
from vizattn_core.data.bank import MANIFEST
from vizattn_core.data.displays import Displays
from vizattn_core.data.extract import Extractor, Loaded
from vizattn_core.data.folders import Photo
from vizattn_core.errors import NotApplicableError
from vizattn_core.sets import CategorySet
from vizattn_core.stimuli import Stimulus
from vizattn_core.storage import load_arrays
from vizattn_core.study import Study


class Pixels:
    """Shows the photos of a study that has them. Distractors are never of the target's set."""

    def __init__(self, study: Study) -> None:
        self.study, self.photos = study, study.source.photos

    @cached_property
    def readable(self) -> dict[str, list[Photo]]:
        """By split, in the order of the bank's rows."""
        skipped = set(load_arrays(self.study.bank.path / MANIFEST, "bank").meta["skipped"])
        splits = {"train": self.photos.train, "test": self.photos.test}
        return {
            split: [photo for photo in photos if self.photos.name(photo) not in skipped]
            for split, photos in splits.items()
        }

    def real(self, chosen: CategorySet, stimulus: Stimulus, extractor: Extractor) -> Search:
        """As `extractor` sees the displays."""
        extractor = replace(extractor, displays=self._displays(chosen, stimulus))

        def activations(loaded: Sequence[Loaded]) -> np.ndarray:
            with in_precision(extractor.device, self.study.source.precision):
                return extractor.activations(torch.stack([one.pixels for one in loaded]))

        def scenes(split: str, rows: np.ndarray) -> Scenes:
            loaded = [extractor.load(self.readable[split][row], split) for row in rows]
            labels = np.array([one.label for one in loaded])
            places = np.array([one.display[-1] if one.display else 0 for one in loaded])
            return Scenes(activations(loaded).__getitem__, labels, places)

        return Search(chosen, *(scenes(*part) for part in self._targets(chosen)))

    def composed(self, chosen: CategorySet, stimulus: Stimulus, pools: dict[str, Pool]) -> Search:
        """The very photos of `real`'s displays, each as it is seen alone in `pools`."""
        displays = self._displays(chosen, stimulus)

        def scenes(split: str, rows: np.ndarray) -> Scenes:
            photos = self.readable[split]
            row_of = {self.photos.name(photo): row for row, photo in enumerate(photos)}
            shown = [displays.show(photos[row], split) for row in rows]
            others = [[row_of[name] for name in one.distractors] for one in shown]
            places = np.array([one.place for one in shown])
            return pools[split].scenes(np.column_stack([rows, others]), places)

        return Search(chosen, *(scenes(*part) for part in self._targets(chosen)))

    def _displays(self, chosen: CategorySet, stimulus: Stimulus) -> Displays:
        outside = set(range(len(self.photos.categories))) - set(chosen.members)
        return Displays(stimulus, self.photos, outside)

    def _targets(self, chosen: CategorySet) -> list[tuple[str, np.ndarray]]:
        """The split and rows of the set's training, validation and test photos."""
        selection = self.study.selection
        inside = np.isin(selection.train_labels, chosen.members)
        if not (inside & selection.validation).any():
            raise NotApplicableError(
                "It needs two training photos of each category, so that one can validate."
            )
        return [
            ("train", np.flatnonzero(inside & ~selection.validation)),
            ("train", np.flatnonzero(inside & selection.validation)),
            ("test", np.flatnonzero(np.isin(selection.test_labels, chosen.members))),
        ]
