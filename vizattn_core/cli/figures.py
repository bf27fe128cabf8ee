"""A run's figures as files for a paper."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import kaleido
from kaleido.errors import ChromeNotFoundError

from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.ledger import OWN_FOLDER, Ledger
from vizattn_core.report.paper import for_print, table_behind
from vizattn_core.report.style import PLOTLY_MIME
from vizattn_core.settings.notebooks import notebooks_of
from vizattn_core.storage import locked, scratch_folder, write_text
from vizattn_core.tables import to_csv


def figures_of(notebook: Path) -> list[dict]:
    """In the order of the page, whose SVG buttons give the same numbers."""
    cells = json.loads(notebook.read_bytes())["cells"]
    shown = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    return [data[PLOTLY_MIME] for data in shown if PLOTLY_MIME in data]


def export_figures(out: Path, folder: Path, millimetres: float, only: Sequence[str] = ()) -> Path:
    """Write CHAPTER-N as .pdf, .svg and .csv. As in a run, no file of the user's is replaced."""
    notebooks = notebooks_of(out)
    for name in set(only) - notebooks.keys():
        raise VizattnError(f"{out} has no chapter {name!r}.{did_you_mean(name, notebooks, 1)}")
    figures = {
        f"{name}-{number}": figure
        for name in only or notebooks
        for number, figure in enumerate(figures_of(notebooks[name]), 1)
    }
    if not figures:
        raise VizattnError(
            f"There are no figures in {out}. Give the --out folder of a vizattn run."
        )
    with locked(folder / "run"), scratch_folder(folder / OWN_FOLDER / ".stage") as stage:
        ledger = Ledger(folder)
        ledger.refuse_clashes(
            f"{name}.{kind}" for name in figures for kind in ("pdf", "svg", "csv")
        )
        jobs = []
        for name, figure in figures.items():
            write_text(stage / f"{name}.csv", to_csv(table_behind(figure)))
            printed = for_print(figure, millimetres)
            jobs += [{"fig": printed, "path": stage / f"{name}.{kind}"} for kind in ("pdf", "svg")]
        print(f"Drawing {len(figures)} figures", file=sys.stderr)
        try:
            kaleido.write_fig_from_object_sync(jobs, kopts={"mathjax": False}, cancel_on_error=True)
        except ChromeNotFoundError:
            raise VizattnError(
                "Drawing the figures needs Chrome or Chromium. Install one, or run"
                " plotly_get_chrome."
            ) from None
        # A chapter's name may start with another's, as study-2 does.
        stale = [old for old in ledger.under("") if old.rpartition("-")[0] in (only or notebooks)]
        ledger.publish({path.name: path for path in stage.iterdir()}, stale)
    return folder
