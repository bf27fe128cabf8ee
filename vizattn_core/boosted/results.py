"""A chapter's tables and facts, whether just computed or recorded in the package.

`recorded/` holds the files that the notebooks wrote to OUT/results when they were given the data.
"""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from vizattn_core.chapter import Chapter, read_record
from vizattn_core.errors import VizattnError
from vizattn_core.settings import Settings, StrictModel

RECORDED = Path(__file__).with_name("recorded")


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame  # NAME.csv
    parts: dict[str, pd.DataFrame]  # NAME_part.csv
    facts: dict[str, Any]
    settings: Any
    recorded: str = ""  # the day of the recorded run; empty if this run computed them
    ignored: list[str] = field(default_factory=list)  # settings that the recording did not follow
    # Photos, human maps and reference captions, by image: shown, and never saved.
    originals: dict[Any, dict[str, Any]] = field(default_factory=dict)

    def save(self, chapter: Chapter) -> None:
        chapter.save(self.table)
        for part, table in self.parts.items():
            chapter.save(table, part)
        chapter.record(facts=self.facts, parts=list(self.parts), recorded=self.recorded)

    def command(self, name: str) -> str:
        """The command that computes these results."""
        lines = [f"papermill notebooks/{name}.ipynb {name}.ipynb"]
        for key, value in self.settings.model_dump(mode="json", exclude_defaults=True).items():
            # As in the table of settings, a full path would give away the user's folders.
            path = getattr(self.settings, key)
            shown = f"…/{path.name}" if isinstance(path, Path) and path.is_absolute() else value
            lines.append(f"-p {key} {shlex.quote(str(shown))}")
        return " \\\n  ".join(lines)


def read_recorded(name: str, settings: StrictModel, needs: str) -> Results:
    """The recorded results, which answer to no setting."""
    changed = list(settings.model_dump(exclude_defaults=True))
    # A run of the whole book hands `seed` and the like to every notebook, so those only get a note.
    if own := [key for key in changed if key not in Settings.model_fields]:
        raise VizattnError(
            f"Setting {', '.join(own)} alone would change nothing, as the recorded results would "
            f"be shown. To recompute them, give {needs}."
        )

    def read(stem: str) -> pd.DataFrame:
        path = RECORDED / f"{stem}.csv"
        exact = dict.fromkeys(("epsilon", "over"), lambda text: float(text or "nan"))
        return pd.read_csv(path, keep_default_na=False, na_values="", converters=exact)

    record = read_record(RECORDED / f"{name}.json")
    parts = {part: read(f"{name}_{part}") for part in record["parts"]}
    used = settings.parse(record["settings"])
    return Results(read(name), parts, record["facts"], used, record["finished"][:10], changed)
