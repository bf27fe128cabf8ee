"""Means and formulas over a table of category sets, with intervals that allow for their overlap."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import patsy
import scipy
from numpy.typing import ArrayLike

from vizattn_core.errors import VizattnError
from vizattn_core.measures.estimates import Estimate
from vizattn_core.measures.fits import KEEP_MISSING, Fit, mentioned, term_values
from vizattn_core.measures.resampling import Draws, Resampler

NAMESPACE = patsy.EvalEnvironment([{"np": np, "scipy": scipy}])


class Leads(NamedTuple):
    best: Any  # what has the highest mean
    over: dict[Any, Estimate]  # its lead over each of the others


class Scores:
    """A ``table`` with a row for each set, whose accuracies can be resampled.

    ``labels`` is each test image's category, and ``members`` is each row's categories. Several
    rows may hold one set, and then count as one. ``inside`` marks each row's own images.

    Sets that share a category share its luck. So the intervals come from reweighting categories,
    their images and whole sets, ``resamples`` times. Where a method takes a ``table``, that is any
    rows of this one, with their index, and with any columns added. Formulas and expressions may
    use ``np`` and ``scipy``.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        labels: np.ndarray,
        members: Sequence[Sequence[int]],
        resamples: int = 500,
        seed: int = 0,
    ) -> None:
        self.table = table.reset_index(drop=True)
        self.inside = np.array([np.isin(labels, one) for one in members])  # (rows, images)
        self._design = labels, members, resamples, seed
        self._plain = self.table[[]].copy()  # the resampled columns, as they were added
        self._resampled: dict[str, Callable[[], np.ndarray]] = {}

    @cached_property
    def _resampler(self) -> Resampler:
        return Resampler(*self._design)

    def add(
        self, name: str, values: ArrayLike, outside: bool = False, images: ArrayLike | None = None
    ) -> None:
        """Add a column: each row's mean of ``values`` over its own images, or those ``outside``.

        ``values`` is (rows, images), or (images,) if all rows share it. So is the mask ``images``,
        which leaves some images out.
        """
        self._add(name, self._resampler.means(values, outside, images))

    def define(self, **expressions: str) -> None:
        """Add columns that are computed from others, so that they are resampled with them."""
        for name, expression in expressions.items():
            self._add(name, self._evaluate(expression, self.table))

    def mean(self, expression: str, table: pd.DataFrame | None = None) -> Estimate:
        """The mean over sets of an expression, such as ``"attn_in - masked_in"``."""
        return self._mean(expression, table).estimate()

    def differences(
        self, pairs: Iterable[tuple[str, str]], table: pd.DataFrame | None = None
    ) -> dict[tuple[str, str], Estimate]:
        """For each pair of columns, the mean of the first less the second."""
        return {(a, b): self.mean(f"{a} - {b}", table) for a, b in pairs}

    def ols(
        self,
        formula: str,
        table: pd.DataFrame | None = None,
        weights: ArrayLike = 1,
        remeasured: Collection[str] = (),
    ) -> Fit:
        """Least squares, with the coefficients of ``smf.ols``. Rows that lack a value are left out.

        The columns on the right stay as they are under reweighting, but for those ``remeasured``.
        """
        table = self.table if table is None else table
        outcome, _, terms = map(str.strip, formula.partition("~"))
        y, design = self._evaluate(outcome, table), _read(terms, table)
        if moving := set(remeasured) & set(mentioned(terms, self._resampled)):
            x = self._reweighted(design, table, moving)
        else:
            x = term_values(design, table)[None]
        known = np.isfinite(y[0]) & np.isfinite(x[0]).all(1)
        rows = table.assign(**{outcome: y[0]})[known]
        fit = _ResampledFit(formula, outcome, rows, design, x[0, known])
        fit.draws = self._resampler.solve(y, x, table.index.to_numpy(), weights)
        return fit

    def combine(
        self,
        function: Callable[..., np.ndarray],
        *parts: str | tuple[Any, str],
        table: pd.DataFrame | None = None,
    ) -> Estimate:
        """A function of means and slopes, such as their ratio, with its interval.

        A part is an expression, for its mean, or a pair of a fit from ``ols`` and a column, for
        its slope. The first part's sets give the degrees of freedom.
        """
        draws = [
            self._mean(part, table) if isinstance(part, str) else part[0].slope_draws(part[1])
            for part in parts
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            return draws[0]._replace(values=function(*(one.values for one in draws))).estimate()

    def leads(self, expression: str, by: str, table: pd.DataFrame | None = None) -> Leads:
        """The ``best`` value of ``by``, with the highest mean, and its lead ``over`` each other.

        Every value holds the same sets in the same order, or else a single set of its own.
        """
        table = self.table if table is None else table
        y, groups = self._evaluate(expression, table), table.groupby(by, sort=False).indices
        best = max(groups, key=lambda key: np.nan_to_num(y[0, groups[key]].mean(), nan=-np.inf))
        top, sets, found = groups.pop(best), table.index.to_numpy(), {}
        for key, rows in groups.items():
            lead = y[:, top] - y[:, rows]
            if len(rows) > 1:
                found[key] = self._resampler.average(lead, sets[top]).estimate()
            else:  # with one set a side, the categories are the pieces of evidence
                sizes = self._resampler.sizes[sets[[*top, *rows]]]
                found[key] = Draws(lead[:, 0], sizes.sum(), 2, sizes.min()).estimate()
        return Leads(best, found)

    def _add(self, name: str, means: np.ndarray) -> None:
        self.table[name] = np.where(np.isfinite(means[0]), means[0], np.nan)
        self._track(name, lambda: means)

    def _track(self, name: str, means: Callable[[], np.ndarray]) -> None:
        """Resample a column of the table by `means`, which is called only if it is needed."""
        self._plain[name] = self.table[name]
        self._resampled[name] = cache(means)

    def _mean(self, expression: str, table: pd.DataFrame | None) -> Draws:
        table = self.table if table is None else table
        return self._resampler.average(self._evaluate(expression, table), table.index.to_numpy())

    def _evaluate(self, expression: str, table: pd.DataFrame) -> np.ndarray:
        """(weightings, rows)."""
        design = _read(f"0 + I({expression})", table)
        if not (moving := mentioned(expression, self._resampled)):
            raise VizattnError(
                f"{expression.strip()!r} cannot be resampled, since it uses none of"
                f" {', '.join(self._resampled)}. Make a new outcome from those, as in"
                ' scores.define(lead="attn_in - masked_in").'
            )
        return self._reweighted(design, table, moving)[..., 0]

    def _reweighted(
        self, design: patsy.DesignInfo, table: pd.DataFrame, moving: Collection[str]
    ) -> np.ndarray:
        """The design matrix as the columns `moving` are reweighted: (weightings, rows, terms)."""
        own = self._plain.reindex(index=table.index, columns=list(moving)).to_numpy(float)
        if not np.allclose(table[list(moving)].to_numpy(float), own, equal_nan=True):
            raise VizattnError(
                f"These rows no longer hold the study's {', '.join(moving)}. Keep the index of"
                " scores.table, and change an accuracy in the formula or with scores.define."
            )
        count, plain = self._resampler.weightings, term_values(design, table)
        used = mentioned(" ".join(design.term_names), table.columns)
        stacked = table[used].iloc[np.tile(np.arange(len(table)), count)].reset_index(drop=True)
        for name in moving:
            means = self._resampled[name]()[:, table.index]
            # A mean over categories is not quite one over images, so only the change is taken.
            stacked[name] = (means + (table[name].to_numpy() - means[0])).ravel()
        found = term_values(design, stacked).reshape(count, *plain.shape)
        if np.allclose(found[0], plain, rtol=1e-9, atol=1e-12, equal_nan=True):
            return found
        # A term such as x - x.mean() looks at all the rows, so it must see one weighting at a time.
        versions = np.arange(len(stacked)).reshape(count, -1)
        return np.array([term_values(design, stacked.iloc[rows]) for rows in versions])


class _ResampledFit(Fit):
    draws: Draws  # (weightings, coefficients)

    def slope_draws(self, column: str) -> Draws:
        return self.draws.weighted(self._slope_weights(column))

    def _sum(self, weights: np.ndarray) -> Estimate:
        return self.draws.weighted(weights).estimate()


@np.errstate(all="ignore")
def _read(terms: str, table: pd.DataFrame) -> patsy.DesignInfo:
    try:
        return patsy.incr_dbuilder(terms, lambda: [table], NAMESPACE, KEEP_MISSING)
    except patsy.PatsyError as error:
        raise VizattnError(
            f"Cannot read the formula. {error}\nThe table has {', '.join(map(str, table))}."
        ) from None


def scores(study: Any, networks: Sequence[Any], resamples: int = 500) -> Scores:
    """``Study.table`` as ``Scores``, with each set's ``family`` and two more accuracies.

    ``masked_in`` is the frozen model's when it may answer only within the set, and
    ``attn_masked_in`` is the same with attention.
    """
    networks, labels = study.scored(networks), study.test_labels
    members = [list(one.category_set.members) for one in networks]
    table = study.table(networks).assign(family=[one.category_set.family for one in networks])
    found = Scores(table, labels, members, resamples, study.settings.seed)

    def correct(answers: ArrayLike) -> np.ndarray:
        return (np.asarray(answers) == labels).astype(np.int8)

    def track(name: str, values: np.ndarray, outside: bool = False) -> None:
        found._track(name, lambda: found._resampler.means(values, outside))

    base = correct(study.baseline_predictions)
    attn = correct([one.predictions for one in networks])
    restricted = {
        "masked_in": [np.take(one, study.baseline_logits[:, one].argmax(1)) for one in members],
        "attn_masked_in": [one.masked_predictions for one in networks],
    }
    for name, answers in restricted.items():
        found.table[name] = correct(answers).mean(1, where=found.inside)
        track(name, correct(answers))
    track("difficulty", 1 - base)
    # Through the errors, so that 1 − base_in keeps its precision.
    found._track("base_in", lambda: 1 - found._resampler.means(1 - base))
    track("attn_in", attn)
    track("delta_in", attn - base)
    track("base_out", base, outside=True)
    track("attn_out", attn, outside=True)
    track("delta_out", attn - base, outside=True)
    return found
