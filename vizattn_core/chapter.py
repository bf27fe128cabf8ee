"""A notebook's two ends: parameters in, result files out."""

import json
import time
from collections.abc import MutableMapping
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.ledger import write_files
from vizattn_core.notebook import refuse_anothers_name, say_which_code_runs
from vizattn_core.records import read_record, record_text, write_record
from vizattn_core.settings import Parameters, Settings
from vizattn_core.settings.loading import DEFAULT_PROFILE, command_for, load_as, read_profile
from vizattn_core.settings.notebooks import assigned_names
from vizattn_core.stamps import versions
from vizattn_core.storage import Arrays, save_arrays
from vizattn_core.tables import to_csv

__all__ = ["LAST_RUN", "PAPERMILL_HEADER", "Chapter", "Parameters", "read_record", "write_record"]

LAST_RUN = ".vizattn/last_run.json"  # within OUT: how many chapters ran, and in how long
PAPERMILL_HEADER = "# Parameters\n"


class Chapter:
    """Reads a notebook's parameters from its `globals()`, and writes its results to OUT/results."""

    def __init__(
        self, name: str, namespace: MutableMapping[str, Any], model: type[Parameters] = Settings
    ) -> None:
        refuse_anothers_name(name, namespace)
        say_which_code_runs(namespace)
        self.name = name
        self._started = time.monotonic()
        self.settings: Any = _read_parameters(namespace, model)
        self._profile = str(namespace.get("profile") or DEFAULT_PROFILE)
        self.results = Path(str(namespace.get("out") or ".")).expanduser() / "results"
        self._record: dict[str, Any] = {
            "settings": self.settings.model_dump(mode="json"),
            "versions": versions(),
        }
        if isinstance(self.settings, Settings) and self.settings.precision == "auto":
            from vizattn_core.study import Study

            self._record["precision"] = Study(self.settings).precision

    @property
    def command(self) -> str:
        """The ``vizattn run`` command that repeats this chapter, with DIR for your folders."""
        model = type(self.settings)
        usual = load_as(model, self._profile, {}).model_dump(mode="json")
        given = self.settings.model_dump(mode="json")
        changed = {name: value for name, value in given.items() if value != usual[name]}
        return command_for(model, self._profile, changed, "--only", self.name)

    @property
    def machine(self) -> str:
        """The hardware on which this chapter runs."""
        from vizattn_core.timing import machine  # it imports torch

        return machine(getattr(self.settings, "device", "cpu"))

    def save(self, table: pd.DataFrame, part: str | None = None) -> None:
        """Write NAME.csv, or NAME_part.csv."""
        stem = f"{self.name}_{part}" if part else self.name
        write_files(self.results, {f"{stem}.csv": to_csv(pd.DataFrame(table))})
        self.record(tables=sorted({*self._record.get("tables", []), f"{stem}.csv"}))

    def save_for_page(self, part: str, arrays: Arrays) -> str:
        """Write arrays that a widget loads when it needs them, and give the file's name."""
        name = f"{self.name}_{part}.safetensors"
        save_arrays(self.results / name, "page", arrays)
        self.record(page_files=sorted({*self._record.get("page_files", []), name}))
        return name

    def record(self, **values: Any) -> None:
        """Add values to NAME.json, from which the opening page is computed."""
        if changes := json.loads(values.pop("changes", "{}")):  # from `Study.describe`
            self._record["as_given"] = self.settings.model_dump(mode="json", include=set(changes))
            self._record["settings"] |= changes
        self._record |= values | {
            "seconds": round(time.monotonic() - self._started, 1),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        write_files(self.results, {f"{self.name}.json": record_text(self.name, self._record)})


def _read_parameters(namespace: MutableMapping[str, Any], model: type[Parameters]) -> Parameters:
    """The chapter's settings. Its other parameters are set in `namespace`, from the profile."""
    fields = model.names()
    settings = {*fields, *Settings.model_fields, "out"}
    injected = _injected(namespace.get("In", []), settings)
    profile = namespace.get("profile")
    for name, value in read_profile(profile, model, declared=namespace).items():
        if name in namespace and name not in settings | injected:
            namespace[name] = value
    fields -= {"profile", *_left_over(namespace.get("In", []))}
    given = {name: namespace[name] for name in fields if name in namespace}
    return load_as(model, profile, given, declared=namespace)


def _left_over(history: list[str]) -> set[str]:
    """What the notebook's later cells set in an earlier pass, such as `sets`: no parameters."""
    first = next((i for i, cell in enumerate(history) if "Chapter(" in cell), len(history))
    assigned: list[list[str]] = []
    for cell in history:
        try:
            assigned.append(assigned_names(cell))
        except SyntaxError:
            assigned.append([])
    again = max((i for i, names in enumerate(assigned) if "profile" in names), default=0)
    between = set().union(*assigned[first + 1 : again])
    return between.difference(*assigned[: first + 1], *assigned[again:])


def _injected(history: list[str], settings: set[str]) -> set[str]:
    """The names that papermill set. It only warns of an unknown one, so that is refused here."""
    names: set[str] = set()
    for before, cell in pairwise(history):
        if cell.startswith(PAPERMILL_HEADER):
            known = {*assigned_names(before), *settings}
            for name in assigned_names(cell):
                if name not in known:
                    hint = did_you_mean(name, known, 1)
                    raise VizattnError(f"This notebook has no parameter {name!r}.{hint}")
                names.add(name)
    return names
