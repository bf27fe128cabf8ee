"""What the cells of a table of results mean, however they were typed, and when they are empty."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.tables import as_text, refuse_rows, truth_values

Names = str | Sequence[str] | None


def require(table: pd.DataFrame, names: Names) -> list[str]:
    """The names as a list. The table must have them all."""
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))
    for name in names:
        if name not in table:
            hint = did_you_mean(name, list(map(str, table)), 1)
            raise VizattnError(f"The table has no column {name!r}.{hint}")
    return names


def is_missing(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.isna().to_numpy()
    return as_text(column) == ""


def as_numbers(column: pd.Series) -> np.ndarray:
    """An empty cell is NaN."""
    numbers = pd.to_numeric(column, errors="coerce")
    refuse_rows(numbers.isna() & ~is_missing(column), column, f"{column.name} is not a number")
    return numbers.to_numpy(float, na_value=np.nan)


def is_true(column: pd.Series, among: np.ndarray | None = None) -> np.ndarray:
    """True where a cell says yes. Only the cells `among` are read, by default all that are full."""
    among = ~is_missing(column) if among is None else among
    found, cells = np.zeros(len(column), bool), column[among]
    is_ones_and_zeros = pd.api.types.is_numeric_dtype(cells) and cells.isin([0, 1]).all()
    found[among] = cells == 1 if is_ones_and_zeros else truth_values(cells)
    return found


def _marked_missed(table: pd.DataFrame) -> np.ndarray:
    return is_true(table["missed"]) if "missed" in table else np.zeros(len(table), bool)


def unanswered(table: pd.DataFrame) -> np.ndarray:
    marked = _marked_missed(table)
    return marked | is_missing(table["answer"]) if "answer" in table else marked


def right_and_missed(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A trial with no answer is right only if the table says so, as it may in a go/no-go task."""
    right = is_true(table["correct"]) & ~_marked_missed(table)
    return right, ~right & (unanswered(table) | is_missing(table["correct"]))
