"""Finished runs of the thesis's three experiments: this one, recorded ones, and users' folders.

`python -m vizattn_chapters.generalisation.runs NAME DIR` runs the profile `recorded/NAME.yml` on
the Tiny ImageNet photos in DIR, and rewrites the tables beside it.
"""

import csv
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vizattn_chapters.shared.effects import by_position
from vizattn_chapters.shared.published import PROPERTIES
from vizattn_chapters.shared.recorded import Results, folder_of
from vizattn_core import Network, Study, VizattnError, load_settings, measures
from vizattn_core.chapter import read_record, write_record

RECORDED = folder_of("generalisation")
NEEDED = [*PROPERTIES, "base_in", "attn_in", "delta_in", "epochs"]
RESTRICTED = ["masked_in", "attn_masked_in"]
COLUMNS = ["set", "family", *NEEDED, *RESTRICTED]
MOST_MB = 20  # of a table in a user's folder


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    source: str  # "computed" now, "recorded" in the package, or a user's "folder"
    about: dict  # `Study.describe`, `max_epochs`, and whether the design is `reduced`
    networks: pd.DataFrame  # a row a network, with its `family`
    positions: pd.DataFrame | None = None  # `by_position`, for one element-wise or spatial z

    @property
    def setup(self) -> tuple[str, str]:
        """Its model and its images. The baseline's accuracy is left out, as rounding moves it."""
        return self.about["model"].partition("; baseline")[0], self.about["images"]

    @property
    def command(self) -> str:
        """What rewrites a recorded run."""
        usual = f"python -m vizattn_chapters.generalisation.runs {self.name} DIR/tiny-imagenet-200"
        return self.about.get("command", usual)


def as_run(study: Study, networks: Sequence[Network]) -> Run:
    """The run that trained these networks."""
    settings, positions = study.settings, None
    if study.attention in ("element", "spatial") and len(study.layers) == 1:
        zs = np.array([network.z for network in networks])
        positions = by_position(zs) if zs.ndim > 2 else None
    about = study.describe() | {"reduced": settings.reduced, "max_epochs": settings.max_epochs}
    table = measures.scores(study, networks).table[COLUMNS]
    return Run("this run", "computed", about, table, positions)


def recorded_runs() -> list[Run]:
    """The runs that come recorded with vizattn."""
    runs = []
    for profile in sorted(RECORDED.glob("*.yml")):
        found = Results.read(profile.stem, RECORDED)
        positions = found.parts.get("positions")
        runs.append(Run(profile.stem, "recorded", found.facts, found.table, positions))
    vgg16 = Results.read("vgg16")
    about = vgg16.facts | {"reduced": False, "max_epochs": vgg16.settings["max_epochs"]}
    drawn = vgg16.table.query("family != 'semantic'")[COLUMNS]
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
        label = f"{run.name} (reduced)" if run.about["reduced"] else run.name
        found[f"{label} ({number})" if label in found else label] = run
    return found


def read_run(folder: Path) -> Run:
    """The run whose `--out` was `folder`: whichever of the three experiments it finished."""
    folder = folder.expanduser().resolve()
    folder = folder.parent if folder.name == "results" else folder
    results = folder / "results"
    done = [name for name in PROPERTIES if (results / f"{name}.csv").exists()]
    if not done:
        raise VizattnError(
            f"{folder} is no finished run: it has no results/difficulty.csv, size.csv or "
            "similarity.csv. Give runs the --out folders of vizattn run."
        )
    tables = [_read(results / f"{name}.csv", NEEDED).assign(family=name) for name in done]
    networks = pd.concat(tables, ignore_index=True)
    if (controls := results / "controls.csv").exists():
        # Joined on the scores too, in case that chapter was run with other settings.
        scores = ["base_in", "attn_in"]
        networks = networks.merge(_read(controls, scores + RESTRICTED), "left", ["set", *scores])
    file = results / f"{done[0]}.json"
    record = read_record(file) if file.exists() else {}
    about = {"model": "", "images": "", "reduced": False, "max_epochs": None}
    about |= record | record.get("settings", {})
    z = results / "generalisation_positions.csv"
    return Run(folder.name, "folder", about, networks, pd.read_csv(z) if z.exists() else None)


def _read(path: Path, numbers: list[str]) -> pd.DataFrame:
    if path.stat().st_size > MOST_MB * 1e6:
        raise VizattnError(f"{path} is over {MOST_MB} MB, which no results table is.")
    try:  # a spreadsheet may have saved it again, with another delimiter
        cells = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", dtype=str)
        return cells[["set"]].join(cells[numbers].apply(pd.to_numeric).round(9))
    except (KeyError, ValueError, csv.Error):
        raise VizattnError(
            f"{path} should have the column set, and numbers under {', '.join(numbers)}, as UTF-8"
            " text. Run its chapter again."
        ) from None


def record(name: str, data: Path) -> None:
    study = Study(load_settings(RECORDED / f"{name}.yml", data=data))
    sets = study.difficulty_sets() + study.size_sets() + study.similarity_sets()
    run = as_run(study, study.train(sets))
    run.networks.round(5).to_csv(RECORDED / f"{name}.csv", index=False)
    if run.positions is not None:
        run.positions.round(4).to_csv(RECORDED / f"{name}_positions.csv", index=False)
    write_record(RECORDED / f"{name}.json", {"facts": run.about})


if __name__ == "__main__":
    record(sys.argv[1], Path(sys.argv[2]))
