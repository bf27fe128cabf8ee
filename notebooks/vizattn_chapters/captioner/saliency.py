"""W_sal: one convolution from frozen features to where people look."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, binary_cross_entropy, interpolate

from vizattn_chapters.captioner.agreement import agreement
from vizattn_chapters.captioner.features import Features
from vizattn_chapters.captioner.pictures import read_map
from vizattn_chapters.captioner.store import Arrays, edits, once
from vizattn_core import VizattnError
from vizattn_core.storage import content_key

EDITS = edits(__file__)
MAP_SIZE = (64, 48)
PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4)
FEWEST_MAPS = 10


class Saliency(nn.Conv2d):
    """Features (B, C, H, W) to a map (B, 1, H, W) between 0 and 1, like the human ones."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, 1, kernel_size=3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features).sigmoid()


def fit_saliency(features: Features, maps: Sequence[Path]) -> tuple[Saliency, pd.DataFrame]:
    """W_sal, and its scores beside centre bias on the fifth of the maps that it never saw."""
    if len(maps) < FEWEST_MAPS:
        raise VizattnError(f"saliency_data has {len(maps)} maps, and needs {FEWEST_MAPS}.")
    humans = torch.from_numpy(np.stack([read_map(path, MAP_SIZE) for path in maps]))[:, None]
    order = np.random.default_rng(0).permutation(len(maps))
    test, dev, train = np.split(order, [len(maps) // 5, len(maps) * 3 // 10])

    def fit() -> Arrays:
        grids = features[range(len(maps))]
        targets = adaptive_avg_pool2d(humans, (grids.shape[2], grids.shape[3]))
        targets = targets / targets.amax((2, 3), keepdim=True)
        fits = [_fit(grids[train], targets[train], penalty) for penalty in PENALTIES]
        best = min(fits, key=lambda f: binary_cross_entropy(f(grids[dev]), targets[dev]).item())
        return {name: tensor.numpy() for name, tensor in best.state_dict().items()}

    state = once("saliency", content_key(features.key, humans.numpy(), PENALTIES, *EDITS), fit)
    w_sal = Saliency(state["weight"].shape[1]).requires_grad_(False)
    w_sal.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    guesses = interpolate(w_sal(features[test]), MAP_SIZE[::-1], mode="bicubic").clamp(min=0)
    centre = humans[train].mean(0)  # the strongest centre bias: where people look on average
    rows = [
        {"image_id": maps[i].stem, "map": name} | agreement(grid.numpy(), humans[i].numpy())
        for i, guess in zip(test, guesses, strict=True)
        for name, grid in {"w_sal": guess, "centre": centre}.items()
    ]
    return w_sal, pd.DataFrame(rows)


def _fit(grids: Tensor, targets: Tensor, penalty: float) -> Saliency:
    """Logistic regression with a ridge penalty: convex, so it needs no seed."""
    w_sal = Saliency(grids.shape[1])
    for parameter in w_sal.parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.LBFGS(w_sal.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = binary_cross_entropy(w_sal(grids), targets) + penalty * w_sal.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return w_sal.requires_grad_(False)
