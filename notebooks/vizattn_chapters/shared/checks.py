"""Part one's checks on its own comparisons. Each gives a table, with 95% intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from vizattn_chapters.shared.published import PROPERTIES
from vizattn_core.analysis.formulas import Fit, effect
from vizattn_core.analysis.regression import LEVEL, fit_gain, property_values, regress


def drift(table: pd.DataFrame, varied: str) -> pd.DataFrame:
    """A row for each property that should stay still: its range, and its ρ with `varied`."""
    rows = []
    for name in (name for name in PROPERTIES if name != varied):
        fit = regress(property_values(table, varied), table[name])
        extent = {"least": table[name].min(), "most": table[name].max()}
        ranks = {"rho": fit.rho, "low": fit.rho_low, "high": fit.rho_high}
        rows.append({"property": name, "varied": varied} | extent | ranks)
    return pd.DataFrame(rows)


def about_the_gain(fit: Fit, name: str, table: pd.DataFrame) -> Fit:
    """`fit` if it is of the gain on the property `name`, and otherwise the thesis's own line."""
    import statsmodels.formula.api as smf

    if (found := effect(fit, name)).outcome == "delta_in" and found.in_formula:
        return fit
    return smf.ols(f"delta_in ~ {'np.log2(size)' if name == 'size' else name}", table).fit()


def mean_interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean of independent values, and its interval from Student's t."""
    known = np.asarray(values, dtype=float)
    mean, n = float(known.mean()), len(known)
    if n < 2:
        return mean, np.nan, np.nan
    margin = float(scipy.special.stdtrit(n - 1, (1 + LEVEL) / 2) * known.std(ddof=1) / n**0.5)
    return mean, mean - margin, mean + margin


def leads(
    table: pd.DataFrame, score: str, among: str, paired_by: str, lowest: bool = False
) -> pd.DataFrame:
    """A row for each value of `among`: its mean `score`, and how far the best mean is ahead of it.

    The lead is taken within each value of `paired_by`, over those that all have. The best comes
    first, and is the highest unless `lowest` is set.
    """
    scores = table.pivot_table(score, index=paired_by, columns=among).dropna()
    means = scores.mean().sort_values(ascending=lowest, kind="stable")
    sign, best = -1 if lowest else 1, scores[means.index[0]]
    rows = [(one, mean, *mean_interval(sign * (best - scores[one]))) for one, mean in means.items()]
    return pd.DataFrame(rows, columns=[among, score, "lead", "low", "high"])


def rate_summary(runs: pd.DataFrame, max_epochs: int) -> pd.DataFrame:
    """A row a rate. `runs` is `Study.table`, with the columns `learning_rate` and `val_loss`."""
    rows = []
    for rate, table in runs.groupby("learning_rate"):
        fit = fit_gain(table, "size")
        rows.append(
            {
                "learning_rate": rate,
                "val_loss": table.val_loss.mean(),
                "median_epochs": table.epochs.median(),
                "at_cap": int((table.epochs >= max_epochs).sum()),
                "mean_gain": table.delta_in.mean(),
                "size_slope": fit.slope,
                "low": fit.slope_low,
                "high": fit.slope_high,
            }
        )
    return pd.DataFrame(rows)


def gain_intervals(
    sets: Sequence[Sequence[int]],
    labels: np.ndarray,
    before: np.ndarray,
    after: Sequence[np.ndarray],
) -> pd.DataFrame:
    """A row a set: the interval of its gain, from its test images, each paired with itself."""
    rows = []
    for members, answers in zip(sets, after, strict=True):
        change = (answers == labels).astype(int) - (before == labels)
        rows.append(mean_interval(change[np.isin(labels, members)])[1:])
    return pd.DataFrame(rows, columns=["low", "high"]).clip(-1, 1)
