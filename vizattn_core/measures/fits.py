"""What a linear formula says about one column of its table.

A slope is never looked up by a coefficient's name. The column is moved in the fit's own rows, and
patsy works out the terms again, so logarithms, polynomials and interactions all work.
"""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import patsy

from vizattn_core.errors import VizattnError
from vizattn_core.measures.estimates import LEVEL, MISSING, Estimate, tabulate
from vizattn_core.measures.regression import Regression, regress

KEEP_MISSING = patsy.NAAction(NA_types=[])
NUDGE = 1e-4  # of a column's range, either way


def mentioned(code: str, columns: Collection[str]) -> list[str]:
    """The columns that a formula or an expression uses, in its order."""
    return [word for word in dict.fromkeys(re.findall(r"\w+", code)) if word in columns]


def along(rows: pd.DataFrame, column: str) -> np.ndarray:
    """A column on the scale of its slopes: size in doublings, any other as it is."""
    values = rows[column].to_numpy(float)
    return np.log2(values) if column == "size" else values


def _moved(rows: pd.DataFrame, column: str, values: Any) -> pd.DataFrame:
    """The rows with a column set to `values`, which are on the scale of `along`."""
    return rows.assign(**{column: np.exp2(values).round(12) if column == "size" else values})


@np.errstate(all="ignore")  # a set with no errors has no share of them
def term_values(design: patsy.DesignInfo, rows: pd.DataFrame) -> np.ndarray:
    """The design matrix, (rows, coefficients)."""
    try:
        return np.asarray(patsy.build_design_matrices([design], rows, KEEP_MISSING)[0])
    except patsy.PatsyError as error:
        part = error.origin.relevant_code() if error.origin else "C(…)"
        raise VizattnError(
            f"A slope needs a number. Use the column as one, not as {part}, or "
            f"read the fit with print(fit.summary()). ({error.message})"
        ) from None


