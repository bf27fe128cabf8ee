"""Sentences and tables computed from a run. They render in JupyterLab and in the book alike.

For example::

    prose.say(f"The mean gain is {prose.points(table.delta_in.mean())}.")
    prose.table(frame, "size", caption="One row a network.", digits={"epochs": 0})
    prose.source("recorded", "Four runs on the photos.", command="vizattn run --data DIR")
    prose.warn(*study.notes)
    prose.settings(chapter.settings)

Text given to `say`, `caption`, `source` and `table` is Markdown: pass anything that a user
wrote, such as the name of a set or a category, through `plain` first.
"""

import base64
import html
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from IPython.display import HTML, Markdown, display
from markdown_it import MarkdownIt
from pydantic import BaseModel

from vizattn_core.tables import to_csv

MISSING = "–"
ROUNDING = 1e-9  # anything smaller is an exact zero, as floating point gives it
Source = Literal["computed", "recorded", "reported"]
_SOURCES = {"computed": "This run", "recorded": "Recorded earlier", "reported": "As published"}


def plain(text: object) -> str:
    """Text that Markdown and HTML will both show exactly as it is."""
    return re.sub(r"[&<>\"\\`*_{}\[\]$|~#\n]", lambda match: f"&#{ord(match[0])};", str(text))


def number(value: Any, digits: int = 2, signed: bool = False) -> str:
    """A number with a true minus sign, or a dash if it is missing."""
    if pd.isna(value):
        return MISSING
    sign = "+" if signed and round(value, digits) else ""  # a rounded 0 has no side
    return f"{value:{sign}z,.{digits}f}".replace("-", "−")


def significant(value: float) -> str:
    """A number to two significant figures, such as "0.16" or "0.0048"."""
    return MISSING if pd.isna(value) else f"{value:.2g}"


def percent(share: float, digits: int = 0) -> str:
    """0.477 as "48%"."""
    return MISSING if pd.isna(share) else f"{number(100 * share, digits)}%"


def points(change: float, signed: bool = False) -> str:
    """A change in accuracy, 0.123, as "12.3 points"."""
    return MISSING if pd.isna(change) else f"{number(100 * change, 1, signed)} points"


def interval(low: float, high: float, digits: int = 2) -> str:
    """Two bounds as "0.61 to 0.73".

    A bound that would round to zero is given in words, because a verdict may turn on its sign.
    """

    def bound(value: float) -> str:
        if abs(value) > ROUNDING and not round(value, digits):
            return f"just {'above' if value > 0 else 'below'} 0"
        return number(value, digits)

    return f"{bound(low)} to {bound(high)}"


def listing(items: Iterable[object], last: str = "and") -> str:
    """Items as "a, b and c"."""
    words = [str(item) for item in items]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(n: int, one: str, many: str = "") -> str:
    """A count with its noun: "1 set", "2 sets"."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def say(*sentences: str) -> None:
    """Display a paragraph."""
    display(Markdown(" ".join(filter(None, sentences))))


def caption(text: str) -> None:
    """Display the caption of the figure above."""
    display(HTML(f'<p class="va-caption">{_inline(text)}</p>'))


def warn(*notes: str) -> None:
    """Display each note, which is plain text, as a warning."""
    for note in notes:
        display(HTML(warning_html(note)))


def warning_html(note: str, heading: str = "Note") -> str:
    """What `warn` displays."""
    return f'<p class="va-warning"><strong>{heading}.</strong> {plain(note)}</p>'


def badge(kind: Source) -> str:
    """Inline HTML that tells where a number comes from."""
    return f'<span class="va-badge va-{kind}">{_SOURCES[kind]}</span>'


def source(kind: Source, text: str, command: str = "") -> None:
    """Display where the next results come from, with the command that made them."""
    code = f"<pre>{html.escape(command)}</pre>" if command else ""
    display(HTML(f'<div class="va-source"><p>{badge(kind)} {_inline(text)}</p>{code}</div>'))


def table(
    frame: pd.DataFrame,
    name: str,
    caption: str = "",
    digits: int | Mapping[str, int] = 3,
    folded: bool = False,
) -> None:
    """Display a table, without its index, that downloads in full precision as NAME.csv.

    `digits` applies to floats, for all columns or by column. A `folded` table opens on a click
    on its caption.
    """
    display(HTML(table_html(frame, name, caption, digits, folded)))


def table_html(
    frame: pd.DataFrame,
    name: str,
    caption: str = "",
    digits: int | Mapping[str, int] = 3,
    folded: bool = False,
) -> str:
    """What `table` displays."""

    def cell(tag: str, column: str, value: Any) -> str:
        if isinstance(value, float) or value is None or value is pd.NA:
            value = number(value, digits if isinstance(digits, int) else digits.get(column, 3))
        look = ' class="va-long"' if column == "members" else align[column]
        return f"<{tag}{look}>{plain(value)}</{tag}>"

    numeric = frame.select_dtypes("number").columns
    align = {column: ' class="va-number"' if column in numeric else "" for column in frame}
    head = "".join(cell("th", column, str(column)) for column in frame)
    rows = "".join(
        f"<tr>{''.join(cell('td', column, value) for column, value in row.items())}</tr>"
        for row in frame.to_dict("records")
    )
    csv = base64.b64encode(to_csv(frame).encode("utf-8-sig")).decode()
    link = (
        f'<a class="va-download" download="{plain(name)}.csv" href="data:text/csv;base64,{csv}"'
        f' aria-label="Download {plain(name)}.csv">CSV</a>'
    )
    grid = (
        f'<div class="va-scroll" tabindex="0"><table data-name="{plain(name)}">'
        f"<thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>"
    )
    if folded:
        summary = f"<summary>{_inline(caption or name)}</summary>"
        return f'<details class="va-table">{summary}{grid}{link}</details>'
    return f'<div class="va-table">{grid}<p class="va-caption">{_inline(caption)} {link}</p></div>'


def settings(values: BaseModel) -> None:
    """Display the settings in force, folded. A path shows only its last part."""

    def shown(value: object) -> str:
        if isinstance(value, tuple | list):
            return ", ".join(map(shown, value))
        return f"…/{value.name}" if isinstance(value, Path) else str(value)

    rows = [(name, shown(value)) for name, value in values if value not in (None, ())]
    frame = pd.DataFrame(rows, columns=["setting", "value"])
    table(frame, "settings", "The settings in force", folded=True)


def _inline(markdown: str) -> str:
    return MarkdownIt().renderInline(markdown)
