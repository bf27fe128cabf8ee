"""The checks, tables and records that the thesis's chapters share."""

from typing import Any

import numpy as np  # noqa: F401 (a formula uses it)
import pandas as pd
import statsmodels.formula.api as smf

from vizattn_chapters.shared.comparisons import beside, is_about_the_gain
from vizattn_chapters.shared.published import PROPERTIES, TABLE_3, load_family
from vizattn_core import Study, measures, regress
from vizattn_core.report import plots, prose, style, verdicts

# When attention helps more, if its gain rises with a property and if it falls.
CLAUSES = {
    "difficulty": ("when the task is hard", "when the task is easy"),
    "size": ("when the task spans many categories", "when the task spans few categories"),
    "similarity": ("when the categories look alike", "when the categories look unlike each other"),
}


def drift(table: pd.DataFrame, varied: str) -> pd.DataFrame:
    """A row for each property that should stay still: its range, and its ρ with `varied`."""
    rows = []
    for name in PROPERTIES:
        if name != varied:
            line = regress(table[varied], table[name])
            ends = table[name].min(), table[name].max()
            rows.append((name, *ends, line.rho, line.rho_low, line.rho_high))
    return pd.DataFrame(rows, columns=["property", "least", "most", "ρ", "low", "high"])


def show_held_still(study: Study, table: pd.DataFrame, varied: str) -> None:
    """The two other properties against the one that was varied, as figures and as `drift`."""
    style.show(
        *plots.held_still(table, varied, study.categories),
        caption="The two properties that should not move. A grey band reaches one standard"
        " deviation either side of the mean, among single categories (difficulty) or pairs of them"
        " (similarity).",
    )
    caption = (
        f"Each property's range, and its rank correlation ρ with {varied}. If the 95% interval from"
        " `low` to `high` excludes zero, the property came along. One that never moves has no ρ."
    )
    prose.table(drift(table, varied), f"{varied}_drift", caption)


def leads(scores: pd.DataFrame, lowest: bool = False) -> pd.DataFrame:
    """Each column's mean, and how far the best mean is ahead of it, paired by row.

    The best is the highest, unless `lowest` is set.
    """
    signed = -scores if lowest else scores
    best = signed[signed.mean().idxmax()]
    rows = [(name, scores[name].mean(), *measures.mean(best - signed[name])) for name in scores]
    return pd.DataFrame(rows, columns=[scores.columns.name, "mean", "lead", "low", "high"])


def show_fit(results: Any, name: str) -> None:
    """What the results of a reader's own formula say about the property `name`."""
    fit = measures.Fit.of(results)
    prose.caption(
        "The fitted line with its 95% band. A dashed line is the thesis's, for VGG16 on ImageNet"
        " (its Figure 15)."
    )
    prose.say(f"**{prose.plain(verdicts.slope_sentence(fit, name))}**")
    if is_about_the_gain(fit, name):
        caption = (
            "The line β₀ + β₁*x*, above the one that the thesis fitted with nothing held fixed."
        )
        compared = beside({name: fit.line(name)}, TABLE_3[["n", "intercept", "slope", "r2"]])
        prose.table(compared, f"{name}_beside_thesis", caption, digits=2)
    caption = "The coefficients, with 95% intervals"
    prose.table(fit.coefficients(), f"{name}_fit", caption, folded=True)


def opening(study: Study, table: pd.DataFrame, results: Any, name: str) -> dict[str, Any]:
    """What an experiment records for the opening page, which always speaks of the gain."""
    fit = measures.Fit.of(results)
    if not is_about_the_gain(fit, name):
        term = "np.log2(size)" if name == "size" else name
        fit = measures.Fit.of(smf.ols(f"delta_in ~ {term}", table).fit())
    finding = verdicts.slope_sentence(fit, name)
    if when := verdicts.by_sign(fit.slope(name), *CLAUSES[name], ""):
        finding = f"Attention helps more {when}. {finding}"
    thesis = load_family(study.settings.published, name)
    figure = plots.fitted(fit, name, thesis=thesis, height=250)
    return study.describe() | {
        "finding": finding,
        "notes": study.notes,
        # A study advises on the rate only when its networks stopped too soon.
        "undertrained": any("learning_rate" in note for note in study.notes),
        "key_figure": style.as_json(figure.update_layout(showlegend=False)),
    }
