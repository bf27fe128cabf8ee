"""The passages of the Markdown pages that are computed when the book is built."""

from typing import Any

import pandas as pd

from vizattn_core.data.folders import LEAK
from vizattn_core.report import prose
from vizattn_core.report.sphinx.run import Run
from vizattn_core.settings import Settings, load_settings, profile_names
from vizattn_core.settings.loading import as_typed, command_for
from vizattn_core.settings.notebooks import contents


def passages(run: Run) -> dict[str, str]:
    """Markdown for each `{{ name }}` that any book's pages may hold."""
    return {
        "caution": _caution(run),
        "chapters": _findings(run),
        "what_was_run": _what_was_run(run),
        "command": f"```bash\n{_command(run)}\n```",
    }


def _caution(run: Run) -> str:
    """What a reader must know before believing any finding."""
    if any(settings.get("weights") == "random" for settings in run.studies.values()):
        return "**The model's weights were random, so nothing below is a finding.**"
    if leak := next((note for note in _notes(run) if note.startswith(LEAK)), ""):
        return f"**{prose.plain(leak.partition(' (')[0])}.** See [the notes](#what-was-run)."
    if names := [name for name, record in run.chapters.items() if record.get("undertrained")]:
        return (
            f"*Caution: networks of the {prose.listing(names)} sets may be half-trained; see*"
            " [*the notes*](#what-was-run)."
        )
    return ""


def _notes(run: Run) -> dict[str, list[str]]:
    """Each note, with the chapters that recorded it."""
    noted: dict[str, list[str]] = {}
    for name, record in run.chapters.items():
        for note in record.get("notes", []):
            noted.setdefault(note, []).append(name)
    return noted


def _findings(run: Run) -> str:
    """Each part of the table of contents that has notebooks, with their findings."""
    lines = []
    for title, names in contents(run.source):
        if names:
            lines += [f"**{prose.plain(title)}**\n", ":::{div} va-findings"]
            for name in names:
                finding = run.finding(name) if name in run.chapters else "Not run."
                lines.append(f"- [](../notebooks/{name}.ipynb) {finding}")
            lines.append(":::\n")
    return "\n".join(lines)


def _what_was_run(run: Run) -> str:
    if not run.studies:
        return "No chapter of the study has been run yet."
    records = [run.chapters[name] for name in run.studies]
    latest, settings = records[-1], records[-1]["settings"]
    setup: dict[str, Any] = next((one for one in reversed(records) if "images" in one), {})
    finished = f"Finished {latest['finished'][:16].replace('T', ' ')} UTC."
    if waited := run.waited:
        finished += (
            f" The last command took {waited['seconds']:,.0f} s to run"
            f" {prose.count(waited['chapters'], 'chapter')}, reusing any stored work."
        )
    rows = {
        "Profile": settings["profile"] + (" (a reduced design)" if settings["reduced"] else ""),
        "Model": setup.get("model", prose.MISSING),
        "Data": setup.get("images", prose.MISSING),
        "Training": f"Adam at {settings['learning_rate']:g}, batches of {settings['batch_size']},"
        f" at most {settings['max_epochs']} epochs",
        "Seed": str(settings["seed"]),
        "Versions": ", ".join(f"{name} {number}" for name, number in latest["versions"].items()),
        "Time": finished,
    }
    html = prose.table_html(pd.DataFrame(rows.items(), columns=["What", "This run"]), "run")
    for note, names in _notes(run).items():
        html += prose.warning_html(note, prose.listing(names).capitalize())
    if run.differences:
        mixed = pd.DataFrame(
            {"setting": key, "value": as_typed(value, Settings.parameters()[key]), "chapters": name}
            for key, values in run.differences.items()
            for name, value in values.items()
        )
        mixed = mixed.groupby(["setting", "value"], as_index=False).agg(", ".join)
        caption = "**Mixed settings.** The table above describes the chapter that finished last."
        html += prose.table_html(mixed, "mixed_settings", caption)
    return f"`````{{raw}} html\n{html}\n`````"


def _command(run: Run) -> str:
    """The command that repeats the run: its profile, and each parameter that departs from it."""
    if not run.studies:
        return "vizattn run"
    profile = list(run.studies.values())[-1]["profile"]
    if profile not in profile_names():
        return command_for(Settings, f"{profile}.yml", {})
    defaults = load_settings(profile).model_dump(mode="json")
    changed = {
        key: value
        for name, settings in run.studies.items()
        for key, value in settings.items()
        if key in run.parameters[name] and value not in (None, defaults.get(key, value))
    }
    return command_for(Settings, profile, changed)
