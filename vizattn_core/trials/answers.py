"""People's answers, from the data files of PsychoPy or jsPsych, joined to the trials they saw."""

import warnings
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from vizattn_core.data.tree import nfc
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.tables import TRUTH, as_text
from vizattn_core.trials.data_files import ADDED, NOTHING, SOURCE, names_image, read_files, refuse
from vizattn_core.trials.trials import Trials


def read_answers(
    path: str | Path,
    trials: Trials,
    columns: Mapping[str, str] | None = None,
    keys: Mapping[Any, Any] | None = None,
    practice: int | str = 0,
    rt_unit: str | None = None,
) -> pd.DataFrame:
    """Read a CSV file of PsychoPy or jsPsych, or a folder of them, and join it to ``trials``.

    The result has a row for each participant and trial: the list's columns, then ``participant``,
    ``answer``, ``correct``, ``rt`` in seconds, and ``missed``.

    ``columns`` says which of the data's columns are ``file``, ``answer``, ``rt`` and
    ``participant``, if they lack the tool's usual names. Any other that you name there is kept,
    and several may share a name, as the keyboards of two blocks do.
    ``keys`` gives each key's answer, as in ``{"f": True, "j": False}``. For a go/no-go task, give
    ``None`` an answer too.

    ``practice`` leaves out each person's first so many trials in a file, or the rows for which an
    expression holds, such as ``"block == 'practice'"``. ``rt_unit`` is ``"s"`` or ``"ms"``, for
    files that are not as their tool wrote them.
    """
    if not isinstance(trials, Trials):
        raise VizattnError("read_answers needs the list that people saw, as trials=Trials(...).")
    listed, columns = trials.table, columns or {}
    data, sources = read_files(Path(path).expanduser(), columns, list(listed), practice, rt_unit)
    data = _with_names_of_the_list(data, listed["file"])
    if not isinstance(practice, str):
        data = data[data.groupby([SOURCE, "participant"]).cumcount() >= practice]
    if data.empty:
        raise VizattnError(f"No row of {path} shows a display. Say which column is file.")
    refuse(data["file"].isna(), data, "shown", "The list lacks the display", _ADVICE)

    table = listed.iloc[_rows_in_list(data, listed)].reset_index(drop=True)
    answer, correct = _scored(_answers(data, keys), table, listed)
    missed = answer.isna().to_numpy()
    added = {"participant": data["participant"].array, "answer": answer, "correct": correct}
    added |= {"rt": data["rt"].mask(missed).to_numpy(), "missed": missed}
    kept = {n: data[n].array for n in columns.values() if n not in (*ADDED, *listed)}
    table = table.rename(columns={name: f"your_{name}" for name in added}).assign(**added, **kept)
    table.attrs["stopped_early"] = _stopped_early(data, sources)
    return table


_ADVICE = "Give the whole list, or leave those rows out with practice."


def _with_names_of_the_list(data: pd.DataFrame, files: pd.Series) -> pd.DataFrame:
    """The rows that show a display. `file` is its name in the list, or None if it has none."""
    names = {nfc(name): name for name in files.unique()}
    names = {f"{name}.png": own for name, own in names.items()} | names  # as export renames some
    ends: dict[str, set[str]] = {}
    for name, own in names.items():
        for end in _ends(name):
            ends.setdefault(end, set()).add(own)

    def listed(shown: str) -> str | None:
        for text in (shown, unquote(shown.partition("?")[0])):
            own_ends = _ends(nfc(text.strip().replace("\\", "/")))
            if whole := next((end for end in own_ends if end in names), None):
                return names[whole]
            if own_ends and len(ends.get(own_ends[0], ())) == 1:  # it lacks the list's folders
                return next(iter(ends[own_ends[0]]))
        return None

    codes, distinct = data["file"].factorize()
    found = np.array([listed(text) for text in distinct], object)[codes]
    stems = distinct.str.strip().str.lower()
    is_image = names_image(distinct)
    is_html = stems.str.contains("<", regex=False)
    is_text = (is_html | stems.isin(NOTHING))[codes] | (data["is_jspsych"] & ~is_image[codes])
    return data.assign(shown=data["file"], file=found)[pd.notna(found) | ~is_text]


def _ends(name: str) -> list[str]:
    """A path, and then what is left of it as each folder is taken from its start."""
    parts = PurePosixPath(name).parts
    return [PurePosixPath(*parts[start:]).as_posix() for start in range(len(parts))]


