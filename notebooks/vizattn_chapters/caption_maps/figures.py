"""The caption-map chapter's figures, explorer and computed sentences."""

from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.captioner import common
from vizattn_chapters.captioner.common import LABELS, estimate, lead_of, standing
from vizattn_chapters.captioner.maps import centre_bias
from vizattn_chapters.captioner.pictures import map_uri
from vizattn_chapters.shared.recorded import Results
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.widget import Widget

MAPS = {
    "caption": "Caption map",
    "mentioned": "Mentioned objects",
    "objects": "All objects",
    "centre": "Centre bias",
    "other_caption": "Other caption map",
    "other_human": "Other human map",
}


def worked_example() -> Widget:
    """Eq. 1 on a drawn scene."""
    return common.widget("weights", {})


def calibration_figure(results: Results) -> go.Figure:
    curve, threshold = results.parts["calibration"], results.facts["threshold"]
    figure = style.figure("Threshold on similarity", "Share of nouns kept", yaxis_tickformat=".0%")
    lines = {
        "hits": ("Category in the image", style.COLORS["attention"], "solid"),
        "false_alarms": ("Category not in the image", style.COLORS["baseline"], "dash"),
        "youden": ("The gap between them", style.SERIES[1], "dot"),
    }
    for column, (name, color, dash) in lines.items():
        line = {"color": color, "dash": dash, "width": 2.5}
        figure.add_scatter(x=curve["threshold"], y=curve[column], name=name, line=line)
    figure.add_vline(threshold, line_width=1, line_color=style.COLORS["baseline"])
    figure.add_annotation(
        x=threshold, y=1.08, text=f" used: {threshold:g}", showarrow=False, xanchor="left"
    )
    return figure.update_layout(hovermode="x")


def show_calibration(results: Results) -> None:
    """Display how the threshold was chosen."""
    facts, chosen = results.facts, results.settings.threshold is None
    if not chosen:
        prose.say(f"The threshold was set by hand, to {facts['threshold']:g}.")
    if "calibration" not in results.parts:
        return
    curve = results.parts["calibration"].set_index("threshold")
    used, paper = (curve.iloc[abs(curve.index - at).argmin()] for at in (facts["threshold"], 0.18))
    caption = (
        f"The {facts['calibration_nouns']:,} nouns of {facts['calibration_images']:,} images that "
        "have no human map, split by whether each noun's nearest category is in its image."
    )
    style.show(calibration_figure(results), caption=caption)
    prose.say(
        f"The gap is widest at **{facts['threshold']:g}**." if chosen else "",
        f"That keeps {prose.percent(used.kept)} of the nouns, and {prose.percent(used.precision)}",
        "of those name a category that is in the image. The supplement's 0.18 would keep",
        f"{prose.percent(paper.kept)}, of which {prose.percent(paper.precision)} do.",
    )


def show_common_nouns(results: Results) -> None:
    """Display the commonest nouns and their categories."""
    words = results.parts["words"]
    matched = (words["similarity"] > results.facts["threshold"]).map({True: "yes", False: "no"})
    table = words.assign(matched=matched).rename(
        columns={"category": "nearest category", "present": "share with it in the image"}
    )
    caption = f"The {len(words)} commonest nouns and their matches"
    prose.table(table, "caption_maps_words", caption, digits=2, folded=True)


def explorer(results: Results) -> Widget:
    """Pick an image; see its nouns, their weights and its maps."""
    nouns = results.parts["nouns"].groupby("image_id")
    scores = results.parts["controls"].set_index(["image_id", "map"])["cc"]
    images = [
        {
            "id": image,
            "maps": maps.to_dict(),
            "cc": scores[image].to_dict(),
            "nouns": nouns.get_group(image).drop(columns="image_id").to_dict("records"),
        }
        | results.originals.get(image, {})
        for image, maps in results.parts["pictures"].set_index("image_id").iterrows()
    ]
    # Open on an image whose captions name several things, where Eq. 1 has something to weigh.
    counted = results.parts["nouns"].query("weight > 0.05").groupby("image_id")["category"]
    richest = counted.nunique().reindex(results.parts["pictures"]["image_id"], fill_value=0)
    data = {
        "first": int(richest.argmax()),
        "images": images,
        "names": MAPS,
        "centre": map_uri(centre_bias(160, 120)),
    }
    return common.widget("nouns", data)


