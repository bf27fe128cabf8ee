"""The thesis's Table 3: rank correlations and a least-squares line, with 95% intervals."""

from dataclasses import dataclass, field
from math import nan
from statistics import NormalDist

import numpy as np
import scipy  # its submodules load on first use, and scipy.stats takes a second
from numpy.typing import ArrayLike

from vizattn_core.measures.estimates import LEVEL


@dataclass(frozen=True)
class Regression:
    """Statistics that treat the points as independent. What the data cannot give is NaN.

    The fields are ``n``, ``r2``, and ``rho``, ``tau``, ``slope`` and ``intercept``. Each of these
    four has a 95% interval (as in ``slope_low`` and ``slope_high``), and the first three have a
    p value (as in ``slope_p``).
    """

    n: int
    rho: float = nan
    rho_p: float = nan
    rho_low: float = nan
    rho_high: float = nan
    tau: float = nan
    tau_p: float = nan
    tau_low: float = nan
    tau_high: float = nan
    intercept: float = nan
    intercept_low: float = nan
    intercept_high: float = nan
    slope: float = nan
    slope_low: float = nan
    slope_high: float = nan
    slope_p: float = nan
    r2: float = nan
    x_mean: float = field(default=nan, repr=False)
    x_variance: float = field(default=nan, repr=False)

    def band(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The line at ``x``, and the lower and upper bounds of its confidence band."""
        x = np.asarray(x, dtype=float)
        fit = self.intercept + self.slope * x
        margin = (self.slope_high - self.slope) * np.sqrt(self.x_variance + (x - self.x_mean) ** 2)
        return fit, fit - margin, fit + margin


def regress(x: ArrayLike, y: ArrayLike) -> Regression:
    """Spearman's ρ, Kendall's τb and least squares of ``y`` on ``x``, without missing pairs."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    known = np.isfinite(x) & np.isfinite(y)
    x, y, n = x[known], y[known], int(known.sum())
    # A line passes through any two points, however often their sets were trained.
    if len(np.unique(np.column_stack([x, y]).round(6), axis=0)) < 3 or np.ptp(x) < 1e-12:
        return Regression(n)
    if np.ptp(y) < 1e-12:
        flat = dict.fromkeys(("intercept", "intercept_low", "intercept_high"), float(y[0]))
        flat |= {"x_mean": x.mean(), "x_variance": x.var()}
        return Regression(n, slope=0, slope_low=0, slope_high=0, **flat)

    line, t = scipy.stats.linregress(x, y), scipy.stats.t.ppf((1 + LEVEL) / 2, n - 2)
    rho, tau = scipy.stats.spearmanr(x, y), scipy.stats.kendalltau(x, y)
    # Fisher's z, with the variances of Bonett and Wright for ρ and of Fieller et al. for τ.
    rho_variance = (1 + rho.statistic**2 / 2) / (n - 3) if n > 3 else nan
    tau_variance = 0.437 / (n - 4) if n > 4 else nan
    rho_low, rho_high = _rank_interval(rho.statistic, rho_variance, swap=12 / (n**3 - n))
    tau_low, tau_high = _rank_interval(tau.statistic, tau_variance, swap=4 / (n**2 - n))
    return Regression(
        n=n,
        rho=float(rho.statistic),
        rho_p=float(rho.pvalue),
        rho_low=rho_low,
        rho_high=rho_high,
        tau=float(tau.statistic),
        tau_p=float(tau.pvalue),
        tau_low=tau_low,
        tau_high=tau_high,
        intercept=float(line.intercept),
        intercept_low=float(line.intercept - t * line.intercept_stderr),
        intercept_high=float(line.intercept + t * line.intercept_stderr),
        slope=float(line.slope),
        slope_low=float(line.slope - t * line.stderr),
        slope_high=float(line.slope + t * line.stderr),
        slope_p=float(line.pvalue),
        r2=float(line.rvalue**2),
        x_mean=float(x.mean()),
        x_variance=float(x.var()),
    )


def _rank_interval(correlation: float, variance: float, swap: float) -> list[float]:
    """Fisher's has no width at ±1, so a perfect order borrows that of one `swap` less."""
    if abs(correlation) < 1 - 1e-12 or np.isnan(variance):
        return _fisher_interval(correlation, variance).tolist()
    low, _ = _fisher_interval(1 - swap, variance).tolist()
    return [low, 1.0] if correlation > 0 else [-1.0, -low]


def _fisher_interval(correlation: float, variance: float) -> np.ndarray:
    centre = np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))
    margin = NormalDist().inv_cdf((1 + LEVEL) / 2) * variance**0.5
    return np.tanh([centre - margin, centre + margin])
