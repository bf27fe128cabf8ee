"""The two published tasks. `ratios` is from `cue_ratios`, and `ways` from `feature_cue`."""

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import figures
from vizattn_chapters.shared.checks import mean_interval
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.report import prose, style, verdicts

# Fox, Birman and Gardner (2023) give this ratio below their Eq. 1. Their observers' d′ without a
# cue reached 1 when a display was shown for 155 ms.
PEOPLE, THEIR_D_PRIME = Estimate(1.67, 1.57, 1.74), 1.0
WAYS = {"none": "No attention", "tuning": "Attention", "threshold": "Only a lower threshold"}


def ratio_figure(ratios: pd.DataFrame) -> go.Figure:
    """What a place cue is worth to the network, to people and to an unlimited observer."""
    figure = style.figure("d′ without a cue", "d′ with a cue ÷ d′ without", showlegend=True)
    figures.add_line(
        figure, ratios.d_prime, ratios.unlimited, "control", "no limit of capacity", "dash"
    )
    people = pd.DataFrame([(THEIR_D_PRIME, *PEOPLE)], columns=["d_prime", "ratio", "low", "high"])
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


def beside_people(ratios: pd.DataFrame) -> str:
    """At the noise that brings the network's d′ nearest to people's."""
    row = ratios.iloc[(ratios.d_prime - THEIR_D_PRIME).abs().argmin()]
    apart = (0, row.low - PEOPLE.high, row.high - PEOPLE.low)
    side = verdicts.by_sign(apart, "lies above", "lies below", "overlaps")
    return (
        f"Where the network's d′ without a cue is {prose.number(row.d_prime)}, the cue multiplies"
        " it"
        f" by {verdicts.amount((row.ratio, row.low, row.high), verdicts.PLAIN)}. That {side} the"
        f" interval for people. An observer with no limit of capacity gets a ratio of"
        f" {prose.number(row.unlimited)} there, only by ignoring the other places."
    )


def way_figures(ways: pd.DataFrame) -> list[go.Figure]:
    """Accuracy and the area under the ROC curve, for each way to detect."""
    found, means = [], ways.groupby("mechanism").mean(numeric_only=True).loc[list(WAYS)]
    colors = [style.COLORS[one] for one in ("baseline", "attention", "control")]
    for column, title in {"accuracy": "Accuracy", "auc": "Area under the ROC curve"}.items():
        figure = style.figure(title=title, height=200).update_xaxes(range=[0.5, 1])
        figure.add_bar(
            y=list(WAYS.values()),
            x=list(means[column]),
            orientation="h",
            marker_color=colors,
            texttemplate="%{x:.2f}",
        )
        found.append(figure.update_yaxes(autorange="reversed", ticklabelstandoff=6))
    return found


def gain_or_bias(ways: pd.DataFrame) -> str:
    """Whether attention does more than a lower threshold."""
    accuracy = ways.pivot_table("accuracy", "target", "mechanism")
    gain, lead = (
        mean_interval(accuracy.tuning - accuracy[other]) for other in ("none", "threshold")
    )
    verbs = ("beats", "loses to", "cannot be told from")
    return (
        verdicts.sentence(gain, (f"On their task, attention {verb} no attention" for verb in verbs))
        + f" A lower threshold alone gains {prose.points(gain[0] - lead[0])}. "
        + verdicts.sentence(lead, (f"Attention {verb} that threshold" for verb in verbs))
    )
