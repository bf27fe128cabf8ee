"""Answers to displays, as a long table of means and as a wide one that formulas can use.

`answers` has a row for each set and condition. Its `correct`, and any `beats`, hold a value for
each of the set's test photos, in the order of the test labels.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from vizattn_core.measures import Scores

MEASURES = {"correct": "accuracy", "beats": "auc"}


def means(answers: pd.DataFrame) -> pd.DataFrame:
    """Each row's `accuracy` and, where displays without a target were shown, its `auc`."""
    measured = [kind for kind in MEASURES if kind in answers]
    found = {MEASURES[kind]: answers[kind].map(np.mean) for kind in measured}
    keys = answers.drop(columns=measured)
    return keys[["set", *keys.columns.drop("set")]].assign(**found)


def condition_scores(
    answers: pd.DataFrame,
    members: Mapping[str, Sequence[int]],
    labels: np.ndarray,
    by: Sequence[str] = (),
    resamples: int = 500,
    seed: int = 0,
) -> Scores:
    """A row for each set and each value of the columns `by`, and a column for each condition.

    A column such as `channel_valid` or `none` is an accuracy, and `none_auc` an area.
    """
    keys = answers[["set", *by]]
    table = keys.drop_duplicates().reset_index(drop=True)
    sets = [members[name] for name in table.set]
    scores = Scores(table.assign(size=list(map(len, sets))), labels, sets, resamples, seed)
    rows = keys.groupby(list(keys), sort=False).ngroup()
    names = (answers.get("mechanism", "") + "_" + answers.cue).str.strip("_")
    for kind in answers.columns.intersection(list(MEASURES)):
        for name, values in answers[kind].groupby(names, sort=False):
            spread = np.full(scores.inside.shape, np.nan, np.float32)
            for row, one in zip(rows[values.index], values, strict=True):
                spread[row, scores.inside[row]] = one
            scores.add(f"{name}_auc" if kind == "beats" else str(name), spread)
    return scores
