"""The right-hand side of a formula as a design matrix. Missing values stay in their rows."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import patsy

from vizattn_core.errors import VizattnError

NAMESPACE = patsy.EvalEnvironment([{"np": np}])
KEEP_MISSING = patsy.NAAction(NA_types=[])
NUDGE = 1e-3  # of a column's range, either way


def mentioned(code: str, columns: Collection[str]) -> list[str]:
    """The columns that a formula or an expression uses, in its order."""
    return [word for word in dict.fromkeys(re.findall(r"\w+", code)) if word in columns]


def along(rows: pd.DataFrame, name: str) -> np.ndarray:
    """A column on the scale of its slopes: size in doublings, any other as it is."""
    values = rows[name].to_numpy(float)
    return np.log2(values) if name == "size" else values


def moved(rows: pd.DataFrame, name: str, values: np.ndarray) -> pd.DataFrame:
    """The rows with a column set to `values`, which are on the scale of `along`."""
    return rows.assign(**{name: np.exp2(values) if name == "size" else values})


class Terms:
    """`code` read against `table`, from which any levels, centres and scales are taken."""

    def __init__(self, code: str, table: pd.DataFrame) -> None:
        self.columns = mentioned(code, table.columns)
        try:
            with np.errstate(all="ignore"):
                self._info = patsy.incr_dbuilder(code, lambda: [table], NAMESPACE, KEEP_MISSING)
        except patsy.PatsyError as error:
            raise VizattnError(
                f"Cannot read the formula. {error}\nThe table has {', '.join(map(str, table))}."
            ) from None
        self.names: list[str] = self._info.column_names
        # The columns that each term combines.
        self.groups = [mentioned(term, table.columns) for term in self._info.term_names]

    def matrix(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, names)."""
        try:
            with np.errstate(all="ignore"):  # a set with no errors has no share of them
                return np.asarray(patsy.build_design_matrices([self._info], rows, KEEP_MISSING)[0])
        except patsy.PatsyError as error:
            raise VizattnError(f"A slope needs a number, not a C(…) of one. {error}") from None

    def gradient(self, rows: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
        """The derivative of `matrix` along each of the columns `names` in turn."""
        if not names:
            return self.matrix(rows)
        x = along(rows, names[0])
        # Stay within the data, since a spline is not defined outside them.
        ends = [np.clip(x + side * NUDGE * np.ptp(x), x.min(), x.max()) for side in (-1, 1)]
        below, above = (self.gradient(moved(rows, names[0], end), names[1:]) for end in ends)
        return (above - below) / (ends[1] - ends[0])[:, None]
