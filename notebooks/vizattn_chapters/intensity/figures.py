"""What attention buys and costs as its intensity grows.

`table`, `curves` and `leads` are the notebook's, and `means` is `by_step(table, curves)`.
"""

from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import figures
from vizattn_core import measures
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.widget import Widget

RIVALS = {"shift": "the shifted baseline", "adapted": "attention to everything, shifted"}
MEASURES = {"hits": "hits", "accuracy_in": "in-set accuracy"}
AXES = {"d_prime": "Sensitivity, d′", "criterion": "Criterion"}


def _names(table: pd.DataFrame) -> list[str]:
    """Each step's intensity, as it is shown."""
    return ["even", *(f"{alpha:g}" for alpha in table[table.step > 0].intensity.unique())]


def by_step(table: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Means over the sets: a row for the baseline, and then one for each intensity."""
    baseline = curves.groupby("set").head(1).assign(step=-1)
    means = pd.concat([baseline, table]).groupby("step").mean(numeric_only=True)
    return means.assign(intensity=["baseline", *_names(table)])


def dial(table: pd.DataFrame, curves: pd.DataFrame) -> Widget:
    """The slider for intensity, with its figures."""
    sets = []
    for name, steps in table.round(4).groupby("set", sort=False):
        one = {"name": name, "steps": steps.to_dict("list")}
        for rival, curve in curves[curves["set"] == name].round(4).groupby("rival"):
            one[rival] = curve.drop(columns=["set", "rival", "shift"]).to_dict("list")
        sets.append(one)
    data = {"sets": sets, "steps": _names(table)}
    return Widget("intensity", data, Path(__file__).with_name("intensity.js"))


def by_intensity(table: pd.DataFrame, means: pd.DataFrame, y: str) -> go.Figure:
    """A measure for attention, for the shifted baseline, and for the baseline itself."""
    names = _names(table)
    figure = style.figure("Intensity, α", AXES.get(y, y))
    for _, rows in table.groupby("set"):
        figures.add_line(figure, names, rows[y], "attention")
    figure.update_traces(opacity=0.25).update_xaxes(type="category")
    lines = [("attention", "attention", y), ("shifted baseline", "control", f"shift_{y}")]
    for name, meaning, column in lines:
        values = list(means[column])[1:]
        marker = style.marker(meaning)
        figure.add_scatter(x=names, y=values, name=name, marker=marker, line_width=2.5)
    flat = [means[y].iloc[0]] * len(names)
    return figures.add_line(figure, names, flat, "baseline", "baseline", "dot")


def _over(leads: pd.DataFrame, rival: str, measure: str) -> dict[str, measures.Estimate]:
    """From the lowest intensity to the highest, leaving out the even one."""
    rows = leads.query("rival == @rival and measure == @measure and step > 0")
    return {
        f"α = {row.intensity:g}": measures.Estimate(row.estimate, row.low, row.high)
        for row in rows.itertuples()
    }


def lead_figures(leads: pd.DataFrame, measure: str) -> list[go.Figure]:
    """Attention's lead over each rival, at each intensity, on one scale."""
    bounds = 100 * leads.query("measure == @measure and step > 0")[["estimate", "low", "high"]]
    span = [min(bounds.min(axis=None), 0) - 1, max(bounds.max(axis=None), 0) + 1]
    found = []
    for rival in leads.rival.unique():
        axis, title = f"Lead in {MEASURES[measure]} (points)", f"Over {RIVALS.get(rival, rival)}"
        figure = figures.forest(_over(leads, rival, measure), axis, "attention", title, scale=100)
        found.append(figure.update_xaxes(range=span))
    return found


def greatest(best: float, over: dict[float, measures.Estimate]) -> str:
    """Where a lead is greatest, as far as paired differences between intensities can tell."""
    level = [alpha for alpha, lead in over.items() if not lead.low > 0]
    if not over:
        return ""
    if len(level) == len(over):
        return "No intensity clearly does better than another."
    listed = prose.listing((f"{alpha:g}" for alpha in sorted([best, *level])), "or")
    return f"The lead is greatest at α = {listed}{', which cannot be told apart' if level else ''}."


def finding(means: pd.DataFrame, leads: pd.DataFrame, measure: str) -> str:
    """The chapter's answer."""
    baseline, lowest, highest = means.iloc[0], means.iloc[2], means.iloc[-1]  # row 1 is "even"
    *_, over_shift = _over(leads, "shift", measure).values()
    over_adapted, *_ = _over(leads, "adapted", measure).values()
    verbs = ("does better than", "does worse than", "cannot be told from")
    bias = [f"In {MEASURES[measure]}, it {verb} a mere bias toward the set" for verb in verbs]
    return (
        f"At intensity {highest.intensity}, attention changes accuracy in the set by"
        f" {prose.points(highest.accuracy_in - baseline.accuracy_in, True)}. Outside the set the"
        f" change is {prose.points(highest.accuracy_out - baseline.accuracy_out, True)}."
        f" {verdicts.sentence(over_shift, bias)} At intensity {lowest.intensity}, it"
        f" {verdicts.by_sign(over_adapted, *verbs)} such a bias in a network that was trained on"
        " all the categories."
    )
