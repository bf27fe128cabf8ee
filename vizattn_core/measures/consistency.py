"""Two observers, compared trial by trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vizattn_core.errors import VizattnError
from vizattn_core.measures import influence
from vizattn_core.measures.columns import (
    Names,
    is_missing,
    is_true,
    require,
    right_and_missed,
    unanswered,
)
from vizattn_core.measures.estimates import MISSING, Estimate
from vizattn_core.measures.groups import Group, for_each_group
from vizattn_core.tables import TRUTH, as_text, refuse_rows


def agreement(
    first: pd.DataFrame,
    second: pd.DataFrame,
    on: str | Sequence[str] = "file",
    by: Names = None,
    unit: str | None = None,
) -> pd.DataFrame:
    """Two observers, compared on the trials that match in the columns ``on``.

    ``first`` has each trial once, or once for each value of a column of ``by`` that it alone has,
    such as a sweep's ``seed``. ``second`` may hold many people, whom ``by`` can tell apart.
    Paths match with either kind of slash, and 1, 1.0 and "1" are one value. ``unmatched_first`` and
    ``unmatched_second`` count the trials of each whole table that the other lacks.

    ``same_answer`` is the share of equal answers. A missed trial is wrong, and equals no other.
    ``kappa`` is the error consistency: 0 if the two are right and wrong together no more often
    than their accuracies imply, and 1 if always. Unequal accuracies keep it below ``kappa_cap``.

    If ``second`` has a column ``participant``, then ``kappa_people`` is the same measure between
    each participant and the others. A model can hardly do better than that. Both have 95%
    intervals, in columns such as ``kappa_low`` and ``kappa_high``.
    """
    on, keys = require(first, on), [by] if isinstance(by, str) else list(by or ())
    own = [key for key in keys if key in first and key not in second]
    if own and first.duplicated(on).any():  # everyone's answers are set against each observer's
        second = second.merge(first[own].drop_duplicates(), how="cross")
        return agreement(first, second, [*on, *own], by, unit)
    for table in (first, second):
        require(table, [*on, "answer", "correct"])
    partners = _partners(first, second, on)
    unmatched = {
        "unmatched_first": len(first) - len(np.unique(partners[partners >= 0])),
        "unmatched_second": int((partners < 0).sum()),
    }
    second, partners = second[partners >= 0], partners[partners >= 0]
    first = first.iloc[partners]
    pairs = second.assign(**{str(name): first[name].array for name in first if name not in second})
    _refuse_other_trials(first, second, partners, require(pairs, by))
    one, one_missed = right_and_missed(first)
    other, other_missed = right_and_missed(second)
    same, missed = _same_answer(first, second), one_missed | other_missed
    people = pd.factorize(as_text(second["participant"]))[0] if "participant" in second else None

    def measure(group: Group) -> dict:
        rows = group.rows
        kappa = influence.interval(_kappa(one[rows], other[rows]), group.units)
        found = {
            "accuracy_first": one[rows].mean(),
            "accuracy_second": other[rows].mean(),
            "same_answer": same[rows].mean(),
            "missed": missed[rows].sum(),
            **unmatched,
            "kappa_cap": float(error_consistency(one[rows], other[rows])[1]),
            **influence.with_bounds("kappa", kappa),
        }
        if people is not None:
            among = _among_people(other[rows], partners[rows], people[rows])
            found |= influence.with_bounds("kappa_people", among)
        return found

    return for_each_group(pairs, by, unit, measure)


def error_consistency(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cohen's κ between right and wrong answers along the last axis, and the most it could be."""
    p, q = first.mean(-1), second.mean(-1)
    chance = p * q + (1 - p) * (1 - q)
    with np.errstate(invalid="ignore"):  # two observers who are always right have no κ
        kappa = ((first == second).mean(-1) - chance) / (1 - chance)
        return kappa, (1 - abs(p - q) - chance) / (1 - chance)


def _kappa(first: np.ndarray, second: np.ndarray) -> influence.Measured:
    """`second` may be the share of several observers who were right."""
    p, q = influence.average(1.0 * first), influence.average(1.0 * second)
    same = influence.average(np.where(first, second, 1.0 - second))
    room = p.value * (1 - q.value) + q.value * (1 - p.value)  # left by chance agreement
    if not room:
        return influence.Measured(np.nan, same.parts)
    kappa = 1 - (1 - same.value) / room
    along_p, along_q = ((1 - kappa) * (1 - 2 * one.value) / room for one in (q, p))
    return influence.combined(kappa, (1 / room, same), (along_p, p), (along_q, q))


def _among_people(right: np.ndarray, trials: np.ndarray, people: np.ndarray) -> Estimate:
    """Each answer is set against those that other people gave on that trial."""
    own = pd.factorize(people * (trials.max() + 1) + trials)[0]
    others = np.bincount(trials)[trials] - np.bincount(own)[own]
    others_right = np.bincount(trials, right)[trials] - np.bincount(own, right)[own]
    if not (shared := others > 0).any():
        return MISSING
    kappa = _kappa(right[shared], others_right[shared] / others[shared])
    # Each person also counts on the other side, which doubles their part in the error.
    return influence.interval(kappa._replace(parts=2 * kappa.parts), people[shared])


def _partners(first: pd.DataFrame, second: pd.DataFrame, on: list[str]) -> np.ndarray:
    """For each trial of `second`, the place of its match in `first`, or -1."""
    for name in on:
        for which, table in {"first": first, "second": second}.items():
            problem = f"The {which} table has no {name} to match on"
            empty = pd.Series(is_missing(table[name]))
            refuse_rows(empty, table[name], problem, "Leave out the rows that are not trials.")
    both = pd.DataFrame({n: np.hstack([as_text(first[n]), as_text(second[n])]) for n in on})
    trials = both.groupby(on, sort=False).ngroup().to_numpy()
    keys, wanted = pd.Index(trials[: len(first)]), trials[len(first) :]
    if keys.has_duplicates:
        raise VizattnError(
            f"The first table repeats values of {', '.join(on)}. Add a column to on."
        )
    partners = keys.get_indexer(wanted)
    if (partners < 0).all():
        raise VizattnError(f"The two tables share no value of {', '.join(on)}, so no trials match.")
    return partners


def _refuse_other_trials(
    first: pd.DataFrame, second: pd.DataFrame, partners: np.ndarray, by: list[str]
) -> None:
    """One display may be shown with several questions or cues, and those are different trials."""
    names = [n for n in second if n in ("target", "present") or str(n).startswith("cue_")]
    trials = [partners, *(pd.factorize(second[key])[0] for key in by if key in second)]
    for name in first.columns.intersection(names):
        if pd.Series(as_text(second[name])).groupby(trials).nunique().max() > 1:
            raise VizattnError(
                f"Trials of the second table that differ in {name} would match one trial of the"
                f" first. Add {name} to on."
            )


def _same_answer(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    answered = ~unanswered(first) & ~unanswered(second)
    answers = first["answer"][answered], second["answer"][answered]
    one, other = (pd.Series(as_text(column)).str.casefold() for column in answers)
    has_booleans = any(pd.api.types.infer_dtype(column) == "boolean" for column in answers)
    same = np.zeros(len(first), bool)
    if has_booleans or {*one, *other} <= TRUTH.keys():
        same[answered] = is_true(answers[0]) == is_true(answers[1])
    else:
        same[answered] = one == other
    return same
