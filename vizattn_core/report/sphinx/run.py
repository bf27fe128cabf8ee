"""A run's folder, as the book reads it."""

from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from ruamel.yaml import YAML

import vizattn_core
from vizattn_core.chapter import declared_parameters, read_record
from vizattn_core.settings import Settings

# These change how a run is carried out or what it covers, and none of its results.
HARMLESS = {"chapters", "device", "scheduler", "workers", "published", "photos"}
PACKAGED = Path(vizattn_core.__file__).resolve().parent / "data" / "packaged"


def _here(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with a packaged bank at its place in this install, which an upgrade moves."""
    bank = PureWindowsPath(settings.get("bank") or "")  # reads either kind of slash
    packaged = bank.parent.parts[-3:] == PACKAGED.parts[-3:]
    return settings | {"bank": str(PACKAGED / bank.name)} if packaged else settings


class Run:
    """The records and executed notebooks in `folder`, for the book in `source`."""

    def __init__(self, folder: Path, source: Path) -> None:
        self.folder, self.source = folder, source
        paths = sorted(folder.glob("results/*.json"))
        self._records = {path.stem: read_record(path) for path in paths}
        self.chapters = {
            name: record for name, record in self._records.items() if self.executed(name)
        }

    def executed(self, name: str) -> Path | None:
        """The chapter's executed notebook, if this run has one."""
        path = self._notebook(name)
        return path if path.exists() and not self.why_skipped(name) else None

    def why_skipped(self, name: str) -> str:
        return self._records.get(name, {}).get("skipped", "")

    @cached_property
    def parts(self) -> list[list[str]]:
        """The notebooks in each part of the table of contents."""
        toc = YAML(typ="safe").load(self.source / "_toc.yml")
        files = [[Path(entry["file"]) for entry in part["chapters"]] for part in toc["parts"]]
        return [[file.stem for file in part if file.parent.name == "notebooks"] for part in files]

    @cached_property
    def studies(self) -> dict[str, dict[str, Any]]:
        """The settings of each chapter that follows a profile."""
        settings = {name: record.get("settings", {}) for name, record in self.chapters.items()}
        return {name: _here(values) for name, values in settings.items() if "profile" in values}

    @cached_property
    def parameters(self) -> dict[str, list[str]]:
        """The parameters that each of those chapters declares."""
        return {name: declared_parameters(self._notebook(name)) for name in self.studies}

    @cached_property
    def differences(self) -> dict[str, dict[str, Any]]:
        """Each setting on which chapters disagree, with its value in each of them."""
        found = {}
        for key in sorted(Settings.model_fields.keys() - HARMLESS):
            # A parameter reaches only the notebooks that declare it, and matters only to them.
            names = [name for name, declared in self.parameters.items() if key in declared]
            values = {name: self.studies[name].get(key) for name in names or self.studies}
            if len(set(map(repr, values.values()))) > 1:
                found[key] = values
        return found

    def _notebook(self, name: str) -> Path:
        return self.folder / "notebooks" / f"{name}.ipynb"
