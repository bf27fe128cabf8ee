"""Made-up sweeps with a known answer."""

import math

import numpy as np
import pandas as pd
import pytest

from vizattn_chapters.boosted import figures as report
from vizattn_chapters.boosted import uncertainty
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.shared.recorded import Results

E, IMAGES, CIDER = math.e, 100, ["cider"]
EPSILONS = SweepSettings().epsilons
SEEDS = (0.05, 0, -0.02)  # the first seed, which alone every ε has, is the best


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 200)


def world(seed=0, effects=None, image_noise=0.05, run_noise=0.005, epsilons=EPSILONS):
    """Images differ far more than models do, as in a real sweep."""
    rng, tables = np.random.default_rng(seed), []
    ease = rng.normal(0.4, 0.3, IMAGES)
    arms = [(e, s) for s in range(3) for e in (None, *epsilons) if s == 0 or e in (None, E)]
    for epsilon, repeat in arms:
        cider = ease + SEEDS[repeat] + (effects or {}).get(epsilon, 0)
        cider += rng.normal(0, image_noise, IMAGES) + rng.normal(0, run_noise)
        columns = {"epsilon": epsilon or math.nan, "seed": repeat, "image": range(IMAGES)}
        tables.append(pd.DataFrame(columns | {"cider": cider}))
    images = pd.concat(tables)
    return images.groupby(["epsilon", "seed"], dropna=False)[CIDER].mean().reset_index(), images


def chapter(runs, images):
    parts = {
        name: getattr(uncertainty, name)(runs, images, CIDER) for name in ("intervals", "leads")
    }
    return Results(runs, parts, {}, None)


def test_scores_that_depend_on_the_seed_alone_give_no_lead():
    results = chapter(*world(image_noise=0, run_noise=0))
    leads, means = results.parts["leads"], results.parts["intervals"]
    assert len(leads) == 7 * 6 and (leads["lead"] == 0).all()
    assert means["mean"].nunique() == 1 and (means["lead"].dropna() == [0] * 6).all()
    assert "is unclear" in report.finding(results)


def test_means_that_differ_by_noise_alone_name_no_winner_and_no_trend():
    runs, images = world(seed=3)
    in_order = runs.query("seed == 0").set_index("epsilon")["cider"][[E, math.exp(2), math.exp(4)]]
    assert in_order.is_monotonic_decreasing
    leads = uncertainty.leads(runs, images, CIDER)
    among_them = leads[leads["epsilon"].isin(in_order.index) & leads["over"].isin(in_order.index)]
    assert len(among_them) == 6 and (among_them["low"] < 0).all()


def test_true_effects_are_found():
    leads = chapter(*world(effects={E: 0.2, math.exp(2): 0.1})).parts["leads"]
    assert (leads.query("epsilon == @E")["low"] > 0).all()
    assert leads.set_index(["epsilon", "over"]).loc[(math.exp(2), math.exp(4)), "low"] > 0


@pytest.mark.parametrize(
    ("epsilons", "effects", "words"),
    [
        ((1, E), {E: 0.2}, "The boost improves"),
        ((1, E), {}, "is unclear"),
        ((1, E), {E: -0.2}, "makes the captions worse"),
        ((1, 2), {2: 0.5}, "none had the paper's strength"),
    ],
)
def test_the_finding_follows_the_intervals(epsilons, effects, words):
    results = chapter(*world(effects=effects, epsilons=epsilons))
    assert words in report.finding(results)
    report.show_leads(results)
    report.show_verdicts(results)


def test_leads_cover_the_truth_under_both_kinds_of_noise():
    worlds = (world(seed, {E: 0.05}, epsilons=(1, E)) for seed in range(80))
    rows = pd.concat(uncertainty.leads(*tables, CIDER) for tables in worlds).query("epsilon == @E")
    covered = ((rows["low"] < 0.05) & (rows["high"] > 0.05)).groupby(rows["seeds"]).mean()
    assert list(covered.index) == [1, 3] and covered.min() >= 0.92
    assert (rows["low"] > 0).mean() > 0.8  # pairing removes the larger spread of images and seeds
