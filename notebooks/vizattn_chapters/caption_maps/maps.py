"""Eq. 1 of the supplement: from a caption's nouns and an image's masks to a map."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from PIL import Image

SIZE = (160, 120)  # at which maps are compared; SALICON's are blurred far more than this
Maps = dict[str, np.ndarray]  # by name
Weight = Callable[[pd.Series, pd.Series, pd.Series], pd.Series]  # from S_i / S, n and i


def weigh(nouns: pd.DataFrame, masks: Maps, weight: Weight) -> pd.DataFrame:
    """Add each noun's `share` of the image, S_i / S, and its `weight`, which is 0 without a mask.

    `nouns` has a row for every noun of one image, matched or not, in the order of mention:
    `caption` (a number), `category` and `matched`.
    """
    captions = nouns.groupby("caption")["category"]
    n = captions.transform("size")
    i = captions.cumcount() + 1
    shares = {name: mask.mean() for name, mask in masks.items()}
    share = nouns["category"].map(lambda name: shares.get(name, 0.0)) * nouns["matched"]
    return nouns.assign(i=i, n=n, share=share, weight=(share > 0) * weight(share, n, i))


def caption_map(weighed: pd.DataFrame, masks: Maps) -> np.ndarray:
    """The weighted masks of all an image's captions, added up and scaled from 0 to 1."""
    weights = weighed.groupby("category")["weight"].sum()
    total = np.sum([weights.get(name, 0.0) * mask for name, mask in masks.items()], axis=0)
    return (total - total.min()) / np.ptp(total) if np.ptp(total) else (total > 0).astype(float)


def centre_bias(spread: float = 0.25) -> np.ndarray:
    """A Gaussian in the middle, whose standard deviation is this share of each side."""
    x, y = ((np.arange(side) + 0.5) / side - 0.5 for side in SIZE)
    return np.exp(-(x**2 + y[:, None] ** 2) / (2 * spread**2))


def shrink(grid: np.ndarray) -> np.ndarray:
    if grid.shape[::-1] == SIZE:
        return grid.astype(float)
    return np.asarray(Image.fromarray(grid.astype(np.float32)).resize(SIZE, Image.Resampling.BOX))
