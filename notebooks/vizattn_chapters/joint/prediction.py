"""A model of the gain from the sets' properties, and how well it predicts sets that it never saw.

`terms` is the right-hand side of a formula, such as "difficulty + np.log2(size)".
"""

import warnings

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from patsy import PatsyError
from scipy.optimize import nnls

from vizattn_core import VizattnError, measures

NUDGE = 1e-4  # of difficulty, to find a prediction's slope on it
SPARE_SETS = 6  # beyond one a coefficient, for the noise to be measured without each set


class GainModel:
    """Weighted least squares of `delta_in` on `terms`.

    A small set has few test images, so the residual variance is `noise[0] + noise[1] / size`.
    """

    def __init__(self, table: pd.DataFrame, terms: str) -> None:
        self.table = table
        formula = f"delta_in ~ {terms}"
        # With few categories one term may mimic another, which does no harm to a prediction.
        with warnings.catch_warnings(action="ignore"):
            try:
                residuals = smf.ols(formula, table, missing="raise").fit().resid
            except PatsyError as error:
                raise VizattnError(f"Cannot fit {formula}. {error.message}") from None
            parts = np.column_stack([np.ones(len(table)), 1 / table["size"]])
            self.noise = nnls(parts, residuals**2)[0] + 1e-12
            self.fit = smf.wls(formula, table, weights=self.weights(table)).fit()

    def weights(self, table: pd.DataFrame) -> np.ndarray:
        return 1 / (self.noise[0] + self.noise[1] / table["size"].to_numpy())

    def predict(self, table: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
        """Each set's `predicted` gain, and an interval (`low`, `high`) for its own network's."""
        found = self.fit.get_prediction(table, weights=self.weights(table))
        low, high = found.conf_int(obs=True, alpha=1 - level).T
        columns = {"predicted": found.predicted_mean, "low": low, "high": high}
        return pd.DataFrame(columns, table.index)


def held_out(
    table: pd.DataFrame, terms: str, by: str, level: float = 0.95, harder: float = 0
) -> pd.DataFrame:
    """`predict` for the sets with each value of the column `by`, from a model of all the others.

    `covered` marks a gain within its interval. `harder` is added to the difficulty of the sets
    that are predicted.
    """
    parts = []
    for _, unseen in table.groupby(by):
        model = GainModel(table.drop(unseen.index), terms)
        parts.append(model.predict(unseen.assign(difficulty=unseen.difficulty + harder), level))
    found = pd.concat(parts).loc[table.index]
    return found.assign(covered=table.delta_in.between(found.low, found.high))


def explained(gains: pd.Series, predicted: pd.Series) -> float:
    """The share of the gains' variance that the predictions account for, if they have any."""
    return 1 - ((gains - predicted) ** 2).mean() / (gains.var(ddof=0) or np.nan)


def tested(table: pd.DataFrame, terms: str) -> dict[str, float]:
    """A model's error on the half that it did not see, and how often its intervals hold."""
    predicted = held_out(table, terms, "half").predicted
    found = {
        "rmse": ((table.delta_in - predicted) ** 2).mean() ** 0.5,
        "r2": explained(table.delta_in, predicted),
    }
    for percent in (50, 80, 95):
        found[f"coverage_{percent}"] = held_out(table, terms, "half", percent / 100).covered.mean()
    return found


def error_saved(
    scores: measures.Scores, table: pd.DataFrame, terms: str, simpler: str
) -> measures.Estimate:
    """By how much the held-out squared error of `terms` is below that of `simpler`, set by set."""
    rows = table.assign(measured=table.difficulty)
    errors = []
    for name, code in {"simpler": simpler, "full": terms}.items():
        rows[name] = held_out(table, code, "half").predicted
        above = held_out(table, code, "half", harder=NUDGE).predicted
        rows[f"{name}_slope"] = (above - rows[name]) / NUDGE
        # Reweighting makes a set easier or harder, and its prediction has to follow.
        errors.append(f"(delta_in - {name} - {name}_slope * (difficulty - measured)) ** 2")
    return scores.mean(" - ".join(errors), rows)


def leave_one_out(table: pd.DataFrame, terms: str) -> pd.DataFrame:
    """Each set's `expected` gain from a model of all the others, and its `surprise`.

    `unexpected` marks a gain outside its 95% interval. With too few sets, nothing is expected.
    """
    if len(table) < len(GainModel(table, terms).fit.params) + SPARE_SETS:
        return table[[]].assign(expected=np.nan, surprise=np.nan, unexpected=False)
    found = held_out(table, terms, "set")
    surprise = table.delta_in - found.predicted
    return table[[]].assign(expected=found.predicted, surprise=surprise, unexpected=~found.covered)
