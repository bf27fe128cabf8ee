"""The weights of some maps, whose sum predicts fixations, and the scores of that prediction."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vizattn_chapters.gaze.maps import COLUMNS, ROWS
from vizattn_core import measures

MOST_FIXATIONS = 8000  # of a fit


def some_of(chosen: np.ndarray, seed: int) -> np.ndarray:
    """The rows of the `chosen` fixations, or as many of them as a few weights need."""
    return np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(chosen))[:MOST_FIXATIONS])


def fit_weights(
    maps: Tensor, which: Tensor, offset: Tensor | float, cells: Tensor, penalty: float = 1e-6
) -> tuple[Tensor, float]:
    """The likeliest weights under a softmax over the cells, and their loss. This is convex.

    `maps` is (any, cells, weights). For each fixation, `which` says which of those it has, `offset`
    is added, and `cells` says where it fell.
    """
    used, which = which.unique(return_inverse=True)
    spread = maps[used].std((0, 1)).clamp(min=1e-6)
    maps, weights = maps[used] / spread, torch.zeros(maps.shape[2], requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weights], max_iter=60, tolerance_change=2e-5, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = (maps @ weights).index_select(0, which) + offset
        value = torch.nn.functional.cross_entropy(logits, cells) + penalty * weights.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return weights.detach() / spread, loss().item()


def scores(logits: Tensor, fixations: pd.DataFrame) -> pd.DataFrame:
    """Each scene's bits, AUC and NSS: the mean within a search, and then over the people."""
    maps = logits.softmax(1).view(-1, ROWS, COLUMNS).numpy()
    found = measures.fixations(maps, *np.divmod(fixations.cell.to_numpy(), COLUMNS))
    by_search = found.groupby([fixations.scene.to_numpy(), fixations.search.to_numpy()]).mean()
    return by_search.groupby(level=0).mean().rename_axis("scene").reset_index()
