"""What the two chapters share."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from vizattn_chapters.shared.recorded import Results
from vizattn_core import Settings, VizattnError
from vizattn_core.report import prose
from vizattn_core.report.widget import Widget

HERE = Path(__file__).parent
LABELS = {
    "cc": "CC",
    "sim": "SIM",
    "spearman": "Spearman",
    "bleu4": "BLEU-4",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
}


def widget(script: Path, data: dict[str, Any]) -> Widget:
    return Widget(script.stem, data, HERE / "heat.js", script, HERE / "boosted.css")


def recorded_results(chapter: str, settings: Any, needs: str) -> Results:
    """The recorded results, which answer to no setting."""
    changed = list(settings.model_dump(exclude_defaults=True))
    # A run of the whole book hands `seed` and the like to every notebook, so those only get a note.
    if own := [key for key in changed if key not in Settings.model_fields]:
        raise VizattnError(
            f"Setting {', '.join(own)} alone would change nothing, as the recorded results would "
            f"be shown. To recompute them, give {needs}."
        )
    results = Results.read(chapter)
    return replace(results, settings=settings.parse(results.settings), ignored=changed)


def show_source(results: Results, chapter: str) -> None:
    """Say whether the chapter's numbers are recorded or fresh, and how to make them."""
    if results.recorded:
        text = (
            f"Every result below was computed on {results.recorded} by this command. Run it with "
            "the data to compute them again, with any edit to the cells above, and to see the "
            "photos and people's captions too."
        )
    else:
        text = "Every result below was computed from the data, reusing any stored work."
    prose.source(
        "recorded" if results.recorded else "computed", text, _command(results.settings, chapter)
    )
    if results.ignored:
        prose.warn(f"Recorded results do not follow this run's {prose.listing(results.ignored)}.")
    if skipped := results.facts["unreadable"]:
        prose.warn(f"Left out, as they could not be read: {prose.count(skipped, 'image')}.")


def show_differences(*rows: tuple[str, str, str]) -> None:
    frame = pd.DataFrame(rows, columns=["What", "Chen and Zhao", "Here"])
    prose.table(frame, "differences", "Where this chapter departs from the paper.")


def leads(rows: pd.DataFrame) -> dict[Any, tuple[float, float, float]]:
    """Each row's paired `lead` with its interval, by the row's label."""
    return {label: (row.lead, row.lead_low, row.lead_high) for label, row in rows.iterrows()}


def error_bars(rows: pd.DataFrame, of: str = "mean") -> dict[str, Any]:
    """Plotly's error bars for the symmetric intervals of `mean` or of `lead`."""
    half = rows["high" if of == "mean" else "lead_high"] - rows[of]
    return {"array": half.tolist(), "width": 0, "thickness": 1.6}


def _command(settings: Any, name: str) -> str:
    """The command that computes these results."""
    lines = [f"papermill notebooks/{name}.ipynb {name}.ipynb"]
    for key, value in settings.model_dump(mode="json", exclude_defaults=True).items():
        # As in the table of settings, a full path would give away the user's folders.
        path = getattr(settings, key)
        shown = f"…/{path.name}" if isinstance(path, Path) and path.is_absolute() else value
        lines.append(f"-p {key} {shlex.quote(str(shown))}")
    return " \\\n  ".join(lines)
