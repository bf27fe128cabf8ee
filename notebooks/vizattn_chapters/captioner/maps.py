"""Eq. 1 of the supplement: from a caption's nouns and an image's masks to a map."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

CENTRE_SPREAD = 0.25  # the centre bias's standard deviation, as a share of each side


def weigh(nouns: pd.DataFrame, masks: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Add each noun's `share` of the image, S_i / S, and its `weight`, (S_i / S) · (n / i).

    `nouns` has a row for every noun of one image, matched or not, in the order of mention:
    `caption` (a number), `category` and `matched`.
    """
    captions = nouns.groupby("caption")["category"]
    n, i = captions.transform("size"), captions.cumcount() + 1
    shares = {name: mask.mean() for name, mask in masks.items()}
    share = nouns["category"].map(lambda name: shares.get(name, 0.0)) * nouns["matched"]
    return nouns.assign(i=i, n=n, share=share, weight=share * n / i)


def caption_map(weighed: pd.DataFrame, masks: Mapping[str, np.ndarray]) -> np.ndarray:
    """The weighted masks of all an image's captions, added up and scaled from 0 to 1."""
    weights = weighed.groupby("category")["weight"].sum()
    total = np.sum([weights.get(name, 0.0) * mask for name, mask in masks.items()], axis=0)
    return (total - total.min()) / np.ptp(total) if np.ptp(total) else (total > 0).astype(float)


def centre_bias(width: int, height: int) -> np.ndarray:
    """A Gaussian in the middle: the guess that needs no image."""
    x, y = ((np.arange(side) + 0.5) / side - 0.5 for side in (width, height))
    return np.exp(-(x**2 + y[:, None] ** 2) / (2 * CENTRE_SPREAD**2))
