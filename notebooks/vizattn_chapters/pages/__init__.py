"""The computed passages of the opening and method pages. _config.yml names `passages`."""

from pathlib import Path
from typing import Any

from vizattn_core.report import prose, style
from vizattn_core.report.web import figure_row
from vizattn_core.report.widget import Widget

Records = dict[str, dict[str, Any]]  # the NAME.json of each chapter that was run


def passages(records: Records) -> dict[str, str]:
    """Markdown for each `{{ name }}` that is this book's own."""
    example = Widget("example", {}, Path(__file__).with_name("example.js"))
    return {
        "title_answer": title_answer(records),
        "title_figure": raw(title_figure(records)),
        "prior": prior(records),
        "worked_example": raw(example.static_html()),
    }


def raw(html: str) -> str:
    return f"`````{{raw}} html\n{html}\n`````" if html else ""


def title_answer(records: Records) -> str:
    """The first screen's answer: what `capacity` found, and then what `controls` did."""
    answer = "**The chapter on capacity, which gives the answer, was not run.**"
    if found := records.get("capacity", {}).get("title_answer"):
        answer = f"**{prose.plain(found['claim'])}** {prose.plain(found['evidence'])}"
    return f"{answer} {prose.plain(records.get('controls', {}).get('on_one_photo', ''))}"


def title_figure(records: Records) -> str:
    """The figure of `capacity`, or without it those of the thesis's three effects."""
    figures = {name: one["key_figure"] for name, one in records.items() if one.get("key_figure")}
    if "capacity" in figures:
        row = f'<div style="max-width: 34rem">{figure_row([figures["capacity"]])}</div>'
        caption = (
            "The network must name one object among several. The blue gap is what it gains from"
            " being told what to look for."
        )
    elif effects := [
        figures[name] for name in ("difficulty", "size", "similarity") if name in figures
    ]:
        style.share_y(effects)
        row = figure_row(effects)
        caption = (
            "Each point is one trained network: its gain in accuracy on its own categories. Solid"
            " lines are least-squares fits with 95% bands; dashed lines and any grey rings are the"
            " thesis’s, for VGG16 on ImageNet."
        )
    else:
        return ""
    return f'{row}<p class="va-caption">{prose.badge("computed")} {caption}</p>'


def prior(records: Records) -> str:
    """How much of the gain on one photo is the category prior, here and on VGG16."""
    paragraphs = []
    for name in ("controls", "vgg16"):
        if text := records.get(name, {}).get("prior"):
            mark = prose.badge("recorded" if records[name].get("recorded") else "computed")
            paragraphs.append(f"{mark} {prose.plain(text)}")
    return "\n\n".join(paragraphs)
