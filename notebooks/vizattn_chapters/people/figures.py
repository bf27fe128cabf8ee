"""The figures of the chapter `people`, and its answer."""

import pandas as pd
import plotly.graph_objects as go
from PIL import Image, ImageOps

from vizattn_chapters.people.shape_bias import WHO
from vizattn_chapters.shared.figures import forest
from vizattn_chapters.shared.recorded import Results
from vizattn_core.measures import Estimate
from vizattn_core.report import prose, style, verdicts

TOLD = {"none": "circle", "shape": "triangle-up", "texture": "triangle-right"}
WAYS = {"people": "", "none": "", "channel": "attention", "readout": "retrained read-out"}
CREDITS = "Both pictures come with scikit-image, and are CC0. The horse is by Andreas Preuss."


def illustration() -> dict[str, Image.Image]:
    """A shape, a texture, and the one filled with the other."""
    from skimage import data

    outside = ImageOps.pad(Image.fromarray(data.horse()).convert("L"), (256, 256), color=255)
    bricks = ImageOps.autocontrast(Image.fromarray(data.brick()).resize(outside.size))
    both = Image.composite(outside, bricks, outside)
    return {
        "A horse's shape": outside,
        "A wall's texture": bricks,
        "Is it a horse or a wall?": both,
    }


def _name(observer: str, mechanism: str) -> str:
    return ", ".join(filter(None, [observer, WAYS.get(mechanism, mechanism)]))


def _is_person(table: pd.DataFrame) -> pd.Series:
    return table.mechanism == "people"


def shares_figure(table: pd.DataFrame) -> go.Figure:
    """A point for each observer. A line joins a network's plain answers to its instructed ones."""
    figure = style.figure("Answers by texture", "Answers by shape", height=520, showlegend=True)

    def add(rows: pd.DataFrame, name: str, color: str, ending: str = "", **more: object) -> None:
        symbols = [TOLD[told] + ending for told in rows.instruction]
        hover = [
            f"{style.label(who)}; instruction: {told}"
            for who, told in zip(rows.observer, rows.instruction, strict=True)
        ]
        marker = {"symbol": symbols, "color": color, "size": 11 if more else 8}
        figure.add_scatter(
            x=list(rows.texture),
            y=list(rows["shape"]),
            name=style.label(name),
            marker=marker,
            hovertext=hover,
            **{"mode": "markers"} | more,
        )

    people, networks = table[_is_person(table)], table[~_is_person(table)]
    add(people[people.included], "people", style.COLORS["out-of-set"])
    add(people[~people.included], "people who did not comply", style.COLORS["baseline"], "-open")
    colors = [style.COLORS["attention"], style.COLORS["size"], *style.SERIES]
    for color, (observer, rows) in zip(
        colors, networks.groupby("observer", sort=False), strict=False
    ):
        for mechanism in rows.mechanism[rows.mechanism != "none"].unique():
            path = (
                rows[rows.mechanism.isin(["none", mechanism])]
                .set_index("instruction")
                .loc[["shape", "none", "texture"]]
            )
            is_rival = mechanism == "readout"
            line = {"color": color, "width": 1.5, "dash": "dot" if is_rival else "solid"}
            add(
                path.reset_index(),
                _name(str(observer), mechanism),
                color,
                "-open" if is_rival else "",
                mode="lines+markers",
                line=line,
            )
    axis = {"range": [-0.03, 1.0], "tickformat": ".0%", "constrain": "domain"}
    return figure.update_xaxes(**axis).update_yaxes(**axis)


def _changes(results: Results, instruction: str, against: str) -> dict[tuple[str, str], Estimate]:
    table = results.parts["changes"]
    rows = table[(table.instruction == instruction) & (table.against == against)]
    return {
        (row.observer, row.mechanism): Estimate(row.estimate, row.low, row.high)
        for row in rows.itertuples()
    }


def change_figures(results: Results) -> list[go.Figure]:
    """How far each instruction moves each observer."""
    found, ends = [], 100 * results.parts["changes"].query("against == 'none'")[["low", "high"]]
    for kind in ("shape", "texture"):
        changes = _changes(results, kind, "none")
        rivals = {"people": "out-of-set", "readout": "control"}
        meanings = {_name(*who): rivals.get(who[1], "attention") for who in changes}
        rows = {_name(*who): one for who, one in changes.items()}
        figure = forest(
            rows, f"More answers by {kind} (points)", meanings, f"“Attend to {kind}”", 100
        )
        found.append(figure.update_xaxes(range=[min(0, ends.low.min()) - 2, ends.high.max() + 2]))
    return found


def against_rivals(results: Results) -> pd.DataFrame:
    """A table of attention's leads over a neutral instruction, and over the retrained read-out."""
    return verdicts.table(
        {
            f"{who[0]}, told “{kind}”: attention − {name}": one
            for kind in ("shape", "texture")
            for against, name in {"neutral": "neutral", "readout": "read-out"}.items()
            for who, one in _changes(results, kind, against).items()
        }
    )


def networks_table(results: Results) -> pd.DataFrame:
    """Each network's shares, and how many of its fits chose a rate at an edge of the search."""
    table = results.table[~_is_person(results.table)]
    table = table[[*WHO, "shape", "texture"]].assign(neither=1 - table["shape"] - table.texture)
    rates = results.parts["rates"]
    edges = {f"{edge} rate": rates.edge == edge for edge in ("lowest", "highest")}
    counts = rates[WHO].assign(**edges).groupby(WHO).sum().reset_index()
    return table.merge(counts, how="left").astype(dict.fromkeys(edges, "Int64"))


def consistency_figures(table: pd.DataFrame) -> list[go.Figure]:
    """Error consistency, in a figure for each instruction."""
    found = []
    for told, rows in table.groupby("instruction", sort=False):
        names = list(map(_name, rows.observer, rows.mechanism))
        kappas = dict(zip(names, map(Estimate, rows.kappa, rows.low, rows.high), strict=True))
        meanings = dict.fromkeys(names, "attention") | {"people": "out-of-set"}
        title = "No instruction" if told == "none" else f"“Attend to {told}”"
        figure = forest(kappas, "Error consistency (κ)", meanings, title)
        cap = {"symbol": "line-ns-open", "color": style.COLORS["baseline"], "size": 12}
        figure.add_scatter(
            x=list(rows.cap), y=list(range(len(rows))), name="cap", mode="markers", marker=cap
        )
        found.append(figure.update_xaxes(range=[min(0, table.low.min()) - 0.03, 1]))
    return found


def conclusion(results: Results) -> dict[str, str]:
    """The chapter's answer: how far each observer can be moved against its own bias."""
    people = _changes(results, "texture", "none")["people", "people"]
    changes = _changes(results, "shape", "none")
    moved = {who: one for who, one in changes.items() if who[1] not in ("people", "readout")}
    best = max(moved, key=lambda who: moved[who].value)
    shares = results.table.set_index(WHO)["shape"]
    plain = results.table.query("mechanism == 'people' and instruction == 'none'")["shape"].mean()
    reached = (
        f"Told to attend to shape, {best[0]} answers by it on"
        f" {prose.percent(shares[*best, 'shape'])} of trials, where people do so unasked on"
        f" {prose.percent(plain)}."
    )
    return {
        "finding": "Told to go against their own bias, people's answers by texture change by"
        f" {verdicts.amount(people)}. In the network that attention moves most, the answers by"
        f" shape change by {verdicts.amount(moved[best])}. {reached}",
        "on_people": f"Some pictures set one thing's shape against another's texture. {reached}",
    }
