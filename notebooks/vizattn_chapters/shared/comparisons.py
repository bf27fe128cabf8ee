"""Tables that set this run beside the thesis. `fits` holds a fit for each property."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np
import pandas as pd

from vizattn_chapters.shared import published
from vizattn_core.analysis.formulas import Effect, Fit, effect
from vizattn_core.analysis.regression import Regression
from vizattn_core.report import prose, verdicts
from vizattn_core.study import Network, Study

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
KINDS = {"element": "element-wise", "channel": "one a channel", "spatial": "one a position"}


def _effects(fits: Mapping[str, Fit]) -> list[tuple[str, Effect]]:
    return [(name, effect(fit, name)) for name, fit in fits.items()]


def beside(fits: Mapping[str, Fit], printed: pd.DataFrame) -> pd.DataFrame:
    """One of the thesis's tables, with this run's row above each printed one."""
    rows = []
    for name, fit in _effects(fits):
        ours = {column: getattr(fit, column) for column in printed}
        rows.append({"property": name, "source": "this run", **ours})
        rows.append({"property": name, "source": "thesis", **printed.loc[name]})
    return pd.DataFrame(rows).astype({"n": int}).rename(columns=HEADINGS)


def statistics(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """A row a property, with every statistic of its regression."""
    names = [field.name for field in fields(Regression) if field.repr]
    rows = ([name, *(getattr(fit, key) for key in names)] for name, fit in _effects(fits))
    return pd.DataFrame(rows, columns=["property", *names])


def uncertainty(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Each coefficient with its 95% interval and p value."""
    return pd.DataFrame(
        {
            "property": name,
            "coefficient": HEADINGS[key],
            "estimate": getattr(fit, key),
            "low": getattr(fit, f"{key}_low"),
            "high": getattr(fit, f"{key}_high"),
            "test": prose.p_value(getattr(fit, f"{key}_p", np.nan)),
        }
        for name, fit in _effects(fits)
        for key in ("rho", "tau", "intercept", "slope")
    )


def agreement(fits: Mapping[str, Fit]) -> str:
    """Which of the thesis's three directions this run finds, in plain text."""
    groups: dict[str, list[str]] = {}
    for name, fit in _effects(fits):
        words = ["the thesis's direction", "the opposite of the thesis's direction"]
        above, below = words if published.TABLE_3.slope[name] > 0 else reversed(words)
        slope = (fit.slope, fit.slope_low, fit.slope_high)
        verdict = verdicts.by_sign(slope, above, below, "no clear trend")
        if fit.outcome != "delta_in" or not fit.in_formula:
            verdict = "nothing to set beside the thesis"
        groups.setdefault(verdict, []).append(name)
    clauses = [f"{verdict} for {prose.listing(names)}" for verdict, names in groups.items()]
    return f"This run finds {', and '.join(clauses)}."


def answer(fits: Mapping[str, Fit]) -> str:
    """When attention helps most, and then `agreement`. It is plain text."""
    found = [(name, one) for name, one in _effects(fits) if one.outcome == "delta_in"]
    slopes = {name: (one.slope, one.slope_low, one.slope_high) for name, one in found}
    clauses = [verdicts.by_sign(one, *verdicts.CLAUSES[name], "") for name, one in slopes.items()]
    when = prose.listing(filter(None, clauses))
    return f"On a single photo, attention helps most {when}. " * bool(when) + agreement(fits)


def setups(study: Study, networks: Sequence[Network]) -> pd.DataFrame:
    """How the two studies were set up, row by row."""
    settings, described = study.settings, study.describe()
    weights = sum(values.size for values in networks[0].state.values())
    sizes = [len(network.category_set.members) for network in networks]
    capped = sum(network.epochs >= settings.max_epochs for network in networks)
    accuracy = np.mean(study.baseline_predictions == study.test_labels)
    rows = [
        (
            "Network",
            "{backbone} at {image_size} px".format_map(study.bank.source)
            + f", cut after {prose.listing(study.source.layers)}",
            "Keras's VGG16 at 224 px, cut after its last convolutional block",
        ),
        (
            "Images",
            described["images"],
            "1,000 categories, about 1,300 training and 50 test images each",
        ),
        ("Possible answers", f"{len(study.output_names):,}", "1,000"),
        ("Baseline accuracy", prose.number(accuracy, 3), "0.646"),
        (
            "Trained weights",
            f"{weights:,} ({KINDS.get(study.attention, study.attention)})",
            "25,088 (element-wise)",
        ),
        ("Learning rate", f"{settings.learning_rate:g}", f"{published.LEARNING_RATE:g}"),
        ("Batch size", str(settings.batch_size), "256"),
        ("Categories in a set", prose.interval(min(sizes), max(sizes), 0), "2 to 256"),
        (
            "Networks at the epoch cap",
            f"{capped} of {len(networks)}, at {settings.max_epochs}",
            "6 of 85, at 300",
        ),
    ]
    return pd.DataFrame(rows, columns=["What", "This run", "The thesis"])
