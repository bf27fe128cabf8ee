"""The sweep's scores: the supplement's Figure 1, the leads of ε = e, and captions word by word."""

import math
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.boosted.gain import NO_BOOST, as_grid, name
from vizattn_chapters.captioner import common
from vizattn_chapters.captioner.common import LABELS
from vizattn_chapters.shared.recorded import Results
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.widget import Widget

TARGET = {"bleu4": 0.15, "cider": 0.35}  # under these, a comparison of captioners means little
CIDER = verdicts.Units(digits=3)


def _intervals(results: Results) -> pd.DataFrame:
    rows = results.parts["intervals"].sort_values("epsilon", kind="stable")
    return rows.assign(name=rows["epsilon"].map(name))


def _cider(results: Results) -> pd.DataFrame:
    return _intervals(results).query("metric == 'cider'").set_index("name")


def _setting(label: str) -> str:
    return label if label == NO_BOOST else f"ε = {label}"


def _leads_of_e(results: Results) -> dict[str, tuple[float, float, float]]:
    """In CIDEr over each other setting, on the seeds that the two share."""
    return common.leads(_cider(results).dropna(subset="lead"))


def show_quality(results: Results) -> None:
    """Display whether the captioners are good enough to compare."""
    # The model whose captions were shuffled. The best of all runs would flatter the rest.
    plain = results.table[results.table["epsilon"].isna()].sort_values("seed").iloc[0]
    rows = {"No boost": plain.to_dict(), "Shuffled": results.facts["mismatched"], "Our bar": TARGET}
    table = pd.DataFrame(rows).loc[list(TARGET)].rename(LABELS).reset_index(names="Metric")
    caption = f"Scores on {results.facts['images']['test']:,} test photos."
    prose.table(table, "boosted_quality", caption)
    if (table["No boost"] < table["Our bar"]).any():
        prose.warn("These captioners are weak, so the comparison below means little.")


def figure_one(results: Results) -> list[go.Figure]:
    """A figure for each metric: its score against ε, with no boost beside it."""
    figures = []
    for metric, rows in _intervals(results).groupby("metric", sort=False):
        figure = style.figure("ε", title=LABELS[metric], height=280, showlegend=False)
        runs = results.table
        grey = style.COLORS["baseline"]
        for is_plain, part in rows.groupby(rows["name"] == NO_BOOST):
            figure.add_scatter(
                x=part["name"],
                y=part["mean"].round(4),
                error_y=common.error_bars(part),
                mode="markers+lines",
                line_width=1,
                marker=style.marker("baseline" if is_plain else "attention", 9),
                hoverinfo="x+y",
            )
        repeated = runs[runs["epsilon"].duplicated(keep=False)]
        figure.add_scatter(
            x=repeated["epsilon"].map(name),
            y=repeated[metric].round(4),
            mode="markers",
            marker={"symbol": "line-ew", "size": 14, "line": {"color": grey, "width": 1}},
            text=[f"seed {seed}" for seed in repeated["seed"]],
            hoverinfo="y+text",
        )
        figure.add_hline(rows["mean"].iloc[-1], line={"dash": "dot", "width": 1, "color": grey})
        figures.append(figure.update_xaxes(type="category", categoryarray=rows["name"].tolist()))
    return figures


def show_leads(results: Results) -> None:
    """Display the lead of ε = e over each other setting."""
    rows = _cider(results).dropna(subset="lead")
    if rows.empty:
        return
    figure = style.figure("Lead of ε = e in CIDEr", height=100 + 30 * len(rows))
    figure.add_scatter(
        x=rows["lead"].round(4),
        y=[f"over {_setting(label)}" for label in rows.index],
        error_x=common.error_bars(rows, "lead"),
        mode="markers",
        marker=style.marker("attention", 9),
        hoverinfo="x+y",
    )
    caption = (
        "Right of zero, ε = e scores higher. Each lead compares runs of the same seed on the same "
        "photos, and is clear if its 95% interval misses zero."
    )
    style.show(figure.update_yaxes(autorange="reversed", ticklabelstandoff=6), caption=caption)


