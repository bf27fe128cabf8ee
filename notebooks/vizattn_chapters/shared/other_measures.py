"""The similarity experiment, redone on another measure of how alike categories are.

`other` is the study's categories with other vectors as their representations, so its `similarity`
is that measure. `x` names the measure's column, such as "semantic_similarity".
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import figures
from vizattn_core import Categories, Study, measures
from vizattn_core.report import prose, style, verdicts
from vizattn_core.sets.samplers import similarity_sets

PAIRS_SHOWN = 1500
BESIDE = "beside the thesis's measure"


def experiment(
    study: Study, other: Categories, family: str, x: str, resamples: int
) -> measures.Scores:
    """Draw Algorithm 3's sets by the other measure, train a network on each, and score them."""
    drawn, notes = similarity_sets(other, study.settings)
    prose.warn(*notes)
    sets = [replace(one, name=one.name.replace(one.family, family)) for one in drawn]
    scores = measures.scores(study, study.train(sets), resamples)
    scores.define(left="attn_masked_in - masked_in")
    scores.table[x] = [other.mean_similarity(one.members) for one in sets]
    return scores


def pairs(categories: Categories, other: Categories, x: str) -> go.Figure:
    """A sample of the pairs of categories by both measures, under the correlation over all."""
    names = np.array(categories.names, dtype=object)
    first, second = np.triu_indices(len(names), 1)
    table = pd.DataFrame({"names": names[first] + " and " + names[second]})
    table["thesis"] = categories.similarity[first, second]
    table["other"] = other.similarity[first, second]
    title = f"Pairs of categories (ρ = {prose.number(table.thesis.corr(table.other, 'spearman'))})"
    figure = style.figure("Visual similarity (the thesis's)", figures.title(x), title)
    shown = table.sample(min(PAIRS_SHOWN, len(table)), random_state=0).round(4)
    hover = map(style.label, shown.names)
    figures.add_points(figure, shown.thesis, shown.other, hover, "similarity")
    return figure.update_traces(marker={"size": 4, "opacity": 0.45, "symbol": "circle"})


def neighbours(categories: Categories, other: Categories) -> pd.DataFrame:
    """Each category's nearest other, by both measures."""
    names = np.array(categories.names, dtype=object)
    table = pd.DataFrame({"category": names})
    for measure, one in {"the thesis's measure": categories, "this one": other}.items():
        to_others = np.where(np.eye(len(names)), -np.inf, one.similarity)
        table[f"nearest, by {measure}"] = names[to_others.argmax(1)]
    return table


def show_slopes(fits: Mapping[str, measures.Fit], x: str) -> pd.DataFrame:
    """Show each fit's slope on `x`, and that on the thesis's measure in the fit named `BESIDE`.

    The measures have scales of their own, so a step is one standard deviation among the sets.
    """
    asked = [(name, fit, x) for name, fit in fits.items()]
    asked.append(("the thesis's measure beside it", fits[BESIDE], "similarity"))
    slopes = {
        name: fit.slope(column).scaled(fit.rows[column].std(ddof=0)) for name, fit, column in asked
    }
    caption = "Each formula's slope, for one standard deviation among these sets."
    prose.table(verdicts.table(slopes), f"{x}_slopes", caption, digits=1)
    return measures.tabulate(slopes, "slope")
