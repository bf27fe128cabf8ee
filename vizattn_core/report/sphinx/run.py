"""A run's folder, as the book reads it."""

from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from vizattn_core.chapter import LAST_RUN, read_record
from vizattn_core.report import prose
from vizattn_core.settings import Settings
from vizattn_core.settings.notebooks import PACKAGE, declared_parameters, needs_of, notebooks_of

# These change how a run is carried out or what it covers, and none of its results.
HARMLESS = {"chapters", "device", "scheduler", "workers", "published", "photos"}
# These matter only to the chapters that declare them.
ONE_CHAPTER = {"perplexities", "compare_rates"}
# So do these, among the chapters with a design of their own.
DESIGN = {
    *("set_size", "sorted_sets", "thresholds", "accuracy_edges", "sizes", "windows"),
    *("anchors", "repeats", "draws", "sets", "keep_present"),
}
PACKAGED = PACKAGE.resolve() / "data" / "packaged"


def _here(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with a packaged bank at its place in this install, which an upgrade moves."""
    bank = PureWindowsPath(settings.get("bank") or "")  # reads either kind of slash
    packaged = bank.parent.parts[-3:] == PACKAGED.parts[-3:]
    return settings | {"bank": str(PACKAGED / bank.name)} if packaged else settings


class Run:
    """The records and executed notebooks in `folder`, for the book in `source`."""

    def __init__(self, folder: Path, source: Path) -> None:
        self.folder, self.source = folder, source
        self._needs = {name: needs_of(path) for name, path in notebooks_of(source).items()}
        paths = sorted(path for path in folder.glob("results/*.json") if path.stem in self._needs)
        self._records = {path.stem: read_record(path) for path in paths}
        self.chapters = {
            name: record for name, record in self._records.items() if self.executed(name)
        }

    def finding(self, name: str) -> str:
        """A chapter's answer as Markdown, marked if this run did not compute it."""
        record = self.chapters.get(name, {})
        text = prose.plain(record.get("finding", ""))
        return f"{prose.badge('recorded')} {text}" if text and record.get("recorded") else text

    def executed(self, name: str) -> Path | None:
        """The chapter's executed notebook, if this run has one."""
        path = self._notebook(name)
        return path if path.exists() and not self.why_skipped(name) else None

    def why_skipped(self, name: str) -> str:
        return self._records.get(name, {}).get("skipped", "")

    @property
    def waited(self) -> dict[str, Any]:
        """How many `chapters` the last command ran, in how many `seconds`. It may be empty."""
        return read_record(self.folder / LAST_RUN) if (self.folder / LAST_RUN).exists() else {}

    @cached_property
    def studies(self) -> dict[str, dict[str, Any]]:
        """The settings of each chapter that follows a profile. The last to finish comes last."""
        defaults = Settings().model_dump(mode="json")  # for settings newer than a record
        found = {}
        for name, record in self.chapters.items():
            if "profile" in record.get("settings", {}):
                found[name] = defaults | _here(record["settings"])
                if self._needs[name].reduces_study:
                    found[name] |= record.get("as_given", {})
        return dict(sorted(found.items(), key=lambda one: self.chapters[one[0]]["finished"]))

    @cached_property
    def parameters(self) -> dict[str, list[str]]:
        """The settings that matter to each of those chapters."""
        found = {}
        for name, settings in self.studies.items():
            optional = ONE_CHAPTER | DESIGN if self._needs[name].own_design else ONE_CHAPTER
            unused = optional - set(declared_parameters(self._notebook(name)))
            found[name] = [key for key in settings if key not in unused]
        return found

    @cached_property
    def differences(self) -> dict[str, dict[str, Any]]:
        """Each setting on which chapters disagree, with its value in each of them."""
        found = {}
        for key in sorted(Settings.model_fields.keys() - HARMLESS):
            names = [name for name, used in self.parameters.items() if key in used]
            values = {name: self.studies[name][key] for name in names}
            if key == "precision":
                values = {name: used for name in names if (used := self._precision(name))}
            if len(set(map(repr, values.values()))) > 1:
                found[key] = values
        return found

    def _precision(self, name: str) -> str | None:
        """What `auto` came to. Release 1.0.0 recorded only the device, which may not tell."""
        settings = self.studies[name]
        if settings["precision"] != "auto":
            return settings["precision"]
        by_device = {"cpu": "float32", "cuda": "bfloat16"}.get(settings["device"].split(":")[0])
        return self.chapters[name].get("precision", by_device)

    def _notebook(self, name: str) -> Path:
        return self.folder / "notebooks" / f"{name}.ipynb"
