"""Trials as numbers: for each, a display's h, a cue for attention, and what the task must know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vizattn_core.engine.activations import Activations

Columns = Mapping[str, np.ndarray]  # each has a row for each trial
NEUTRAL_IMAGE = "#neutral image"  # a hidden cue: whether the trial has no cue image


class Batch(NamedTuple):
    h: Tensor  # (trials, *positions, channels)
    cue: dict[str, Tensor]  # for the mechanism
    trial: dict[str, Tensor]  # for the task


@dataclass(frozen=True, eq=False)
class EncodedTrials:
    """Trials point into `activations`, so a display's h is held once however often it is shown."""

    activations: Activations
    displays: np.ndarray  # each trial's row of `activations`
    columns: Columns = field(default_factory=dict)
    cues: Columns = field(default_factory=dict)
    cue_images: Activations | None = None  # `cues["image"]` then holds rows of these
    names: np.ndarray | None = None  # how an error refers to each trial

    def __len__(self) -> int:
        return len(self.displays)

    def only(self, rows: np.ndarray) -> "EncodedTrials":
        return replace(
            self,
            displays=self.displays[rows],
            columns={name: values[rows] for name, values in self.columns.items()},
            cues={name: values[rows] for name, values in self.cues.items()},
            names=None if self.names is None else self.names[rows],
        )

    def batch(self, rows: Tensor) -> Batch:
        """Place `rows` with `activations.rows`."""
        displays, cues, columns = self._tensors
        cue = _some(cues, rows)
        if self.cue_images:
            cue["image"] = self.cue_images.h(cue["image"]).float()
        if NEUTRAL_IMAGE in cue:
            cue["image"].flatten(1).masked_fill_(cue[NEUTRAL_IMAGE][:, None], 0)
        h = self.activations.h(displays.index_select(0, rows)).float()
        return Batch(h, cue, _some(columns, rows))

    def batches(self, rows: Tensor) -> list[Batch]:
        """These trials, in one batch for each shape of h."""
        return [self.batch(rows)]

    def parts_held(self) -> list[Activations]:
        """Each store of h that these trials read."""
        return [self.activations, self.cue_images] if self.cue_images else [self.activations]

    @cached_property
    def _tensors(self) -> tuple[Tensor, dict[str, Tensor], dict[str, Tensor]]:
        cues, columns = (tensors(one, self.activations.device) for one in (self.cues, self.columns))
        if self.cue_images:
            cues["image"] = self.cue_images.rows(self.cues["image"])
        return self.activations.rows(self.displays), cues, columns


@dataclass(frozen=True, eq=False)
class MixedTrials(EncodedTrials):
    """Trials to train on whose h differ in shape. They are numbered through `parts` in turn."""

    parts: Sequence[EncodedTrials] = ()

    @classmethod
    def of(cls, parts: Sequence[EncodedTrials]) -> "MixedTrials":
        return cls(parts[0].activations, np.hstack([part.displays for part in parts]), parts=parts)

    def parts_held(self) -> list[Activations]:
        return [held for part in self.parts for held in part.parts_held()]

    def batches(self, rows: Tensor) -> list[Batch]:
        found, numbers = [], rows.cpu().numpy()
        for part in self.parts:
            own = numbers[(numbers >= 0) & (numbers < len(part))]
            if len(own):
                found.append(part.batch(part.activations.rows(own)))
            numbers = numbers - len(part)
        return found


def _some(columns: Mapping[str, Tensor], rows: Tensor) -> dict[str, Tensor]:
    """On a CPU, index_select is several times as fast. It cannot take rows from another device."""
    return {
        name: values.index_select(0, rows) if values.is_cpu and rows.is_cpu else values[rows]
        for name, values in columns.items()
    }


def tensors(columns: Columns, device: torch.device) -> dict[str, Tensor]:
    """Fractions become float32, as h is. Whole numbers and truth values keep their type."""
    found = {name: torch.tensor(values) for name, values in columns.items()}
    return {
        name: (values.float() if values.is_floating_point() else values).to(device)
        for name, values in found.items()
    }
