"""What attention buys and costs as its intensity grows.

`table` and `curves` are a `Sweep`'s, and `advantage` is `detection.advantage`.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import estimates, figures
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Leads
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.widget import Widget

RIVALS = {"shift": "the shifted baseline", "adapted": "attention to everything, shifted"}
MEASURES = {"hits": "hits", "accuracy_in": "in-set accuracy"}
AXES = {"d_prime": "Sensitivity, d′", "criterion": "Criterion"}


def _names(table: pd.DataFrame) -> list[str]:
    """Each step's intensity, as it is shown."""
    return ["even", *(f"{alpha:g}" for alpha in table.groupby("step").intensity.first()[1:])]


def _means(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby("step").mean(numeric_only=True)


def _baseline(curves: pd.DataFrame) -> pd.Series:
    return curves.groupby("set").head(1).mean(numeric_only=True)


def dial(table: pd.DataFrame, curves: pd.DataFrame) -> Widget:
    """The slider for intensity, with its figures."""

    def columns(rows: pd.DataFrame, name: str) -> dict:
        return rows[rows["set"] == name].drop(columns="set").round(4).to_dict("list")

    curves = curves.drop(columns="shift").set_index("rival")
    sets = [
        {"name": name, "steps": columns(table, name)}
        | {rival: columns(curves.loc[rival], name) for rival in RIVALS}
        for name in table["set"].unique()
    ]
    data = {"sets": sets, "steps": _names(table)}
    return Widget("intensity", data, Path(__file__).with_suffix(".js"))


def by_intensity(table: pd.DataFrame, curves: pd.DataFrame, y: str) -> go.Figure:
    """A measure for attention, for the shifted baseline, and for the baseline itself."""
    names, means = _names(table), _means(table)
    figure = style.figure("Intensity, α", AXES.get(y, figures.title(y)))
    for _, rows in table.groupby("set"):
        figures.add_line(figure, names, rows[y], "attention")
    figure.update_traces(opacity=0.25).update_xaxes(type="category")
    for name, meaning, values in (
        ("attention", "attention", means[y]),
        ("shifted baseline", "control", means[f"shift_{y}"]),
    ):
        marker = style.marker(meaning)
        figure.add_scatter(x=names, y=list(values), name=name, marker=marker, line_width=2.5)
    flat = [_baseline(curves)[y]] * len(names)
    return figures.add_line(figure, names, flat, "baseline", "baseline", "dot")


def _leads(advantage: pd.DataFrame, rival: str, measure: str) -> dict[float, Estimate]:
    """By intensity, leaving out the even one."""
    chosen = (advantage.rival == rival) & (advantage.measure == measure) & (advantage.step > 0)
    return {row.intensity: estimates.of_row(row) for _, row in advantage[chosen].iterrows()}


def lead_figures(advantage: pd.DataFrame, measure: str) -> list[go.Figure]:
    """Attention's lead over each rival, at each intensity."""
    rows = advantage[(advantage.measure == measure) & (advantage.step > 0)]
    bounds = 100 * rows[["estimate", "low", "high"]]
    span = [min(bounds.min(axis=None), 0) - 1, max(bounds.max(axis=None), 0) + 1]
    return [
        figures.forest(
            {f"α = {alpha:g}": lead for alpha, lead in _leads(advantage, rival, measure).items()},
            f"Lead in {MEASURES[measure]} (points)",
            "attention",
            f"Over {title}",
            scale=100,
        ).update_xaxes(range=span)
        for rival, title in RIVALS.items()
    ]


def cost(table: pd.DataFrame, curves: pd.DataFrame) -> str:
    """The trade at the lowest and the highest trained intensity."""
    names, baseline, sentences = _names(table), _baseline(curves), []
    for step in dict.fromkeys([1, len(names) - 1]):
        row = _means(table).loc[step]
        change = row - baseline
        sentences.append(
            f"At α = {names[step]}, accuracy changes by"
            f" {prose.points(change.accuracy_in, True)} in the set and by"
            f" {prose.points(change.accuracy_out, True)} outside it; hits are"
            f" {prose.percent(row.hits)} and false alarms {prose.percent(row.false_alarms)}."
        )
    return (
        f"Averaged over {prose.count(table['set'].nunique(), 'set')}, the baseline has"
        f" {prose.percent(baseline.hits)} hits and"
        f" {prose.percent(baseline.false_alarms, 1)} false alarms. {' '.join(sentences)}"
    )


def detection(table: pd.DataFrame, curves: pd.DataFrame) -> str:
    """How the criterion and d′ change with attention."""
    baseline, last = _baseline(curves), _means(table).iloc[-1]
    return (
        f"The criterion goes from {prose.number(baseline.criterion)} in the baseline to"
        f" {prose.number(last.criterion)} at α = {_names(table)[-1]}, and d′ from"
        f" {prose.number(baseline.d_prime)} to {prose.number(last.d_prime)}. There, the shifted"
        f" baseline has a d′ of {prose.number(last.shift_d_prime)}."
    )


def _peak(peak: Leads) -> str:
    """Where a lead is greatest, as far as paired differences between intensities can tell."""
    level = [f"{alpha:g}" for alpha in sorted(estimates.level_with_best(peak))]
    if not peak.over:
        return ""
    if len(level) == 1:
        return f"The lead is greatest at α = {level[0]}."
    if len(level) > len(peak.over):
        return "No intensity clearly does better than another."
    return f"The lead is greatest at α = {prose.listing(level, 'or')}, which cannot be told apart."


def verdict(advantage: pd.DataFrame, rival: str, measure: str, peak: Leads) -> str:
    """`peak` is `Scores.leads` for the same contrast, by intensity."""
    leads, lines = _leads(advantage, rival, measure), []
    for alpha, lead in leads.items():
        claim = verdicts.claim(lead, "is ahead", "is behind", "has no clear lead")
        unequal = " But here its rival has learned from more images." * (
            rival == "adapted" and alpha == 1
        )
        lines.append(f"- at α = {alpha:g}, attention {claim}.{unequal}")
    heading = f"**Against {RIVALS[rival]},** in {MEASURES[measure]}:"
    return "\n\n".join([heading, "\n".join(lines), _peak(peak)]).strip()


def finding(
    table: pd.DataFrame,
    curves: pd.DataFrame,
    advantage: pd.DataFrame,
    measure: str,
    peaks: Mapping[str, Leads],
) -> str:
    """The chapter's answer."""
    change = _means(table).iloc[-1] - _baseline(curves)
    shift, adapted = (_leads(advantage, rival, measure) for rival in RIVALS)
    low, high = min(shift), max(shift)
    verbs = ("does better than", "does worse than", "cannot be told from")
    bias = (f"In {MEASURES[measure]}, it {verb} a mere bias toward the set" for verb in verbs)
    trained = verdicts.by_sign(adapted[low], *verbs)
    return (
        f"At intensity {high:g}, attention changes accuracy in the set by"
        f" {prose.points(change.accuracy_in, True)}. Outside the set the change is"
        f" {prose.points(change.accuracy_out, True)}. {verdicts.sentence(shift[high], bias)}"
        f" At intensity {low:g}, it {trained} such a bias in a network that was trained on all the"
        f" categories. {_peak(peaks['shift'])}"
    ).strip()
