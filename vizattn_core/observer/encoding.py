"""The columns of a trial list as numbers. Whatever is wrong with one shows before any long work."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pandas as pd

from vizattn_core.data.names import names_of, plain, senses
from vizattn_core.engine.recipe import validation_mask
from vizattn_core.engine.tasks import Classify, Task
from vizattn_core.errors import VizattnError, did_you_mean, first_few
from vizattn_core.tables import refuse_rows
from vizattn_core.trials import Trials
from vizattn_core.trials.columns import cue_columns, spelling

MISSPELT = 0.85  # how alike two names must be for the unknown one to be taken for a slip


class CueWords(NamedTuple):
    """The words of each cue that is text. A word's code is its place among `codes`."""

    codes: Mapping[str, Sequence[str]]
    seen: Mapping[str, Sequence[str]] | None = None  # in training; None before any fit

    def after_seeing(self, trials: Trials) -> "CueWords":
        seen, cues = dict(self.seen or {}), _cues(trials)
        for name in cues.keys() & self.codes.keys():
            met = {spelling(str(word)) for word in (*seen.get(name, ()), *cues[name].unique())}
            seen[name] = [word for word in self.codes[name] if spelling(word) in met]
        return CueWords(self.codes, seen)


def _cues(trials: Trials) -> dict[str, pd.Series]:
    return {cue: trials.column(name) for cue, name in cue_columns(trials.table).items()}


def encode_cues(trials: Trials, words: CueWords) -> dict[str, np.ndarray]:
    """Numbers stay as they are, and a word becomes its code."""
    found = {}
    for name, values in _cues(trials).items():
        if name in words.codes:
            known = (words.seen or words.codes).get(name, ())
            codes = {spelling(word): words.codes[name].index(word) for word in known}
            numbers = values.map({word: codes.get(spelling(str(word))) for word in values.unique()})
            advice = f"It saw {first_few(known)}. Add training trials with that cue."
            refuse_rows(numbers.isna(), values, f"fit never saw the {values.name}", advice)
            values = numbers.astype(int)
        elif not pd.api.types.is_numeric_dtype(values):
            advice = "It held numbers when the observer was fitted."
            refuse_rows(values.map(type).eq(str), values, f"{values.name} is text", advice)
        found[name] = np.array(values.tolist())
    return found


def validating(trials: Trials, share: float) -> np.ndarray:
    """True for those of these training trials that validate: the split val, or else a `share`.

    That share is drawn by photo or display, so that none both trains and validates.
    """
    if (given := trials.splits == "val").any():
        return given
    table, (_, numbers) = trials.table, trials.displays()
    if "photo" in table:  # several displays may have been made from one
        numbers = table["photo"].fillna(table["file"]).factorize()[0]
    kinds = list(table.columns.intersection(["target", "present"]))
    labels = table.groupby(kinds).ngroup().to_numpy() if kinds else np.zeros(len(table), int)
    _, first, display = np.unique(numbers, return_index=True, return_inverse=True)
    return validation_mask(labels[first], share)[display]


def _targets(trials: Trials) -> list:
    return trials.column("target").unique().tolist() if "target" in trials.table else []


def _unknown(trials: Trials, task: Task, ids: tuple[str, ...]) -> list:
    groups, names = set(map(plain, map(str, task.groups or ()))), names_of(ids)
    return [t for t in _targets(trials) if plain(str(t)) not in groups and names.find(t) is None]


def prepared(task: Task, trials: Trials, ids: tuple[str, ...], fitted: Sequence = ()) -> Task:
    """A copy of the task that knows which of the outputs `ids` each target means.

    `fitted` are the targets of the list that the observer was fitted on.
    """
    if missing := [name for name in task.needs if name not in trials.table]:
        raise VizattnError(
            f"{type(task).__name__} needs the column {missing[0]}, and the list has "
            f'{first_few(list(trials.table), 20)}. Name yours: columns={{"yours": "{missing[0]}"}}.'
        )
    if unknown := _unknown(trials, task, ids):
        hint = did_you_mean(
            str(unknown[0]), [*(task.groups or ()), *names_of(ids).names], 1
        ).strip()
        learn = "To teach it a new name, give that at least two training trials, and call fit."
        targets, advice = trials.column("target"), hint if task.groups else f"{hint} {learn}"
        refuse_rows(targets.isin(unknown), targets, "The model does not know the target", advice)
    task = copy.deepcopy(task)
    if isinstance(task, Classify) and not (task.among or task.groups):
        task.among = _possible_answers(trials, ids, fitted)
    task.prepare(_targets(trials), names_of(ids))
    return task


def _possible_answers(trials: Trials, ids: tuple[str, ...], fitted: Sequence) -> list:
    """The whole list's targets, with those of the fit unless this is another experiment."""
    names = names_of(ids)
    listed = {names.find(target): target for target in trials.targets}
    learned = {names.find(target): target for target in fitted}
    answers = listed if learned.keys().isdisjoint(listed) else learned | listed
    return [target for output, target in answers.items() if output is not None]


def senses_taken(task: Task, trials: Trials, ids: tuple[str, ...]) -> dict[str, str]:
    """What each target was taken to mean, where it could have meant something else."""
    groups = set(map(plain, map(str, task.groups or ())))
    return senses([one for one in trials.targets if plain(str(one)) not in groups], ids)


def new_outputs(task: Task, trials: Trials, ids: tuple[str, ...]) -> tuple[str, ...]:
    """The outputs of the read-out that `fit` must train, or none if the model's own will do."""
    if task.groups or not (unknown := _unknown(trials, task, ids)):
        return ()
    targets, known = trials.column("target"), names_of(ids)
    spelt = targets.astype(str).map(plain)
    trained = spelt[trials.splits == "train"].value_counts()

    counts = trained.to_dict()
    usual = {str(name): count for name, count in counts.items() if known.find(name) is not None}

    def is_a_slip(name: str) -> bool:
        count = counts.get(name, 0)
        commoner = (other for other, its_count in usual.items() if its_count >= 4 * count)
        return count < 2 or bool(get_close_matches(name, commoner, cutoff=MISSPELT))

    if slips := [name for name in unknown if is_a_slip(plain(str(name)))]:
        hint = did_you_mean(
            str(slips[0]), [*map(str, trained.index.difference(slips)), *known.names], 1
        )
        advice = f"{hint} To teach it a new name, give that more training trials.".strip()
        refuse_rows(targets.isin(slips), targets, "The model does not know the target", advice)
    advice = "The read-out that the other targets need must learn this one too."
    refuse_rows(~spelt.isin(trained.index), targets, "No training trial has the target", advice)
    if len(unknown) < targets.nunique():
        message = f"The model does not know {first_few(unknown)}, so a new read-out is trained."
        warnings.warn(message, stacklevel=4)
    spellings = dict(zip(spelt[::-1], targets.astype(str)[::-1], strict=True))
    return (*sorted(spellings.values()), *task.spare_outputs)
