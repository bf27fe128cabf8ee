"""The figures of the chapter `people`, and its answer."""

import pandas as pd
import plotly.graph_objects as go
from PIL import Image, ImageOps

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


def show_source(results: Results, command: str) -> None:
    """Display where the results come from. `command` is that of this run."""
    text = "The networks' answers and the shares for people were computed from the authors' data"
    if results.recorded:
        machine = results.facts["machine"]
        text += f" on {results.recorded}, by this command. The machine was: {machine}."
        prose.source("recorded", text, results.facts["command"])
    else:
        prose.source("computed", f"{text}.", command)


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
    add(people[~people.included], "people, left out", style.COLORS["baseline"], "-open")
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


def against_readout(results: Results) -> pd.DataFrame:
    """A table of attention's leads over the retrained read-out."""
    return verdicts.table(
        {
            f"{_name(*who)} − read-out, told “{kind}”": one
            for kind in ("shape", "texture")
            for who, one in _changes(results, kind, "readout").items()
        }
    )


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


def _how_many(cases: list[bool], every: str, some: str, none: str) -> str:
    if all(cases):
        return every
    return some if any(cases) else none


def finding(results: Results) -> str:
    """The chapter's answer."""
    table = results.table.query("included and instruction == 'shape'")
    people = table[_is_person(table)]["shape"].mean()
    attending = table[~table.mechanism.isin(["people", "readout"])]
    best = attending.iloc[attending["shape"].argmax()]
    moved = [
        one.low > 0
        for who, one in _changes(results, "shape", "none").items()
        if who[1] not in ("people", "readout")
    ]
    moves = _how_many(moved, "every network", "some networks", "no network clearly")
    leads = [one.low > 0 for one in _changes(results, "shape", "readout").values()]
    rival = _how_many(leads, "more than", "in some cases more than", "no more than")
    short = ", but leaves them far from people" if best["shape"] < people / 2 else ""
    uninstructed = results.table.query("included and instruction == 'none'")
    people_before = uninstructed[_is_person(uninstructed)]["shape"].mean()
    best_before = uninstructed[uninstructed.observer == best.observer]["shape"].item()
    return (
        f"Attention moves {moves} toward shape{short}. People answer by shape on"
        f" {prose.percent(people_before)} of trials, and on {prose.percent(people)} when told to."
        f" The best network, {best.observer}, goes from {prose.percent(best_before)} to"
        f" {prose.percent(best['shape'])}. Attention does {rival} retraining the last layer does."
    )
