"""Intervals for the sweep's scores, from its two sources of chance: test images and training.

A seed sets the first weights and the order of the batches, alike for every ε. Some seeds are
better than others, so settings are compared only on the seeds that they share.

`runs` is the table boosted.csv, and `images` is boosted_images.csv. A missing ε is no boost.
"""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats

METRICS = ("bleu4", "meteor", "rouge_l", "cider")
COUNTS = (
    *(f"{kind}_{n}" for kind in ("matched", "written") for n in (1, 2, 3, 4)),
    *("length", "reference_length"),
)
DRAWS = 1000
PLAIN = math.inf  # no boost, as a label that sorts last and equals itself


class Noise(NamedTuple):
    variance: float
    freedom: float


def bleu4(counts: np.ndarray) -> np.ndarray:
    """BLEU-4 from `COUNTS` (..., 10), summed over images."""
    precisions = counts[..., :4] / np.maximum(counts[..., 4:8], 1)
    brevity = np.exp(np.minimum(0, 1 - counts[..., 9] / counts[..., 8]))
    return precisions.prod(-1) ** 0.25 * brevity


def resample(images: pd.DataFrame, metric: str, weights: np.ndarray) -> np.ndarray:
    """One run's score under each row of `weights`, which counts how often each image was drawn."""
    if metric == "bleu4":
        return bleu4(weights @ images[list(COUNTS)].to_numpy(float))
    # For METEOR the mean over images is not quite the score, but only its spread is used.
    return weights @ images[metric].to_numpy() / len(images)


def leads(
    runs: pd.DataFrame, images: pd.DataFrame, metrics: Sequence[str] = METRICS
) -> pd.DataFrame:
    """The `lead` of each ε `over` each other on their shared seeds, with its 95% interval."""
    rows = []
    for metric in metrics:
        scores, draws = _scores(runs, metric), _draws(images, metric)
        # With only one setting repeated, a seed's shared part cannot be told from a run's own.
        own = _noise(scores, ["epsilon", "seed"]) or _noise(scores, ["epsilon"])
        for first, second in permutations(scores.index.unique("epsilon"), 2):
            gaps = (scores[first] - scores[second]).dropna()
            resampled = np.mean([draws[first, s] - draws[second, s] for s in gaps.index], 0)
            bounds = _bounds(gaps.mean(), resampled.var(), own, 2 / len(gaps))
            rows.append([first, second, metric, len(gaps), *bounds])
    columns = ["epsilon", "over", "metric", "seeds", "lead", "low", "high"]
    return pd.DataFrame(rows, columns=columns).replace(PLAIN, math.nan)


def intervals(
    runs: pd.DataFrame, images: pd.DataFrame, metrics: Sequence[str] = METRICS
) -> pd.DataFrame:
    """Each ε's mean on the seeds that all settings share, and the `lead` of ε = e over it."""
    rows = []
    for metric in metrics:
        scores, draws = _scores(runs, metric), _draws(images, metric)
        between = _noise(scores, ["epsilon"])
        seed_sd = math.sqrt(between.variance) if between else 0.0
        for epsilon, shared in scores.unstack().dropna(axis=1).iterrows():
            resampled = np.mean([draws[epsilon, seed] for seed in shared.index], 0)
            bounds = _bounds(shared.mean(), resampled.var(), between, 1 / len(shared))
            rows.append([epsilon, metric, len(scores[epsilon]), seed_sd, *bounds])
    columns = ["epsilon", "metric", "runs", "seed_sd", "mean", "low", "high"]
    means = pd.DataFrame(rows, columns=columns).replace(PLAIN, math.nan)
    of_e = leads(runs, images, metrics).query("epsilon == @math.e").drop(columns="epsilon")
    names = {"over": "epsilon", "low": "lead_low", "high": "lead_high"}
    return means.merge(of_e.drop(columns="seeds").rename(columns=names), how="left")


def _scores(runs: pd.DataFrame, metric: str) -> pd.Series:
    return runs.fillna({"epsilon": PLAIN}).set_index(["epsilon", "seed"])[metric].sort_index()


def _draws(images: pd.DataFrame, metric: str) -> dict[tuple, np.ndarray]:
    """Each run's score on the same bootstrap draws of the test images."""
    count = images["image"].nunique()
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
    ordered = images.fillna({"epsilon": PLAIN}).sort_values("image")
    by_run = ordered.groupby(["epsilon", "seed"])
    return {run: resample(rows, metric, weights.astype(float)) for run, rows in by_run}


def _noise(scores: pd.Series, effects: list[str]) -> Noise | None:
    """How much the runs vary beyond these effects, if enough of them repeat to tell."""
    factors = scores.index.to_frame()[effects].astype(str)
    design = pd.get_dummies(factors, drop_first=True, dtype=float).assign(constant=1.0)
    if len(design) <= design.shape[1]:
        return None
    fit = sm.OLS(scores.to_numpy(), design.to_numpy()).fit()
    return Noise(fit.scale, fit.df_resid)


def _bounds(
    value: float, images: float, noise: Noise | None, share: float
) -> tuple[float, float, float]:
    """A t interval from the variance over `images` plus `share` of the noise's (Satterthwaite)."""
    training = share * noise.variance if noise else 0.0
    freedom = noise.freedom * (1 + images / training) ** 2 if noise and training else math.inf
    half = stats.t.ppf(0.975, freedom) * math.sqrt(images + training)
    return value, value - half, value + half