def coverage(results: Results) -> str:
    """How many nouns found an object."""
    facts = results.facts
    return (
        f"Of the {facts['with_maps']:,} images with a human map, **{len(results.table):,}** are "
        f"compared. Left out are {facts['unmatched']:,} with no matched noun, and "
        f"{facts['absent']:,} whose matched categories are all absent, so that the map is empty."
    )


def score_figures(results: Results) -> list[go.Figure]:
    """Each map's agreement with the human one, in a figure for each measure."""
    figures = []
    for measure, rows in results.parts["summary"].groupby("measure", sort=False):
        figure = style.figure(title=LABELS[measure], height=270, showlegend=False)
        for is_caption, part in rows.groupby(rows["map"] == "caption"):
            figure.add_scatter(
                x=part["mean"].round(3),
                y=part["map"].map(MAPS),
                error_x=common.error_bars(part),
                mode="markers",
                marker=style.marker("attention" if is_caption else "baseline", 9),
                hoverinfo="x+y",
            )
        order = list(MAPS.values())[::-1]
        figures.append(figure.update_yaxes(categoryarray=order, ticklabelstandoff=6))
    return figures


def _rows(results: Results) -> pd.DataFrame:
    return results.parts["summary"].set_index(["map", "measure"])


def _comparison(results: Results, control: str) -> str:
    """Such as "better than X by CC and SIM, and worse by Spearman"."""
    standings = _rows(results).loc[control].apply(standing, axis=1)
    return ", and ".join(
        f"{verdict} {'it' if i else '{}'} by {prose.listing(same.index.map(LABELS))}"
        for i, (verdict, same) in enumerate(standings.groupby(standings, sort=False))
    )


def show_verdicts(results: Results) -> None:
    """Display how the caption map stands to each control."""
    rows = _rows(results)
    questions = {
        "other_caption": ("Is the map about this image?", "another image's caption map"),
        "objects": ("Do the captions add anything to the masks?", "the map of all objects"),
        "mentioned": ("Do Eq. 1's weights help?", "the unweighted map of mentioned objects"),
        "centre": ("Does it beat knowing nothing?", "the centre bias"),
    }
    prose.say(
        f"Caption maps correlate with human maps at CC {estimate(rows.loc['caption', 'cc'])}.",
        "The controls say what that is worth. Each is compared on the same images, which tells",
        "more than whether two bars above overlap.",
    )
    prose.say(
        "\n".join(
            f"- **{question}** The caption map is {_comparison(results, name).format(control)}. "
            f"Its lead in CC is {verdicts.evidence(lead_of(rows.loc[name, 'cc']), verdicts.PLAIN)}."
            for name, (question, control) in questions.items()
        )
    )
    caption = "All the means, and the caption map's lead over each control, with 95% intervals"
    prose.table(results.parts["summary"], "caption_maps_summary", caption, folded=True)


def finding(results: Results) -> str:
    """The chapter's answer."""
    cc = _rows(results).xs("cc", level="measure")

    def against(control: str, words: str) -> str:
        row = cc.loc[control]
        gap = prose.number(verdicts.largest_open(lead_of(row)))
        doubt = "" if verdicts.is_clear(lead_of(row)) else f", though a gap of {gap} stays open"
        return f"That is {standing(row)} {words}{doubt}."

    return (
        f"{'In a recorded run on' if results.recorded else 'On'} {len(results.table):,} images, "
        "what people mention correlates with where they look at"
        f" {prose.number(cc['mean']['caption'])}. "
        f"{against('objects', 'a map of all the objects')} "
        f"{against('centre', 'a plain blob in the centre')}"
    )


def show_differences(results: Results) -> None:
    """Display where the chapter departs from the paper."""
    facts, settings = results.facts, results.settings
    how = "calibrated" if settings.threshold is None else "set by hand"
    common.show_differences(
        ("Data", "9,889 of SALICON's 10,000 training images", f"{len(results.table):,} images"),
        ("Tagger", "Stanford POS tagger", "HanTa's English model; nouns in dictionary form"),
        ("Vectors", "word2vec", f"{Path(settings.vectors).name}, given “a dog” for “dog”"),
        ("Threshold", "0.18, from earlier work", f"{facts['threshold']:g}, {how}"),
        ("Backbone", "None: no network sees the photo", "The same"),
        ("Comparison", "Not detailed in the supplement", "At 160 × 120, with no blur; controls"),
    )
