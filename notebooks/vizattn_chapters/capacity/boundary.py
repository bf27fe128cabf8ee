"""The photos and the first codes of the second experiment, and what its results come to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from torch import Tensor

from vizattn_core import Categories, CategorySet, measures
from vizattn_core.measures import Estimate

UNCOUNTED = -100  # the label of a photo that only fills up a set, which torch's losses ignore


def by_set(
    features: np.ndarray, labels: np.ndarray, splits: np.ndarray, sets: Sequence[CategorySet]
) -> dict[str, np.ndarray]:
    """Each split's features as (sets, photos, values), and their `labels` within each set."""
    found = {}
    for split in ("train", "val", "test"):
        rows = [np.flatnonzero((splits == split) & np.isin(labels, one.members)) for one in sets]
        most = max(map(len, rows))
        filled = np.array([np.resize(some, most) for some in rows])
        pairs = zip(sets, labels[filled], strict=True)
        within = np.array([np.searchsorted(one.members, own) for one, own in pairs])
        is_spare = np.arange(most) >= np.array(list(map(len, rows)))[:, None]
        found[split] = features[filled]
        found[f"{split} labels"] = np.where(is_spare & (split != "train"), UNCOUNTED, within)
    return found


def first_code(photos: Tensor, scores: Tensor, width: int) -> Tensor:
    """(codes, values, width): the principal components of what tells each task's answers apart.

    `photos` is (codes, photos, values), and `scores` (codes, tasks, answers, values) holds the
    frozen model's weights. A line with room to spare carries each component on many values.
    """
    contrasts = (scores - scores.mean(2, keepdim=True)).flatten(1, 2).mT
    logits = photos @ contrasts
    components = torch.linalg.eigh(logits.mT @ logits).eigenvectors.flip(2)[..., :width]
    mixing = torch.linalg.qr(torch.randn(width, width)).Q[: components.shape[2]]
    code = contrasts @ components @ mixing
    return code / code.square().mean((1, 2), keepdim=True).sqrt()


def kindred_sets(categories: Categories, size: int, kin: int) -> list[CategorySet]:
    """Sets of this `size`, in runs of `kin` that are dealt from one cluster of alike categories."""
    distances = squareform(1 - categories.similarity, checks=False).clip(min=0)
    order = hierarchy.leaves_list(hierarchy.linkage(distances, "ward"))
    clusters = order[: len(order) // (size * kin) * size * kin].reshape(-1, size, kin)
    dealt = clusters.swapaxes(1, 2).reshape(-1, size)
    return [CategorySet.of(f"kin-{n:02}", "kin", one) for n, one in enumerate(dealt, 1)]


def bits(width: float, noise: float) -> float:
    """Shannon's capacity of the line."""
    return width / 2 * np.log2(1 + 1 / noise**2)


def benefits(table: pd.DataFrame) -> pd.DataFrame:
    """For each `width` and number of `tasks`: how far a cued code lies above a shared one."""
    found = measures.compare(table, "accuracy", "tasks", baseline=1, by="width", unit="set")
    flipped = {"benefit": -found.difference, "low": -found.high, "high": -found.low}
    return found[["width", "tasks"]].assign(**flipped)


def exchange_rate(table: pd.DataFrame, width: int, tasks: int) -> Estimate:
    """How many times wider a line that serves so many `tasks` must be, to equal a cued one.

    It is missing if even the widest line that was tried falls short.
    """
    wide = table.pivot_table("accuracy", "set", ["tasks", "width"])
    cued, shared = wide[1][width].to_numpy(), wide[tasks]

    def rate(weights: np.ndarray) -> float:
        curve = np.maximum.accumulate(np.average(shared, 0, weights))
        wanted = np.average(cued, weights=weights)
        return np.exp(np.interp(wanted, curve, np.log(shared.columns), right=99)) / width

    found = measures.bootstrap(rate, wide.index.to_frame(), resamples=200)
    return Estimate(*(one if one * width <= shared.columns.max() else np.nan for one in found))
