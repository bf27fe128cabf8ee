"""CSV files in and out, as spreadsheets treat them."""

import csv
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vizattn_core.errors import VizattnError

if TYPE_CHECKING:
    import pandas as pd

FORMULA = r"[=+\-@\t\r]"  # how the text starts that a spreadsheet would run
WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
TRUTH = dict.fromkeys(("1", "true", "yes", "y", "present"), True)
TRUTH |= dict.fromkeys(("0", "false", "no", "n", "absent"), False)


def to_csv(table: "pd.DataFrame") -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""

    def as_text(cell: object) -> object:
        is_formula = isinstance(cell, str) and re.match(FORMULA, cell)
        return f"'{cell}" if is_formula else cell.tolist() if isinstance(cell, np.ndarray) else cell

    safe = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(as_text)
    )
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise VizattnError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 (in a spreadsheet: CSV UTF-8)."
        ) from None


def read_rows(path: Path) -> dict[int, list[str]]:
    """Each row that holds anything, by its number in the file, with cells trimmed.

    Rows may be ragged, which is why csv.Sniffer and pandas cannot find the delimiter here.
    """
    text = read_text(path)
    lines = text.splitlines()
    # Semicolons and tabs win ties, since names such as "tabby, tabby cat" hold commas.
    delimiter = max(";\t,", key=lambda mark: sum(mark in line for line in lines))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = {n: [" ".join(cell.split()) for cell in row] for n, row in enumerate(reader, 1)}
    except csv.Error as error:
        raise VizattnError(f"{path}, line {reader.line_num}, is not CSV: {error}.") from None
    return {n: row for n, row in rows.items() if any(row) and not re.match("# |sep=", row[0])}


def as_text(column: "pd.Series") -> np.ndarray:
    """Text that is equal for 1, 1.0 and "1", and for either slash. A missing value is empty."""
    codes, distinct = column.factorize()
    return np.array([*map(_text, distinct.tolist()), ""], object)[codes]


def _text(cell: object) -> str:
    if isinstance(cell, (bool, np.bool_)):
        return str(int(cell))
    text = str(cell).strip()
    if whole := WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return text.replace("\\", "/").removeprefix("./")


def truth_values(column: "pd.Series") -> np.ndarray:
    """A column of 1 and 0, TRUE and FALSE or yes and no, as booleans."""
    if column.dtype == bool:
        return column.to_numpy()
    values = column.map(lambda cell: TRUTH.get(re.sub(r"[.,]0+$", "", str(cell).strip().lower())))
    refuse_rows(values.isna(), column, f"{column.name} is neither 1 nor 0, nor yes or no")
    return values.to_numpy(bool)


def refuse_rows(wrong: "pd.Series", values: "pd.Series", problem: str, fix: str = "") -> None:
    """Raise an error that counts the `wrong` rows, and shows the first few by their labels."""
    if count := int(wrong.sum()):
        first = values[wrong.to_numpy()][:3].items()
        shown = ", ".join(f"{value!r} in row {row}" for row, value in first)
        rows = f"{count:,} row{'s' * (count > 1)}"
        raise VizattnError(f"{problem} in {rows}: {shown}{', …' * (count > 3)}. {fix}".strip())
