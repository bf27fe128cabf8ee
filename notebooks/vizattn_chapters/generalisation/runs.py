"""Finished runs of the thesis's three experiments: this one, recorded ones, and users' folders.

`python -m vizattn_chapters.generalisation.runs NAME DIR` runs the profile `recorded/NAME.yml` on the Tiny
ImageNet photos in DIR, and rewrites the tables beside it.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vizattn_chapters.shared.effects import by_position
from vizattn_chapters.shared.outcomes import restricted_table
from vizattn_chapters.shared.published import PROPERTIES
from vizattn_chapters.shared.recorded import Results
from vizattn_core import Study, VizattnError, load_settings
from vizattn_core.chapter import read_record, write_record
from vizattn_core.limits import SET_FILE_BYTES, check_file
from vizattn_core.storage import write_text
from vizattn_core.tables import read_rows, to_csv

RECORDED = Path(__file__).with_name("recorded")

NEEDED = [*PROPERTIES, "base_in", "attn_in", "delta_in", "epochs"]
RESTRICTED = ["masked_in", "attn_masked_in"]


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    source: str  # "computed" now, "recorded" in the package, or a user's "folder"
    about: dict  # `Study.describe`, and whether the design is `reduced`
    networks: pd.DataFrame  # a row a network, with its `family`
    positions: pd.DataFrame | None = None  # `by_position`, for one element-wise or spatial z

    @property
    def label(self) -> str:
        return self.name + (" (reduced)" if self.about["reduced"] else "")

    @property
    def setup(self) -> tuple[str, str]:
        """Its model and its images. The baseline's accuracy is left out, as rounding moves it."""
        return self.about["model"].partition("; baseline")[0], self.about["images"]

    @property
    def command(self) -> str:
        """What rewrites a recorded run."""
        return (
            self.about.get("command")
            or f"python -m vizattn_chapters.generalisation.runs {self.name} DIR/tiny-imagenet-200"
        )


def current_run(study: Study, name: str = "this run") -> Run:
    """Train the study's three experiments, and describe them as a run."""
    networks = study.train(study.difficulty_sets() + study.size_sets() + study.similarity_sets())
    table = restricted_table(study, networks)[["set", "family", *NEEDED, *RESTRICTED]]
    settings, positions = study.settings, None
    if study.attention in ("element", "spatial") and len(study.layers) == 1:
        zs = np.array([network.z for network in networks])
        positions = by_position(zs) if zs.ndim > 2 else None
    about = study.describe() | {"reduced": settings.reduced, "max_epochs": settings.max_epochs}
    return Run(name, "computed", about, table, positions)


def recorded_runs() -> list[Run]:
    """The runs that come recorded with vizattn."""
    found = {
        path.stem: Results.read(path.stem, RECORDED) for path in sorted(RECORDED.glob("*.yml"))
    }
    vgg16 = Results.read("vgg16")
    about = vgg16.facts | {"reduced": False, "max_epochs": vgg16.settings["max_epochs"]}
    drawn = vgg16.table.loc[
        vgg16.table.family != "semantic", ["set", "family", *NEEDED, *RESTRICTED]
    ]
    runs = [
        Run(n, "recorded", r.facts, r.table, r.parts.get("positions")) for n, r in found.items()
    ]
    return [*runs, Run("vgg16", "recorded", about, drawn, vgg16.parts["positions"])]


def labelled(runs: Sequence[Run]) -> dict[str, Run]:
    """The runs by their labels, which are made distinct: two folders may have one name.

    A recorded run of the same model and images as one of the others is no further evidence.
    """
    found: dict[str, Run] = {}
    fresh = {run.setup for run in runs if run.source != "recorded"}
    for number, run in enumerate(runs, 1):
        if run.source == "recorded" and run.setup in fresh:
            continue
        found[f"{run.label} ({number})" if run.label in found else run.label] = run
    return found


def all_networks(runs: Mapping[str, Run]) -> pd.DataFrame:
    """A row a network, with its `run`, that run's `source`, and whether it is `reduced`."""
    tables = (
        run.networks.assign(run=label, source=run.source, reduced=run.about["reduced"])
        for label, run in runs.items()
    )
    return pd.concat(tables, ignore_index=True)


def read_run(folder: Path) -> Run:
    """The run whose `--out` was `folder`: whichever of the three experiments it finished."""
    folder = folder.expanduser().resolve()
    folder = folder.parent if folder.name == "results" else folder
    results = folder / "results"
    if not (done := [name for name in PROPERTIES if (results / f"{name}.csv").exists()]):
        raise VizattnError(
            f"{folder} is no finished run: it has no results/difficulty.csv, size.csv or "
            "similarity.csv. Give runs the --out folders of vizattn run."
        )
    tables = [_read(results / f"{name}.csv", NEEDED).assign(family=name) for name in done]
    networks = pd.concat(tables, ignore_index=True)
    if (controls := results / "controls.csv").exists():
        # Joined on the scores too, in case that chapter was run with other settings.
        keys = ["set", "base_in", "attn_in"]
        networks = networks.merge(_read(controls, keys[1:] + RESTRICTED), "left", keys)
    file = results / f"{done[0]}.json"
    record = read_record(file) if file.exists() else {}
    settings = record.get("settings", {})
    about = {name: record.get(name, "") for name in ("model", "images")}
    about |= {"reduced": settings.get("reduced", False), "max_epochs": settings.get("max_epochs")}
    z = results / "generalisation_positions.csv"
    return Run(folder.name, "folder", about, networks, pd.read_csv(z) if z.exists() else None)


def _read(path: Path, numbers: list[str]) -> pd.DataFrame:
    check_file(path, SET_FILE_BYTES, "results table")
    header, *rows = list(read_rows(path).values()) or [[]]
    try:
        cells = pd.DataFrame([dict(zip(header, row, strict=False)) for row in rows])
        return cells[["set"]].join(cells[numbers].apply(pd.to_numeric).round(9))
    except (KeyError, ValueError):
        raise VizattnError(
            f"{path} should have the column set, and numbers under {', '.join(numbers)}. "
            "Run its chapter again."
        ) from None


def record(name: str, data: Path) -> None:
    run = current_run(Study(load_settings(RECORDED / f"{name}.yml", data=data)), name)
    write_text(RECORDED / f"{name}.csv", to_csv(run.networks.round(5)))
    if run.positions is not None:
        write_text(RECORDED / f"{name}_positions.csv", to_csv(run.positions.round(4)))
    write_record(RECORDED / f"{name}.json", {"facts": run.about})


if __name__ == "__main__":
    record(sys.argv[1], Path(sys.argv[2]))
