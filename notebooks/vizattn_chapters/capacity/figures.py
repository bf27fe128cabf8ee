"""The figures of the chapter `capacity`, and its answer.

`scores` has a row for each set, `items` and `noise`, and a column for each cue and for `benefit`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_core.measures import Estimate, Scores
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.widget import Widget

CUES = {
    "valid": {"name": "valid cue", "color": style.COLORS["attention"]},
    "neutral": {"name": "neutral cue", "color": style.COLORS["control"]},
    "invalid": {"name": "invalid cue", "color": style.COLORS["out-of-set"]},
    "none": {"name": "no attention", "color": style.COLORS["baseline"]},
}


def sketch() -> list[go.Figure]:
    """Eight invented features, of which two matter. Both panels have the same power."""
    matters, found = np.isin(range(8), [2, 5]), []
    even = np.array([1.1, 0.8, 1.0, 1.2, 0.9, 0.9, 1.0, 1.1])
    for title, h in {
        "Without attention": even,
        "With attention": even * (0.3 + 1.7 * matters),
    }.items():
        figure = style.figure("Features", "Strength", title, 220, barmode="overlay")
        for name, meaning, shown in [
            ("matters", "attention", matters),
            ("does not", "baseline", ~matters),
        ]:
            x, y = np.flatnonzero(shown).tolist(), (h / np.sqrt(np.mean(h**2)))[shown].tolist()
            figure.add_bar(
                x=x, y=y, width=0.7, name=name, marker_color=style.COLORS[meaning], hoverinfo="skip"
            )
        fog = style.translucent(style.COLORS["baseline"], 0.3)
        label = {"text": "noise", "yanchor": "bottom"}
        figure.add_hrect(0, 1.25, fillcolor=fog, line_width=0, annotation=label)
        figure.update_layout(showlegend=False).update_xaxes(showticklabels=False)
        found.append(figure.update_yaxes(range=[0, 2.1], showticklabels=False, showgrid=False))
    return found


def key_figure(rows: pd.DataFrame) -> go.Figure:
    """Accuracy with a valid cue and a neutral one, for the `rows` of one number of items."""
    means = rows.groupby("noise")[["valid", "neutral"]].mean()
    figure = style.figure("Noise on the way to the decision", "Right answers", height=260)
    for cue, name in {"neutral": "not told", "valid": "told what to look for"}.items():
        figure.add_scatter(
            x=list(means.index),
            y=list(means[cue]),
            name=name,
            marker=style.marker("attention" if cue == "valid" else "baseline"),
            fill="tonexty" if cue == "valid" else None,
            fillcolor=style.translucent(CUES["valid"]["color"]),
            hovertemplate="%{y:.1%}",
        )
    ends = {"tickvals": [means.index[0], means.index[-1]]}
    figure.update_xaxes(
        **ends, ticktext=["little" if means.index[0] else "none", "much"], zeroline=False
    )
    return figure.update_yaxes(tickformat=".0%", nticks=5)


def benefit_figure(scores: Scores) -> go.Figure:
    """The benefit against the noise, with a line for each number of items."""
    x = "Noise between attention and the decision (σ)"
    figure = style.figure(x, "Benefit (points)", showlegend=True)
    levels, by_items = np.unique(scores.table.noise), scores.table.groupby("items")
    for number, (items, rows) in enumerate(by_items):
        found = [scores.mean("benefit", one) for _, one in rows.groupby("noise")]
        points = 100 * pd.DataFrame(found)
        nudge = 0.015 * np.ptp(levels) * (number - (len(by_items) - 1) / 2)
        figure.add_scatter(
            x=list(levels + nudge),
            y=list(points.value),
            name=prose.count(items, "item"),
            error_y={"array": list(points.high - points.value), "width": 0, "thickness": 1.5},
            marker={"symbol": number, "size": 8},
            hovertext=list(map(verdicts.amount, found)),
            hoverinfo="text+name",
        )
    return figure.update_xaxes(tickvals=list(levels), zeroline=False)


def explorer(scores: Scores, power: pd.DataFrame, items: int, noise: float) -> Widget:
    """The sliders start at these `items` and this `noise`."""
    cells = []
    for (n, sd), rows in scores.table.groupby(["items", "noise"]):
        shares = power[(power["items"] == n) & (power.noise == sd)].groupby("cue").share.agg(list)
        sentence = f"Here the benefit is {verdicts.amount(scores.mean('benefit', rows))}."
        about = {"accuracy": rows[list(CUES)].mean().to_dict(), "power": shares.to_dict()}
        cells.append({"items": n, "noise": sd, "sentence": sentence, **about})
    levels = {name: np.unique(scores.table[name]) for name in ("items", "noise")}
    data = {"cells": cells, "cues": CUES, "start": {"items": items, "noise": noise}, **levels}
    return Widget(
        "capacity", data | {"mostPower": power.share.max()}, Path(__file__).with_name("capacity.js")
    )


def conclusion(
    clear: Estimate, noisy: Estimate, growth: Estimate, rows: pd.DataFrame
) -> dict[str, object]:
    """The chapter's answer, which is also the book's. `growth` is `noisy` less `clear`."""

    def worth(benefit: Estimate) -> str:
        more = max(1, round(100 * abs(benefit.value)))
        trials = f"{prose.count(more, 'more answer')} in a hundred"
        return verdicts.by_sign(
            benefit,
            f"gets about {trials} right",
            f"gets about {trials} wrong",
            "does no better than one that just learns a new way to decide",
        )

    useful = "most useful" if verdicts.is_clear(clear) else "useful"
    claim = verdicts.by_sign(
        growth,
        f"Attention is {useful} when a network cannot pass on everything that it sees.",
        "In this run, attention did less good where a network could pass on less of what it saw.",
        "This run cannot tell whether attention does more good where a network can pass on less"
        " of what it sees.",
    )
    evidence = (
        "If all its signals get through, a network that is told what to look for"
        f" {worth(clear)}. If they must share a narrow, noisy line, it {worth(noisy)}."
    )
    return {
        "finding": f"{claim} {evidence}",
        "title_answer": {"claim": claim, "evidence": evidence},
        "key_figure": style.as_json(key_figure(rows)),
    }
