"""A list and its displays as files that are safe to publish, for PsychoPy and for jsPsych."""

import csv
import io
import keyword
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from vizattn_core.data.pictures import Picture
from vizattn_core.errors import VizattnError
from vizattn_core.storage import as_json
from vizattn_core.tables import FORMULA
from vizattn_core.trials.columns import has_meaning
from vizattn_core.trials.drawings import BLANK
from vizattn_core.trials.record import write_record

if TYPE_CHECKING:
    from vizattn_core.trials import Trials

# A sign or an arrow has nothing in it to run, and a signed number is a number.
HARMLESS = r"\W*|[-+]\d*\.?\d+([eE][-+]?\d+)?"
JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
FORBIDDEN = r'[<>:"|?*]'  # in the name of a file on Windows


def export(trials: "Trials", folder: Path) -> Path:
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise VizattnError(f"{folder} is not empty. Export to a new folder.")
    table, written = trials.table, dict[str, str]()
    with _all_or_nothing(folder) as stage:
        for column in table.columns.intersection(["file", "cue_image"]):
            displays, numbers = trials.displays(column == "cue_image")
            named = dict(zip(numbers.tolist(), table[column], strict=True))
            for number, name in tqdm(named.items(), "Exporting", unit="image", delay=2):
                if (picture := displays.picture(number)) is not BLANK:
                    named[number] = _write_image(picture, name, stage, written)
            table[column] = [named[number] for number in numbers.tolist()]
        if trials.stimuli:
            for column in table.columns.intersection(["photo", "distractors"]):
                table[column] = table[column].map(_public_names)
        headers = _headers(table)
        write_record(stage, trials, table, headers)
        name = _write_table(table, headers, stage)
        _write_script(table, headers, stage)
    return folder / name


@contextmanager
def _all_or_nothing(folder: Path) -> Iterator[Path]:
    """A hidden folder, whose contents move up into `folder` if the block ends well."""
    created = [one for one in (folder, *folder.parents) if not one.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as stage:
            yield Path(stage)
            for entry in list(Path(stage).iterdir()):
                shutil.move(entry, folder)
    except OSError as error:
        raise VizattnError(
            f"Could not export to {folder}: {error.strerror or error}. Free some space or choose "
            "another folder."
        ) from error
    finally:
        for one in created:
            with suppress(OSError):  # it holds the finished export
                one.rmdir()


def _public_name(name: str) -> str:
    """The name itself if it stays inside a folder, and otherwise one that hides where it was."""
    path = PurePosixPath(name)
    is_hidden = any(part.startswith((".", "~")) for part in path.parts)
    if path.is_absolute() or is_hidden or re.search(FORBIDDEN, name):
        return f"images/{re.sub(FORBIDDEN, '_', path.name)}"
    return name


def _public_names(cell: object) -> object:
    return "; ".join(map(_public_name, cell.split("; "))) if isinstance(cell, str) else cell


def _write_image(picture: Picture, name: str, folder: Path, written: dict[str, str]) -> str:
    """Save a display under its own name if it can keep that. `written` has each name's key."""
    path, key, image = PurePosixPath(_public_name(name)), picture.key(), picture.open()
    jpeg = b""
    if picture.path and path.suffix.lower() in (".jpg", ".jpeg"):
        jpeg = _bare_jpeg(picture.path.read_bytes())
    if jpeg and not _shows(jpeg, image):  # as when only a tag turned the photo upright
        jpeg = b""
    if not jpeg and path.suffix.lower() != ".png":
        path = path.with_name(f"{path.name}.png")
    while written.setdefault(str(path).lower(), key) != key:
        path = path.with_stem(f"{path.stem}_")
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    if jpeg:
        (folder / path).write_bytes(jpeg)
    else:
        Image.fromarray(np.asarray(image)).save(folder / path, "PNG")  # its pixels, and no tags
    return str(path)


def _bare_jpeg(data: bytes) -> bytes:
    """Only the segments that the pixels need: no tags, comments, thumbnails or second pictures."""
    if not data.startswith(b"\xff\xd8"):
        return b""
    kept, place = [data[:2]], 2
    while (marker := JPEG_MARKER.search(data, place)) and marker[0] != b"\xff\xd9":
        kind, start = marker[0][1], marker.start()
        place = marker.end() + int.from_bytes(data[start + 2 : start + 4])
        if kind == 0xDA and (after := JPEG_MARKER.search(data, place)):  # pixels follow it
            place = after.start()
        segment = data[start:place]
        says_colours = segment[4:9] in (b"JFIF\0", b"Adobe") and len(segment) <= 18
        if kind < 0xE0 or says_colours:
            kept.append(segment)
    return b"".join([*kept, b"\xff\xd9"])


def _shows(jpeg: bytes, image: Image.Image) -> bool:
    with suppress(OSError), Image.open(io.BytesIO(jpeg)) as file:
        return file.mode != "CMYK" and file.convert("RGB").tobytes() == image.tobytes()
    return False


def _headers(table: pd.DataFrame) -> list[str]:
    """Names of variables, as PsychoPy requires. None gains a meaning that its column lacks."""
    names: list[str] = []
    for column in table:
        name = re.sub(r"\W+", "_", str(column), flags=re.ASCII).strip("_")
        gains_meaning = has_meaning(name) and not has_meaning(column)
        if gains_meaning or not name.isidentifier() or keyword.iskeyword(name):
            name = f"column_{name}"
        while name != column and (name in names or name in table):
            name += "_"
        names.append(name)
    return names


def _write_table(table: pd.DataFrame, headers: list[str], folder: Path) -> str:
    """As CSV, or as a workbook if only a text cell can keep some text from being run."""
    table = table.astype({"present": int} if "present" in table else {}).set_axis(headers, axis=1)
    for name in table.columns[table.dtypes == "object"]:  # PsychoPy reads [0.5, 0] as a list
        table[name] = table[name].map(_listed)
    texts = {cell for name in table for cell in table[name].tolist() if isinstance(cell, str)}
    if not any(re.match(rf"\s*'?{FORMULA}", t) and not _is_harmless(t) for t in texts):
        is_padded = any(text.startswith(" ") for text in texts)
        quoting = csv.QUOTE_NONNUMERIC if is_padded else csv.QUOTE_MINIMAL
        table.to_csv(folder / "trials.csv", index=False, lineterminator="\n", quoting=quoting)
        return "trials.csv"
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if illegal := sorted(filter(ILLEGAL_CHARACTERS_RE.search, texts)):
        raise VizattnError(f"A workbook cannot hold the control character in {illegal[0]!r}.")
    with pd.ExcelWriter(folder / "trials.xlsx", engine="openpyxl") as writer:
        table.to_excel(writer, sheet_name="trials", index=False)
        for cell in (cell for row in writer.sheets["trials"] for cell in row):
            if isinstance(cell.value, str):
                cell.data_type = "s"
    return "trials.xlsx"


def _write_script(table: pd.DataFrame, headers: list[str], folder: Path) -> None:
    """jsPsych reads no table, and a page that is opened from disk can load only a script."""
    rows = table.set_axis(headers, axis=1).to_json(orient="records", indent=1, default_handler=str)
    (folder / "trials.js").write_text(f"const trials = {rows};\n", encoding="utf-8")


def _is_harmless(text: str) -> bool:
    """An apostrophe is not, since reading a CSV file takes it for a guard and drops it."""
    return not text.lstrip().startswith("'") and bool(re.fullmatch(HARMLESS, text))


def _listed(cell: object) -> object:
    return str(as_json(cell)) if isinstance(cell, tuple | list | np.ndarray) else cell
