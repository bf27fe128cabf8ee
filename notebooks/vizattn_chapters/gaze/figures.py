"""The figures of the chapter `gaze`, and its answer. `table` has a row for each scene and model."""

import math
from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared.figures import forest
from vizattn_chapters.shared.recorded import Results
from vizattn_core import measures
from vizattn_core.measures import Estimate
from vizattn_core.report import plots, style, verdicts

BITS = verdicts.Units(digits=3, name=" bits")
POWERS = {0: "1", 0.5: "√e", 1: "e", 2: "e²", 4: "e⁴"}
# The ViSioNS benchmark's figures for these data (Travi and colleagues 2022).
BENCHMARK = pd.DataFrame(
    [
        ("IVSN, a network guided by the cue", 0.594, 0.765),
        ("Centre bias", 0.665, 0.714),
        ("nnIBS, an ideal searcher", 0.697, 0.943),
        ("Other people", 0.860, 1.863),
    ],
    columns=["Model", "AUC", "NSS"],
)


def gain(table: pd.DataFrame, maps: str, over: str) -> Estimate:
    """In bits for each fixation. Scenes are the units."""
    both = table[table.maps.isin([maps, over])]
    found = measures.compare(both, "bits", "maps", baseline=over, unit="scene")
    return Estimate(*found.loc[0, ["difference", "low", "high"]])


def ladder(table: pd.DataFrame, models: list[str]) -> go.Figure:
    """Each model's bits, with their interval over scenes."""
    rows = {maps: measures.mean(table.bits[table.maps == maps]) for maps in models}
    meanings = {"habits": "baseline", "habits+salience+cue": "attention"}
    return forest(rows, "Bits gained for each fixation", meanings)


def means(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby("maps", sort=False)[["bits", "auc", "nss"]].mean().reset_index()


def boost_name(epsilon: float) -> str:
    return f"habits+cue boosted at ε = {POWERS.get(round(math.log(epsilon), 9), epsilon)}"


def boost_figure(table: pd.DataFrame) -> go.Figure:
    """What salience adds to the cue, as a boost at each ε and as a sum."""
    boosted = [maps for maps in table.maps.unique() if "boosted" in maps]
    rows = {maps.partition(" at ")[2]: gain(table, maps, "habits+cue") for maps in boosted}
    rows["salience added, and not multiplied"] = gain(table, "habits+salience+cue", "habits+cue")
    meanings = dict.fromkeys(list(rows)[:-1], "attention")
    return forest(rows, "Bits gained over the cue with no salience", meanings)


def search_figure(searches: pd.DataFrame) -> go.Figure:
    """`searches` has the share `found` by each `searcher`, `scene` and saccades `allowed`."""
    figure = plots.lines(searches, "found", over="allowed", by="searcher", unit="scene")
    figure.update_layout(height=380).update_xaxes(title_text="Saccades allowed")
    return figure.update_yaxes(title_text="Targets found", tickformat=".0%", range=[0, 1.05])


def best_boost(table: pd.DataFrame) -> str:
    boosted = [maps for maps in table.maps.unique() if "boosted" in maps]
    gains = {maps: gain(table, maps, "habits+cue").value for maps in boosted}
    best = max(gains, key=gains.__getitem__)
    added = gain(table, "habits+salience+cue", "habits+cue").value
    return (
        f"The best boost is at {best.partition(' at ')[2]}, where it gains {gains[best]:.2f} bits."
        f" At ε = e it gains {gains[boost_name(math.e)]:.2f}. Adding salience gains {added:.2f}."
    )


def found_in_the_end(searches: pd.DataFrame) -> str:
    most = searches.allowed.max()
    found = searches[searches.allowed == most].groupby("searcher").found.mean()
    return (
        f"With {most} saccades, people find {found['people']:.0%} of the targets. The model finds"
        f" {found['habits+salience+cue']:.0%}, or {found['habits+salience+cue+peak']:.0%} with the"
        f" peak and {found['habits+salience+oracle']:.0%} with the oracle. Going straight to the"
        f" best match finds {found['best match']:.0%}."
    )


def worth_figures(scenes: pd.DataFrame, titles: Mapping[str, str]) -> list[go.Figure]:
    """What the cue adds in each scene, against each of the scene's properties."""
    found = []
    for name, title in titles.items():
        figure = style.figure(title, "Bits that the cue adds", height=270, showlegend=False)
        figure.add_scatter(
            x=list(scenes[name]),
            y=list(scenes.worth),
            text=[f"scene {number}" for number in scenes.scene],
            mode="markers",
            marker=style.marker("attention", 5),
        )
        found.append(figure)
    return found


def conclusion(results: Results) -> dict[str, str]:
    """The chapter's answer, and what the opening page says of it."""
    table = results.table
    salience = gain(table, "habits+salience", "habits")
    cue = gain(table, "habits+salience+cue", "habits+salience")
    alone = gain(table, "habits+cue", "habits")
    beyond = gain(table, "habits+salience+oracle+cue", "habits+salience+oracle")
    verbs = ("predicts", "misleads about", "does not clearly predict")
    claim = f"A cue to the target's features {verdicts.by_sign(cue, *verbs)} where people look next"
    resemble = verdicts.by_sign(
        beyond,
        "Once the target's place is known, what only resembles it adds",
        "Once the target's place is known, what only resembles it misleads, at",
        "Once the target's place is known, what only resembles it adds nothing clear, at",
    )
    return {
        "finding": f"{claim}. Beyond the habits of the eyes, salience adds"
        f" {salience.value:.2f} bits for each fixation, and the cue"
        f" {alone.value:.2f}. They overlap, so the cue adds {cue.value:.2f} to salience."
        f" {resemble} {verdicts.amount(beyond, BITS)}.",
        "on_people": f"{claim}, as they search real scenes.",
    }
