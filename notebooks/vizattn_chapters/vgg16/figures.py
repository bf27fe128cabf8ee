"""The figures and sentences of the chapter `vgg16`. `results` is from `vgg16_results`."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import comparisons, statements
from vizattn_chapters.shared.figures import forest
from vizattn_chapters.shared.published import TABLE_3
from vizattn_chapters.shared.recorded import Results
from vizattn_core.analysis.formulas import Fit, effect
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.report import plots, prose, style, verdicts

PUBLISHED, VGG16, RESNET = "VGG16, as published", "VGG16, here", "ResNet-18, here"
COMPARISONS = {
    ("attn_in", "base_in"): "Attention − frozen model",
    ("masked_in", "base_in"): "Restriction − frozen model",
    ("attn_in", "masked_in"): "Attention − restriction",
    ("attn_masked_in", "masked_in"): "Attention − frozen model, both restricted",
    ("equal_masked_in", "masked_in"): "z for everything − frozen model, both restricted",
    ("attn_masked_in", "equal_masked_in"): "Attention − z for everything, both restricted",
    ("attn_in", "last_layer_in"): "Attention − retrained last layer",
    ("attn_in", "channel_in"): "Element-wise − channel z",
    ("attn_masked_in", "channel_masked_in"): "Element-wise − channel z, both restricted",
    ("confined_masked_in", "masked_in"): "Confined z − frozen model",
    ("neutral_masked_in", "masked_in"): "Neutral z − frozen model",
    ("confined_masked_in", "neutral_masked_in"): "Confined z − neutral z",
}
Fits = Mapping[tuple[str, str], Fit]  # by source and property


def show_source(results: Results) -> None:
    """Display where the results come from."""
    facts = results.facts
    text = f"The model is {prose.plain(facts['model'])}. It saw {facts['images']}."
    if results.recorded:
        text += (
            f" This command computed the results on {results.recorded}, in {facts['minutes']:.0f}"
            f" minutes, on this machine: {facts['machine']}, training in {facts['precision']}."
        )
    prose.source("recorded" if results.recorded else "computed", text, facts["command"])
    prose.warn(*facts["notes"])


def leads(results: Results, model: str = "VGG16") -> dict[tuple[str, str], Estimate]:
    rows = results.parts["leads"].query("model == @model")
    return {
        (a, b): Estimate(*rest)
        for a, b, *rest in rows[["ahead", "behind", "estimate", "low", "high"]].to_numpy()
    }


def three_ways(tables: Mapping[str, pd.DataFrame], fits: Fits, name: str) -> list[go.Figure]:
    """The change in and out of the set against one property, for each source, on one scale."""
    found = []
    for source, table in tables.items():
        rows = table[table.family == name]
        figure = plots.fitted(fits[source, name], name, height=320)
        figure.data = figure.data[1:]  # the thesis has a panel of its own
        figure.data[-1].name = "in-set"
        plots.add_points(figure, rows[name], rows.delta_out, plots.hover_texts(rows), "out-of-set")
        found.append(figure.update_layout(title_text=source, yaxis_title="Change in accuracy"))
    style.share_y(found)
    return found


def semantic(tables: Mapping[str, pd.DataFrame]) -> go.Figure:
    """The gain of each semantic set, for each source."""
    figure = style.figure(y=plots.GAIN)
    for (source, table), color in zip(
        tables.items(), ["thesis", "attention", "control"], strict=True
    ):
        rows = table[table.family == "semantic"]
        names, hover = (
            list(map(style.label, rows["set"])),
            [f"{n} categories" for n in rows["size"]],
        )
        figure.add_bar(
            x=names,
            y=list(rows.delta_in),
            name=source,
            hovertext=hover,
            marker_color=style.COLORS[color],
        )
    return figure


def table_3(fits: Fits) -> pd.DataFrame:
    """The published rows are as printed."""
    rows = [
        {"property": name, "source": source}
        | {
            c: TABLE_3[c][name] if source == PUBLISHED else getattr(effect(fit, name), c)
            for c in TABLE_3
        }
        for (source, name), fit in fits.items()
    ]
    return (
        pd.DataFrame(rows)
        .sort_values("property", kind="stable")
        .astype({"n": int})
        .rename(columns=comparisons.HEADINGS)
    )


def agreement(fits: Fits) -> str:
    """A line for each property: whether VGG16 here has the published direction, and its size."""
    lines = []
    for name, (step, unit) in statements.STEPS.items():
        here, printed = effect(fits[VGG16, name], name), TABLE_3.slope[name]
        slope = (step * here.slope, step * here.slope_low, step * here.slope_high)
        words = ["agrees", "disagrees"][:: 1 if printed > 0 else -1]
        size = (
            "steeper than"
            if abs(printed) < min(abs(here.slope_low), abs(here.slope_high))
            else "close to"
        )
        size = (
            "shallower than"
            if abs(printed) > max(abs(here.slope_low), abs(here.slope_high))
            else size
        )
        lines.append(
            f"- **For {name}, the direction"
            f" {verdicts.by_sign(slope, words[0], words[1], 'is unclear')}.** The"
            f" gain changes by {verdicts.amount(slope)} for {unit}. That is {size} the published"
            f" {prose.number(100 * step * printed, 1, signed=True)}."
        )
    return "\n".join(lines)


def errors_mended(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """What share of the frozen model's errors attention removes, by the number of categories."""
    bands = {"8 to 16": (8, 16), "32 to 64": (32, 64)}
    rows = []
    for source, table in tables.items():
        row: dict = {
            "Source": source,
            "Frozen model's accuracy": table[table.family == "size"].base_in.mean(),
        }
        for band, ends in bands.items():
            some = table[(table.family == "size") & table["size"].between(*ends)]
            row[f"Errors removed, {band} categories"] = (some.delta_in / some.difficulty).mean()
        row["Range of similarity"] = prose.interval(
            *table[table.family == "similarity"].similarity.agg(["min", "max"])
        )
        rows.append(row)
    return pd.DataFrame(rows)


