"""Formulas on a table of networks, with intervals that allow for overlapping sets.

    scores.define(left="attn_masked_in - masked_in")
    scores.mean("left")
    scores.ols("left ~ difficulty + similarity", scores.table.query("size > 2")).slope("difficulty")

The coefficients are those of `smf.ols`. Its intervals would treat the sets as independent, so here
the same design is fitted again under each of a `Resampler`'s weightings.
"""

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import patsy
from numpy.typing import ArrayLike

from vizattn_core.analysis.resampling import MISSING, Draws, Estimate, Resampler
from vizattn_core.errors import VizattnError

NAMESPACE = patsy.EvalEnvironment([{"np": np}])
KEEP_MISSING = patsy.NAAction(NA_types=[])
NUDGE = 1e-3  # of a column's range, either way


@dataclass(frozen=True, eq=False)
class Fit:
    """A formula's coefficients under every weighting, and the `rows` that they were fitted to."""

    formula: str
    rows: pd.DataFrame
    design: patsy.DesignInfo
    draws: Draws  # (weightings, coefficients)

    @property
    def outcome(self) -> str:
        return self.formula.partition("~")[0].strip()

    @property
    def columns(self) -> list[str]:
        """The table's columns that stand on the right of the formula."""
        return _mentioned(" ".join(self.design.term_names), self.rows.columns)

    def coefficient(self, term: str) -> Estimate:
        """That of a term, named as in `design.column_names`. Missing if the formula lacks it."""
        names = np.array(self.design.column_names)
        return self._combined(names == term) if term in names else MISSING

    def slope(self, *names: str) -> Estimate:
        """The change for a unit of a column, or a doubling of size, averaged over the sets.

        With two names, it is the change in the first one's slope for a unit of the second.
        """
        if not set(names) <= set(self.columns) or (self.rows[list(names)].nunique() < 2).any():
            return MISSING
        return self._combined(self._gradient(self.rows, names).mean(0))

    def curve(self, name: str, points: int = 25) -> pd.DataFrame:
        """The mean prediction, and its band, as every set is given each value of `name` in turn."""
        if np.isnan(self.slope(name).value):
            return pd.DataFrame(columns=[name, *Estimate._fields])
        x, count = _along(self.rows, name), len(self.rows)
        grid = np.linspace(x.min(), x.max(), points)
        every = _moved(self.rows.iloc[np.tile(range(count), points)], name, grid.repeat(count))
        means = _build(self.design, every).reshape(points, count, -1).mean(1)
        line = pd.DataFrame(map(self._combined, means))
        return line.assign(**{name: every[name].to_numpy()[::count]})

    def _gradient(self, rows: pd.DataFrame, names: tuple[str, ...]) -> np.ndarray:
        if not names:
            return _build(self.design, rows)
        x = _along(rows, names[0])
        # Stay within the data, since a spline is not defined outside them.
        ends = [np.clip(x + side * NUDGE * np.ptp(x), x.min(), x.max()) for side in (-1, 1)]
        below, above = (self._gradient(_moved(rows, names[0], end), names[1:]) for end in ends)
        return (above - below) / (ends[1] - ends[0])[:, None]

    def _combined(self, weights: np.ndarray) -> Estimate:
        return self.draws._replace(values=self.draws.values @ weights).estimate()


