"""The same few sets trained at several learning rates, in figures and words.

`runs` is `Study.table` for all of them, with the columns `learning_rate` and `val_loss`.
"""

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import statements
from vizattn_chapters.shared.published import LEARNING_RATE
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.plots import GAIN, add_points, hover_texts, property_figure


def figures(runs: pd.DataFrame, chosen: float) -> list[go.Figure]:
    """Validation loss by rate; and the size effect at the thesis's rate and at the chosen one."""
    means = runs.groupby("learning_rate").val_loss.mean()
    rates = list(means.index)
    losses = style.figure("Learning rate", "Mean best validation loss")
    losses.add_scatter(x=rates, y=list(means), marker=style.marker("attention"))
    losses.update_xaxes(type="log", tickvals=rates, ticktext=[f"{rate:g}" for rate in rates])
    gains = property_figure("size", GAIN, showlegend=True).update_yaxes(rangemode="tozero")
    marked = {LEARNING_RATE: ("baseline", "the thesis's rate"), chosen: ("size", "in force")}
    for rate, (meaning, name) in marked.items():
        if len(rows := runs[runs.learning_rate == rate]):
            hover = hover_texts(rows)
            add_points(gains, rows["size"], rows.delta_in, hover, meaning, f"{rate:g}, {name}")
    return [losses, gains.update_traces(mode="lines+markers")]


def choice(leads: pd.DataFrame, chosen: float) -> str:
    """Where the chosen rate stands in `checks.leads` of the validation losses."""
    if len(leads) == 1:
        return f"This profile lists no other rates to compare with {chosen:g}."
    losses = leads.set_index("learning_rate").val_loss
    best = losses.index[0]
    rivals = statements.rivals(leads, verdicts.Units(digits=3))
    lowest = (
        f"Of {len(losses)} rates, {best:g} has the lowest mean validation loss,"
        f" {prose.number(losses[best], 3)}"
    )
    if best == chosen:
        return f"{lowest}, and it is the rate in force. {rivals}"
    return (
        f"{lowest}. {rivals} The rate in force, {chosen:g},"
        f" reaches {prose.number(losses[chosen], 3)}."
    )


def thesis_rate(summary: pd.DataFrame, chosen: float, sets: int) -> str:
    """What the thesis's rate does in `checks.rate_summary`, unless it is the chosen one."""
    rows = summary.set_index("learning_rate")
    if chosen == LEARNING_RATE or LEARNING_RATE not in rows.index:
        return ""
    sentences = []
    for name, rate in (("the thesis's", LEARNING_RATE), ("this run's", chosen)):
        slope = (rows.size_slope[rate], rows.low[rate], rows.high[rate])
        effect = f", and each doubling of the set changes the gain by {verdicts.evidence(slope)}"
        sentences.append(
            f"At {name} {rate:g}, the epoch cap stops {rows.at_cap[rate] or 'none'} of"
            f" {prose.count(sets, 'network')}{effect * pd.notna(slope[0])}."
        )
    return " ".join(sentences)
