"""The two published tasks: the network beside people, and beside an unlimited observer."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from vizattn_chapters.shared.figures import add_line
from vizattn_core import measures
from vizattn_core.report import style

# Fox, Birman and Gardner (2023) give this ratio below their Eq. 1. Their observers' d′ without a
# cue reached 1 when a display was shown for 155 ms.
PEOPLE = {"d_prime": 1.0, "ratio": 1.67, "low": 1.57, "high": 1.74}
WAYS = {"none": "No attention", "tuning": "Attention", "threshold": "Only a lower threshold"}
_X = np.linspace(-8, 16, 2401)


def d_prime(area: ArrayLike) -> np.ndarray:
    """From the area under the ROC curve, as for normal evidence of equal spread."""
    return np.sqrt(2) * ndtri(area)


def max_rule_ratio(uncued: ArrayLike, items: int = 4) -> np.ndarray:
    """d′ with a cue over d′ without, for an observer that answers by its strongest item.

    Each item gives normal evidence. The cue only lets it ignore the others (Palmer, Verghese and
    Pavel 2000).
    """
    cued = np.linspace(0.01, 7, 300)
    absent, present = ndtr(_X) ** items, ndtr(_X - cued[:, None]) * ndtr(_X) ** (items - 1)
    areas = (np.diff(present) * (absent[1:] + absent[:-1]) / 2).sum(1)
    return np.interp(np.asarray(uncued), d_prime(areas), cued / d_prime(areas))


def cue_ratios(table: pd.DataFrame) -> pd.DataFrame:
    """For each `noise`: the mean d′ without a cue, and how many times it is with one.

    `table` has the `auc` of each `target` and `cue`. The interval takes the targets as independent.
    """
    rows = []
    margin = 1 / table.trials  # an area of 1 moves in by half a trial of each kind
    table = table.assign(d_prime=d_prime(table.auc.clip(margin, 1 - margin)))
    for noise, some in table.groupby("noise"):
        wide = some.pivot_table("d_prime", "target", "cue")
        ratio = wide.valid.mean() / wide.none.mean()
        interval = measures.mean(ratio + (wide.valid - ratio * wide.none) / wide.none.mean())
        rows.append((noise, wide.none.mean(), *interval))
    found = pd.DataFrame(rows, columns=["noise", "d_prime", "ratio", "low", "high"])
    return found.assign(unlimited=max_rule_ratio(found.d_prime))


def ratio_figure(ratios: pd.DataFrame) -> go.Figure:
    """What a place cue is worth to the network, to people and to an unlimited observer."""
    figure = style.figure("d′ without a cue", "d′ with a cue ÷ d′ without", showlegend=True)
    add_line(figure, ratios.d_prime, ratios.unlimited, "control", "no limit of capacity", "dash")
    people = pd.DataFrame([PEOPLE])
    for name, meaning, rows in [
        ("network", "attention", ratios),
        ("people (as published)", "thesis", people),
    ]:
        bars = {"array": list(rows.high - rows.ratio), "arrayminus": list(rows.ratio - rows.low)}
        figure.add_scatter(
            x=list(rows.d_prime),
            y=list(rows.ratio),
            name=name,
            mode="markers",
            marker=style.marker(meaning, 9),
            error_y=bars | {"width": 0, "thickness": 1.5},
        )
    return figure


def way_figures(ways: pd.DataFrame) -> list[go.Figure]:
    """Accuracy and the area under the ROC curve, for each way to detect."""
    found, means = [], ways.groupby("mechanism").mean(numeric_only=True).loc[list(WAYS)]
    colors = [style.COLORS[one] for one in ("baseline", "attention", "control")]
    for column, title in {"accuracy": "Accuracy", "auc": "ROC area"}.items():
        figure = style.figure(title=title, height=200).update_xaxes(range=[0.5, 1])
        figure.add_bar(
            y=list(WAYS.values()),
            x=list(means[column]),
            orientation="h",
            marker_color=colors,
            texttemplate="%{x:.2f}",
            textposition="outside",
            cliponaxis=False,
        )
        found.append(figure.update_yaxes(autorange="reversed", ticklabelstandoff=6))
    return found
