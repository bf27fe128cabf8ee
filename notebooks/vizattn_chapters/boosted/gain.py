"""What ε does to the gain of Eq. 2, and the saliency that feeds it."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.captioner import common, free_photo
from vizattn_chapters.captioner.common import LABELS
from vizattn_chapters.shared.recorded import Results
from vizattn_core.report import prose, style
from vizattn_core.report.widget import Widget

POWERS = {0: "1", 0.5: "√e", 1: "e", 2: "e²", 3: "e³", 4: "e⁴"}
NO_BOOST = "no boost"


def name(epsilon: float) -> str:
    """ε as the supplement writes it."""
    if math.isnan(epsilon):
        return NO_BOOST
    return POWERS.get(round(math.log(epsilon), 9), f"{epsilon:g}")


def epsilons(results: Results) -> list[float]:
    return sorted(results.table["epsilon"].dropna().unique())


def as_grid(text: str) -> list[float]:
    return [int(thousandths) / 1000 for thousandths in text.split()]


def _extremes(results: Results) -> list[float]:
    """The saliency of a dull place and of a salient one."""
    return results.parts["quantiles"]["saliency"].quantile([0.05, 0.95]).tolist()


def show_saliency(results: Results) -> None:
    """Display how well the predicted maps match people's."""
    table = results.parts["saliency"].replace({"w_sal": "W_sal", "centre": "Centre bias"} | LABELS)
    caption = (
        f"Mean agreement with the {results.facts['held_out_maps']:,} human maps that were held "
        "out, and the lead of W_sal on the same maps, with 95% intervals."
    )
    prose.table(table, "boosted_saliency", caption, digits=2)


def slider(results: Results) -> Widget:
    """Eq. 2's gain under a slider for ε."""
    rounded = [0.001, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 1.2, 2, 4, 5.5, 12, 33]
    steps = sorted([*rounded, *map(math.exp, POWERS)])
    data = {
        "steps": steps,
        "names": [name(step) for step in steps],
        "extremes": _extremes(results),
        "scale": results.facts["scale"],
        "example": free_photo.saliency().ravel(),
        "photo": style.data_url(free_photo.photo()),
    }
    return common.widget(Path(__file__).with_name("gain.js"), data)


def distributions(results: Results) -> go.Figure:
    """A ridge for each ε: the histogram of its gains over all places in the test images."""
    saliency, values = results.parts["quantiles"]["saliency"].to_numpy(), epsilons(results)
    figure = style.figure("Gain, log(W<sub>sal</sub>·I + ε)", "ε", height=110 + 48 * len(values))
    for level, epsilon in enumerate(values):
        gains = np.log(results.facts["scale"] * saliency + epsilon)
        counts, edges = np.histogram(gains, bins=int(np.clip(np.ptp(gains) / 0.06, 1, 24)))
        figure.add_scatter(
            x=np.repeat(edges, 2).round(4),
            y=level + 0.8 * np.pad(np.repeat(counts, 2), 1) / counts.max(),
            mode="lines",
            fill="toself",
            fillcolor=style.translucent(style.COLORS["attention"], 0.3),
            line={"color": style.COLORS["attention"], "width": 1.3},
            hoverinfo="text",
            text=f"ε = {name(epsilon)}: gains of {prose.interval(gains.min(), gains.max())}",
        )
    figure.add_vline(1, line={"dash": "dot", "width": 1, "color": style.COLORS["baseline"]})
    figure.add_annotation(x=1, y=len(values), text="unchanged", showarrow=False, xanchor="left")
    ticks = {"tickvals": list(range(len(values))), "ticktext": [name(e) for e in values]}
    return figure.update_yaxes(**ticks, zeroline=False).update_layout(showlegend=False)


def contrast(results: Results) -> pd.DataFrame:
    """The gains of a dull place and of a salient one, at each ε."""
    dull, salient = results.facts["scale"] * np.array(_extremes(results))
    values = np.array(epsilons(results))
    gains = {"Dull place": np.log(dull + values), "Salient place": np.log(salient + values)}
    table = pd.DataFrame({"ε": map(name, values)} | gains)
    return table.assign(Ratio=table["Salient place"] / table["Dull place"])
