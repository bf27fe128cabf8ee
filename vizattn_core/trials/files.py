"""A trial list as a CSV file or a workbook, in the forms that people and their tools save."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from vizattn_core import limits
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.tables import FORMULA, read_text
from vizattn_core.trials.columns import RESERVED, column_name, no_file_column
from vizattn_core.trials.numbers import decimal_marks, typed

Rows = dict[int, list[str]]  # those that hold anything, by their numbers in the file
WORKBOOKS = (".xlsx", ".xlsm")


def read_table(path: Path, columns: Mapping[str, str], text: Collection[str] = ()) -> pd.DataFrame:
    """The rows below the header, labelled by their numbers in the file.

    The columns in `text` are known to be text, however much they look like numbers.
    """
    limits.check_file(path, limits.LABEL_FILE_BYTES, "trial list")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise VizattnError(f"{path} is in a format that is not read. Save it as .xlsx or as CSV.")
    is_workbook = path.suffix.lower() in WORKBOOKS
    rows, delimiter = (_sheet(path, columns), ",") if is_workbook else _csv(path, columns)
    first = _header_number(rows, columns)
    header = [cell.strip() for cell in rows[first]]
    rows = {number: row for number, row in rows.items() if number > first}
    for number, row in rows.items():
        if any(map(str.strip, row[len(header) :])):
            raise VizattnError(
                f"Row {number} of {path} has more cells than the header. Put quotes round any "
                f"cell that holds {delimiter!r}."
            )
    padded = [(row + [""] * len(header))[: len(header)] for row in rows.values()]
    cells, found = pd.DataFrame(padded, list(rows), range(len(header)), dtype=object), []
    if not is_workbook:  # a table of results has an apostrophe before what looks like a formula
        cells = cells.apply(lambda column: column.str.replace(f"^'(?={FORMULA})", "", regex=True))
    marks = decimal_marks([cells[place] for place in cells if header[place] not in text])
    for place, name in enumerate(header):
        if name or cells[place].str.strip().any():
            values = cells[place].rename(name or f"column_{place + 1}")
            role = column_name(name, columns)
            is_text = role in RESERVED or name in text
            found.append(
                values if is_text else typed(values, role.startswith("cue_"), delimiter, marks)
            )
    return pd.concat(found, axis=1).infer_objects()


def _header_number(rows: Rows, columns: Mapping[str, str]) -> int:
    """Of the first row that has the column `file`, or 0."""
    for number, row in list(rows.items())[:100]:
        if "file" in (column_name(cell, columns) for cell in row):
            return number
    return 0


def _with_headers(readings: dict[str, Rows], columns: Mapping[str, str]) -> dict[str, int]:
    """The number of the header in each of these that has one."""
    numbers = {name: _header_number(rows, columns) for name, rows in readings.items()}
    if not any(numbers.values()):
        widest = (row for rows in readings.values() for row in list(rows.values())[:5])
        raise no_file_column(max(widest, key=lambda row: sum(map(bool, row)), default=[]))
    return {name: number for name, number in numbers.items() if number}


def _csv(path: Path, columns: Mapping[str, str]) -> tuple[Rows, str]:
    """The rows and the delimiter, which is the one that finds the first and widest header."""
    text = read_text(path)
    readings = {mark: _rows(text, mark, path) for mark in "\t;,"}
    headers = _with_headers(readings, columns)
    mark = min(headers, key=lambda one: (headers[one], -len(readings[one][headers[one]])))
    # A quote that is never closed swallows every later row, and so this added one too.
    if len(_rows(f"{text}\nend", mark, path)) == len(readings[mark]):
        raise VizattnError(
            f"Row {max(readings[mark])} of {path} opens a quote that is never closed. Close it."
        )
    return readings[mark], mark


def _rows(text: str, mark: str, path: Path) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)
    try:
        return {n: row for n, row in enumerate(reader, 1) if any(map(str.strip, row))}
    except csv.Error as error:
        raise VizattnError(f"{path}, line {reader.line_num}, is not CSV: {error}.") from None


def _sheet(path: Path, columns: Mapping[str, str]) -> Rows:
    """The one sheet that holds trials."""
    from openpyxl import load_workbook

    try:
        values, formulas = (load_workbook(path, data_only=only) for only in (True, False))
    except Exception as error:  # a damaged archive or its XML raises all kinds
        raise VizattnError(f"{path} cannot be read as a workbook: {error}.") from None
    sheets = {sheet.title: _sheet_rows(sheet) for sheet in values.worksheets}
    title, *more = _with_headers(sheets, columns)
    if more:
        raise VizattnError(
            f"{path} has trials on the sheets {first_few([title, *more])}. Put them all on one "
            "sheet, or save each as a file and join them with Trials.concat."
        )
    computed = [cell.coordinate for row in formulas[title] for cell in row if cell.data_type == "f"]
    if computed and all(values[title][place].value is None for place in computed):
        raise VizattnError(
            f"The formula in {computed[0]} of {path} has no value yet. Open the workbook in a "
            "spreadsheet, and save it."
        )
    return sheets[title]


def _sheet_rows(sheet: Any) -> Rows:
    rows = {number: list(map(_cell_text, row)) for number, row in enumerate(sheet, 1)}
    for merged in sheet.merged_cells.ranges:  # one value beside several trials belongs to each
        column = merged.min_col - 1
        for number in range(merged.min_row, merged.max_row + 1):
            rows[number][column] = rows[merged.min_row][column]
    return {number: row for number, row in rows.items() if any(map(str.strip, row))}


def _cell_text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format):  # shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value).removesuffix(" 00:00:00" if cell.is_date else "")
