"""The figures of the chapter `capacity`, and its answer.

`scores` has a row for each set, `items` and `noise`, and a column for each cue and for `benefit`.
`lines` and `late` have the `accuracy` of each `set`, `width` and number of `tasks`.
"""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.capacity import boundary
from vizattn_chapters.shared import answers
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


def range_of_benefits(scores: Scores) -> str:
    """Every cell is quoted by its range, since the largest alone would flatter the cue."""
    cells = 100 * scores.table.groupby(["noise", "items"]).benefit.mean()
    told = []
    for is_noisy, some in cells.groupby(cells.index.get_level_values("noise") > 0):
        span = prose.interval(some.min(), some.max(), 1)
        told.append(f"{'With' if is_noisy else 'Without'} noise, the benefit is {span} points.")
    return " ".join(told)


def codes_figure(table: pd.DataFrame, names: Mapping[str, str]) -> go.Figure:
    """Each code's accuracy with a neutral cue and with a valid one."""
    means = table.groupby("code")[["neutral", "valid"]].mean().loc[list(names)]
    figure = style.figure("Right answers", height=320)
    for cue in ["neutral", "valid"]:
        figure.add_bar(
            x=list(means[cue]),
            y=["<br>".join(textwrap.wrap(one, 16)) for one in names.values()],
            name=CUES[cue]["name"],
            orientation="h",
            marker_color=CUES[cue]["color"],
            texttemplate="%{x:.0%}",
            textposition="outside",
            hoverinfo="skip",
        )
    figure.update_xaxes(tickformat=".0%", range=[0, 1])
    return figure.update_yaxes(autorange="reversed", ticklabelstandoff=6)


def code_against_cue(table: pd.DataFrame) -> str:
    means = table.groupby("code")[["neutral", "valid"]].mean()
    return (
        f"Late selection with a neutral cue scores {means.neutral['probabilities']:.0%}, and the"
        f" centred features with a valid cue score {means.valid['centred']:.0%}."
    )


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


def _benefit(row: Any) -> Estimate:
    return Estimate(row.benefit, row.low, row.high)


def _over_late(lines: pd.DataFrame, late: pd.DataFrame) -> pd.DataFrame:
    return boundary.benefits(pd.concat([lines[lines.tasks == 1], late]))


def boundary_explorer(lines: pd.DataFrame, width: int, noise: float) -> Widget:
    """The sliders start at this `width`, and at the most tasks."""
    means, cells = lines.groupby(["tasks", "width"]).accuracy.mean(), []
    for row in boundary.benefits(lines).itertuples():
        rate = boundary.exchange_rate(lines, row.width, row.tasks).value
        wider = f"A shared code does as well on a line {rate:.1f} times as wide."
        sentence = (
            f"This line can carry at most {boundary.bits(row.width, noise):.0f} bits. The cue's"
            f" benefit is {verdicts.amount(_benefit(row))}."
            f" {'No shared code that we tried does as well.' if np.isnan(rate) else wider}"
        )
        accuracies = {"cued": means[1, row.width], "shared": means[row.tasks, row.width]}
        about = {"width": row.width, "tasks": row.tasks, "rate": rate, "sentence": sentence}
        cells.append(about | accuracies)
    data = {
        "cells": cells,
        "widths": np.unique(lines.width),
        "tasks": np.unique(lines.tasks)[1:],
        "start": {"width": width, "tasks": lines.tasks.max()},
        "range": [means.min() - 0.03, means.max() + 0.03],
    }
    return Widget("boundary", data, Path(__file__).with_name("boundary.js"))