def _rows_in_list(data: pd.DataFrame, listed: pd.DataFrame) -> np.ndarray:
    """One display may be in several trials, which the data's other columns must tell apart."""
    text = pd.DataFrame({name: _comparable(listed[name]) for name in listed}).drop_duplicates()
    text = text[listed["file"].iloc[text.index].isin(data["file"].unique())]
    varies = text.groupby("file").nunique().max() > 1
    differing = varies.index[varies].tolist()
    on = ["file", *(name for name in differing if name in data and data[name].notna().all())]
    if text.duplicated(on).any():
        raise VizattnError(
            f"The list shows one display in several trials, which differ in {first_few(differing)}."
            " Save those columns with each trial's data, or give only the trials that people saw."
        )
    wanted = pd.MultiIndex.from_arrays([_comparable(data[name]) for name in on])
    rows = pd.MultiIndex.from_frame(text[on]).get_indexer(wanted)
    refuse(rows < 0, data, "shown", f"No trial of the list has the same {', '.join(on)} as", "")
    return text.index.to_numpy()[rows]


def _comparable(column: pd.Series) -> np.ndarray:
    """Text that is the same for a value of the list, and for what either tool makes of it."""
    codes, distinct = pd.factorize(as_text(column.map(str, na_action="ignore")))
    text = pd.Series(distinct, dtype=object)
    if column.name != "file":
        text = text.str.lower().replace({"true": "1", "false": "0"})
        text = text.str.replace(r"[\s\[\]()]|\.0\b", "", regex=True)  # of a list of numbers
    return text.to_numpy()[codes]


def _key(cell: object) -> str:
    """A key's name. PsychoPy may write ['f'], and jsPsych writes a space as itself."""
    if cell == " ":
        return "space"
    text = str(cell).strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1].strip("'\" ")
    return "" if text.lower() in NOTHING else as_text(pd.Series([text]))[0]


def _answers(data: pd.DataFrame, keys: Mapping[Any, Any] | None) -> pd.Series:
    """Each row's answer, or None."""
    codes, distinct = data["answer"].factorize()
    pressed = list(map(_key, distinct))
    if keys is None:
        return pd.Series(np.array([key or None for key in pressed], object)[codes])
    meanings = {"": None} | {_key(key).lower(): meaning for key, meaning in keys.items()}
    is_unknown = np.array([key.lower() not in meanings for key in pressed])
    refuse(is_unknown[codes], data, "answer", "keys lacks the key", "Add it to keys.")
    return pd.Series(np.array([meanings[key.lower()] for key in pressed], object)[codes])


def _scored(answers: pd.Series, table: pd.DataFrame, listed: pd.DataFrame) -> tuple[Any, Any]:
    """The answers in the list's own terms, and whether each is right."""
    codes, distinct = pd.factorize(as_text(answers))
    said = [text.lower() for text in distinct]
    known = listed["target"].drop_duplicates() if "target" in listed else pd.Series([])
    targets = dict(zip((text.lower() for text in as_text(known)), known, strict=True))
    given = set(said) - {""}
    if "present" in table and given <= TRUTH.keys():
        yes = pd.Series(pd.array([TRUTH.get(text) for text in said], "boolean")[codes])
        return yes, yes.eq(table["present"]).fillna(False).to_numpy(bool)
    if not targets and "present" not in table:
        return answers, np.full(len(table), np.nan)
    if given and given.isdisjoint(targets):
        raise VizattnError(
            f"The answers are {first_few(sorted(given))}, and none is a target, a yes or a no."
            ' Say what each key means, as in keys={"f": True, "j": False}.'
        )
    named = pd.Series(np.array([targets.get(text) for text in said], object)[codes])
    answers = named.where(named.notna(), answers)
    return answers, as_text(answers) == as_text(table["target"])


def _stopped_early(data: pd.DataFrame, sources: Mapping[str, str]) -> dict[str, int]:
    """The participants with fewer trials than most have, and how many each has."""
    counts = data["participant"].value_counts()
    usual = counts.mode().max()
    counts = counts.reindex(counts.index.union(list(set(sources.values()))), fill_value=0)
    early = {str(name): int(count) for name, count in counts[counts < usual].items()}
    if early:
        told = first_few([f"{name} ({count})" for name, count in early.items()])
        message = f"{len(early)} of {len(counts)} participants have fewer trials than the usual"
        warnings.warn(f"{message} {usual}: {told}. Their trials are kept.", stacklevel=3)
    return early
