"""The rows of PsychoPy's and jsPsych's data files, under one set of names."""

import io
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core import limits
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.tables import read_text

# The names that the two tools, and their tutorials, give to each of our columns.
USUAL = {
    "file": ("file", "stimulus", "image"),
    "answer": ("key_resp.keys", "response", "key_press", "answer"),
    "rt": ("key_resp.rt", "rt"),
    "participant": ("participant", "participant_id", "subject", "subject_id"),
}
ADDED = ("participant", "answer", "correct", "rt", "missed")
NOTHING = ("", "none", "null", "nan", "undefined")
SOURCE = "#source"  # the file that a row came from
LONGEST_SECONDS = 50  # a typical reaction time above this is in another unit


def read_files(
    path: Path,
    columns: Mapping[str, str],
    listed: Collection[str],
    practice: int | str,
    rt_unit: str | None,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """All the rows, with any of the columns `listed`, and the participant of each file."""
    if rt_unit not in (None, "s", "ms"):
        raise VizattnError(f'rt_unit is "s" or "ms", and not {rt_unit!r}.')
    found = [path] if path.is_file() else sorted(path.rglob("*.[cCtT][sS][vV]"))
    names = {one.relative_to(path.parent).as_posix(): one for one in found}
    names = {name: one for name, one in names.items() if "/." not in name}
    if not names:
        raise VizattnError(f"{path} is no CSV file, nor a folder that holds one.")

    tables, participants, seen = [], {}, dict[str, None]()
    for name, file in tqdm(names.items(), "Reading answers", unit="file", delay=3):
        cells = _cells(file)
        seen |= dict.fromkeys(cells)
        table = _renamed(cells, columns, listed, name)
        table["participant"] = _participants(table, file)
        participants[name] = table["participant"].iloc[-1] if len(table) else file.stem
        if "file" in table:
            is_jspsych = "time_elapsed" in cells or {"trial_type", "trial_index"} <= set(cells)
            in_ms = rt_unit == "ms" if rt_unit else is_jspsych
            table["rt"] = _times(table, name, guessed=not (in_ms or rt_unit)) / (
                1000 if in_ms else 1
            )
            table = table.assign(is_jspsych=is_jspsych, **{SOURCE: name})
            tables.append(table[~_holds(practice, cells)] if isinstance(practice, str) else table)

    if absent := [name for name in columns if name not in seen]:
        raise VizattnError(f"No file has a column {absent[0]}. They have {first_few([*seen], 30)}.")
    if not tables:
        raise VizattnError(
            f"No file has a column for the display. They have {first_few([*seen], 30)}. Say which"
            ' is which, as in columns={"image": "file", "key_resp.keys": "answer"}.'
        )
    return pd.concat(tables), participants


def _cells(file: Path) -> pd.DataFrame:
    """Every cell as text. Rows are labelled by their numbers in the file."""
    limits.check_file(file, limits.LABEL_FILE_BYTES, "data file")
    if not (text := read_text(file)).strip():  # PsychoPy leaves one after a false start
        return pd.DataFrame()
    mark = max(",;\t", key=text.partition("\n")[0].count)
    try:
        cells = pd.read_csv(
            io.StringIO(text), sep=mark, dtype=object, na_filter=False, index_col=False
        )
    except pd.errors.ParserError as error:
        raise VizattnError(f"{file} is not CSV: {str(error).strip()}") from None
    return cells.rename(columns=str.strip).set_axis(cells.index + 2)


def _renamed(
    cells: pd.DataFrame, columns: Mapping[str, str], listed: Collection[str], name: str
) -> pd.DataFrame:
    chosen = {one: one for one in listed if one in cells and one not in USUAL}
    for ours, usual in USUAL.items():
        if ours not in columns.values():
            theirs = next((one for one in usual if one in cells), None)
            chosen |= {ours: theirs} if theirs else {}
    chosen |= {ours: theirs for theirs, ours in columns.items() if theirs in cells}
    table = cells[list(chosen.values())].set_axis(list(chosen), axis=1)
    if "file" in table and "answer" not in table:
        if (table["file"] != "").any():
            raise VizattnError(
                f"{name} has no column for the answer. It has {first_few(list(cells), 30)}. Name"
                ' it, as in columns={"key_resp.keys": "answer"}, or move the file away.'
            )
        return table.drop(columns="file")
    return table


def _participants(table: pd.DataFrame, file: Path) -> pd.Series | str:
    """A tool may name the participant only on some rows, or not at all."""
    if "participant" not in table:
        return file.stem
    names = table["participant"].mask(table["participant"].isin([*NOTHING, "None"]))
    return names.ffill().bfill() if names.notna().any() else file.stem


def _times(table: pd.DataFrame, name: str, guessed: bool) -> pd.Series:
    if "rt" not in table:
        return pd.Series(np.nan, table.index)
    times = pd.to_numeric(table["rt"], errors="coerce")
    # PsychoPy may write [0.52], and a spreadsheet 0,52.
    odd = table["rt"][times.isna()].str.strip("[] ").str.lower()
    odd = odd[~odd.isin(NOTHING)]
    times = times.fillna(pd.to_numeric(odd.str.replace(",", "."), errors="coerce"))
    is_wrong = times.isna() & table.index.isin(odd.index)
    refuse(
        is_wrong, table.assign(**{SOURCE: name}), "rt", "This reaction time is not one number", ""
    )
    if guessed and times.count() and times.median() > LONGEST_SECONDS:
        raise VizattnError(
            f"The reaction times of {name} are about {times.median():.0f}, which is long for"
            ' seconds. Give their unit as rt_unit="ms" or "s".'
        )
    return times


def _holds(expression: str, cells: pd.DataFrame) -> np.ndarray:
    """Whether it holds for each row, with numbers and truth values read as such."""
    typed = {}
    for name in (name for name in cells if name in expression):
        values = cells[name].str.lower().replace({"true": "1", "false": "0"})
        numbers = pd.to_numeric(values, errors="coerce")
        is_numeric = numbers.notna().any() and (numbers.notna() | values.isin(NOTHING)).all()
        typed[name] = numbers if is_numeric else cells[name]
    try:
        found = pd.DataFrame(typed, cells.index).eval(expression, engine="python")
        return pd.Series(found, cells.index).astype(float).fillna(0).to_numpy(bool)
    except Exception as error:  # an expression may raise anything
        raise VizattnError(
            f"practice={expression!r} cannot be worked out: {error}. Put a name that has a dot"
            ' in backticks, as in "`practice.thisN` >= 0".'
        ) from None


def refuse(wrong: np.ndarray, data: pd.DataFrame, column: str, problem: str, fix: str) -> None:
    """Raise an error that counts the `wrong` rows, and shows the first few different values."""
    if count := int(np.sum(wrong)):
        first = data[np.asarray(wrong)].drop_duplicates(column)[:3]
        places = zip(first[column], first[SOURCE], first.index, strict=True)
        shown = ", ".join(f"{value!r} ({file}, row {row})" for value, file, row in places)
        raise VizattnError(f"{problem} in {count:,} row{'s' * (count > 1)}: {shown}. {fix}".strip())