def benefit_figure(lines: pd.DataFrame, late: pd.DataFrame) -> go.Figure:
    """The benefit against the width, with a line for each shared code."""
    figure = style.figure("Width of the line (values)", "Benefit of the cue (points)", height=380)
    curves = {f"{tasks} tasks": rows for tasks, rows in boundary.benefits(lines).groupby("tasks")}
    curves[f"{late.tasks.max()} tasks, recognised first"] = _over_late(lines, late)
    for number, (name, rows) in enumerate(curves.items()):
        figure.add_scatter(
            x=list(rows.width),
            y=list(100 * rows.benefit),
            name=name,
            error_y={"array": list(100 * (rows.high - rows.benefit)), "width": 0, "thickness": 1.2},
            marker={"symbol": number, "size": 8},
            line_dash="dash" if number == len(curves) - 1 else "solid",
            hovertext=[verdicts.amount(_benefit(row)) for row in rows.itertuples()],
            hoverinfo="text+name",
        )
    return figure.update_xaxes(type="log", tickvals=np.unique(lines.width).tolist())


def against_prediction(lines: pd.DataFrame) -> str:
    """Where the benefit over a code for all the tasks peaks, and whether it ever vanishes."""
    rows = boundary.benefits(lines).query("tasks == tasks.max()")
    peak, widest = rows.loc[rows.benefit.idxmax()], rows.iloc[-1]
    is_inside = rows.width.min() < peak.width < widest.width
    where = "between the two ends, as we predicted" if is_inside else "at one end of our range"
    ends = ("remains, against our prediction", "has reversed", "cannot be seen")
    left = verdicts.sentence(_benefit(widest), [f"On the widest line it {end}" for end in ends])
    narrowest = f"On the narrowest it is {verdicts.amount(_benefit(rows.iloc[0]))}."
    return (
        f"Over a linear code for all the tasks, the benefit is largest at {peak.width:.0f} values,"
        f" which is {where}. {left} {narrowest}"
    )


def boundary_table(lines: pd.DataFrame, late: pd.DataFrame, noise: float) -> pd.DataFrame:
    """A row for each width, against the code that needs no cue."""
    most, rows = lines.tasks.max(), []
    shared = boundary.benefits(lines).query("tasks == @most")
    for row, rival in zip(shared.itertuples(), _over_late(lines, late).itertuples(), strict=True):
        rate = boundary.exchange_rate(lines, row.width, most)
        rows.append(
            {
                "Width": row.width,
                "Bits": boundary.bits(row.width, noise),
                "Benefit": 100 * row.benefit,
                "95% interval": prose.interval(100 * row.low, 100 * row.high, 1),
                "Times wider": rate.value,
                "Its interval": "" if np.isnan(rate.high) else prose.interval(*rate[1:], 1),
                "Benefit over recognising first": 100 * rival.benefit,
            }
        )
    return pd.DataFrame(rows)


def conclusion(lines: pd.DataFrame, late: pd.DataFrame) -> dict[str, object]:
    """The chapter's answer. At each width, the cue meets the better of the two fixed codes."""
    most = lines.tasks.max()
    both = pd.concat([boundary.benefits(lines).query("tasks == @most"), _over_late(lines, late)])
    least = both.sort_values("benefit").drop_duplicates("width").sort_values("width")
    narrow = least.iloc[(least.width - 8).abs().argmin()]
    narrowest, widest, tasks = least.iloc[0], least.iloc[-1], prose.count(most, "task")
    claim = verdicts.by_sign(
        _benefit(narrow),
        "Attention tells a network what to send when not everything fits.",
        "On a narrow line, a fixed code did better than attention.",
        "This run cannot tell whether attention beats a fixed code on a narrow line.",
    )
    evidence = (
        f"If a noisy line carries {narrow.width:.0f} values for {tasks}, knowing the task is worth"
        f" {prose.points(narrow.benefit)} over our best fixed code. With {widest.width:.0f} values"
        f" it is worth {prose.points(widest.benefit)}, and with {narrowest.width:.0f} it is worth"
        f" {prose.points(narrowest.benefit)}."
    )
    shown = pd.concat([lines[lines.tasks.isin([1, most])], late.assign(tasks=0)])
    means = shown[shown.width == narrow.width].groupby("tasks").accuracy.mean()
    bars = {
        "fixed<br>code": means[most],
        "recognise<br>first": means[0],
        "told the<br>task": means[1],
    }
    figure = answers.three_bars("What to send", bars)
    return {"finding": f"{claim} {evidence}", **answers.title_answer(claim, evidence, figure)}
