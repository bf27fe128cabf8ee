"""Made-up sweeps with a known answer."""

import math

import numpy as np
import pandas as pd
import pytest

from vizattn_chapters.boosted import figures as report
from vizattn_chapters.captioner import uncertainty
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.captioner.sweep import design
from vizattn_chapters.shared.recorded import Results

E, IMAGES, CIDER = math.e, 100, ["cider"]
SEEDS = (0.05, 0, -0.02)  # the first seed, which alone every ε has, is the best


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 200)


def world(seed=0, effects=None, image_noise=0.05, run_noise=0.005, **settings):
    """Images differ far more than models do, as in a real sweep."""
    rng, tables = np.random.default_rng(seed), []
    ease = rng.normal(0.4, 0.3, IMAGES)
    for epsilon, repeat in design(SweepSettings(**settings)):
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
    assert "clearly" not in report.verdict(results)


def test_means_that_differ_by_noise_alone_name_no_winner_and_no_trend():
    runs, images = world(seed=3)
    in_order = runs.query("seed == 0").set_index("epsilon")["cider"][[E, math.exp(2), math.exp(4)]]
    assert in_order.is_monotonic_decreasing
    best, _, trend, boost = report.claims(chapter(runs, images))
    assert "no setting clearly beats" in best and "no clear trend" in trend
    assert "cannot be told from no boost" in boost and "leaves open up to 0.0" in boost


def test_true_effects_are_found():
    best, _, trend, boost = report.claims(chapter(*world(effects={E: 0.2, math.exp(2): 0.1})))
    assert "ε = e clearly beats all" in best and "clearly falls at both steps" in trend
    assert "beats no boost" in boost and "leaves open" not in boost


@pytest.mark.parametrize(
    ("epsilons", "effects", "words"),
    [
        ((1, E), {E: 0.2}, "ε = e wins"),
        ((1, E), {}, "told from ε = 1 and no boost (gaps of up to 0.0"),
        ((1, E), {E: -0.2}, "trails ε = 1 and no boost"),
        ((1, 2), {}, "not run, and no setting clearly beats"),
        ((1, 2), {2: 0.5}, "not run, and ε = 2 clearly beats"),
    ],
)
def test_the_verdict_follows_the_intervals(epsilons, effects, words):
    assert words in report.verdict(chapter(*world(effects=effects, epsilons=epsilons)))


def test_leads_cover_the_truth_under_both_kinds_of_noise():
    worlds = (world(seed, {E: 0.05}, epsilons=(1, E)) for seed in range(80))
    rows = pd.concat(uncertainty.leads(*tables, CIDER) for tables in worlds).query("epsilon == @E")
    covered = ((rows["low"] < 0.05) & (rows["high"] > 0.05)).groupby(rows["seeds"]).mean()
    assert list(covered.index) == [1, 3] and covered.min() >= 0.92
    assert (rows["low"] > 0).mean() > 0.8  # pairing removes the larger spread of images and seeds
