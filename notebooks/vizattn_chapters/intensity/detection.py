"""Attention as signal detection (Green and Swets 1966): is this image one of the set's?"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from vizattn_core import CategorySet, NotApplicableError, Study, measures

SETS = 6


def some_sets(study: Study) -> list[CategorySet]:
    """The user's own sets; or the semantic ones, made up to six with similarity sets."""
    sets = study.semantic_sets() if study.settings.sets or study.categories.in_wordnet else []
    if not study.settings.sets and len(sets) < SETS:
        distinct = {one.members: one for one in study.similarity_sets()}
        sets = [*sets, *distinct.values()][:SETS]
    sets = [one for one in sets if len(one.members) < len(study.categories)]
    if not sets:
        raise NotApplicableError("Every set holds all the categories, so nothing lies outside it.")
    return sets


def detect(answers: np.ndarray, labels: np.ndarray, members: Sequence[int]) -> dict[str, float]:
    """The measures of signal detection, where a yes is any answer within the set."""
    inside = np.isin(labels, members)
    yes = np.isin(answers, members)
    correct = answers == labels
    z_hits, z_alarms = _probit(yes[inside]), _probit(yes[~inside])
    return {
        "hits": yes[inside].mean(),
        "false_alarms": yes[~inside].mean(),
        "d_prime": z_hits - z_alarms,
        "criterion": -(z_hits + z_alarms) / 2,
        "accuracy_in": correct[inside].mean(),
        "accuracy_out": correct[~inside].mean(),
    }


def _probit(yes: np.ndarray) -> float:
    """A rate of 0 or 1 is moved inward by half an image."""
    return special.ndtri(np.clip(yes.sum(), 0.5, len(yes) - 0.5) / len(yes))


def scored(arms: list[dict], labels: np.ndarray, resamples: int, seed: int) -> measures.Scores:
    """A row for each arm, with everyone's hits and in-set accuracy ready for resampling.

    An arm has its set's `members`, and `answers` under the prefix that their columns get. Its
    other entries become columns as they are.
    """
    table = pd.DataFrame(arms)
    members, answers = list(table.pop("members")), pd.DataFrame(list(table.pop("answers")))
    scores = measures.Scores(table, labels, members, resamples, seed)
    for prefix in answers:
        pairs = list(zip(answers[prefix], members, strict=True))
        found = pd.DataFrame(detect(said, labels, chosen) for said, chosen in pairs)
        scores.table[prefix + found.columns] = found
        scores.add(f"{prefix}hits", [np.isin(said, chosen) for said, chosen in pairs])
        scores.add(f"{prefix}accuracy_in", np.stack(answers[prefix]) == labels)
    return scores


def advantage(scores: measures.Scores, rivals: Sequence[str]) -> pd.DataFrame:
    """At each `step`, attention's mean lead over each rival, in hits and in in-set accuracy."""
    leads = {}
    steps = scores.table.groupby("step")
    for rival, (step, rows), measure in product(rivals, steps, ["hits", "accuracy_in"]):
        intensity = rows.intensity.iloc[0] if step else np.nan  # at step 0, each set has its own
        leads[rival, step, intensity, measure] = scores.mean(f"{measure} - {rival}_{measure}", rows)
    return measures.tabulate(leads, "rival", "step", "intensity", "measure")
