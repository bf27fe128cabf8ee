"""A measure of some trials over a column, with its intervals and a line for each condition."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_core import measures
from vizattn_core.measures.columns import Names, require
from vizattn_core.report import style

TITLES = {
    "accuracy": "Accuracy",
    "d_prime": "Sensitivity (d′)",
    "criterion": "Criterion",
    "auc": "Area under the ROC curve",
    "hits": "Hits",
    "false_alarms": "False alarms",
    "rt": "Reaction time (s)",
    "items": "Items in the display",
}
# Each line has a dash and a marker of its own, so that it can be told apart in grey.
DASHES = ["solid", "dash", "dot", "dashdot", "longdash"]
SYMBOLS = ["circle", "square-open", "triangle-up", "diamond-open", "cross", "triangle-down-open"]
COLORS = ["#1F7FC1", "#D55E00", "#009E73", "#AA4499", "#8A8F98", "#9A9427", "#6F63C9"]
APART = 0.012  # of the axis, between neighbouring lines' points


def lines(
    results: pd.DataFrame, measure: str, over: str, by: Names = None, unit: str | None = None
) -> go.Figure:
    """Plot a measure of trials over the column ``over``, with a line for each value of ``by``.

    The points and their 95% intervals are those of ``measures.summary``. If ``over`` is not a
    number, they are not joined.
    """
    keys = require(results, by)
    table = measures.summary(results, measure, [*keys, over], unit)
    is_number = table[over].dtype.kind in "iuf"
    across, up = (TITLES.get(name) or style.label(name.capitalize()) for name in (over, measure))
    figure = style.figure(across, up, height=300, showlegend=bool(keys))
    groups = list(table.groupby(keys, dropna=False)) if keys else [((measure,), table)]
    levels = table[over].drop_duplicates().sort_values()
    for number, (values, rows) in enumerate(groups):
        x = rows[over] if is_number else pd.Index(levels).get_indexer(rows[over])
        span = np.ptp(levels) if is_number else 4 * len(levels)
        figure.add_scatter(
            x=list(x + APART * span * (number - (len(groups) - 1) / 2)),
            y=list(rows.estimate),
            error_y={
                "array": list(rows.high - rows.estimate),
                "arrayminus": list(rows.estimate - rows.low),
                "thickness": 1.2,
                "width": 0,
            },
            customdata=list(map(style.label, rows[over])),
            meta={"true_x": rows[over].tolist()},
            name=style.label(", ".join(str(value) for value in values if pd.notna(value))),
            mode="lines+markers" if is_number else "markers",
            line={"color": COLORS[number % len(COLORS)], "dash": DASHES[number % len(DASHES)]},
            marker={"symbol": SYMBOLS[number % len(SYMBOLS)], "size": 8},
            hovertemplate="%{customdata}: %{y:.3f}",
        )
    figure.update_traces(line_width=1.8)
    if not is_number:
        ticks = {"tickvals": list(range(len(levels))), "ticktext": list(map(style.label, levels))}
        figure.update_xaxes(**ticks, range=[-0.5, len(levels) - 0.5])
    elif len(levels) <= 10:
        figure.update_xaxes(tickvals=list(levels))
    return figure.update_xaxes(showgrid=False, zeroline=False)
