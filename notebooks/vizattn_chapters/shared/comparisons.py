"""This run's statistics, set beside the thesis's."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from vizattn_chapters.shared.published import TABLE_3
from vizattn_core import Regression, measures
from vizattn_core.report import prose, verdicts

HEADINGS = {
    "n": "sets",
    "rho": "ρ",
    "rho_p": "p of ρ",
    "tau": "τb",
    "tau_p": "p of τb",
    "intercept": "β₀",
    "slope": "β₁",
    "r2": "R²",
}


def beside(lines: Mapping[str, Regression], printed: pd.DataFrame) -> pd.DataFrame:
    """One of the thesis's tables, with this run's row above each printed one."""
    rows = []
    for name, line in lines.items():
        ours = {column: getattr(line, column) for column in printed}
        rows.append({"property": name, "source": "this run", **ours})
        rows.append({"property": name, "source": "thesis", **printed.loc[name]})
    return pd.DataFrame(rows).astype({"n": int}).rename(columns=HEADINGS)


def is_about_the_gain(fit: measures.Fit, name: str) -> bool:
    """Whether a formula asks what the thesis did: how the gain depends on this property."""
    return fit.outcome == "delta_in" and name in fit.columns


def agreement(fits: Mapping[str, Any]) -> str:
    """Which of the thesis's directions these fits find. There is one for each property."""
    properties = defaultdict(list)
    for name, results in fits.items():
        fit, verdict = measures.Fit.of(results), "nothing to set beside the thesis"
        if is_about_the_gain(fit, name):
            words = ["the thesis's direction", "the opposite of the thesis's direction"]
            above, below = words if TABLE_3.slope[name] > 0 else reversed(words)
            verdict = verdicts.by_sign(fit.slope(name), above, below, "no clear trend")
        properties[verdict].append(name)
    found = [f"{verdict} for {prose.listing(names)}" for verdict, names in properties.items()]
    return f"This run finds {', and '.join(found)}."
