"""What the two chapters share."""

import shlex
from pathlib import Path
from typing import Any

import pandas as pd

from vizattn_chapters.shared.recorded import Results
from vizattn_core.report import prose, verdicts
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


def widget(name: str, data: dict[str, Any]) -> Widget:
    return Widget(name, data, HERE / "heat.js", HERE / f"{name}.js", HERE / "boosted.css")


def show_source(results: Results, chapter: str) -> None:
    """Say whether the chapter's numbers are recorded or fresh, and how to make them."""
    if results.recorded:
        text = (
            f"Every result below was computed on {results.recorded} by this command. Run it with "
            "the data to compute them again, and to see the photos and people's captions too."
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


def estimate(row: pd.Series, digits: int = 2) -> str:
    """A row's mean with its interval."""
    return f"{prose.number(row['mean'], digits)} ({prose.interval(row.low, row.high, digits)})"


def lead(row: pd.Series, digits: int = 2) -> str:
    """A row's paired difference with its interval."""
    bounds = prose.interval(row.lead_low, row.lead_high, digits)
    return f"{prose.number(row.lead, digits, signed=True)} ({bounds})"


def lead_of(row: pd.Series) -> verdicts.Interval:
    return row.lead, row.lead_low, row.lead_high


def standing(row: pd.Series) -> str:
    """How the reference stands to a row, as far as the interval of its lead can tell."""
    return verdicts.by_sign(lead_of(row), "better than", "worse than", "not clearly different from")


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
