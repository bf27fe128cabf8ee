"""The computed passages of the opening and method pages. _config.yml names `passages`."""

from pathlib import Path
from typing import Any

from vizattn_core.report import prose, style
from vizattn_core.report.web import figure_row
from vizattn_core.report.widget import Widget

Records = dict[str, dict[str, Any]]  # the NAME.json of each chapter that was run
ANSWERS = {
    "controls": "which answers are possible",
    "competition": "where to look",
    "capacity": "what to send",
}


def passages(records: Records) -> dict[str, str]:
    """Markdown for each `{{ name }}` that is this book's own."""
    example = Widget("example", {}, Path(__file__).with_name("example.js"))
    return {
        "title_answer": title_answer(records),
        "title_figure": raw(title_figure(records)),
        "prior": quoted(records, "prior", "controls", "vgg16"),
        "on_people": quoted(records, "on_people", "gaze", "people"),
        "worked_example": raw(example.static_html()),
    }


def raw(html: str) -> str:
    return f"`````{{raw}} html\n{html}\n`````" if html else ""


def title_answer(records: Records) -> str:
    """The first screen's three answers, each from its own chapter."""
    told: list[str] = []
    for name, topic in ANSWERS.items():
        answer = f"**The chapter on {topic} was not run.**"
        if found := records.get(name, {}).get("title_answer"):
            answer = f"[**{prose.plain(found['claim'])}**](../notebooks/{name}.ipynb)"
            answer += f" {prose.plain(found['evidence'])}"
        told.append(f"{len(told) + 1}. {answer}")
    return "\n".join(told)


def title_figure(records: Records) -> str:
    """A figure for each answer, or without them those of the thesis's three effects."""
    figures = {name: one["key_figure"] for name, one in records.items() if one.get("key_figure")}
    if answers := [figures[name] for name in ANSWERS if name in figures]:
        row = figure_row(answers)
        caption = (
            "Right answers in three experiments. Blue is attention, and the other two bars need"
            " none. The tasks differ, so compare bars only within a panel."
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


def quoted(records: Records, key: str, *names: str) -> str:
    """What each of these chapters recorded under `key`, with the mark of where it comes from."""
    paragraphs = []
    for name in names:
        if text := records.get(name, {}).get(key):
            mark = prose.badge("recorded" if records[name].get("recorded") else "computed")
            paragraphs.append(f"{mark} {prose.plain(text)}")
    return "\n\n".join(paragraphs)
