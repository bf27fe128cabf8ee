"""Tasks: what a trial asks, how its loss is counted, and how logits become an answer."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from vizattn_core.engine.psychometric import Curve, fit_curve
from vizattn_core.engine.trials import Columns
from vizattn_core.errors import VizattnError, did_you_mean, first_few

if TYPE_CHECKING:
    import pandas as pd

Trial = Mapping[str, Tensor]
Groups = Mapping[str, Iterable[str | int]]


class Outputs(Protocol):
    """The model's outputs."""

    names: Sequence[str]

    def find(self, name: object) -> int | None: ...


class Task:
    """Subclass it with ``loss`` and ``answer``.

    Both get a batch's ``logits``, which are (trials, outputs), and ``trial``, which has a tensor
    for each numeric column of the list. ``trial["target"]`` is the number of the target's output.
    ``self.names`` has each output's name.
    """

    needs: tuple[str, ...] = ()  # columns of the list
    spare_outputs: tuple[str, ...] = ()  # that a trained read-out has besides the targets
    groups: Groups | None = None
    names: Sequence[Any] = ()
    outputs: list[int] | None = None  # those that `loss` and `answer` get; None for all

    def loss(self, logits: Tensor, trial: Trial) -> Tensor:
        """The loss of each trial."""
        raise VizattnError(f"{type(self).__name__} needs a method loss(self, logits, trial).")

    def answer(self, logits: Tensor, trial: Trial) -> Mapping[str, Any]:
        """The result's new columns by name, each with a value for each trial."""
        raise VizattnError(f"{type(self).__name__} needs a method answer(self, logits, trial).")

    def calibrate(self, answers: Columns, trial: Columns) -> None:
        """Called before and after training, with ``answer``'s columns for all training trials.

        Numbers that it sets as attributes, such as a threshold, are kept with what was learned.
        """

    def prepare(self, targets: Sequence[Any], outputs: Outputs) -> None:
        """Work out which output each target means. It is called on a copy of the task."""
        self.names = outputs.names
        self._index = {target: _find(target, outputs) for target in targets}

    def encode(self, table: "pd.DataFrame") -> dict[str, np.ndarray]:
        """The columns that become ``trial``."""
        numeric = table.select_dtypes(["number", "bool"])
        columns = {str(name): values.infer_objects().to_numpy() for name, values in numeric.items()}
        if "target" in table:
            codes, distinct = table["target"].factorize(use_na_sentinel=False)
            columns["target"] = np.array([self._index[one] for one in distinct], np.int64)[codes]
        return {name: values for name, values in columns.items() if values.dtype != object}