class Fit:
    """A linear formula that was fitted to a table, from ``Fit.of`` or ``Scores.ols``.

    It has its ``formula``, the ``outcome`` on the left of that, and the table's ``columns`` on the
    right. ``rows`` are the rows that were fitted, with a column for the outcome. ``r2`` is NaN
    unless statsmodels gave one. A slope on ``size`` is for each doubling.
    """

    r2 = np.nan

    def __init__(
        self,
        formula: str,
        outcome: str,
        rows: pd.DataFrame,
        design: patsy.DesignInfo,
        matrix: np.ndarray,
    ) -> None:
        self.formula = formula
        self.outcome = outcome
        self.rows = rows
        self.columns = mentioned(" ".join(design.term_names), rows.columns)
        self._design = design
        self._matrix = matrix

    @staticmethod
    def of(results: Any) -> "Fit":
        """Read ``smf.ols(...).fit()``, or any linear fit of statsmodels, with its intervals."""
        return results if isinstance(results, Fit) else _TextbookFit(results)

    def slope(self, *columns: str) -> Estimate:
        """The change in the outcome for a unit of a column, averaged over the rows.

        With two columns, it is the change in the first one's slope for a unit of the second.
        """
        return self._sum(self._slope_weights(*columns))

    def curve(self, column: str, points: int = 15) -> pd.DataFrame:
        """The mean prediction and its band, as all rows are given each value of a column."""
        if np.isnan(self.slope(column).value):
            return pd.DataFrame(columns=[*Estimate._fields, column])
        grid, means = self._across(column, points)
        return _moved(pd.DataFrame(map(self._sum, means)), column, grid)

    def curvature(self, column: str) -> Estimate:
        """The coefficient of a column's square, in the parabola that is nearest to ``curve``."""
        if np.isnan(self.slope(column).value):
            return MISSING
        return self._sum(np.polyfit(*self._across(column, 15), 2)[0])

    def coefficient(self, term: str) -> Estimate:
        """One term's coefficient. It is NaN if the other terms mimic that one exactly."""
        names = self._design.column_names
        return self._sum(np.eye(len(names))[names.index(term)])

    def coefficients(self) -> pd.DataFrame:
        """A row for each ``term``, with its ``estimate``, ``low`` and ``high``."""
        return tabulate({one: self.coefficient(one) for one in self._design.column_names}, "term")

    def line(self, column: str) -> Regression:
        """``regress`` of the outcome on a column, but with this formula's slope and intercept."""
        x = along(self.rows, column)
        plain, weights = regress(x, self.rows[self.outcome]), self._slope_weights(column)
        if column in self.columns and plain.slope == 0 and np.isnan(plain.r2):
            return plain  # the outcome never moves, and a test would be of rounding errors
        slope = self._sum(weights)
        intercept = self._sum(self._matrix.mean(0) - x.mean() * weights)
        return replace(
            plain,
            slope=slope.value,
            slope_low=slope.low,
            slope_high=slope.high,
            slope_p=np.nan if np.isnan(slope.low) else self._p_value(weights),
            intercept=intercept.value,
            intercept_low=intercept.low,
            intercept_high=intercept.high,
            r2=np.nan if np.isnan(plain.r2) else self.r2,
        )

    def is_straight(self, column: str) -> bool:
        """Whether every row has the same slope on a column."""
        gradients = self._gradients(self.rows, [column])
        return np.allclose(gradients, gradients[0], atol=1e-6)

    def _sum(self, weights: np.ndarray) -> Estimate:
        """A weighted sum of the coefficients. Each kind of fit has its own interval for it."""
        raise NotImplementedError

    def _p_value(self, weights: np.ndarray) -> float:
        return np.nan

    def _slope_weights(self, *columns: str) -> np.ndarray:
        """The weights whose sum of the coefficients is the slope, or NaN if there is none."""
        none = np.full(self._matrix.shape[1], np.nan)
        for column in columns:
            if column not in self.columns or self.rows[column].nunique() < 2:
                return none
            self._require_movable(column)
        weights = self._gradients(self.rows, columns).mean(0)
        is_step = len(columns) == 1 and not weights.any()  # as in I(x > 0.5)
        return none if is_step else weights

    def _require_movable(self, column: str) -> None:
        """A term such as zscore(x) or x.rank() changes in one row when the other rows are moved."""
        if not pd.api.types.is_numeric_dtype(self.rows[column]):
            raise VizattnError(f"A slope needs a number, and {column} is not one.")
        x = along(self.rows, column)
        for end in (x.argmin(), x.argmax()):
            with warnings.catch_warnings(action="ignore"):  # zscore warns of a constant
                alike = term_values(self._design, _moved(self.rows, column, x[end]))
            if not np.allclose(alike[end], self._matrix[end]):
                raise VizattnError(
                    f"The formula has no slope on {column}, since one of its terms depends on the"
                    " whole table. Write center(x) or standardize(x), or make that term a column."
                )

    def _gradients(self, rows: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
        """The derivative of the design matrix along each of the columns in turn."""
        if not columns:
            return term_values(self._design, rows)
        column, *others = columns
        x = along(rows, column)
        # Stay within the data, since a spline is not defined outside them.
        below = np.maximum(x - NUDGE * np.ptp(x), x.min())
        above = np.minimum(x + NUDGE * np.ptp(x), x.max())
        start = self._gradients(_moved(rows, column, below), others)
        end = self._gradients(_moved(rows, column, above), others)
        return (end - start) / (above - below)[:, None]

    def _across(self, column: str, points: int) -> tuple[np.ndarray, np.ndarray]:
        """Values of a column, and the mean row of the design matrix when all rows have each."""
        x = along(self.rows, column)
        grid = np.linspace(x.min(), x.max(), points)
        means = [term_values(self._design, _moved(self.rows, column, one)).mean(0) for one in grid]
        return grid, np.array(means)


class _TextbookFit(Fit):
    """Its intervals are statsmodels' own, which by default treat the rows as independent."""

    def __init__(self, results: Any) -> None:
        model: Any = getattr(results, "model", None)
        if not hasattr(model, "formula"):
            raise VizattnError(
                "This needs the results of a formula, such as "
                'smf.ols("delta_in ~ difficulty", table).fit().'
            )
        matrix, params = model.exog, np.asarray(results.params)
        if matrix.shape[1] != len(params) or not np.allclose(matrix @ params, results.predict()):
            raise VizattnError(
                f"The book words only linear fits, and this {type(model).__name__} is not one. Use "
                "smf.ols, smf.wls or smf.rlm, or read it with print(fit.summary())."
            )
        table, missing = model.data.frame, getattr(model.data, "missing_row_idx", [])
        rows = table.iloc[np.delete(np.arange(len(table)), missing)]
        rows = rows.assign(**{model.endog_names: model.endog})
        super().__init__(model.formula, model.endog_names, rows, model.data.model_spec, matrix)
        if np.ptp(model.endog) > 1e-12:
            self.r2 = float(getattr(results, "rsquared", np.nan))
        self._results = results
        # statsmodels fits collinear terms without complaint, and shares their effect arbitrarily.
        self._determined = np.linalg.pinv(matrix, rtol=1e-10) @ matrix
        # A line passes through any two points, however often their sets were trained.
        distinct = np.unique(np.column_stack([matrix, model.endog]).round(6), axis=0)
        self._has_spare_rows = len(distinct) > np.linalg.matrix_rank(matrix)

    @np.errstate(divide="ignore", invalid="ignore")  # a perfect fit has no error
    def _sum(self, weights: np.ndarray) -> Estimate:
        if not self._has_spare_rows or not np.allclose(weights @ self._determined, weights):
            return MISSING
        test = self._results.t_test(weights)
        return Estimate(test.effect.item(), *test.conf_int(1 - LEVEL)[0].tolist())

    @np.errstate(divide="ignore", invalid="ignore")
    def _p_value(self, weights: np.ndarray) -> float:
        return self._results.t_test(weights).pvalue.item()
