"""Results that take too long to compute for every build. They lie in NAME/recorded.

`python -m vizattn_chapters.shared.recorded NAME OUT/results [MINUTES]` makes a run's chapter NAME
the recorded one. MINUTES is how long the whole run took, which a resumed run cannot know.
"""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from vizattn_core.chapter import Chapter, read_record, write_record
from vizattn_core.report import prose


def folder_of(chapter: str) -> Path:
    return Path(__file__).parents[1] / chapter / "recorded"


@dataclass(frozen=True)
class Results:
    """A chapter's ``table``, its further tables in ``parts``, and its ``facts``.

    ``recorded`` is the day of the recorded run. It is empty if this run computed them.
    """

    table: pd.DataFrame  # NAME.csv
    parts: dict[str, pd.DataFrame]  # NAME_part.csv
    facts: dict[str, Any]
    settings: Any = None
    recorded: str = ""
    ignored: list[str] = field(default_factory=list)  # settings that the recording did not follow
    # Photos, human maps and reference captions, by image: shown, and never saved.
    originals: dict[Any, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, name: str, folder: Path | None = None) -> "Results":
        """The recorded results of this chapter, or those in a run's ``results`` folder."""

        def table(path: Path) -> pd.DataFrame:
            return pd.read_csv(path, na_values="", keep_default_na=False)

        folder = folder or folder_of(name)
        file = folder / f"{name}.json"
        record = read_record(file) if file.exists() else {}
        paths = sorted(folder.glob(f"{name}_*.csv"))
        parts = {path.stem.removeprefix(f"{name}_"): table(path) for path in paths}
        day = record.get("recorded") or record.get("finished", "")[:10]
        return cls(
            table(folder / f"{name}.csv"),
            parts,
            record.get("facts", {}),
            record.get("settings"),
            day,
        )

    def save(self, chapter: Chapter) -> None:
        """Write them to the chapter's results, with the command and machine that made them."""
        chapter.save(self.table)
        for part, table in self.parts.items():
            chapter.save(table, part)
        origin = {} if self.recorded else {"command": chapter.command, "machine": chapter.machine}
        chapter.record(facts=origin | self.facts, parts=list(self.parts), recorded=self.recorded)

    def show_source(self, chapter: Chapter) -> None:
        """Display whether this run computed them, with the command that did."""
        if self.recorded:
            text = f"The results below were computed from the authors' data on {self.recorded}, by"
            text += f" this command. The machine was: {self.facts['machine']}."
            prose.source("recorded", text, self.facts["command"])
        else:
            text = "The results below were computed from the authors' data."
            prose.source("computed", text, chapter.command)


def keep(name: str, folder: Path, minutes: str = "") -> None:
    """Make the chapter's results in `folder` its recorded ones."""
    results = Results.read(name, folder)
    settings = dict(results.settings or {})
    for key, value in settings.items():
        if isinstance(value, str) and Path(value).is_absolute():
            settings[key] = f"DIR/{Path(value).name}"  # a whole path would tell of this machine
    facts = results.facts | ({"minutes": float(minutes)} if minutes else {})
    record = {"facts": facts, "settings": settings, "recorded": results.recorded}
    write_record(folder_of(name) / f"{name}.json", record)
    for stem in [name, *(f"{name}_{part}" for part in results.parts)]:
        shutil.copyfile(folder / f"{stem}.csv", folder_of(name) / f"{stem}.csv")


if __name__ == "__main__":
    keep(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