def show_verdicts(results: Results) -> None:
    """Display the lead of ε = e over each other setting, on every metric."""
    if _cider(results)["runs"].max() == 1:
        prose.warn("No setting has a second seed, so the intervals leave out chance in training.")
    rows = _intervals(results).dropna(subset="lead")
    for metric, own in rows.groupby("metric", sort=False):
        leads = common.leads(own.set_index("over " + own["name"].map(_setting)))
        table = verdicts.table(leads, CIDER).assign(Runs=own["runs"].to_numpy())
        caption = f"The lead of ε = e in {LABELS[metric]}"
        prose.table(table, f"boosted_leads_{metric}", caption, folded=metric != "cider")


def show_runs(results: Results) -> None:
    """Display the table of every run."""
    runs = results.table.merge(results.parts["training"])
    runs = runs.assign(epsilon=runs["epsilon"].map(name))
    prose.table(runs, "boosted_runs", f"Every run ({results.facts['hardware']})", folded=True)


def finding(results: Results) -> str:
    """The chapter's answer."""
    where = "In a recorded sweep of" if results.recorded else "Among"
    start = f"{where} {prose.count(len(results.table), 'captioner')},"
    lead = _leads_of_e(results).get(NO_BOOST)
    if lead is None:
        return f"{start} none had the paper's strength of boost, ε = e."
    claim = verdicts.by_sign(
        lead,
        "The boost improves the captions.",
        "The boost makes the captions worse.",
        "Whether the boost improves the captions is unclear.",
    )
    return (
        f"{claim} {start} its lead over no boost, at the paper's strength and on the main measure"
        f" of quality, is {verdicts.amount(lead, CIDER)}."
    )


def show_captions(results: Results) -> None:
    """Display the first few captions, with the boost and without it."""
    words = results.parts["words"].assign(model=results.parts["words"]["epsilon"].map(name))
    words = words[words["model"].isin([NO_BOOST, "e"])]
    captions = words.groupby(["image", words["model"].map(_setting)])["word"].agg(" ".join)
    table = captions.unstack().head(4)
    prose.table(table, "boosted_captions", "Each row is one test photo of Flickr8k.")


def word_by_word(results: Results) -> Widget:
    """Example captions, with the attention behind each word."""
    words = (
        results.parts["words"].fillna({"epsilon": math.inf}).sort_values("epsilon", kind="stable")
    )
    words["model"] = words["epsilon"].replace(math.inf, math.nan).map(name).map(_setting)
    images = [
        {
            "name": row.image,
            "saliency": as_grid(row.saliency),
            "models": {
                model: list(zip(own["word"], own["attention"].map(as_grid), strict=True))
                for model, own in words[words["image"] == row.image].groupby("model", sort=False)
            },
        }
        | results.originals.get(row.image, {})
        for row in results.parts["examples"].itertuples()
    ]
    data = {"images": images, "models": words["model"].unique().tolist()}
    return common.widget(Path(__file__).with_name("words.js"), data)


def show_differences(results: Results) -> None:
    """Display where the chapter departs from the paper."""
    used, facts = results.settings, results.facts
    grid = f"{facts['grid']} × {facts['grid']} × {facts['channels']}"
    common.show_differences(
        (
            "Captions",
            "COCO, in Karpathy's split",
            f"{used.caption_data.name}: {facts['images']['train']:,} training photos",
        ),
        ("Backbone", "ResNet-101", f"{used.backbone} at {used.image_size} px, giving {grid}"),
        (
            "W_sal",
            "Stimulus-based attention; the supplement gives neither its form nor its scale",
            f"One 3 × 3 convolution and a sigmoid, from {facts['maps']:,} maps, times "
            f"{facts['scale']:g}; one gain a place",
        ),
        ("W_v", "A convolutional layer", f"1 × 1, to {used.width} channels, with a ReLU"),
        (
            "Captioner",
            "Top-down attention; the supplement gives no details",
            f"One LSTM of {used.hidden} units; {used.vocabulary_size:,} words at most, covering "
            f"{prose.percent(facts['coverage'])} of the text; {used.beams} beams",
        ),
        ("Training", "Supervised, for this sweep", "Supervised, until the loss stops falling"),
        ("Runs", "One score for each ε", f"{len(results.table)} runs, with no boost as a control"),
        ("Tagger, vectors", "Not used in this experiment", "The same"),
    )
