"""Several runs side by side, with the thesis's. `effects` is `across_runs.standardised_slopes`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.generalisation.across_runs import THESIS, direction
from vizattn_chapters.shared import estimates, figures
from vizattn_chapters.shared.published import PROPERTIES
from vizattn_chapters.shared.statements import STEPS
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.report import prose, style, verdicts

if TYPE_CHECKING:
    from vizattn_chapters.generalisation.runs import Run

CORRELATION = verdicts.Units(name=" as a correlation")


def _marked(table: pd.DataFrame) -> pd.DataFrame:
    """With each run's name saying if it was recorded earlier."""
    return table.assign(run=table.run.where(table.source != "recorded", table.run + ", recorded"))


def setups(runs: Mapping[str, "Run"]) -> pd.DataFrame:
    """A row for each run, which says what it was."""
    return pd.DataFrame(
        {
            "run": label,
            "source": run.source,
            "model": run.about["model"],
            "images": run.about["images"],
            "sets": len(run.networks),
            "at the epoch cap": int((run.networks.epochs == run.about["max_epochs"]).sum()),
        }
        for label, run in runs.items()
    )


def _forest(table: pd.DataFrame, name: str, value: str, x: str, scale: float = 1) -> go.Figure:
    table = _marked(table)
    values = table[table.property == name].set_index("run").reindex(table.run.unique())
    rows = {str(run): Estimate(*row) for run, row in values[[value, "low", "high"]].iterrows()}
    meanings = dict.fromkeys(rows, name) | {THESIS: "thesis"}
    return figures.forest(rows, x, meanings, name.capitalize(), scale)


def forests(effects: pd.DataFrame) -> list[go.Figure]:
    """Each run's standardised slope, in a figure for each property."""
    found = [_forest(effects, name, "standardised", "Standardised slope") for name in PROPERTIES]
    return [figure.update_xaxes(range=[-1.08, 1.08], dtick=0.5) for figure in found]


def slope_forests(slopes: pd.DataFrame) -> list[go.Figure]:
    """`slopes` is `across_runs.fitted_slopes`."""
    return [
        _forest(slopes, name, "slope", f"Points for {estimates.step(name)}", 100 * STEPS[name][0])
        for name in slopes.property.unique()
    ]


def raw_slopes(effects: pd.DataFrame) -> pd.DataFrame:
    """In points for each property's usual step."""
    steps = effects.property.map({name: 100 * step for name, (step, _) in STEPS.items()})
    wide = _marked(effects).assign(slope=effects.slope * steps)
    wide = wide.pivot_table("slope", "run", "property", sort=False)
    return wide.rename(columns={name: unit for name, (_, unit) in STEPS.items()}).reset_index()


def agreement(table: pd.DataFrame) -> str:
    """How many runs take the thesis's direction, for `effects` or for `fitted_slopes`."""
    lines = []
    for name, rows in table[table.run != THESIS].groupby("property", sort=False):
        sign, scale = direction(rows), 100 * STEPS[str(name)][0]
        units = CORRELATION if "standardised" in rows else verdicts.Units(scale, 1, " points")
        unclear = [
            f"{prose.plain(row.run)} ({estimates.at_most(Estimate(0, row.low, row.high), units)})"
            for _, row in rows[sign == 0].iterrows()
        ]
        others = {"opposite in": list(map(prose.plain, rows.run[sign < 0])), "unclear in": unclear}
        lines.append(
            f"- **{str(name).capitalize()}:** the thesis's direction in {(sign > 0).sum()} of"
            f" {prose.count(len(rows), 'run')}"
            + "".join(f"; {words} {prose.listing(runs)}" for words, runs in others.items() if runs)
            + "."
        )
    return "\n".join(lines)


def restriction_figure(gains: pd.DataFrame) -> go.Figure:
    """`gains` is `across_runs.mean_gains`."""
    figure = style.figure("Mean gain (points)", height=130 + 52 * len(gains), bargap=0.3)
    for column, name, meaning in (
        ("attention", "attention", "attention"),
        ("restriction", "restriction alone", "control"),
        ("left", "left for attention", "baseline"),
    ):
        y, color = list(map(style.label, _marked(gains).run)), style.COLORS[meaning]
        figure.add_bar(x=list(gains[column]), y=y, name=name, orientation="h", marker_color=color)
    return figure.update_yaxes(type="category", autorange="reversed", ticklabelstandoff=6)


def prior(gains: pd.DataFrame) -> str:
    """How much of the gain restriction gives, across the runs."""
    table = gains[gains.attention > 0]
    ratio = table.restriction / table.attention
    return (
        f"In the {prose.count(len(ratio), 'run')} where attention gains, the restriction alone"
        f" gains {prose.percent(ratio.min())} to {prose.percent(ratio.max())} as much. That leaves"
        f" attention {prose.interval(table.left.min(), table.left.max(), 1)} points."
    )


def _positions(runs: Mapping[str, "Run"]) -> dict[str, pd.DataFrame]:
    return {name: run.positions for name, run in runs.items() if run.positions is not None}


def position_figures(runs: Mapping[str, "Run"]) -> list[go.Figure]:
    """A map of z for each run that has one."""
    found = []
    for label, table in _positions(runs).items():
        grid = table.pivot_table("mean_z", "row", "column").to_numpy()
        figure = style.figure(
            title=style.label(label) + ", recorded" * (runs[label].source == "recorded"), height=300
        )
        figure.add_heatmap(
            z=grid.tolist(),
            colorscale=style.SEQUENTIAL,
            showscale=grid.size > 64,
            texttemplate="" if grid.size > 64 else "%{z:.2f}",
            hovertemplate="row %{y}, column %{x}: %{z:.3f}<extra></extra>",
            xgap=2,
            ygap=2,
        )
        figure.update_xaxes(visible=False, constrain="domain", constraintoward="left")
        found.append(figure.update_yaxes(visible=False, autorange="reversed", scaleanchor="x"))
    return found


def position_text(runs: Mapping[str, "Run"]) -> str:
    """What each of those maps shows."""
    lines = []
    for label, table in _positions(runs).items():
        spread = table.sd_between_channels.mean()
        channels = (
            " Within a position, channels differ with a standard deviation of"
            f" {prose.number(spread)}."
        )
        lines.append(
            f"- In {prose.plain(label)}, the mean of z runs from"
            f" {prose.interval(table.mean_z.min(), table.mean_z.max())} across positions, and"
            f" {prose.percent(table.share_zero.mean())} of the weights are zero."
            + channels
            * bool(spread)
        )
    return "\n".join(lines)


def conclusion(
    effects: pd.DataFrame, gains: pd.DataFrame, fitted: pd.DataFrame | None = None
) -> dict[str, str]:
    """On the other runs only, since the opening page already gives this one's."""
    others = effects[effects.source.isin(["recorded", "folder"])]
    kind = "other run" if (others.source == "folder").any() else "recorded run"
    sign, held = direction(others), ""
    agree = (
        f"In {prose.count(others.run.nunique(), kind)}, {(sign > 0).sum()} of"
        f" {prose.count(len(others), 'slope')} take the thesis's direction"
    )
    if fitted is not None and fitted.held.any():
        count = (direction(fitted[fitted.run.isin(others.run)]) > 0).sum()
        held = f"; with other properties held fixed, {count} agree"
    return {
        "finding": f"{agree}, and {(sign < 0).sum() or 'none'} the opposite. {prior(gains)}",
        "answer": f"{agree}{held}.",
    }
