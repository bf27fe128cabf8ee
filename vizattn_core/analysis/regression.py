"""The thesis's Table 3: rank correlations and a least-squares line, with 95% intervals."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from vizattn_core.measures.regression import LEVEL as LEVEL
from vizattn_core.measures.regression import Regression as Regression
from vizattn_core.measures.regression import regress as regress


def fisher_interval(correlation: float, variance: float) -> np.ndarray:
    centre = np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))
    margin = NormalDist().inv_cdf((1 + LEVEL) / 2) * variance**0.5
    return np.tanh([centre - margin, centre + margin])


def property_values(table: pd.DataFrame, name: str) -> pd.Series:
    """A property as the thesis regresses on it: size in doublings, the others as they are."""
    return np.log2(table[name].astype(float)) if name == "size" else table[name]


def fit_gain(table: pd.DataFrame, name: str) -> Regression:
    """The in-set gain regressed on a property."""
    return regress(property_values(table, name), table.delta_in)
