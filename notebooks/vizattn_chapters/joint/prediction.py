"""A model of the gain from the sets' properties, and how well it predicts unseen categories."""

import warnings
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy

from vizattn_chapters.shared.published import PROPERTIES
from vizattn_core.analysis.resampling import LEVEL, Estimate
from vizattn_core.analysis.scores import Scores
from vizattn_core.analysis.terms import NUDGE, Terms, along
from vizattn_core.errors import VizattnError

MAIN_EFFECTS = "difficulty + np.log2(size) + similarity"
INTERACTIONS = f"({MAIN_EFFECTS}) ** 2"
SIMPLER = {
    "mean gain": "1",
    "difficulty alone": "difficulty",
    "size alone": "np.log2(size)",
    "similarity alone": "similarity",
    "all three": MAIN_EFFECTS,
}
STEPS = {"difficulty": 0.1, "size": 1, "similarity": 0.1}  # a unit of each; size is in doublings
LEVELS = (0.5, 0.8, 0.95)
SPARE_SETS = 6  # beyond one a coefficient, for the noise to be measured without each set


class _Weighted:
    """A small set has few test images, so the residual variance is `noise[0] + noise[1] / size`."""

    def __init__(self, x: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> None:
        from statsmodels.regression.linear_model import OLS, WLS

        parts = _noise_parts(sizes)
        # With few categories one term may mimic another, which does no harm to a prediction.
        with warnings.catch_warnings(action="ignore"):
            self._noise = scipy.optimize.nnls(parts, OLS(y, x).fit().resid ** 2)[0] + 1e-12
            self.weights = 1 / (parts @ self._noise)
            self.fit = WLS(y, x, self.weights).fit()
        self.noise = self.fit.scale * self._noise

    def predict(self, x: np.ndarray, sizes: np.ndarray, level: float) -> pd.DataFrame:
        found = self.fit.get_prediction(x, weights=1 / (_noise_parts(sizes) @ self._noise))
        low, high = found.conf_int(obs=True, alpha=1 - level).T
        return pd.DataFrame({"predicted": found.predicted_mean, "low": low, "high": high})


def _noise_parts(sizes: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(sizes)), 1 / sizes])


class GainModel:
    """Weighted least squares of `delta_in` on `terms`, the right-hand side of a formula."""

    def __init__(self, table: pd.DataFrame, terms: str = INTERACTIONS) -> None:
        self.table, self.terms = table, Terms(terms, table)
        self._model = _Weighted(*_arrays(self.terms, table))
        self.weights, self.noise = self._model.weights, self._model.noise

    def predict(self, table: pd.DataFrame, level: float = LEVEL) -> pd.DataFrame:
        """Each set's `predicted` gain, and an interval (`low`, `high`) for its own network's."""
        found = self._model.predict(self.terms.matrix(table), table["size"].to_numpy(), level)
        return found.set_index(table.index)

    def in_steps(self) -> dict[str, Any]:
        """The model on the three properties, in `STEPS` from their means, and on their products.

        Any other term is replaced by its best fit from those; `exact` says that there was none.
        """
        centre = {name: float(along(self.table, name).mean()) for name in PROPERTIES}
        steps = {name: (along(self.table, name) - centre[name]) / STEPS[name] for name in centre}
        terms = [*combinations(PROPERTIES, 1), *combinations(PROPERTIES, 2)]
        products = (np.prod([steps[name] for name in term], axis=0) for term in terms)
        basis, fit = np.column_stack([np.ones(len(self.table)), *products]), self._model.fit
        change = np.linalg.lstsq(basis, fit.model.exog)[0]
        return {
            "terms": terms,
            "centre": centre,
            "steps": STEPS,
            "coefficients": (change @ fit.params).tolist(),
            "covariance": (change @ fit.cov_params() @ change.T).tolist(),
            "noise": self.noise.tolist(),
            "critical": float(scipy.special.stdtrit(fit.df_resid, (1 + LEVEL) / 2)),
            "exact": bool(np.allclose(basis @ change, fit.model.exog)),
        }


