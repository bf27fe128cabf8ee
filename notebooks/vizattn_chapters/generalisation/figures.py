"""Several runs side by side, with the thesis's. `slopes` has a row for each run and property."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import figures
from vizattn_chapters.shared.published import TABLE_3
from vizattn_core.measures import Estimate
from vizattn_core.report import prose, style

THESIS = "the thesis (VGG16)"
# A property's usual step: its name, and what turns a slope into points for one step.
STEPS = {
    "difficulty": ("each 0.1 of difficulty", 10),
    "size": ("each doubling of the set", 100),
    "similarity": ("each 0.1 of similarity", 10),
}


def marked(table: pd.DataFrame) -> pd.Series:
    """Each run's name, saying if it was recorded earlier."""
    return table.run.where(table.source != "recorded", table.run + ", recorded")


def forests(slopes: pd.DataFrame, value: str) -> list[go.Figure]:
    """A figure for each property, of the column `value`: "standardised" or "slope"."""
    found, slopes = [], slopes.assign(run=marked(slopes))
    for name in slopes.property.unique():
        # Every figure has every run, so that the rows line up.
        table = slopes[slopes.property == name].set_index("run").reindex(slopes.run.unique())
        rows = {str(run): Estimate(*row) for run, row in table[[value, "low", "high"]].iterrows()}
        meanings = dict.fromkeys(rows, name) | {THESIS: "thesis"}
        step, scale = STEPS[name]
        if value == "standardised":
            figure = figures.forest(rows, "Standardised slope", meanings, name.capitalize())
            found.append(figure.update_xaxes(range=[-1.08, 1.08], dtick=0.5))
        else:
            x = f"Points for {step}"
            found.append(figures.forest(rows, x, meanings, name.capitalize(), scale))
    return found


def raw_slopes(slopes: pd.DataFrame) -> pd.DataFrame:
    """A row a run, in points for each property's usual step."""
    wide = slopes.assign(run=marked(slopes)).pivot_table("slope", "run", "property", sort=False)
    columns = {step: scale * wide[name] for name, (step, scale) in STEPS.items()}
    return pd.DataFrame(columns).reset_index()


def restriction_figure(gains: pd.DataFrame) -> go.Figure:
    """Each run's mean gains."""
    figure = style.figure("Mean gain (points)", height=130 + 52 * len(gains), bargap=0.3)
    runs = list(map(style.label, marked(gains)))
    for column, name, meaning in (
        ("attention", "attention", "attention"),
        ("restriction", "restriction alone", "control"),
        ("left", "left for attention", "baseline"),
    ):
        color = style.COLORS[meaning]
        figure.add_bar(
            x=list(gains[column]), y=runs, name=name, orientation="h", marker_color=color
        )
    return figure.update_yaxes(type="category", autorange="reversed", ticklabelstandoff=6)


def agreement(slopes: pd.DataFrame) -> str:
    """How many slopes are clearly on the thesis's side of zero, in the runs other than this one."""
    others = slopes[slopes.source.isin(["recorded", "folder"])]
    kind = "other run" if (others.source == "folder").any() else "recorded run"
    side = (others.low > 0).astype(int) - (others.high < 0)
    direction = side * np.sign(others.property.map(TABLE_3.slope))
    return (
        f"In {prose.count(others.run.nunique(), kind)}, {(direction > 0).sum()} of"
        f" {prose.count(len(others), 'slope')} take the thesis's direction, and"
        f" {(direction < 0).sum() or 'none'} the opposite."
    )


def prior(gains: pd.DataFrame) -> str:
    """How much of the gain restriction gives, across the runs."""
    table = gains[gains.attention > 0]
    if table.empty:
        return "Attention gains in none of the runs."
    ratio = table.restriction / table.attention
    return (
        f"In the {prose.count(len(ratio), 'run')} where attention gains, the restriction alone"
        f" gains {prose.percent(ratio.min())} to {prose.percent(ratio.max())} as much. In a"
        " separate comparison, with the other answers ruled out on both sides, attention gains"
        f" {prose.interval(table.left.min(), table.left.max(), 1)} points."
    )