class Classify(Task):
    """Name the target. The result has ``answer``, ``correct`` and the target's ``probability``.

    It answers among the list's targets, or ``among`` these names, or with ``among="all"`` among
    all the model's outputs. With ``groups``, such as ``{"cat": ["tabby", "Persian cat"], ...}``,
    it answers among the groups, each by the mean of its members' probabilities.

    ``choices`` names a column that holds, for each trial, the answers that are open on it: a
    tuple, or text such as ``cat|dog``. ``weight`` names a column that holds each trial's weight
    in the loss. A choice among one answer could never be wrong, so it is refused.
    """

    def __init__(
        self,
        groups: Groups | None = None,
        among: str | Iterable[str] | None = None,
        choices: str | None = None,
        weight: str | None = None,
    ) -> None:
        self.groups, self.choices, self.weight = _listed(groups), choices, weight
        self.among = among if among is None or among == "all" else _one_or_many(among)
        self.needs = tuple(filter(None, ["target", choices, weight]))
        if groups and among:
            raise VizattnError("Classify answers among its groups. Leave out among.")

    def prepare(self, targets: Sequence[Any], outputs: Outputs) -> None:
        if self.groups:
            self._prepare_groups(self.groups, targets, outputs)
        else:
            self._prepare_outputs(targets, outputs)
        if len(self.names) == 1:
            fix = "Add a group." if self.groups else 'Give Classify among=[...] or among="all".'
            raise VizattnError(
                f"A choice among one answer, {self.names[0]!r}, can never be wrong. {fix}"
            )

    def _prepare_groups(self, groups: Groups, targets: Sequence[Any], outputs: Outputs) -> None:
        members = _members(groups, outputs)
        self.outputs, self.names = sorted(set().union(*members)), list(groups)
        shares = [np.isin(self.outputs, one) / len(one) for one in members]
        self._shares = torch.tensor(np.array(shares), dtype=torch.float32)
        self._index = {one: _group_of(one, groups, members, outputs) for one in targets}

    def _prepare_outputs(self, targets: Sequence[Any], outputs: Outputs) -> None:
        among = outputs.names if self.among == "all" else self.among or targets
        numbers = range(len(among)) if self.among == "all" else [_find(n, outputs) for n in among]
        named = dict(zip(numbers, among, strict=True))
        found = {target: _find(target, outputs) for target in targets}
        if outside := [target for target, output in found.items() if output not in named]:
            raise VizattnError(f"Classify's among lacks the targets {first_few(outside)}.")
        named |= {output: target for target, output in found.items()}  # in the list's spelling
        self.outputs, self.names = None if self.among == "all" else list(named), [*named.values()]
        place = {output: number for number, output in enumerate(named)}
        self._index = {target: place[output] for target, output in found.items()}

    def encode(self, table: "pd.DataFrame") -> dict[str, np.ndarray]:
        columns = super().encode(table)
        if self.choices:
            codes, distinct = table[self.choices].map(_choices).factorize()
            if unknown := sorted(set().union(*distinct) - self._index.keys() - set(self.names)):
                raise VizattnError(
                    f"{self.choices} holds {first_few(unknown)}, which is no answer."
                )
            index = {name: number for number, name in enumerate(self.names)} | self._index
            ruled_out = np.ones((len(distinct), len(self.names)), bool)
            for row, choices in enumerate(distinct):
                ruled_out[row, [index[choice] for choice in choices]] = False
            columns[self.choices] = ruled_out[codes]
            no_choice = table[self.choices][((~ruled_out).sum(1) < 2)[codes]]
            if len(no_choice):
                raise VizattnError(
                    f"{self.choices} leaves a choice among one answer, or none, in {len(no_choice)}"
                    f" of the trials, such as {no_choice.iloc[0]!r}. Give each at least two."
                )
        return columns

    def scores(self, logits: Tensor, trial: Trial) -> Tensor:
        """(trials, answers), whose softmax is each answer's probability."""
        if self.groups:
            logits = _log_sum(logits, self._shares.to(logits))
        return logits.masked_fill(trial[self.choices], -torch.inf) if self.choices else logits

    def loss(self, logits: Tensor, trial: Trial) -> Tensor:
        losses = cross_entropy(self.scores(logits, trial), trial["target"], reduction="none")
        return losses * trial[self.weight] if self.weight else losses

    def answer(self, logits: Tensor, trial: Trial) -> Mapping[str, Any]:
        scores, target = self.scores(logits, trial), trial["target"]
        return {
            "answer": [self.names[best] for best in scores.argmax(1).tolist()],
            "correct": scores.argmax(1) == target,
            "probability": scores.softmax(1).gather(1, target[:, None])[:, 0],
        }


