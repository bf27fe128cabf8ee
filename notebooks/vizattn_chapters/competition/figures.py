"""The figures of the chapter `competition`, and its answer."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import answers
from vizattn_core.measures import Estimate, Scores
from vizattn_core.report import prose, style, verdicts

NAMES = {
    "last_layer": "last_layer (rival)",
    "late_selection": "late_selection (rival)",
    "late_max": "late_max (rival)",
}
RIVALS = {
    "last_layer": "a retrained read-out",
    "late_max": "late selection",
    "late_selection": "late selection",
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


def name_of(condition: str) -> str:
    """As "channel, valid" for the column `channel_valid`."""
    return NAMES.get(condition, condition.replace("_", ", "))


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
            if step == apart:
                shown.append((None, None, None, ""))
            text = verdicts.amount(one, verdicts.POINTS if points else verdicts.Units(digits=3))
            half = scale * (one.high - one.value)
            shown.append((steps.index(step) + nudge, scale * one.value, half, text))
        xs, ys, halves, texts = zip(*shown, strict=True)
        figure.add_scatter(
            x=xs,
            y=ys,
            name=style.label(name_of(name)),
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


def conclusion(scores: Scores, rows: pd.DataFrame) -> dict[str, object]:
    """The chapter's answer, from the `rows` of one number of items."""
    best = rows[["channel_valid", "tuning_valid", "guided_valid"]].mean().idxmax()
    rival = str(rows[list(RIVALS)].mean().idxmax())
    benefit, lead = scores.mean("benefit", rows), scores.mean(f"{best} - {rival}", rows)
    size = prose.points(abs(benefit.value))
    most = prose.points(max(-benefit.low, benefit.high))
    helps = verdicts.by_sign(
        benefit,
        f"helps by {size}",
        f"does harm, by {size}",
        f"makes no clear difference (at most {most})",
    )
    objects = prose.count(rows["items"].iloc[0], "object")
    but = f"But {RIVALS[rival]}, which needs no attention,"
    evidence = verdicts.by_sign(
        lead,
        "The best cue to what to look for also beats the rivals that need no attention.",
        f"{but} does at least as well as any cue to what to look for.",
        f"{but} does about as well as any cue to what to look for.",
    )
    where = verdicts.by_sign(
        scores.mean(f"location - {rival}", rows),
        "Attention tells a network where to look.",
        "In this run, a cue to the place did worse than no attention.",
        "This run cannot tell whether a cue to the place beats no attention.",
    )
    means = rows[["none", rival, "location"]].mean()
    none, best_rival, located = map(prose.percent, means)
    placed = (
        f"Among {objects}, a cue to the place takes accuracy from {none} to {located}. The best"
        f" rival with no attention reaches {best_rival}."
    )
    bars = dict(
        zip(["frozen<br>network", "best<br>rival", "told the<br>place"], means, strict=True)
    )
    return {
        "finding": f"{where} {placed} Turning up the features of what the network looks for"
        f" {helps}. {evidence}",
        **answers.title_answer(where, placed, answers.three_bars("Where to look", bars)),
    }
