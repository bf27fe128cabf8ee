"""Which trials make each row of a measure's result, and which of them belong to one unit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from vizattn_core.errors import VizattnError
from vizattn_core.measures.columns import Names, require
from vizattn_core.tables import as_text, refuse_rows

MISSING = -1  # the code of an empty cell
FEWEST_TRIALS = 20  # of the average unit, for it to have a value of its own


@dataclass(frozen=True)
class Group:
    """The trials of one row of the result. Each array has a value for each of them."""

    unit: str
    rows: np.ndarray  # places in the table
    units: np.ndarray  # numbered from 0
    displays: np.ndarray  # equal for trials that share a photo or a display

    def count(self, flags: np.ndarray) -> np.ndarray:
        """For each unit, how many of its trials are flagged. `flags` covers the whole table."""
        return np.bincount(self.units, flags[self.rows])

    @property
    def has_many_trials(self) -> bool:
        return len(self.rows) >= FEWEST_TRIALS * (self.units.max() + 1)

    def own_rows(self) -> list[np.ndarray]:
        """Each unit's places in the table."""
        return [self.rows[some] for some in split_by(self.units)]

    def distinct(self) -> np.ndarray:
        """For each display of each unit, how often it was shown."""
        pairs = self.units * (self.displays.max() + 1) + self.displays
        return np.unique(pairs, return_counts=True)[1]


def split_by(codes: np.ndarray) -> list[np.ndarray]:
    """The places at which each code is found, for codes that count from 0."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def for_each_group(
    table: pd.DataFrame, by: Names, unit: str | None, measure: Callable[[Group], dict]
) -> pd.DataFrame:
    """A row for each group: its values of `by`, `unit`, `trials` and the measure's columns."""
    keys, units = require(table, by), _Units(table, unit)
    if not len(table):
        raise VizattnError("The table has no trials to measure.")
    numbers = np.zeros(len(table), int)
    if keys:
        numbers = table.groupby([table[key] for key in keys], dropna=False, observed=True).ngroup()
    groups, found = split_by(np.asarray(numbers)), []
    for rows in groups:
        name, codes = units.of(rows)
        group = Group(name, rows, pd.factorize(codes)[0], units.displays[rows])
        found.append({"unit": name, "trials": len(rows), **measure(group)})
    if taken := [key for key in keys if key in found[0]]:
        raise VizattnError(f"The result has a column {taken[0]} of its own. Rename yours.")
    labels = table[keys].iloc[[rows[0] for rows in groups]].reset_index(drop=True)
    return labels.join(pd.DataFrame(found))


class _Units:
    """Chooses each group's unit, unless the user has `named` one."""

    def __init__(self, table: pd.DataFrame, named: str | None) -> None:
        if named not in (None, "trial"):
            require(table, [named])
        self._table, self._named = table, named
        self._codes = cache(self._read_codes)
        # A list may mix made displays, which have a photo, with plain photos, which have a file.
        photos, files = self._text("photo"), self._text("file")
        shown = _numbered(np.where(photos != "", photos, files))
        self.displays = np.where(shown == MISSING, len(table) + np.arange(len(table)), shown)

    def of(self, rows: np.ndarray) -> tuple[str, np.ndarray]:
        """The unit's name, and a code for each of these trials."""
        if self._named == "trial" and "trial" not in self._table:
            return "trial", rows
        people = self._codes("participant")[rows]
        if self._named or len(np.unique(people[people != MISSING])) > 1:
            name = self._named or "participant"
            codes = self._codes(name)[rows]
            if (codes == MISSING).any():
                values = self._table[name].iloc[rows]
                fix = 'Fill it in, or give another unit. For a model beside people, it is "file".'
                refuse_rows(pd.Series(codes == MISSING), values, f"The unit {name} is empty", fix)
            return name, codes
        for name in ("photo", "file"):
            if (self._codes(name)[rows] != MISSING).any():
                return name, self.displays[rows]
        return "trial", rows

    def _text(self, name: str) -> np.ndarray:
        if name in self._table:
            return as_text(self._table[name])
        return np.full(len(self._table), "", object)

    def _read_codes(self, name: str) -> np.ndarray:
        return _numbered(self._text(name))


def _numbered(text: np.ndarray) -> np.ndarray:
    return np.where(text == "", MISSING, pd.factorize(text)[0])
