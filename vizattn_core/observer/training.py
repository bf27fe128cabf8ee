"""One fit of an observer: from its trials to the engine's job, and from the result to a record."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import nn

from vizattn_core.engine import run as engine
from vizattn_core.engine.activations import Activations
from vizattn_core.engine.devices import CPU, fastest_precision
from vizattn_core.engine.fit import Job
from vizattn_core.engine.model import AttentionNetwork, Head
from vizattn_core.engine.randomness import seeded
from vizattn_core.engine.readout import fit_readout
from vizattn_core.engine.recipe import METHOD_VERSION, Learned, Recipe
from vizattn_core.engine.tasks import Classify, Detect, Task, Trial
from vizattn_core.engine.trials import EncodedTrials, MixedTrials, tensors
from vizattn_core.errors import VizattnError
from vizattn_core.fingerprint import fingerprint, verified
from vizattn_core.observer import encoding, record
from vizattn_core.observer.prepared import PreparedTrials
from vizattn_core.stamps import versions
from vizattn_core.storage import content_key
from vizattn_core.trials import Trials
from vizattn_core.trials.origins import identities


class Training:
    """`whole` has the whole list, and the record to start from. Making this checks the input."""

    def __init__(
        self,
        whole: PreparedTrials,
        task: Task,
        learns: Sequence[str],
        new_ids: tuple[str, ...] = (),
        name: str = "",
    ) -> None:
        trials, self.start, self.learns, self.name = whole.trials, whole.learned, learns, name
        if not isinstance(trials, Trials) or not (trials.splits == "train").any():
            raise VizattnError("fit needs Trials with a column split, in which some are train.")
        self.prepared = replace(whole, trials=trials[trials.splits != "test"], trains=True)
        known = record.output_ids(self.start, whole.model)
        self.new_ids = new_ids or encoding.new_outputs(task, trials, known)
        self.output_ids = self.new_ids or known
        self._given_task, self.task = task, encoding.prepared(task, trials, self.output_ids)
        self.held = encoding.validating(self.prepared.trials, whole.settings.validation_share)
        self.readout = dict(self.start.readout) if self.start else {}
        precision: str = whole.settings.precision
        if precision == "auto":
            precision = fastest_precision(whole.model.device)
        self.recipe = Recipe.of(whole.settings, precision)

    def key(self) -> str:
        """It follows the trials, the settings, and the code of the mechanism and the task."""
        prepared, trials = self.prepared, self.prepared.trials
        columns = self.task.encode(trials.table)
        steps = asdict(self.recipe), prepared.settings.seed, self.learns
        meaning = self.output_ids, record.as_stored({"": [trials.targets, prepared.cue_words]})
        start = self.start and record.key(self.start)
        shown = prepared.trials_key(), trials.stimuli, columns, self.held, trials.splits == "val"
        task = fingerprint(self._given_task)
        if type(self.task) not in (Classify, Detect):
            few = tensors({name: values[[0, -1]] for name, values in columns.items()}, CPU)
            task = verified(task, content_key(columns), lambda: self._losses(few))
        return content_key(METHOD_VERSION, prepared.key(), task, shown, meaning, steps, start)

    def _losses(self, trial: Trial) -> np.ndarray:
        """What a user's task makes of some logits. Reading its code may miss a change."""
        if type(self.task).loss is Task.loss:
            return np.empty(0)
        with seeded(0), torch.no_grad():
            logits = torch.randn(2, len(self.task.outputs or self.output_ids))
            return np.asarray(copy.deepcopy(self.task).loss(logits, trial), float)

    @cached_property
    def job(self) -> Job:
        """This extracts the displays, and fits any new read-out."""
        prepared, task = self.prepared, self.task
        if self.new_ids:
            self.readout = self._new_readout(task)
            prepared.model = prepared.model.answering(self.new_ids, self.readout)
            prepared.learned = self.start and replace(self.start, readout={})
        networks, self._parts = zip(*prepared.ready(task), strict=True)
        # With a single display of each kind, none can be held out, and the training loss stands in.
        train = self._trials(~self.held)
        validation = self._trials(self.held) if self.held.any() else train
        network = self._trainable(networks[0])
        self._calibrate(network)
        return Job(network, task, train, validation, self.recipe, prepared.settings.seed, self.name)

    def _only(self, chosen: np.ndarray) -> list[EncodedTrials]:
        groups = self.prepared.groups(self.prepared.pooled).values()
        parts = zip(self._parts, groups, strict=True)
        return [
            part.only(np.flatnonzero(chosen[rows])) for part, rows in parts if chosen[rows].any()
        ]

    def _trials(self, chosen: np.ndarray) -> EncodedTrials:
        parts = self._only(chosen)
        return parts[0] if len(self._parts) == 1 else MixedTrials.of(parts)

    def _new_readout(self, task: Task) -> dict[str, np.ndarray]:
        prepared, neck = self.prepared, self.prepared.model.head.neck
        first, *others = parts = prepared.encoded(prepared.pooled, task)
        if others:  # after the neck, displays of all shapes have features of one
            frozen = [part.activations.through(neck) for part in parts]
            pairs = zip(frozen, parts, strict=True)
            features = [one.h(one.rows(part.displays)).cpu().numpy() for one, part in pairs]
            joined = prepared.in_order(features, prepared.pooled)
            activations = Activations(joined.__getitem__, len(joined), first.activations.device)
            columns = task.encode(prepared.trials.table)
            first, neck = EncodedTrials(activations, np.arange(len(joined)), columns), nn.Identity()
        train = first.only(np.flatnonzero(~self.held))
        validation = first.only(np.flatnonzero(self.held)) if self.held.any() else train
        return fit_readout(neck, task, len(self.new_ids), train, validation)

    def _trainable(self, network: AttentionNetwork) -> AttentionNetwork:
        if {"readout", "bias"} & set(self.learns):
            head = Head(network.head.neck, network.head.last.weight, network.head.last.bias)
            head.last.bias.requires_grad_()
            head.last.weight.requires_grad_("readout" in self.learns)
            network = AttentionNetwork(list(network.mechanisms), head)
        if "attention" not in self.learns:
            network.mechanisms.requires_grad_(False)
        return network

    def _calibrate(self, network: AttentionNetwork) -> None:
        task, seed = self.task, self.prepared.settings.seed
        if type(task).calibrate is Task.calibrate:
            return
        parts = self._only(self.prepared.trials.splits == "train")
        answers = [engine.run(network, task, part, seed) for part in parts]
        task.calibrate(_joined(answers), _joined([dict(part.columns) for part in parts]))

    @torch.no_grad()
    def finish(self, learned: Learned) -> Learned:
        """The whole record: what the job learned, after all that had been learned before."""
        prepared, job, readout = self.prepared, self.job, self.readout
        if learned.readout:
            last = prepared.head.last.named_parameters()
            readout = {name: values.cpu().numpy().copy() for name, values in last}
            for name, values in learned.readout.items():
                readout[name][job.task.outputs or slice(None)] = values
                getattr(job.network.head.last, name).copy_(torch.tensor(values))
        job.network.load(learned).eval()
        self._calibrate(job.network)
        words = prepared.cue_words.after_seeing(prepared.trials)
        layers = prepared.model.outline.layers
        about = record.of_model(prepared.model) | {
            "frame": prepared.frame,
            "attention": prepared.mechanism.name,
            "parameters": prepared.mechanism.parameters(prepared.shapes, layers),
            "categories": self.output_ids,
            "answers": prepared.trials.targets,
            "cues": words.codes,
            "cues_seen": words.seen,
            "task": record.task_numbers(job.task),
            "calibrated": type(job.task).calibrate is not Task.calibrate,
            "from_study": bool(self.start and self.start.about["from_study"]),
            "fits": [*(self.start.about["fits"] if self.start else ()), self._fit(learned)],
        }
        sources = np.fromiter(identities(prepared.trials.origins).values(), np.uint64)
        if self.start:
            sources = np.hstack([sources, self.start.sources])
        sources = np.sort(pd.unique(sources))  # np.unique is far slower for these
        return replace(learned, readout=readout, about=record.as_stored(about), sources=sources)

    def _fit(self, learned: Learned) -> dict:
        """For a methods paragraph: a later change of settings must not change what it says."""
        job = self.job
        attends = any(one.requires_grad for one in job.network.mechanisms.parameters())
        return asdict(job.recipe) | {
            "train": len(job.train),
            "val": int(self.held.sum()),
            "seed": job.seed,
            "epochs": len(learned.loss),
            "task": type(job.task).__name__,
            "attention": self.prepared.mechanism.name,
            "learns": self.learns,
            "trained": [part for part in self.learns if part != "attention" or attends],
            "new_readout": bool(self.new_ids),
            "stimuli": self.prepared.trials.stimuli,
            "versions": versions(),
        }


def _joined(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
