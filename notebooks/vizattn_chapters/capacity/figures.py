"""The figures and sentences of the chapter `capacity`.

`scores` has a row for each set, `items` and `noise`, and a column for each cue and for `benefit`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Scores
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.widget import Widget

CUES = {
    "valid": {"name": "valid cue", "color": style.COLORS["attention"]},
    "neutral": {"name": "neutral cue", "color": style.COLORS["control"]},
    "invalid": {"name": "invalid cue", "color": style.COLORS["out-of-set"]},
    "none": {"name": "no attention", "color": style.COLORS["baseline"]},
}
HELPS = tuple(
    f"a valid cue {verb} a neutral one" for verb in ("beats", "loses to", "cannot be told from")
)
NOISE = "Noise between attention and the decision"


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


def key_figure(rows: pd.DataFrame, height: int = 300) -> go.Figure:
    """Accuracy with a valid cue and a neutral one, for the `rows` of one number of items."""
    means = rows.groupby("noise")[["valid", "neutral"]].mean()
    figure = style.figure("Noise on the way to the decision", "Right answers", height=height)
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


def benefits(scores: Scores) -> dict[str, dict[str, Estimate]]:
    """For each number of items, the benefit at each noise."""
    return {
        prose.count(items, "item"): {
            f"{noise:g}": scores.mean("benefit", one) for noise, one in rows.groupby("noise")
        }
        for items, rows in scores.table.groupby("items")
    }


def benefit_figure(scores: Scores) -> go.Figure:
    """The benefit against the noise, with a line for each number of items."""
    figure, found = (
        style.figure(f"{NOISE} (σ)", "Benefit (points)", showlegend=True),
        benefits(scores),
    )
    levels = np.unique(scores.table.noise)
    for number, (name, by_noise) in enumerate(found.items()):
        rows, nudge = 100 * pd.DataFrame(by_noise.values()), 0.015 * np.ptp(levels)
        figure.add_scatter(
            x=list(levels + nudge * (number - (len(found) - 1) / 2)),
            y=list(rows.value),
            name=name,
            error_y={"array": list(rows.high - rows.value), "width": 0, "thickness": 1.5},
            marker={"symbol": number, "size": 8},
            hovertext=[verdicts.amount(one) for one in by_noise.values()],
            hoverinfo="text+name",
        )
    return figure.update_xaxes(tickvals=list(levels), zeroline=False)


def explorer(scores: Scores, power: pd.DataFrame, items: int, noise: float) -> Widget:
    """The sliders start at these `items` and this `noise`."""
    cells = []
    for (n, sd), rows in scores.table.groupby(["items", "noise"]):
        shares = power[(power["items"] == n) & (power.noise == sd)].groupby("cue").share.agg(list)
        sentence = f"Here {verdicts.sentence(scores.mean('benefit', rows), HELPS)}"
        about = {"accuracy": rows[list(CUES)].mean().to_dict(), "power": shares.to_dict()}
        cells.append({"items": n, "noise": sd, "sentence": sentence, **about})
    levels = {name: np.unique(scores.table[name]) for name in ("items", "noise")}
    data = {"cells": cells, "cues": CUES, "start": {"items": items, "noise": noise}, **levels}
    return Widget(
        "capacity", data | {"mostPower": power.share.max()}, Path(__file__).with_suffix(".js")
    )


def where(clear: Estimate, noisy: Estimate, least: float, noise: float) -> str:
    """The benefits at the `least` noise and at the usual `noise`."""
    first = "With no noise" if not least else f"At a noise of {least:g}"
    return (
        f"{first}, {verdicts.sentence(clear, HELPS)} At a noise of {noise:g},"
        f" {verdicts.sentence(noisy, HELPS)}"
    )


def as_less_noise(rows: pd.DataFrame, noise: float) -> str:
    """The noise at which the neutral cue does as well, by interpolation between the levels."""
    means = rows.groupby("noise")[["valid", "neutral"]].mean()
    if (
        not means.neutral.is_monotonic_decreasing
        or not means.neutral[noise] < means.valid[noise] <= means.neutral.max()
    ):
        return ""
    same = np.interp(means.valid[noise], means.neutral[::-1], means.index[::-1])
    return (
        f"To do as well as the valid cue does at a noise of {noise:g}, the neutral one needs the"
        " noise"
        f" to fall to about {prose.number(same, 1)}."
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

    claim = verdicts.by_sign(
        growth,
        f"Attention is {'most ' * verdicts.is_clear(clear)}useful when a network cannot pass on"
        " everything that it sees.",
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
        "key_figure": style.as_json(key_figure(rows, 260)),
    }