def comparison_figures(results: Results, *pairs: tuple[str, str]) -> list[go.Figure]:
    """These comparisons for each model, on one scale."""
    found = {model: leads(results, model) for model in results.parts["leads"].model.unique()}
    ends = [
        100 * x for one in found.values() for pair in pairs for x in (0, *one[pair]) if pd.notna(x)
    ]
    return [
        forest(
            {COMPARISONS[pair]: one[pair] for pair in pairs},
            "Points of accuracy",
            "attention",
            model,
            100,
        ).update_xaxes(range=[min(ends) - 1, max(ends) + 1])
        for model, one in found.items()
    ]


def prior(results: Results) -> str:
    """Whether the category prior still explains the gain. It is plain text."""
    found = leads(results)
    share = found["masked_in", "base_in"].value / found["attn_in", "base_in"].value
    verdict = "still explains most" if share > 0.5 else "explains less than half"
    amount = f"{prose.percent(share)} of" if share < 1 else "at least as much as"
    return (
        "VGG16 has several layers after attention (a non-linear head), and there knowing which"
        f" categories can occur {verdict} of the gain. Ruling out the others gives {amount} what"
        " attention does."
    )


def beyond_the_prior(results: Results) -> str:
    """What is left once both are restricted, and whether that needs the set."""
    found, verbs = leads(results), ("beats", "trails", "cannot be told from")
    sentences = {
        ("attn_masked_in", "masked_in"): "With both restricted, attention {} the frozen model",
        ("equal_masked_in", "masked_in"): "A z that knows nothing of the set {} it",
        ("attn_masked_in", "equal_masked_in"): "The set's own z {} that one",
    }
    return " ".join(
        verdicts.sentence(found[pair], map(text.format, verbs)) for pair, text in sentences.items()
    )


def confined(results: Results) -> str:
    """Whether a set's own z beats a neutral one when the prior is given to both."""
    lead = leads(results)["confined_masked_in", "neutral_masked_in"]
    words = "beats a neutral z", "trails a neutral z", "cannot be told from a neutral z"
    start = "With the answers confined to the set throughout, the set's own z"
    return f"{start} {verdicts.sentence(lead, words)}"


def element_wise(results: Results) -> str:
    """Whether a weight for each position earns anything."""
    words = "does better than", "does worse than", "cannot be told from"
    free, masked = (leads(results)[f"attn{m}_in", f"channel{m}_in"] for m in ("", "_masked"))
    return (
        f"**A weight for each position and channel {verdicts.by_sign(free, *words)} a weight for"
        " each"
        f" channel:** {verdicts.evidence(free)}. With both restricted to the set, the difference is"
        f" {verdicts.evidence(masked)}."
    )


def where_z_moved(results: Results) -> list[go.Figure]:
    """The trained z by position and by channel."""
    grid, channels = (
        results.parts["positions"].pivot(index="row", columns="column"),
        results.parts["channels"],
    )
    figures = []
    for column, title in {
        "mean_z": "Mean z at each position",
        "share_zero": "Share of z at zero",
    }.items():
        figure = style.figure("Column", "Row", title, 300).update_yaxes(
            autorange="reversed", scaleanchor="x", constrain="domain"
        )
        look = {"colorscale": style.SEQUENTIAL, "colorbar": style.COLORBAR}
        figures.append(
            figure.add_heatmap(z=grid[column].to_numpy().tolist(), **look).update_xaxes(
                constrain="domain"
            )
        )
    figure = style.figure("The channel's mean activity", "Mean z", "Each channel", 300)
    plots.add_points(
        figure,
        channels.activity,
        channels.mean_z,
        "channel " + channels.channel.astype(str),
        "attention",
    )
    return [*figures, figure.update_traces(marker_size=4).update_xaxes(type="log", dtick=1)]


def z_text(results: Results) -> str:
    """What those figures show."""
    at, channels, shares = (
        results.parts["positions"],
        results.parts["channels"],
        results.facts["variance"],
    )
    edge = at.row.isin([0, at.row.max()]) | at.column.isin([0, at.column.max()])
    return (
        "Every weight starts at 1. After training, z averages"
        f" {prose.number(at.mean_z[~edge].mean())}"
        f" inside the grid and {prose.number(at.mean_z[edge].mean())} along its edge. Over all"
        " sets, the"
        f" channels' mean z runs {statements.span(channels.mean_z)}, and its rank correlation with"
        " their"
        f" activity is {prose.number(channels.mean_z.corr(channels.activity, 'spearman'))}. Within"
        " one"
        f" network, the channel accounts for {prose.percent(shares['channel'])} of the variation in"
        " z, and"
        f" the position for {prose.percent(shares['position'], 1)}. The rest belongs to single"
        " weights."
    )