def _arrays(terms: Terms, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = terms.matrix(table)
    if lacking := int((~np.isfinite(x)).any(1).sum()):
        raise VizattnError(f"{lacking} sets lack a value of the formula. Drop them from the table.")
    return x, table.delta_in.to_numpy(), table["size"].to_numpy()


def held_out(table: pd.DataFrame, terms: str = INTERACTIONS, level: float = LEVEL) -> pd.DataFrame:
    """`predict` for the sets of each `half`, by a model fitted on the other half alone."""
    return _predicted(table, _without_each_half(table, terms), level)


def _without_each_half(table: pd.DataFrame, terms: str) -> dict[Any, GainModel]:
    return {half: GainModel(table[table.half != half], terms) for half in table.half.unique()}


def _predicted(table: pd.DataFrame, models: Mapping[Any, GainModel], level: float) -> pd.DataFrame:
    halves = (model.predict(table[table.half == half], level) for half, model in models.items())
    found = pd.concat(halves).loc[table.index]
    return found.assign(covered=table.delta_in.between(found.low, found.high))


def held_out_scores(table: pd.DataFrame, terms: str = INTERACTIONS) -> pd.DataFrame:
    """A row a model, `terms` last: its error on the half that it did not see, and its coverage."""
    rows, last = [], "with interactions" if terms == INTERACTIONS else "your formula"
    for name, code in (SIMPLER | {last: terms}).items():
        models = _without_each_half(table, code)
        found = {f"coverage_{100 * p:.0f}": _predicted(table, models, p) for p in LEVELS}
        errors = table.delta_in - found["coverage_95"].predicted
        scores = {"model": name, "rmse": (errors**2).mean() ** 0.5, "r2": explained(table, errors)}
        rows.append(scores | {column: one.covered.mean() for column, one in found.items()})
    return pd.DataFrame(rows)


def explained(table: pd.DataFrame, errors: pd.Series) -> float:
    """The share of the gain's variance that predictions with these errors account for."""
    return float(1 - (errors**2).mean() / (table.delta_in.var(ddof=0) or np.nan))


def error_saved(scores: Scores, table: pd.DataFrame, terms: str, simpler: str) -> Estimate:
    """By how much the held-out squared error of `terms` is below that of `simpler`, set by set."""
    rows, errors = table.assign(measured=table.difficulty), []
    harder = table.assign(difficulty=table.difficulty + NUDGE)
    for name, code in {"a": simpler, "b": terms}.items():
        models = _without_each_half(table, code)
        at, above = (_predicted(one, models, LEVEL).predicted for one in (table, harder))
        rows[name], rows[f"{name}_slope"] = at, (above - at) / NUDGE
        # Reweighting makes a set easier or harder, and its prediction has to follow.
        errors.append(f"(delta_in - {name} - {name}_slope * (difficulty - measured)) ** 2")
    return scores.mean(" - ".join(errors), rows)


def leave_one_out(table: pd.DataFrame, terms: str = MAIN_EFFECTS) -> pd.DataFrame:
    """Each set's `expected` gain from a model of all the others, and its `surprise`.

    `unexpected` marks a gain outside its 95% interval. With too few sets, the rest is missing.
    """
    x, y, sizes = _arrays(Terms(terms, table), table)
    found = pd.DataFrame(np.nan, table.index, ["predicted", "low", "high"])
    if len(table) >= x.shape[1] + SPARE_SETS:
        for row, own in enumerate(np.eye(len(table), dtype=bool)):
            model = _Weighted(x[~own], y[~own], sizes[~own])
            found.iloc[row] = model.predict(x[own], sizes[own], LEVEL).iloc[0]
    columns = {"expected": found.predicted, "surprise": y - found.predicted}
    return pd.DataFrame(columns | {"unexpected": (y < found.low) | (y > found.high)})
