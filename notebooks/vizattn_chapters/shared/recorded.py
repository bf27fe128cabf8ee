"""Results that take too long to compute for every build, in this folder as a run wrote them.

`python -m vizattn_chapters.shared.keep NAME OUT/results [MINUTES]` makes a run's chapter NAME the recorded
one. MINUTES is how long the whole run took, which a run that was resumed cannot know.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from vizattn_core.chapter import Chapter, read_record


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
        """Write them to the chapter's results."""
        chapter.save(self.table)
        for part, table in self.parts.items():
            chapter.save(table, part)
        chapter.record(facts=self.facts, parts=list(self.parts), recorded=self.recorded)
