"""The caption-map chapter's figures, tables and explorer."""

from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.caption_maps.maps import centre_bias
from vizattn_chapters.captioner import common
from vizattn_chapters.captioner.common import LABELS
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


def _label(name: str) -> str:
    return MAPS.get(name, name)


def worked_example() -> Widget:
    """Eq. 1 on a drawn scene."""
    return common.widget(Path(__file__).with_name("weights.js"), {})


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
    if "calibration" not in results.parts:
        return
    facts = results.facts
    caption = (
        f"The {facts['calibration_nouns']:,} nouns of {facts['calibration_images']:,} images that "
        "have no human map, split by whether each noun's nearest category is in its image."
    )
    style.show(calibration_figure(results), caption=caption)
    curve = results.parts["calibration"]
    nearest = [(curve["threshold"] - at).abs().idxmin() for at in (facts["threshold"], 0.18)]
    caption = (
        "The threshold used, and the supplement's: the share of nouns that each keeps, and the "
        "share of those whose category is in the image (precision)."
    )
    table = curve.loc[nearest, ["threshold", "kept", "precision"]]
    prose.table(table, "caption_maps_thresholds", caption, digits=2)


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
        "names": {name: _label(name) for name in results.parts["summary"]["map"]},
        "centre": map_uri(centre_bias()),
    }
    return common.widget(Path(__file__).with_name("nouns.js"), data)


def show_coverage(results: Results) -> None:
    """Display how many images are compared, and why the others are not."""
    counts = {
        "With a human map": results.facts["with_maps"],
        "Left out: no noun is matched": results.facts["unmatched"],
        "Left out: no matched category is in the image": results.facts["absent"],
        "Compared": len(results.table),
    }
    prose.table(pd.DataFrame(counts.items(), columns=["Images", "Count"]), "caption_maps_images")


def score_figures(results: Results) -> list[go.Figure]:
    """Each map's agreement with the human one, in a figure for each measure."""
    figures = []
    for measure, rows in results.parts["summary"].groupby("measure", sort=False):
        figure = style.figure(title=LABELS[measure], height=270, showlegend=False)
        for is_caption, part in rows.groupby(rows["map"] == "caption"):
            figure.add_scatter(
                x=part["mean"].round(3),
                y=part["map"].map(_label),
                error_x=common.error_bars(part),
                mode="markers",
                marker=style.marker("attention" if is_caption else "baseline", 9),
                hoverinfo="x+y",
            )
        order = rows["map"].map(_label).tolist()[::-1]
        figures.append(figure.update_yaxes(categoryarray=order, ticklabelstandoff=6))
    return figures


def _cc(results: Results) -> pd.DataFrame:
    return results.parts["summary"].query("measure == 'cc'").set_index("map")


def show_verdicts(results: Results) -> None:
    """Display how the caption map stands to each control."""
    leads = common.leads(_cc(results).drop("caption").rename(_label))
    caption = "The caption map's lead in CC over each control"
    prose.table(verdicts.table(leads, verdicts.PLAIN), "caption_maps_leads", caption, digits=2)
    caption = "The means and the leads on all three measures, with 95% intervals"
    prose.table(results.parts["summary"], "caption_maps_summary", caption, folded=True)


def finding(results: Results) -> str:
    """The chapter's answer."""
    cc = _cc(results)
    leads = common.leads(cc)
    answer = (
        f"{'In a recorded run on' if results.recorded else 'On'} {len(results.table):,} images, "
        "what people mention correlates with where they look at"
        f" {prose.number(cc['mean']['caption'])}."
    )
    standings = "better than", "worse than", "not clearly different from"
    controls = {"objects": "a map of all the objects", "centre": "a plain blob in the centre"}
    for name, words in controls.items():
        if name in leads:
            standing = verdicts.by_sign(leads[name], *standings)
            answer += f" That is {standing} {words} ({prose.number(cc['mean'][name])})."
    return answer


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
