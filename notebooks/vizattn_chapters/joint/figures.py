"""The three properties together: the regression, its test, and the reader's own prediction."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import patsy
import plotly.graph_objects as go
from scipy import special

from vizattn_chapters.joint.prediction import GainModel
from vizattn_chapters.shared import figures
from vizattn_core import measures
from vizattn_core.report import plots, prose, verdicts
from vizattn_core.report.widget import Widget

STEPS = {"difficulty": 0.1, "size": 1, "similarity": 0.1}  # size is in doublings
PAIRS = list(combinations(STEPS, 2))
SLIDER_STOPS = 41


def spread(table: pd.DataFrame) -> list[go.Figure]:
    """The sets from three sides, with one key to their gain."""
    found = []
    for x, y in [("size", "difficulty"), ("size", "similarity"), ("difficulty", "similarity")]:
        figure = plots.scatter(table, x, y, "delta_in", height=280, showlegend=False)
        marker = {"size": 6, "symbol": "circle", "showscale": x == "difficulty"}
        found.append(figure.update_traces(marker=marker, marker_colorbar_title_text="gain"))
    return found


def effects(fit: measures.Fit) -> dict[str, measures.Estimate]:
    """For a step of each property in the formula, and of each pair that shares a term."""
    found = {name: fit.slope(name).scaled(STEPS[name]) for name in STEPS if name in fit.columns}
    for a, b in PAIRS:
        if any(a in term and b in term for term in fit.coefficients().term):
            found[f"{a} × {b}"] = fit.slope(a, b).scaled(STEPS[a] * STEPS[b])
    return found


def forest(fit: measures.Fit, title: str) -> go.Figure:
    rows = effects(fit)
    meanings = {term: term if term in STEPS else "attention" for term in rows}
    return figures.forest(rows, "Points a step", meanings, title, scale=100)


def calibration(table: pd.DataFrame, x: str, covered: pd.Series) -> go.Figure:
    """Each set's gain against the prediction `x`, marked by whether its interval held."""
    where = np.where(covered, "inside", "outside") + " its 95% interval"
    ordered = table.assign(where=where).sort_values("where")
    figure = figures.against(ordered, x, "delta_in", by="where")
    return figure.update_traces(marker={"size": 6, "opacity": 0.6}, selector=1)


def finding(gain: measures.Fit, errors: pd.DataFrame) -> str:
    """The chapter's answer. The last row of `errors` is the reader's formula."""
    trends = [
        f"{verdicts.by_sign(slope, *verdicts.TREND)} with {name}"
        for name, slope in effects(gain).items()
        if name in STEPS
    ]
    return (
        "For categories that it has never seen, a formula predicts the gain with a typical error"
        f" of {prose.points(errors.rmse.iloc[-1])}. Over {len(gain.rows)} sets that vary in all"
        f" three properties, the gain {prose.listing(trends) or 'was fitted on none of them'}."
    )


def in_steps(model: GainModel) -> dict[str, Any]:
    """The model on the three properties, in `STEPS` from their means, and on their products.

    Any other term is replaced by its best fit from those; `exact` says that there was none.
    """
    fit = model.fit
    values = model.table[list(STEPS)].assign(size=np.log2(model.table["size"]))
    steps = (values - values.mean()) / pd.Series(STEPS)
    basis = patsy.dmatrix("(difficulty + size + similarity) ** 2", steps)
    change = np.linalg.lstsq(basis, fit.model.exog)[0]
    return {
        "terms": [[name] for name in STEPS] + PAIRS,
        "centre": values.mean().to_dict(),
        "steps": STEPS,
        "coefficients": change @ fit.params,
        "covariance": change @ fit.cov_params().to_numpy() @ change.T,
        "noise": fit.scale * model.noise,
        "critical": special.stdtrit(fit.df_resid, 0.975),
        "exact": np.allclose(basis @ change, fit.model.exog),
    }


def predictor(model: GainModel) -> Widget:
    """Sliders that predict the gain of a set that the reader describes."""
    sets = model.table[[*STEPS, "delta_in"]]
    sliders = {
        name: np.linspace(sets[name].min(), sets[name].max(), SLIDER_STOPS).round(2)
        for name in STEPS
    }
    sliders["size"] = np.geomspace(2, sets["size"].max(), SLIDER_STOPS).round()
    data = {
        "sliders": {name: np.unique(values) for name, values in sliders.items()},
        "sets": sets.round(4).to_dict("records"),
        "hover": figures.hover_texts(model.table),
        "model": in_steps(model),
    }
    return Widget("joint", data, Path(__file__).with_name("joint.js"))
