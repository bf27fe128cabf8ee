"""How well two maps agree, and how sure a mean over images is."""

import numpy as np
import pandas as pd
from scipy import stats

MEASURES = ("cc", "sim", "spearman")


def agreement(guess: np.ndarray, human: np.ndarray) -> dict[str, float]:
    """CC (Pearson), SIM (the overlap of the maps as distributions) and Spearman, over pixels."""
    a, b = guess.ravel().astype(float), human.ravel().astype(float)
    if a.min() == a.max():  # a flat map says nothing about where people look
        a, cc, spearman = np.ones_like(a), 0.0, 0.0
    else:
        cc, spearman = np.corrcoef(a, b)[0, 1], stats.spearmanr(a, b).statistic
    return {"cc": cc, "sim": np.minimum(a / a.sum(), b / b.sum()).sum(), "spearman": spearman}


def summarise(scores: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each map's mean scores, and the `lead` of the map `reference` over it on the same images.

    `scores` has image_id, map and the measures. Intervals are 95%, from Student's t.
    """

    def mean(values: pd.Series) -> tuple[float, float, float]:
        half = stats.t.ppf(0.975, len(values) - 1) * values.sem()
        return values.mean(), values.mean() - half, values.mean() + half

    rows = []
    for measure in MEASURES:
        wide = scores.pivot(index="image_id", columns="map", values=measure)
        for name in scores["map"].unique():
            rows.append([name, measure, *mean(wide[name]), *mean(wide[reference] - wide[name])])
    columns = ["map", "measure", "mean", "low", "high", "lead", "lead_low", "lead_high"]
    return pd.DataFrame(rows, columns=columns)
