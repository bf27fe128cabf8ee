"""The columns that have a meaning, checked and put into one form. Any other is left as it is."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from vizattn_core.errors import VizattnError, first_few
from vizattn_core.tables import refuse_rows, truth_values

RESERVED = ("file", "target", "present", "split", "cue_image")
SPLITS = dict.fromkeys(("train", "training"), "train") | dict.fromkeys(("test", "testing"), "test")
SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")
BRACKETED = r"(?!\([\d.]+\))[\[(](.*\d.*)[\])]"  # but not (2), by which an accountant means -2
NUMERIC = r"[\s.,;%'’+\-−(]*\d[\d\s.,;%'’+\-−)]*"  # digits, and what is typed among them
NEUTRAL = ("none", "neutral")
NO_IMAGE, NO_PLACE = "none", -1  # the one form of a neutral cue_image, and of cue_place

CueValues = dict[str, tuple[str, ...]]


def column_name(header: object, columns: Mapping[str, str]) -> str:
    """`columns` pairs the user's names with ours, in either order."""
    name = str(header).strip()
    for pair in columns.items():
        theirs, ours = pair[::-1] if has_meaning(pair[0]) and not has_meaning(pair[1]) else pair
        if name.lower() == str(theirs).strip().lower():
            name = ours
            break
    keeps_case = name.startswith("cue_") and name.lower() not in RESERVED
    return name.lower() if has_meaning(name) and not keeps_case else name


def has_meaning(name: object) -> bool:
    return str(name).lower() in RESERVED or str(name).lower().startswith("cue_")


def no_file_column(found: Iterable[object]) -> VizattnError:
    return VizattnError(
        f"The trial list has no column file. Its columns are {first_few(list(found), 20) or 'none'}"
        '. Say which is which, as in columns={"image": "file", "corrAns": "target"}.'
    )


def named(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    present = {str(name).strip().lower() for name in table}
    if absent := [p for p in columns.items() if present.isdisjoint(str(one).lower() for one in p)]:
        raise VizattnError(
            f"columns names {absent[0]}, and the list has only {', '.join(present)}."
        )
    names = [column_name(name, columns) if isinstance(name, str) else name for name in table]
    counts = Counter(name.lower() if has_meaning(name) else name for name in names)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise VizattnError(f"The trial list has two columns {first_few(twice)}. Rename one.")
    if "file" not in names:
        raise no_file_column(table)
    if table.empty:
        raise VizattnError("The trial list has no trials.")
    return table.set_axis(names, axis=1)


def cleaned(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The table, with those of `names` that have a meaning in their one form."""
    changed = {}
    for name in filter(has_meaning, names):
        values = table[name]
        if not pd.api.types.is_numeric_dtype(values):
            values = values.astype(object).map(lambda v: v.strip() if isinstance(v, str) else v)
        empty = values.map(lambda value: isinstance(value, str) and not value) | values.isna()
        refuse_rows(empty, values, f"{name} is empty", "Give every trial a value.")
        if name in ("file", "cue_image"):
            values = values.astype(str).str.replace("\\", "/")
            if name == "cue_image":
                values = values.mask(values.str.lower().isin(NEUTRAL), NO_IMAGE)
        elif name == "present":
            values = pd.Series(truth_values(values), values.index)
        elif name == "split":
            splits = values.astype(str).str.lower().map(SPLITS)
            refuse_rows(splits.isna(), values, "split is unknown", "Use train, val or test.")
            values = splits
        elif name.startswith("cue_"):
            values = _cue(name, values)
        changed[name] = values.infer_objects().array
    return table.assign(**changed)


def _cue(name: str, values: pd.Series) -> pd.Series:
    """Numbers, tuples of numbers or words. A number left as text would become a rank."""
    if not pd.api.types.is_numeric_dtype(values):
        has_numbers = pd.to_numeric(values, errors="coerce").notna().any()
        if name.lower() == "cue_place" and has_numbers:
            values = values.mask(values.astype(str).str.lower().isin(NEUTRAL), NO_PLACE)
        lists = values.map(_as_list)
        if lists.notna().any():
            return _tuples(name, values, lists)
    numbers = pd.to_numeric(values, errors="coerce")
    is_number = numbers.abs() < math.inf
    if is_number.any() or pd.api.types.is_numeric_dtype(values):
        advice = "Give every trial a finite number, or every trial a word."
        refuse_rows(~is_number, values, f"{name} is not a number", advice)
        return numbers
    advice = "Write a number as 0.5, and several as [0.5, 0]."
    words = values.astype(str)
    refuse_rows(words.str.fullmatch(NUMERIC), values, f"{name} is not a plain number", advice)
    return words


def _as_list(cell: object) -> list | None:
    if isinstance(cell, list | tuple | np.ndarray):
        return list(cell)
    found = re.fullmatch(BRACKETED, cell) if isinstance(cell, str) else None
    if not found:
        return None
    inner = found[1].strip().removesuffix(",")
    return inner.split("," if "," in inner else None)


def _tuples(name: str, values: pd.Series, lists: pd.Series) -> pd.Series:
    lengths = lists.map(lambda cell: len(cell) if isinstance(cell, list) else 0)
    length = lengths[lengths > 0].mode().max()
    advice = "Give every trial equally many finite numbers, as in [0.5, 0]."
    refuse_rows(lengths != length, values, f"{name} is not a list of {length} numbers", advice)
    numbers = pd.DataFrame(lists.tolist()).apply(pd.to_numeric, errors="coerce")
    is_finite = np.isfinite(numbers.astype(float)).all(axis=1)
    refuse_rows(~is_finite, values, f"{name} is not a list of numbers", advice)
    return pd.Series(list(map(tuple, numbers.to_numpy().tolist())), values.index, object)


def spelling(word: str) -> str:
    """The same for a word in any letter case, and with any spaces."""
    return "".join(word.casefold().split())


def cue_columns(table: pd.DataFrame) -> dict[str, str]:
    """The column of each cue, by the name under which a mechanism gets it."""
    names = [name for name in table if str(name).startswith("cue_") and name != "cue_image"]
    return {name.removeprefix("cue_").lower(): name for name in names}


def settled_cues(table: pd.DataFrame, *earlier: CueValues) -> tuple[pd.DataFrame, CueValues]:
    """The table with one spelling of each word, and each text cue's words, with `earlier` ones."""
    found, respelt = {}, {}
    for cue, column in cue_columns(table).items():
        if pd.api.types.infer_dtype(table[column]) == "string":
            counts = table[column].value_counts()
            commonest = sorted(counts.index, key=lambda word: (-counts[word], word.swapcase()))
            words: dict[str, str] = {}
            for word in [*(word for one in earlier for word in one.get(cue, ())), *commonest]:
                words.setdefault(spelling(word), word)
            found[cue] = tuple(sorted(words.values(), key=lambda w: w.casefold().split()))
            respelt[column] = table[column].map({w: words[spelling(w)] for w in commonest}).array
    return table.assign(**respelt), found
