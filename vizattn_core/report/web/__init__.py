"""The scripts and styles that run in the reader's browser."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vizattn_core.report import style

WEB = Path(__file__).parent
KIT = (WEB / "kit.js", WEB / "view.js")


def scripts(*files: Path) -> str:
    """The `.js` files as one script, after the kit and the look that it shares with Python."""
    shared = {
        "colors": style.COLORS,
        "symbols": style.SYMBOLS,
        "series": style.SERIES,
        "sequential": style.SEQUENTIAL,
        "colorbar": style.COLORBAR,
        "diverging": style.DIVERGING,
        "template": style.TEMPLATE,
    }
    return f"const STYLE = {json.dumps(shared)};{_join([*KIT, *files], '.js')}"


def styles(*files: Path) -> str:
    """The `.css` files as one style sheet, after the kit's."""
    return _join([WEB / "kit.css", *files], ".css")


def static_form(name: str, data: Any, *files: Path) -> str:
    """A widget as HTML that needs no kernel. The page supplies Plotly."""
    start = (
        "const holder = document.currentScript.previousElementSibling;"
        "render(holder.previousElementSibling, JSON.parse(holder.textContent),"
        " makeKit(async () => window.Plotly));"
    )
    return (
        f'<style>{styles(*files)}</style><div class="va-widget" data-widget="{name}"></div>'
        f"{_json_script(data)}<script>(() => {{{scripts(*files)}{start}}})();</script>"
    )


def figure_row(figures: list[dict[str, Any]]) -> str:
    """HTML that draws Plotly figures, given as JSON values, side by side on a book's page."""
    return f'<div class="va-figures va-columns">{_json_script(figures)}</div>'


def _json_script(value: Any) -> str:
    # With no "<" in it, no text can close the element.
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json">{text}</script>'


def _join(files: Iterable[Path], suffix: str) -> str:
    return "".join(f"\n{file.read_text('utf-8')}" for file in files if file.suffix == suffix)
