"""The estimator that users hold: `fit` it on trials, and `run` it on trials."""

import copy
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from PIL import Image
from torch import nn

from vizattn_core.data.frames import Transform, as_seen
from vizattn_core.data.mechanism import Mechanism
from vizattn_core.data.model import Model
from vizattn_core.data.names import is_doubtful
from vizattn_core.engine import run as engine
from vizattn_core.engine.fit import OnEpoch
from vizattn_core.engine.model import WholeModel
from vizattn_core.engine.recipe import Learned
from vizattn_core.engine.state import copy_of
from vizattn_core.engine.tasks import Classify, Task
from vizattn_core.errors import VizattnError
from vizattn_core.observer import encoding, record
from vizattn_core.observer.describing import how_shown
from vizattn_core.observer.fitting import fit_all
from vizattn_core.observer.prepared import PreparedTrials
from vizattn_core.observer.training import Training
from vizattn_core.settings import Settings, load_settings
from vizattn_core.trials import Trials

PARTS = ("attention", "readout", "bias")  # that can learn


class Observer:
    """A frozen model, a mechanism of attention and a task.

    ``attention`` is a mechanism's class, an instance that you set by hand, or a built-in's name.
    With several layers it may be a list, of one for each. Without it, this is the frozen model.
    ``task`` is ``Classify()`` by default. ``model``, ``transform`` and ``output_ids`` are as for
    ``Study``.

    Unless the settings say otherwise, the model gets each display whole and undistorted: in its
    own shape if the model can take that, and padded with grey if not. ``seen`` shows the result.

    ``learns`` says what ``fit`` trains: ``"attention"``, the last layer (``"readout"``), only that
    layer's ``"bias"``, or a list of these. ``learned`` then holds the result.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        attention: Any = None,
        task: Task | None = None,
        *,
        learns: str | Sequence[str] = "attention",
        model: "nn.Module | Model | None" = None,
        transform: Transform | None = None,
        output_ids: Sequence[str] | None = None,
    ) -> None:
        self.settings = settings or load_settings("photos")
        if not isinstance(model, Model):
            model = Model.of(self.settings, model, transform, output_ids, for_displays=True)
        if task is not None and not isinstance(task, Task):
            raise VizattnError("task takes an instance of Task, such as Classify() or Detect().")
        self.learns = (learns,) if isinstance(learns, str) else tuple(learns)
        if not set(self.learns) <= set(PARTS):
            raise VizattnError(f"learns cannot be {learns!r}. It is {', '.join(PARTS)}, or a list.")
        attention = copy_of(attention) if isinstance(attention, nn.Module) else attention
        self._model, self._mechanism = model, attention
        if not isinstance(attention, Mechanism):
            self._mechanism = Mechanism(attention)
        self._task = copy.deepcopy(task or Classify())  # as given; `learned` has its threshold
        self.learned: Learned | None = None
        self._start: Learned | None = None  # what the mechanism was put in front of

    @property
    def task(self) -> Task:
        """A copy of the task, with any threshold that was learned."""
        return _as_learned(self._task, self.learned)

    def __repr__(self) -> str:
        state = "fitted" if self.learned else "not fitted"
        return (
            f"Observer(attention={self._mechanism.name}, task={type(self.task).__name__}; {state})"
        )

    def with_settings(self, **changes: Any) -> "Observer":
        """A copy with other settings, or another ``attention``, ``task`` or ``learns``.

        It keeps all that was learned, or none of it if the model or its input changes. Another
        mechanism starts untrained, in front of any read-out that was learned, or of what an
        observer without attention learned. Another task brings its own threshold.
        """
        parts = {"attention": self._mechanism.given, "task": self._task, "learns": self.learns}
        given = {name: changes.pop(name) for name in list(changes) if name in parts}
        settings = self.settings.changed(**changes)
        other = Observer(settings, model=self._model.changed(settings), **parts | given)
        if not (self.learned and other._model.sees_as(self._model)):
            return other
        other.learned, other._start = self.learned, self._start
        if given.get("attention", parts["attention"]) is not parts["attention"]:
            other.learned = other._start = record.behind(self.learned, other._mechanism.name)
        if "task" in given:
            numbers = {"task": record.task_numbers(other._task), "calibrated": False}
            other.learned, other._start = (
                one and replace(one, about=dict(one.about) | numbers)
                for one in (other.learned, other._start)
            )
        return other

    def fit(
        self, trials: Trials, warm_start: bool = False, on_epoch: OnEpoch | None = None
    ) -> Self:
        """Train on the trials whose ``split`` is train, until those of val stop improving.

        With ``warm_start``, training goes on from what was learned before. ``on_epoch(loss,
        val_loss)`` follows the curves.

        What is learned is stored in the cache, so the same fit is done only once. Any change to the
        trials, the settings or the code of the mechanism or the task makes it another fit. With the
        setting ``scheduler``, and no ``on_epoch``, training runs on Dask.
        """
        fit_together([self], [trials], warm_start, on_epoch)
        return self

    def run(self, trials: Trials, split: str | None = "test") -> pd.DataFrame:
        """Answer the trials of this ``split``, or all of them for ``None``.

        The result is a DataFrame with your columns and the task's, such as ``answer`` and
        ``correct``. If a target has a name such as ``mouse``, which is short for one of several
        things, ``sense`` says which the model took it for.
        """
        prepared, fitted = self._prepared(trials, split), self.learned.about if self.learned else {}
        task = encoding.prepared(self.task, trials, self.output_ids, fitted.get("answers", ()))
        parts = [
            engine.run(network, task, encoded, prepared.seed_of(group))
            for group, (network, encoded) in enumerate(prepared.ready(task))
        ]
        answers = {
            name: prepared.in_order([part[name] for part in parts], prepared.pooled)
            for name in parts[0]
        }
        table = prepared.trials.table
        senses = encoding.senses_taken(task, trials, self.output_ids)
        if any(is_doubtful(target, self.output_ids) for target in senses):
            answers["sense"] = table["target"].map(senses).fillna("").to_numpy(object)
        if taken := [name for name in answers if name in table]:
            renamed = {name: f"your_{name}" for name in taken}
            if set(renamed.values()) & set(table):
                raise VizattnError(f"The trial list has the result's column {taken[0]}. Rename it.")
            told = ", ".join(f"{name} is now {new}" for name, new in renamed.items())
            warnings.warn(f"The result has columns of the list's names, so {told}.", stacklevel=2)
            table = table.rename(columns=renamed)
        table = table.assign(**answers)
        table.attrs["senses"] = senses
        return table

    def logits(self, trials: Trials, split: str | None = "test") -> np.ndarray:
        """(trials, outputs), for all of ``output_ids``, whatever the task."""
        prepared = self._prepared(trials, split)
        parts = [
            engine.logits(network, encoded, prepared.seed_of(group))
            for group, (network, encoded) in enumerate(prepared.ready())
        ]
        return prepared.in_order(parts, prepared.pooled)

    def activations(
        self,
        trials: Trials,
        split: str | None = "test",
        layer: str | None = None,
        attended: bool = True,
        pooled: bool = False,
    ) -> np.ndarray:
        """Each trial's h, as (trials, rows, columns, channels).

        It is taken after attention or, if not ``attended``, before. ``layer`` is one of ``layers``,
        and by default the last. ``pooled`` averages over the positions, and leaves one. Where the
        displays differ in shape, the smaller grids are filled with zeros, below and on the right.
        """
        if layer not in (None, *self.layers):
            raise VizattnError(f"There is no attention after {layer!r}, only after {self.layers}.")
        prepared, place = self._prepared(trials, split), self.layers.index(layer or self.layers[-1])
        mean_will_do = prepared.pooled and pooled
        groups = zip(prepared.groups(mean_will_do), prepared.encoded(mean_will_do), strict=True)
        parts = []
        for group, (shapes, encoded) in enumerate(groups):
            network = prepared.network(
                prepared.head, prepared.shapes if prepared.pooled else shapes
            )
            seed = prepared.seed_of(group)
            parts.append(engine.activations(network, encoded, place, attended, pooled, seed))
        return prepared.in_order(parts, mean_will_do)

    def seen(self, trials: Trials, row: int = 0) -> Image.Image:
        """The display of this row, counted from 0, as the model gets it."""
        prepared = self._prepared(trials[row], None)
        if not prepared.has_pixels:
            raise VizattnError("The model gets these displays as features, and not as an image.")
        frame = prepared.frames[0] if prepared.frames else None
        return as_seen(self._model.transform_at(frame), trials.image(row))

    @property
    def make(self) -> Callable[[tuple[int, ...]], nn.Module]:
        """A function from the shape of h to a new, untrained copy of the mechanism."""
        return self._mechanism.make

    def key(self, trials: Trials) -> str:
        """A name for this model and untrained mechanism, under which results can be stored.

        It changes when the mechanism's code does, or what that does on the first of these trials.
        """
        return self._prepared(trials[:2], None).key()

    def _prepared(self, trials: Trials, split: str | None) -> PreparedTrials:
        if not isinstance(trials, Trials):
            raise VizattnError(
                "An observer takes Trials. Make them with Trials(table, root=FOLDER)."
            )
        if not len(chosen := trials if split is None else trials[trials.splits == split]):
            raise VizattnError(f"No trial's split is {split}. To run them all, give split=None.")
        return PreparedTrials(self._model, self._mechanism, self.settings, self.learned, chosen)

    def _training(self, trials: Trials, warm_start: bool = False, **options: Any) -> Training:
        start = self.learned if warm_start else self._start
        whole = PreparedTrials(self._model, self._mechanism, self.settings, start, trials)
        return Training(whole, _as_learned(self._task, start), self.learns, **options)

    # The model

    @property
    def layers(self) -> tuple[str, ...]:
        """The layers after which attention acts."""
        return self._model.outline.layers

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The shape of h after each of those, for a square display."""
        return [tuple(example.shape[1:]) for example in self._model.outline.examples]

    @property
    def averages(self) -> bool:
        """Whether all that follows attention is a mean over positions and one linear layer."""
        return self._model.outline.head.pools

    @property
    def head(self) -> nn.Module:
        """A copy of the frozen layers after attention: ``head(h)`` gives a logit for each output.

        ``head.last`` is its last linear layer, with any read-out that was learned.
        """
        return copy_of(record.head(self.learned, self._model))

    @property
    def output_ids(self) -> tuple[str, ...]:
        """The category that each output means."""
        return record.output_ids(self.learned, self._model)

    def describe(self, trials: Trials | None = None) -> dict[str, Any]:
        """The model, its weights' checksum, the mechanism, the task, and how displays are shown.

        With ``trials``, that is said of their displays.
        """
        weights, prepared = self.settings.weights, trials and self._prepared(trials, None)
        about = {"weights": weights and weights.name, "own_model": bool(self._model.own)}
        names = {"attention": self._mechanism.name, "task": type(self._task).__name__}
        shown = how_shown(self._model, self.settings.precision, self.learned, prepared or None)
        return self._model.source | {"layers": list(self.layers)} | about | names | shown

    @property
    def transform(self) -> Transform:
        """The model's preprocessing, from one PIL image to a tensor."""
        model, frame = self._model, record.frame(self.learned)
        if not model.adapts:
            return model.cut.backbone.transform
        return lambda image: model.transform_at(frame or model.frame_for(image.size))(image)

    def to_torch(self, trials: Trials) -> nn.Module:
        """A frozen module on the CPU: ``module(pixels, cue)`` gives what ``logits`` does.

        ``trials`` show it which cues to expect, and the first of them which kind of display.
        ``module.front(pixels)`` gives h before attention.
        """
        prepared = self._prepared(trials, None)
        network = prepared.network(prepared.head, prepared.shapes)
        return WholeModel(self._model.cut.front, network, prepared.pooled, prepared.example_cue)

    # What was learned

    @property
    def best_val_loss(self) -> float:
        """The validation loss of the epoch whose weights were kept. Choose settings by it."""
        return self.learned.best_val_loss if self.learned else np.inf

    def save(self, file: str | Path) -> None:
        """Write what was learned as one safetensors file. It holds no code and no image."""
        if not self.learned:
            raise VizattnError("This observer has learned nothing. Call fit first.")
        record.save(self.learned, Path(file).expanduser())

    def load(self, source: Any) -> Self:
        """Take what was learned from a file of ``save``, a ``Learned`` or a study's ``Network``.

        Make the observer with the same model and mechanism first, since a file holds no code. It
        then shows displays as they were shown in training. Settings that say otherwise are refused.
        """
        learned, settings, model = record.read(source), self.settings, self._model
        if not (model.follows_bank or model.own_transform):
            unset = [name for name in record.SHOWN if getattr(settings, name) is None]
            other = [name for name in unset if learned.about[name] != model.source[name]]
            settings = settings.changed(**{name: learned.about[name] for name in other})
            model = model.changed(settings)
        record.require_same(learned, model, self._mechanism.name)
        if record.has_attention(learned):
            shapes = [tuple(example.shape[1:]) for example in model.outline.examples]
            record.require_names(learned, self._mechanism.parameters(shapes, self.layers))
        self.settings, self._model, self.learned = settings, model, learned
        self._start = None if record.has_attention(learned) else learned
        return self


def fit_together(
    observers: Sequence[Observer],
    trials: Iterable[Trials],
    warm_start: bool = False,
    on_epoch: OnEpoch | None = None,
) -> Sequence[Observer]:
    """``fit`` each observer on its own trials, side by side where that is quicker."""
    pairs = zip(observers, trials, strict=True)
    trainings = [observer._training(its_trials, warm_start) for observer, its_trials in pairs]
    for observer, learned in zip(observers, fit_all(trainings, on_epoch), strict=True):
        observer.learned = learned
    return observers


def _as_learned(task: Task, learned: Learned | None) -> Task:
    task = copy.deepcopy(task)
    if learned:
        vars(task).update(learned.about.get("task", {}).get(type(task).__name__, {}))
    return task
