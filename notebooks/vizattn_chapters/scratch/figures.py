"""A network trained by the reader's own loop, beside the package's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_core.report import prose, style
from vizattn_core.study import Network

ROUNDING = 0.01  # in a weight, after Adam has magnified the errors of float32
MOST_POINTS = 2000


def agreement(table: pd.DataFrame, gap: float) -> str:
    """`table` has a row for the loop and one for the package; `gap` is the largest in a weight."""
    ours, theirs = table.epochs
    shown = np.format_float_positional(gap, precision=2, fractional=False, trim="-")
    if ours == theirs and gap < ROUNDING:
        return (
            f"A plain PyTorch loop gives the package's network: both stop after"
            f" {prose.count(ours, 'epoch')}, and the largest difference in a weight is {shown}."
        )
    return (
        f"This loop and the package give different networks. They stop after {ours} and {theirs}"
        f" epochs, and their weights differ by up to {shown}."
    )


def figures(z: np.ndarray, val_loss: Sequence[float], network: Network) -> list[go.Figure]:
    """Both validation losses by epoch, and the weights against each other."""
    losses = style.figure("Epoch", "Validation loss").update_yaxes(rangemode="tozero")
    line = {"color": style.COLORS["baseline"]}
    losses.add_scatter(
        x0=1, y=network.val_loss.tolist(), mode="lines", name="study.train", line=line
    )
    marker = style.marker("attention", 6)
    losses.add_scatter(x0=1, y=list(val_loss), mode="markers", name="the loop above", marker=marker)
    some = slice(None, None, -(-z.size // MOST_POINTS))
    weights = style.figure("z from study.train", "z from the loop above")
    weights.add_scatter(
        x=network.z.ravel()[some].astype(float).round(4).tolist(),
        y=z.ravel()[some].astype(float).round(4).tolist(),
        mode="markers",
        marker=style.marker("attention", 4),
    )
    return [losses, weights]
