"""Slopes on one scale, so that runs with different models can stand side by side."""

import numpy as np
import pandas as pd

from vizattn_chapters.shared import published
from vizattn_core.analysis.regression import fisher_interval, fit_gain


def standardised(slope: float, r2: float, n: int) -> dict[str, float]:
    """The slope with x and y in standard deviations, which is Pearson's r, and Fisher's interval.

    It needs only what the thesis printed, and so treats the sets as independent.
    """
    r = np.sign(slope) * np.sqrt(r2)
    low, high = fisher_interval(r, 1 / (n - 3) if n > 3 else np.nan)
    return {"n": int(n), "slope": slope, "standardised": r, "low": low, "high": high}


def run_effects(networks: pd.DataFrame) -> pd.DataFrame:
    """A row for each property whose `family` of sets is in `networks`."""
    rows = []
    for name in published.PROPERTIES:
        if len(family := networks[networks.family == name]):
            fit = fit_gain(family, name)
            rows.append({"property": name, **standardised(fit.slope, fit.r2, fit.n)})
    return pd.DataFrame(rows)


def thesis_effects() -> pd.DataFrame:
    """The same, from the thesis's Table 3."""
    return pd.DataFrame(
        {"property": name, **standardised(row.slope, row.r2, row.n)}
        for name, row in published.TABLE_3.iterrows()
    )


def by_position(zs: np.ndarray) -> pd.DataFrame:
    """Element-wise z, as `(networks, *positions, channels)`, summed up at each position."""
    zs = zs.reshape(len(zs), -1, *zs.shape[-2:])  # tokens make a single row
    means, (rows, columns) = zs.mean(-1), np.indices(zs.shape[1:3])
    found = {
        "row": rows,
        "column": columns,
        "mean_z": means.mean(0),
        "sd_between_networks": means.std(0),
        "sd_between_channels": zs.std(-1).mean(0),
        "share_zero": (zs == 0).mean((0, -1)),
    }
    return pd.DataFrame({name: values.ravel() for name, values in found.items()})


def by_channel(zs: np.ndarray) -> pd.DataFrame:
    """The same z, summed up in each channel."""
    means = zs.reshape(len(zs), -1, zs.shape[-1]).mean(1)
    found = {"mean_z": means.mean(0), "sd_between_networks": means.std(0)}
    return pd.DataFrame(found).rename_axis("channel").reset_index()


def variance_shares(zs: np.ndarray) -> dict[str, float]:
    """The share of a network's variance in z that lies between channels, and between positions."""
    zs = zs.reshape(len(zs), -1, zs.shape[-1]).astype(float)
    between = {"channel": zs.mean(1).var(1), "position": zs.mean(2).var(1)}
    return {name: float(np.mean(one / zs.var((1, 2)))) for name, one in between.items()}
