"""Where in the image an element-wise z is large, for the chapters `vgg16` and `generalisation`."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_core.report import style

MOST_LABELLED = 25  # a larger grid has no room for numbers, and gets a colour bar


def by_position(zs: np.ndarray) -> pd.DataFrame:
    """Element-wise z, as `(networks, *positions, channels)`, summed up at each position."""
    zs = zs.reshape(len(zs), -1, *zs.shape[-2:])  # tokens make a single row
    means = zs.mean(-1)
    rows, columns = np.indices(zs.shape[1:3])
    found = {
        "row": rows,
        "column": columns,
        "mean_z": means.mean(0),
        "sd_between_networks": means.std(0),
        "sd_between_channels": zs.std(-1).mean(0),
        "share_zero": (zs == 0).mean((0, -1)),
    }
    return pd.DataFrame({name: values.ravel() for name, values in found.items()})


def position_map(positions: pd.DataFrame, column: str, title: str) -> go.Figure:
    """One column of `by_position`, laid out as the image is."""
    grid = positions.pivot_table(column, "row", "column").to_numpy()
    is_large = grid.size > MOST_LABELLED
    figure = style.figure(title=title, height=300).add_heatmap(
        z=grid.tolist(),
        colorscale=style.SEQUENTIAL,
        colorbar=style.COLORBAR,
        showscale=is_large,
        texttemplate="" if is_large else "%{z:.2f}",
        hovertemplate="row %{y}, column %{x}: %{z:.3f}<extra></extra>",
        xgap=2,
        ygap=2,
    )
    figure.update_xaxes(visible=False, constrain="domain", constraintoward="left")
    return figure.update_yaxes(visible=False, autorange="reversed", scaleanchor="x")