class Detect(Task):
    """Say whether the target is there. The result has ``answer``, ``correct`` and ``evidence``.

    The evidence is the log-odds of the target against all the model's other outputs. A target may
    be one of ``groups``, whose probability is its members' sum. The answer is yes above
    ``threshold``, which ``fit`` sets where it gets most training trials right.

    Attention is trained to tell the two kinds of trial apart. The loss is the cross-entropy under
    a logistic curve that is fitted to the training trials' evidence again and again. So to shift
    or to spread all the evidence neither earns nor costs anything.
    """

    needs = ("target", "present")
    spare_outputs = ("anything else",)
    _curve: Curve | None = None

    def __init__(self, groups: Groups | None = None, threshold: float = 0.0) -> None:
        self.groups, self.threshold = _listed(groups), float(threshold)

    def prepare(self, targets: Sequence[Any], outputs: Outputs) -> None:
        groups = self.groups or {}
        members = dict(zip(map(_plain, groups), _members(groups, outputs), strict=True))
        asked = [members.get(_plain(target)) or [_find(target, outputs)] for target in targets]
        self.names, self._index = outputs.names, {one: n for n, one in enumerate(targets)}
        every = np.arange(len(outputs.names))
        self._asked = torch.tensor(np.array([np.isin(every, one) for one in asked]))
        if self._asked.all(1).any():
            raise VizattnError(
                "A target holds all the model's outputs, so nothing speaks against it."
            )

    def evidence(self, logits: Tensor, trial: Trial) -> Tensor:
        asked = self._asked.to(logits.device)[trial["target"]]
        inside, outside = (logits.masked_fill(other, -torch.inf) for other in (~asked, asked))
        return inside.logsumexp(1) - outside.logsumexp(1)

    def loss(self, logits: Tensor, trial: Trial) -> Tensor:
        # A new read-out is fitted without a curve, since its weights set the scale and offset.
        slope, midpoint = self._curve or (1.0, self.threshold)
        margin = slope * (self.evidence(logits, trial) - midpoint)
        return binary_cross_entropy_with_logits(
            margin, trial["present"].to(margin), reduction="none"
        )

    def scaled_to(self, evidence: Tensor, present: Tensor) -> "Detect":
        """A copy whose loss takes its scale and offset from these trials."""
        scaled = copy.copy(self)
        scaled._curve = fit_curve(evidence, present)
        return scaled

    def answer(self, logits: Tensor, trial: Trial) -> Mapping[str, Any]:
        evidence = self.evidence(logits, trial)
        yes = evidence > self.threshold
        return {"answer": yes, "correct": yes == trial["present"], "evidence": evidence}

    def calibrate(self, answers: Columns, trial: Columns) -> None:
        evidence, present = answers["evidence"].astype(float), trial["present"]
        if present.all() or not present.any():
            raise VizattnError("Detect needs training trials with the target, and trials without.")
        seen = np.unique(evidence)
        candidates = np.hstack([seen[0] - 1, (seen[:-1] + seen[1:]) / 2, seen[-1] + 1])
        misses, rejections = (
            np.sort(evidence[one]).searchsorted(candidates) for one in (present, ~present)
        )
        self.threshold = float(candidates[np.argmax(rejections - misses)])


def _one_or_many(names: Any) -> list:
    return [names] if isinstance(names, str | int) else np.array(list(names), object).tolist()


def _choices(cell: Any) -> tuple:
    return tuple(map(str.strip, cell.split("|")) if isinstance(cell, str) else cell)


def _listed(groups: Groups | None) -> dict[str, list] | None:
    return {name: _one_or_many(members) for name, members in groups.items()} if groups else None


def _plain(name: object) -> str:
    return str(name).strip().casefold()


def _find(name: object, outputs: Outputs) -> int:
    if (found := outputs.find(name)) is None:
        hint = did_you_mean(str(name), outputs.names, 1)
        raise VizattnError(f"The model has no output {name!r}.{hint}")
    return found


def _members(groups: Groups, outputs: Outputs) -> list[list[int]]:
    """Each group's outputs. A whole number means the output of that number."""

    def output(member: object) -> int:
        is_number = isinstance(member, int | np.integer) and 0 <= member < len(outputs.names)
        return int(member) if is_number else _find(member, outputs)  # type: ignore

    if empty := [name for name, members in groups.items() if not members]:
        raise VizattnError(f"The group {first_few(empty)} is empty. Give it at least one member.")
    return [sorted(set(map(output, members))) for members in groups.values()]


def _group_of(target: object, groups: Groups, members: list[list[int]], outputs: Outputs) -> int:
    """A target names a group, or a member of just one."""
    found = [number for number, name in enumerate(groups) if _plain(name) == _plain(target)]
    found = found or [number for number, one in enumerate(members) if outputs.find(target) in one]
    if len(found) != 1:
        hint = did_you_mean(str(target), groups, 1)
        raise VizattnError(f"The target {target!r} is no group, nor in just one of them.{hint}")
    return found[0]


def _log_sum(logits: Tensor, shares: Tensor) -> Tensor:
    """log(exp(logits) @ shares.T), a group at a time, so that a faint group is not rounded to 0."""
    return torch.stack([(logits + row.log()).logsumexp(1) for row in shares], 1)