class Scores:
    """`table` has a row for each of the `resampler`'s sets, and is numbered from 0.

    `resampled` gives, for each column that is a mean over test images, a function that returns its
    `Resampler.means`. Each method takes any of the table's rows, with any columns added to them.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        resampler: Resampler,
        resampled: Mapping[str, Callable[[], np.ndarray]],
    ) -> None:
        self.table, self.resampler = table, resampler
        self._resampled = {name: cache(means) for name, means in resampled.items()}
        self._plain = table[list(resampled)].copy()

    def add(self, name: str, values: ArrayLike, outside: bool = False) -> None:
        """Add each set's mean of `values`, which are (sets, images) or (images,), as a column."""
        means = self.resampler.means(values, outside=outside)
        self._add(name, means)

    def define(self, **expressions: str) -> None:
        """Add columns that are computed from others, so that they are resampled with them."""
        for name, expression in expressions.items():
            self._add(name, self._evaluate(expression, self.table))

    def mean(self, expression: str, table: pd.DataFrame | None = None) -> Estimate:
        """The mean over sets of an expression, such as "attn_in - masked_in"."""
        table = self.table if table is None else table
        return self._average(self._evaluate(expression, table), table)

    def ols(
        self,
        formula: str,
        table: pd.DataFrame | None = None,
        weights: ArrayLike = 1,
        remeasured: Collection[str] = (),
    ) -> Fit:
        """Least squares. Sets with a missing value are left out.

        The columns on the right stay as they are, but for those `remeasured` under each weighting.
        """
        table = self.table if table is None else table
        outcome, _, terms = formula.partition("~")
        y = self._evaluate(outcome, table)
        design = _design(terms, table)
        x = _build(design, table)[None]
        if moving := set(remeasured) & set(_mentioned(terms, self._resampled)):
            x = _build(design, self._stacked(terms, table, moving)).reshape(*y.shape, -1)
        draws = self.resampler.solve(y, x, table.index.to_numpy(), weights)
        known = np.isfinite(y[0]) & np.isfinite(x[0]).all(1)
        return Fit(formula, table[known], design, draws)

    def leads(
        self, expression: str, by: str, table: pd.DataFrame | None = None
    ) -> tuple[Hashable, dict[Hashable, Estimate]]:
        """The value of `by` with the highest mean, and its paired lead over each other value.

        Every value holds the same sets in the same order, or else a single set of its own.
        """
        table = self.table if table is None else table
        y, groups = self._evaluate(expression, table), table.groupby(by, sort=False).indices
        best = max(groups, key=lambda key: np.nan_to_num(y[0, groups[key]].mean(), nan=-np.inf))
        top, sizes, found = groups.pop(best), table["size"].to_numpy(), {}
        for key, rows in groups.items():
            lead = y[:, top] - y[:, rows]
            if len(rows) > 1:
                found[key] = self._average(lead, table.iloc[top])
            else:  # with one set a side, the categories are the pieces of evidence
                pair = sizes[[*top, *rows]]
                found[key] = Draws(lead[:, 0], pair.sum(), 2, pair.min()).estimate()
        return best, found

    def _add(self, name: str, means: np.ndarray) -> None:
        self.table[name] = self._plain[name] = np.where(np.isfinite(means[0]), means[0], np.nan)
        self._resampled[name] = cache(lambda: means)

    def _average(self, y: np.ndarray, table: pd.DataFrame) -> Estimate:
        draws = self.resampler.solve(y, np.ones((1, len(table), 1)), table.index.to_numpy())
        return draws._replace(values=draws.values[:, 0]).estimate()

    def _evaluate(self, expression: str, table: pd.DataFrame) -> np.ndarray:
        """(weightings, sets)."""
        design = _design(f"0 + I({expression})", table)
        if not (moving := _mentioned(expression, self._resampled)):
            raise VizattnError(
                f"{expression.strip()!r} cannot be resampled, since it uses none of"
                f" {', '.join(self._resampled)}. Make a new outcome from those, as in"
                ' scores.define(lead="attn_in - masked_in").'
            )
        values = _build(design, self._stacked(expression, table, moving))
        return values.reshape(self.resampler.weightings, len(table))

    def _stacked(self, code: str, table: pd.DataFrame, moving: Collection[str]) -> pd.DataFrame:
        """The columns that `code` uses, once for each weighting."""
        index = table.index
        own = self._plain.reindex(index=index, columns=list(moving)).to_numpy(float)
        if not np.allclose(table[list(moving)].to_numpy(float), own, equal_nan=True):
            raise VizattnError(
                f"These rows no longer hold the study's {', '.join(moving)}. Keep the index of"
                " scores.table, and change an accuracy in the formula or with scores.define."
            )
        copies = np.tile(np.arange(len(table)), self.resampler.weightings)
        stacked = table[_mentioned(code, table.columns)].iloc[copies].reset_index(drop=True)
        for name in moving:
            means = self._resampled[name]()[:, index]
            # A mean over categories is not quite one over images, so only the change is taken.
            stacked[name] = (means + (table[name].to_numpy() - means[0])).ravel()
        return stacked


def frame(estimates: Mapping, *keys: str) -> pd.DataFrame:
    """A row an estimate. `keys` names the parts of each key."""
    rows = [(*(key if len(keys) > 1 else [key]), *value) for key, value in estimates.items()]
    return pd.DataFrame(rows, columns=[*keys, "estimate", "low", "high"])


def _mentioned(code: str, columns: Collection[str]) -> list[str]:
    return [word for word in dict.fromkeys(re.findall(r"\w+", code)) if word in columns]


def _along(rows: pd.DataFrame, name: str) -> np.ndarray:
    values = rows[name].to_numpy(float)
    return np.log2(values) if name == "size" else values


def _moved(rows: pd.DataFrame, name: str, values: np.ndarray) -> pd.DataFrame:
    return rows.assign(**{name: np.exp2(values) if name == "size" else values})


def _design(terms: str, table: pd.DataFrame) -> patsy.DesignInfo:
    try:
        with np.errstate(all="ignore"):
            return patsy.incr_dbuilder(terms, lambda: iter([table]), NAMESPACE, KEEP_MISSING)
    except patsy.PatsyError as error:
        raise VizattnError(
            f"Cannot read the formula. {error}\nThe table has {', '.join(map(str, table))}."
        ) from None


def _build(design: patsy.DesignInfo, rows: pd.DataFrame) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):  # a set with no errors has no share of them
            return np.asarray(patsy.build_design_matrices([design], rows, KEEP_MISSING)[0])
    except patsy.PatsyError as error:
        raise VizattnError(f"A slope needs its column as a number, not as C(…). {error}") from None
