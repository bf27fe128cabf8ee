"""The rows of PsychoPy's and jsPsych's data files, under one set of names."""

import io
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core import limits
from vizattn_core.data.tree import SUFFIXES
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
ONLY_AN_IMAGE = r"""(?i)^\s*<img\s[^>]*?src=["']([^"']+)[^>]*>\s*$"""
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
        unnamed = file.relative_to(path if path.is_dir() else path.parent).with_suffix("")
        table["participant"] = _participants(table, unnamed.as_posix())
        participants[name] = table["participant"].iloc[-1] if len(table) else unnamed.as_posix()
        if "file" in table:
            is_jspsych = _is_jspsych(cells)
            in_ms = rt_unit == "ms" if rt_unit else is_jspsych
            table["rt"] = _times(table, name, guessed=not (in_ms or rt_unit)) / (
                1000 if in_ms else 1
            )
            table = table.assign(is_jspsych=is_jspsych, **{SOURCE: name})
            if isinstance(practice, str):
                table = table[~_holds(practice, cells, name)]
            elif practice:
                _refuse_earlier_pictures(cells[(table["file"] != "").cumsum() == 0], name)
            tables.append(table)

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


def _is_jspsych(cells: pd.DataFrame) -> bool:
    return "time_elapsed" in cells or {"trial_type", "trial_index"} <= set(cells)


def names_image(cells: pd.Series | pd.Index) -> np.ndarray:
    names = cells.str.strip().str.lower().str.replace(r"\?.*", "", regex=True)
    return np.asarray(names.str.endswith(SUFFIXES), bool)


def _renamed(
    cells: pd.DataFrame, columns: Mapping[str, str], listed: Collection[str], name: str
) -> pd.DataFrame:
    if "stimulus" in cells:
        cells = cells.assign(
            stimulus=cells["stimulus"].str.replace(ONLY_AN_IMAGE, r"\1", regex=True)
        )
    chosen = _chosen(cells, columns, listed)
    merged = {ours: _first_filled(cells, theirs) for ours, theirs in chosen.items()}
    table = pd.DataFrame(merged, cells.index)
    if "file" not in table:
        return table
    shows = table["file"] != ""
    if "answer" not in table:
        if shows.any():
            raise VizattnError(
                f"{name} has no column for the answer. It has {first_few(list(cells), 30)}. Name"
                ' it, as in columns={"key_resp.keys": "answer"}, or move the file away.'
            )
        return table.drop(columns="file")
    if "answer" not in columns.values():
        _refuse_other_keyboards(cells[shows & (table["answer"] == "")], name)
    if "file" not in columns.values() and chosen["file"] != ["stimulus"] and "trial_type" in cells:
        _refuse_other_steps(cells["trial_type"][shows], name)
    return table


def _chosen(
    cells: pd.DataFrame, columns: Mapping[str, str], listed: Collection[str]
) -> dict[str, list[str]]:
    """For each of our columns, those of the file that fill it."""
    chosen = {one: [one] for one in listed if one in cells and one not in USUAL}
    for ours, usual in USUAL.items():
        # The tools copy the list's own columns, where `answer` would be the right answer.
        copied = listed if ours in ("answer", "rt") else ()
        if found := [one for one in usual if one in cells and one not in copied]:
            chosen[ours] = found[:1]
    if _is_jspsych(cells) and "stimulus" in cells and names_image(cells["stimulus"]).any():
        chosen["file"] = ["stimulus"]  # `file` may be saved with each step of a trial
    for ours in columns.values():
        chosen[ours] = [one for one in columns if columns[one] == ours and one in cells]
    times = [one.removesuffix(".keys") + ".rt" for one in chosen.get("answer", ())]
    if "rt" not in columns.values() and any(one in cells for one in times):
        chosen["rt"] = [one for one in times if one in cells]
    return {ours: theirs for ours, theirs in chosen.items() if theirs}


def _first_filled(cells: pd.DataFrame, names: list[str]) -> pd.Series:
    """PsychoPy gives each block's keyboard its own columns."""
    merged = cells[names[0]]
    for name in names[1:]:
        merged = merged.mask(merged == "", cells[name])
    return merged


def _refuse_other_keyboards(unanswered: pd.DataFrame, name: str) -> None:
    for other in unanswered.columns[unanswered.columns.str.endswith(".keys")]:
        if not unanswered[other].str.lower().isin(NOTHING).all():
            raise VizattnError(
                f"Some trials of {name} have a key only in {other}. Name every column that holds"
                f' answers, as in columns={{"key_resp.keys": "answer", "{other}": "answer"}}.'
            )


def _refuse_other_steps(kinds: pd.Series, name: str) -> None:
    if len(steps := kinds[kinds.str.contains("-response", regex=False)].unique()) > 1:
        raise VizattnError(
            f"{name} names a display in several steps of a trial: {first_few(list(steps))}. Name"
            ' the column for the display, as in columns={"file": "file"}, and leave the other'
            " steps out with an expression in practice."
        )


def _refuse_earlier_pictures(before_first: pd.DataFrame, name: str) -> None:
    for column in before_first:
        if names_image(before_first[column]).any():
            raise VizattnError(
                f"{name} starts with pictures in the column {column}, which are left out anyway."
                " If they were the practice, give no number for it. If not, give an expression."
            )


def _participants(table: pd.DataFrame, unnamed: str) -> pd.Series | str:
    """A tool may name the participant only on some rows, or not at all."""
    if "participant" not in table:
        return unnamed
    names = table["participant"].mask(table["participant"].isin([*NOTHING, "None"]))
    return names.ffill().bfill() if names.notna().any() else unnamed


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


def _holds(expression: str, cells: pd.DataFrame, file: str) -> np.ndarray:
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
            f"practice={expression!r} cannot be worked out for {file}: {error}. That file has"
            f" {first_few(list(cells), 30)}. Put a name that has a dot in backticks, as in"
            ' "`practice.thisN` >= 0".'
        ) from None


def refuse(wrong: np.ndarray, data: pd.DataFrame, column: str, problem: str, fix: str) -> None:
    """Raise an error that counts the `wrong` rows, and shows the first few different values."""
    if count := int(np.sum(wrong)):
        first = data[np.asarray(wrong)].drop_duplicates(column)[:3]
        places = zip(first[column], first[SOURCE], first.index, strict=True)
        shown = ", ".join(f"{value!r} ({file}, row {row})" for value, file, row in places)
        raise VizattnError(f"{problem} in {count:,} row{'s' * (count > 1)}: {shown}. {fix}".strip())
