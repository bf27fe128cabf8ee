"""The figures and tables of the chapter `vgg16`. `tables` has each source's networks."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.controls.figures import Leads, labelled
from vizattn_chapters.shared import comparisons, effects, figures
from vizattn_chapters.shared.published import TABLE_3
from vizattn_chapters.shared.recorded import Results
from vizattn_core import measures
from vizattn_core.measures import Estimate, Fit
from vizattn_core.report import plots, prose, style, verdicts

PUBLISHED, VGG16, RESNET = "VGG16, as published", "VGG16, here", "ResNet-18, here"
Tables = Mapping[str, pd.DataFrame]
Fits = Mapping[tuple[str, str], Any]  # statsmodels' results, by source and property


def show_source(results: Results, command: str) -> None:
    """Display where the results come from. `command` is this run's."""
    facts = results.facts
    text = f"The model is {prose.plain(facts['model'])}. It saw {facts['images']}."
    if results.recorded:
        text += (
            f" This command computed the results on {results.recorded}, in {facts['minutes']:.0f}"
            f" minutes, on this machine: {facts['machine']}, training in {facts['precision']}."
        )
        prose.source("recorded", text, facts["command"])
    else:
        prose.source("computed", text, command)
    prose.warn(*facts["notes"])


def leads(results: Results, model: str = "VGG16") -> Leads:
    rows = results.parts["leads"].query("model == @model").to_dict("records")
    return {(r["ahead"], r["behind"]): Estimate(r["estimate"], r["low"], r["high"]) for r in rows}


def prior_by_family(results: Results) -> pd.DataFrame:
    """The restriction's gain as a share of attention's, for each family and model."""
    shares = {}
    for model, table in {"VGG16": results.table, "ResNet-18": results.parts["resnet18"]}.items():
        means = table.groupby("family", sort=False)[["masked_in", "base_in", "delta_in"]].mean()
        shares[model] = (means.masked_in - means.base_in) / means.delta_in
    return pd.DataFrame(shares)


def prior(results: Results) -> str:
    """How much of the gain the category prior gives. It is plain text."""
    shares = prior_by_family(results)["VGG16"]
    rival = verdicts.by_sign(
        leads(results)["attn_in", "last_layer_in"], "beats", "trails", "cannot be told from"
    )
    return (
        "On VGG16, the thesis's own network, ruling out the other categories gives"
        f" {prose.percent(shares.min())} to {prose.percent(shares.max())} of attention's gain,"
        f" depending on the family of sets. Attention {rival} a retrained last layer."
    )


def three_ways(tables: Tables, fits: Fits, name: str) -> list[go.Figure]:
    """The change in and out of the set against one property, for each source, on one scale."""
    found = []
    for source, table in tables.items():
        rows = table[table.family == name]
        figure = plots.fitted(fits[source, name], name, height=320)
        figure.data = figure.data[1:]  # the thesis has a panel of its own
        figure.data[-1].name = "in-set"
        hover = figures.hover_texts(rows)
        figures.add_points(figure, rows[name], rows.delta_out, hover, "out-of-set")
        found.append(figure.update_layout(title_text=source, yaxis_title="Change in accuracy"))
    style.share_y(found)
    return found


def semantic(tables: Tables) -> go.Figure:
    """The gain of each semantic set, for each source."""
    figure = style.figure(y=figures.GAIN)
    for source, meaning in {PUBLISHED: "thesis", VGG16: "attention", RESNET: "control"}.items():
        rows = tables[source].query("family == 'semantic'")
        figure.add_bar(
            x=list(map(style.label, rows["set"])),
            y=list(rows.delta_in),
            name=source,
            hovertext=[f"{size} categories" for size in rows["size"]],
            marker_color=style.COLORS[meaning],
        )
    return figure


def table_3(fits: Fits) -> pd.DataFrame:
    """The published rows are as printed, and so have no interval."""
    rows = []
    for (source, name), fit in fits.items():
        if source == PUBLISHED:
            row = TABLE_3.loc[name].to_dict()
        else:
            line = Fit.of(fit).line(name)
            row = {column: getattr(line, column) for column in TABLE_3.columns}
            row["95% interval of β₁"] = prose.interval(line.slope_low, line.slope_high)
        rows.append({"property": name, "source": source, **row})
    table = pd.DataFrame(rows).sort_values("property", kind="stable")
    return table.astype({"n": int}).rename(columns=comparisons.HEADINGS)


def errors_mended(tables: Tables) -> pd.DataFrame:
    """The share of the frozen model's errors that attention removes, at the sizes that all have."""
    shares = {}
    for source, table in tables.items():
        sized = table[table.family == "size"]
        shares[source] = (sized.delta_in / sized.difficulty).groupby(sized["size"]).mean()
    return pd.DataFrame(shares).dropna().rename_axis("Categories")


def size_explains(mended: pd.DataFrame) -> str:
    """Whether sets of one size lose the same share of their errors here as in the thesis."""
    ends = (
        "a larger share of the errors here, so smaller sets are not the whole difference",
        "a smaller share of the errors here, so smaller sets are not the whole difference",
        "no clearly different share of the errors here, so smaller sets could be the difference",
    )
    words = [f"At equal sizes, attention on VGG16 removes {end}" for end in ends]
    return verdicts.sentence(measures.mean(mended[VGG16] - mended[PUBLISHED]), words)


def comparison_figures(results: Results, pairs: list[tuple[str, str]]) -> list[go.Figure]:
    """These comparisons for each model, on one scale."""
    found, ends = [], [0.0]
    for model in results.parts["leads"].model.unique():
        every = leads(results, model)
        rows = labelled({pair: every[pair] for pair in pairs})
        found.append(figures.forest(rows, "Points of accuracy", "attention", model, 100))
        ends += [100 * end for lead in rows.values() for end in lead if pd.notna(end)]
    return [figure.update_xaxes(range=[min(ends) - 1, max(ends) + 1]) for figure in found]


def where_z_moved(results: Results) -> list[go.Figure]:
    """The trained z by position and by channel."""
    positions, channels = results.parts["positions"], results.parts["channels"]
    figure = style.figure("The channel's mean activity", "Mean z", "Each channel", 300)
    hover = "channel " + channels.channel.astype(str)
    figures.add_points(figure, channels.activity, channels.mean_z, hover, "attention")
    return [
        effects.position_map(positions, "mean_z", "Mean z at each position"),
        effects.position_map(positions, "share_zero", "Share of z at zero"),
        figure.update_traces(marker_size=4).update_xaxes(type="log", dtick=1),
    ]
