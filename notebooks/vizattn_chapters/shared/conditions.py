"""Answers to displays, as a long table of means and as a wide one that formulas can use.

`answers` has a row for each set and condition. Its `correct`, and any `beats`, hold a value for
each of the set's test photos, in the order of the test labels.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from vizattn_core.analysis.resampling import Estimate, Resampler
from vizattn_core.analysis.scores import Scores

MEASURES = {"correct": "accuracy", "beats": "auc"}


def means(answers: pd.DataFrame) -> pd.DataFrame:
    """Each row's `accuracy` and, where displays without a target were shown, its `auc`."""
    measured = [kind for kind in MEASURES if kind in answers]
    found = {MEASURES[kind]: answers[kind].map(np.mean) for kind in measured}
    keys = answers.drop(columns=measured)
    return keys[["set", *keys.columns.drop("set")]].assign(**found)


class Conditions(Scores):
    """A row for each set and each value of the columns `by`, and a column for each condition.

    A column such as `channel_valid` or `none` is an accuracy, and `none_auc` an area.
    """

    def __init__(
        self,
        answers: pd.DataFrame,
        members: Mapping[str, Sequence[int]],
        labels: np.ndarray,
        by: Sequence[str] = (),
        resamples: int = 500,
        seed: int = 0,
    ) -> None:
        keys = answers[["set", *by]]
        table = keys.drop_duplicates().reset_index(drop=True)
        sets = [members[name] for name in table.set]
        resampler = Resampler(labels, sets, resamples, seed)
        super().__init__(table.assign(size=list(map(len, sets))), resampler, {})
        rows = keys.groupby(list(keys), sort=False).ngroup()
        names = (answers.get("mechanism", "") + "_" + answers.cue).str.strip("_")
        for kind, suffix in {"correct": "", "beats": "_auc"}.items():
            for name, values in answers[kind].groupby(names, sort=False) if kind in answers else ():
                spread = np.full(resampler.inside.shape, np.nan, np.float32)
                for row, one in zip(rows[values.index], values, strict=True):
                    spread[row, resampler.inside[row]] = one
                self.add(f"{name}{suffix}", spread)

    def d_prime_ratio(self, cued: str, uncued: str, table: pd.DataFrame) -> Estimate:
        """Of two conditions' mean d′, where d′ = √2 Φ⁻¹(area), as for equal normal spreads."""
        margin = 0.5 / self.resampler.inside.sum(1)  # an area of 1 moves in by half a display
        rows, found = np.isin(self.table.index, table.index), []
        for name in (cued, uncued):
            area = np.clip(self._evaluate(f"{name}_auc", self.table), margin, 1 - margin)
            found.append(self.resampler.fit(np.sqrt(2) * ndtri(area), rows=rows)[0])
        with np.errstate(divide="ignore", invalid="ignore"):  # a model at chance has no ratio
            return found[0]._replace(values=found[0].values / found[1].values).estimate()
