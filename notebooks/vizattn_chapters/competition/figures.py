"""Estimates joined by lines, and composed displays against real ones."""

from collections.abc import Hashable, Mapping
from typing import Any

import plotly.graph_objects as go

from vizattn_core.analysis.resampling import Estimate
from vizattn_core.report import style, verdicts

NAMES = {
    "none": "none",
    "channel_valid": "channel, valid",
    "channel_neutral": "channel, neutral",
    "channel_invalid": "channel, invalid",
    "tuning_valid": "tuning, valid",
    "tuning_neutral": "tuning, neutral",
    "tuning_invalid": "tuning, invalid",
    "guided_valid": "guided, valid",
    "guided_neutral": "guided, neutral",
    "guided_invalid": "guided, invalid",
    "location": "location",
    "last_layer": "last layer (rival)",
    "late_selection": "late selection by the sum",
    "late_max": "late selection (rival)",
}
# A mechanism keeps its colour and shape in both chapters, and a cue its dash.
LOOKS = {
    "none": (style.COLORS["baseline"], "square"),
    "channel": (style.COLORS["attention"], "circle"),
    "tuning": (style.SERIES[1], "diamond"),
    "guided": (style.SERIES[6], "triangle-up"),
    "location": (style.SERIES[7], "star"),
    "last": (style.COLORS["control"], "cross"),
    "late_selection": (style.SERIES[4], "triangle-down"),
    "late": (style.SERIES[3], "x"),
}
OWN_LOOK = (style.SERIES[0], "hexagon")  # of a user's mechanism
DASHES = {"neutral": "dash", "invalid": "dot"}


def lines(
    estimates: Mapping[str, Mapping[Any, Estimate]],
    x: str,
    y: str,
    title: str = "",
    points: bool = False,
    like: Mapping[str, str] | None = None,
    apart: Hashable = None,
    height: int = 400,
) -> go.Figure:
    """A line for each condition, through its estimate at each step along x.

    With `points`, they are changes in accuracy, and have their 95% intervals. `like` gives the
    condition that a line of another name looks like. No line leads to the step that stands `apart`.
    """
    figure, scale = style.figure(x, y, title, height, showlegend=True), 100 if points else 1
    steps = list(dict.fromkeys(step for found in estimates.values() for step in found))
    for number, (name, found) in enumerate(estimates.items()):
        mechanism, _, cue = (like or {}).get(name, name).partition("_")
        color, symbol = LOOKS.get(name) or LOOKS.get(mechanism, OWN_LOOK)
        # Without this nudge, a line or a bar could lie hidden under another.
        nudge = min(0.08, 0.3 / len(estimates)) * (number - (len(estimates) - 1) / 2)
        shown: list[tuple] = []
        for step, one in found.items():
            shown += [(None, None, None, "")] * (step == apart)
            text = verdicts.amount(one, verdicts.POINTS if points else verdicts.Units(digits=3))
            half = scale * (one.high - one.value)
            shown.append((steps.index(step) + nudge, scale * one.value, half, text))
        xs, ys, halves, texts = zip(*shown, strict=True)
        figure.add_scatter(
            x=xs,
            y=ys,
            name=style.label(NAMES.get(name, name.replace("_", ", "))),
            mode="lines+markers",
            line={"color": color, "width": 1.5, "dash": DASHES.get(cue, "solid")},
            marker={"symbol": f"{symbol}-open" if cue in DASHES else symbol, "size": 8},
            error_y={"array": halves, "width": 0, "thickness": 1.5, "visible": points},
            hovertext=texts,
            hoverinfo="text+name",
        )
    ticks = {"tickvals": list(range(len(steps))), "ticktext": list(map(style.label, steps))}
    figure.update_xaxes(**ticks, zeroline=False, showgrid=False)
    return figure.update_yaxes(rangemode="tozero" if points else "normal")


def real_against_composed(
    real: Mapping[str, Estimate], composed: Mapping[str, Estimate]
) -> go.Figure:
    """A point a condition, and the line on which the two kinds of display would agree."""
    figure = style.figure("Accuracy on composed displays", "Accuracy on real arrays", height=460)
    values = [one.value for one in (*real.values(), *composed.values())]
    ends = [min(values), max(values)]
    line = {"color": style.COLORS["baseline"], "dash": "dash", "width": 1}
    figure.add_scatter(x=ends, y=ends, mode="lines", line=line, showlegend=False, hoverinfo="skip")
    for name in real:
        mechanism, _, cue = name.partition("_")
        color, symbol = LOOKS[mechanism]
        symbol += {"neutral": "-open", "invalid": "-open-dot"}.get(cue, "")
        figure.add_scatter(
            x=[composed[name].value],
            y=[real[name].value],
            name=NAMES[name],
            mode="markers",
            marker={"color": color, "symbol": symbol, "size": 11},
        )
    return figure
