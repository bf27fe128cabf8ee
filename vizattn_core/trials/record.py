"""What an exported table cannot say about its trials. It lies beside that, in trials.json."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from vizattn_core import limits
from vizattn_core.data.pictures import Picture
from vizattn_core.errors import VizattnError
from vizattn_core.storage import FORMAT_VERSION, as_json, check_version
from vizattn_core.trials.compose import COMPOSED
from vizattn_core.trials.origins import Origin, as_array, identities

if TYPE_CHECKING:
    from vizattn_core.trials import Trials

NAME = "trials.json"


class DisplayRecord(BaseModel):
    """Its numbers are in hexadecimal, since JavaScript would round them."""

    digest: str  # of the exported file. An edited one is a new display.
    identity: str
    photos: list[str]
    categories: list[str]
    steps: list[str]
    grid: tuple[int, int]

    def origin(self, file: Origin) -> Origin:
        return replace(
            file,
            identity=int(self.identity, 16),
            categories=file.categories | set(self.categories),
            parts=tuple(Origin("", None, int(photo, 16)) for photo in self.photos),
            steps=tuple(self.steps),
            grid=self.grid,
        )


class Record(BaseModel):
    vizattn_trials: int = FORMAT_VERSION
    targets: list[str | int | float | bool] = []
    cue_values: dict[str, tuple[str, ...]] = {}
    headers: dict[str, str] = {}  # the list's own name for each that had to be changed
    text: list[str] = []  # the columns that are text
    displays: dict[str, DisplayRecord] = {}

    def own_table(self, table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
        """With the headers, and the types of targets, that the list had."""
        mapped = {*columns, *columns.values()}
        table = table.rename(columns={a: b for a, b in self.headers.items() if a not in mapped})
        targets = {str(target): target for target in self.targets}
        if list(table).count("target") == 1 and table["target"].isin(targets).all():
            return table.assign(target=table["target"].map(targets))
        return table

    def own_origins(self, files: np.ndarray) -> np.ndarray:
        """Each file's origin as it was recorded, under its name or else as a copy of another."""
        by_digest = {one.digest: one for one in self.displays.values()}
        found = {}
        for file, number in identities(files).items():
            named, digest = self.displays.get(file.name), f"{number:x}"
            record = named if named and named.digest == digest else by_digest.get(digest)
            found[file] = record.origin(file) if record else file
        return as_array(found[file] for file in files)


def read_record(table_path: Path) -> Record:
    """An empty one unless an export wrote it. Another list in that folder shares its displays."""
    path = table_path.with_name(NAME)
    if not path.is_file():
        return Record()
    limits.check_file(path, limits.LABEL_FILE_BYTES, "record of exported trials")
    if b'"vizattn_trials"' not in (text := path.read_bytes()):  # the user's own file
        return Record()
    try:
        record = Record.model_validate_json(text)
    except ValidationError:
        raise VizattnError(f"{path} is damaged. Export the trials again, or delete it.") from None
    check_version(record.vizattn_trials, path)
    return record if table_path.stem == path.stem else Record(displays=record.displays)


def write_record(folder: Path, trials: "Trials", table: pd.DataFrame, headers: list[str]) -> None:
    """`table` is that of `trials`, with the names that its displays have in `folder`."""
    origins, pool = dict(zip(table["file"], trials.origins, strict=True)), trials.pool()
    files = {name: Origin(name, Picture.of_file(folder / name)) for name in origins}
    digests, displays = identities(files.values()), {}
    for name, origin in origins.items():
        displays[name] = DisplayRecord(
            digest=f"{digests[files[name]]:x}",
            identity=f"{pool.ids[origin]:x}",
            photos=[f"{pool.ids[photo]:x}" for photo in origin.photos() if origin.parts],
            categories=sorted(pool.holds(origin)),
            # The file is a picture, which a model sees as a whole.
            steps=[step.replace(COMPOSED, "photos side by side") for step in origin.steps],
            grid=origin.grid,
        )
    pairs = list(zip(headers, table, strict=True))
    record = Record(
        targets=[t if isinstance(t, int | float) else str(t) for t in as_json(trials.targets)],
        cue_values=trials.cue_values,
        headers={header: str(own) for header, own in pairs if header != own},
        text=[header for header, own in pairs if pd.api.types.infer_dtype(table[own]) == "string"],
        displays=displays,
    )
    (folder / NAME).write_text(json.dumps(record.model_dump()), encoding="utf-8")
