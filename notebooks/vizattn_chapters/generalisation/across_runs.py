"""The same statistics for several runs. `networks` has a row a network, with its `run`."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from vizattn_chapters.shared.effects import run_effects, thesis_effects
from vizattn_chapters.shared.published import TABLE_3
from vizattn_core.analysis import formulas
from vizattn_core.analysis.terms import mentioned

THESIS = "the thesis (VGG16)"
ABOUT = ["run", "source", "reduced"]


def standardised_slopes(networks: pd.DataFrame) -> pd.DataFrame:
    """`run_effects` for each run, and last for the thesis."""
    found = [
        run_effects(rows).assign(**dict(zip(ABOUT, about, strict=True)))
        for about, rows in networks.groupby(ABOUT, sort=False)
    ]
    thesis = thesis_effects().assign(run=THESIS, source="published", reduced=False)
    return pd.concat([*found, thesis]).set_index(ABOUT).reset_index()


def fitted_slopes(networks: pd.DataFrame, by_family: Mapping[str, str]) -> pd.DataFrame:
    """In each run, the slope on each property under the formula for its family of sets."""
    import statsmodels.formula.api as smf

    found = []
    for (run, source, name), rows in networks.groupby(["run", "source", "family"], sort=False):
        if name in by_family:
            # A set of one category has no similarity, and so may leave nothing to fit.
            rows = rows.dropna(subset=mentioned(by_family[name], rows.columns))
            row = {"run": run, "source": source, "property": name, "n": len(rows), "held": ""}
            if len(rows):
                with warnings.catch_warnings(action="ignore"):  # collinear terms give no slope
                    effect = formulas.effect(smf.ols(by_family[name], rows).fit(), name)
                row |= {"slope": effect.slope, "low": effect.slope_low, "high": effect.slope_high}
                row["held"] = " ".join(effect.held)
            found.append(row)
    return pd.DataFrame(
        found, columns=["run", "property", "n", "held", "slope", "low", "high", "source"]
    )


def direction(slopes: pd.DataFrame) -> pd.Series:
    """1 where an interval lies on the thesis's side of zero, −1 on the other, and else 0."""
    sign = np.sign(slopes.property.map(TABLE_3.slope))
    return sign * ((slopes.low > 0).astype(int) - (slopes.high < 0))


def mean_gains(networks: pd.DataFrame) -> pd.DataFrame:
    """In points, for each run whose restricted accuracies are known."""
    gains = pd.DataFrame(
        {
            "attention": networks.attn_in - networks.base_in,
            "restriction": networks.masked_in - networks.base_in,
            "left": networks.attn_masked_in - networks.masked_in,
        }
    ).dropna()
    means = (100 * gains).groupby([networks.run, networks.source], sort=False).mean().reset_index()
    return means[["run", *gains, "source"]]
