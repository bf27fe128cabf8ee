"""Columns of text as numbers, whichever marks a spreadsheet put between their digits."""

import re

import pandas as pd

from vizattn_core.tables import refuse_rows

WHOLE = r"-?(?:0|[1-9]\d{0,14})"
NUMBER = rf"{WHOLE}(?:\.\d+)?(?:[eE][-+]\d+)?"
BOOLEANS = {"TRUE": True, "True": True, "FALSE": False, "False": False}
BLANKS = ["", "na", "n/a", "nan", "#n/a"]
SPACERS = " \u00a0\u202f'’"  # between thousands, with either decimal mark


def _with_points(cells: pd.Series, decimal: str) -> pd.Series | None:
    """The cells as Python writes numbers, or None unless all are numbers with this decimal mark."""
    thousands = f"[{',' if decimal == '.' else '.'}{SPACERS}]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    number = rf"[-+]?{whole}(?:{re.escape(decimal)}\d*)?(?:[eE][-+]?\d+)?"
    if not cells.str.fullmatch(number).all():
        return None
    return cells.str.replace(thousands, "", regex=True).str.replace(decimal, ".")


def _readings(text: pd.Series, is_cue: bool) -> dict[str, pd.Series]:
    """The column by each decimal mark that suits all of its cells."""
    cells = text.str.strip().str.replace("−", "-")
    if is_cue:  # an NA among numbers is a missing cue, and must not turn them all into text
        cells = cells.mask(cells.str.lower().isin(BLANKS), "")
    found = {decimal: _with_points(cells, decimal) for decimal in ".,"}
    return {decimal: cells for decimal, cells in found.items() if cells is not None}


def decimal_marks(columns: list[pd.Series]) -> set[str]:
    """Those that these columns prove a file to use."""
    readings = (_readings(column, False) for column in columns)
    return {decimal for found in readings if len(found) == 1 for decimal in found}


def typed(text: pd.Series, is_cue: bool, delimiter: str, marks: set[str]) -> pd.Series:
    """Numbers where every cell is one. Carried text such as 007 stays as it is."""
    if len(text) and text.str.strip().isin(BOOLEANS).all():
        return text.str.strip().map(BOOLEANS)
    cells = _chosen(text, _readings(text, is_cue), delimiter, marks)
    if cells is None:
        return text
    filled = cells[cells != ""]
    numbers = pd.to_numeric(cells, errors="coerce")
    if filled.empty or numbers[filled.index].isna().any():
        return text
    if is_cue:
        return numbers
    if not filled.str.fullmatch(NUMBER).all() or numbers.nunique() < filled.nunique():
        return text
    has_gaps = len(filled) < len(cells)
    return numbers.astype("Int64") if has_gaps and filled.str.fullmatch(WHOLE).all() else numbers


def _chosen(
    text: pd.Series, readings: dict[str, pd.Series], delimiter: str, marks: set[str]
) -> pd.Series | None:
    has_comma, has_point = (text.str.contains(mark, regex=False).any() for mark in ",.")
    if list(readings) == [","] and delimiter == "," and not has_point:
        return None  # such as 1,2, which is more likely two values here than one
    if len(readings) < 2 or readings["."].equals(readings[","]):
        return next(iter(readings.values()), None)
    if not has_comma and delimiter != ";" and "," not in marks:
        return readings["."]
    if marks == {"."} or (marks == {","} and delimiter != ","):
        return readings[min(marks)]
    refuse_rows(
        readings["."] != readings[","],
        text,
        f"{text.name} can be read as thousands or as decimals",
        "Write thousands with no mark, as in 1000, and decimals with two or four digits.",
    )
    return None
