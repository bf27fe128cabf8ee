"""Cases whose answer is known before they are run. Each tests the measuring code."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import ndtr
from scipy.stats import norm

from vizattn_chapters.competition.design import composed_trials
from vizattn_chapters.competition.mechanisms import OnePlace
from vizattn_chapters.competition.one_category import cue_ratios, d_prime, max_rule_ratio
from vizattn_core import Attention, CategorySet, Detect, measures
from vizattn_core.measures.resampling import Resampler
from vizattn_core.report import verdicts

FIRST = CategorySet.of("first", "one", [0])


@pytest.fixture
def gaussian_items(known_world):
    """A target adds `signal` to channel 0, in unit noise. The evidence is that channel's mean."""

    def make(signal, items, photos=4000):
        labels = np.tile([0, 1], photos)
        h = np.random.default_rng(0).normal(size=(len(labels), 2)) + signal * np.eye(2)[labels]
        splits = np.repeat(["train", "val", "test"], [4, 4, len(labels) - 8])
        frozen, shown = known_world(h, labels, splits, torch.tensor([[1.0, 0], [0, 0]]))
        trials = composed_trials(shown, frozen.output_ids, FIRST, items, seed=0)
        return frozen.with_settings(task=Detect()), trials.assign(cue_place=trials.table.place)

    return make


def sensitivity(observer, trials):
    return d_prime(measures.detection(observer.run(trials)).auc.item())


@pytest.mark.parametrize(("items", "grid"), [(1, (1, 1)), (2, (2, 1)), (4, (2, 2))])
def test_with_the_sum_as_evidence_a_place_cue_multiplies_d_prime_by_root_n(
    items, grid, gaussian_items
):
    frozen, trials = gaussian_items(2, items)
    cued = sensitivity(frozen.with_settings(attention=OnePlace(grid)), trials)
    assert cued == pytest.approx(2, abs=0.1)
    assert cued / sensitivity(frozen, trials) == pytest.approx(items**0.5, rel=0.07 * (items > 1))


class Strongest(Attention):
    needs_positions = True

    def forward(self, h):
        return h.amax((1, 2), keepdim=True).expand_as(h)


def test_with_the_maximum_as_evidence_the_ratio_is_above_1_and_falls_with_d_prime(gaussian_items):
    ratios = []
    for signal in (1, 3):
        frozen, trials = gaussian_items(signal, 4)
        uncued = sensitivity(frozen.with_settings(attention=Strongest()), trials)
        ratios.append(signal / uncued)
        assert ratios[-1] == pytest.approx(max_rule_ratio(uncued), rel=0.08)
    assert ratios[0] > ratios[1] > 1


def test_the_ratio_of_a_table_is_that_of_its_d_primes():
    sensitivities = {"none": [0.8, 1.0, 1.2], "valid": [1.2, 1.5, 1.8]}
    table = pd.DataFrame(
        {"target": n, "noise": 0, "cue": cue, "trials": 1000, "auc": ndtr(one / 2**0.5)}
        for cue, values in sensitivities.items()
        for n, one in enumerate(values)
    )
    assert cue_ratios(table).loc[0, ["d_prime", "ratio"]].tolist() == pytest.approx([1, 1.5])


class Bias(Attention):
    def forward(self, h):
        return h + torch.tensor([1.0, 0])


def test_a_constant_on_the_targets_logit_moves_hits_and_not_the_area(gaussian_items):
    frozen, trials = gaussian_items(1, 4, photos=500)
    plain, biased = (
        measures.detection(one.run(trials)).iloc[0]
        for one in (frozen, frozen.with_settings(attention=Bias()))
    )
    assert biased.hits > plain.hits + 0.1 and biased.false_alarms > plain.false_alarms + 0.1
    assert biased.auc == pytest.approx(plain.auc, abs=1e-4)


def test_no_mechanism_beats_the_ideal_observer(known_world):
    labels, rng = np.tile([0, 1], 6000), np.random.default_rng(0)
    h = np.eye(2, 3)[labels] + rng.normal(size=(len(labels), 3))
    splits = np.repeat(["train", "val", "test"], [1500, 500, 10_000])
    misled = torch.tensor([[1.0, 0, 2], [0, 1, 0]])  # the third channel is only noise
    frozen, trials = known_world(h, labels, splits, misled, learning_rate=0.1)
    ideal = norm.cdf(2**0.5 / 2)
    assert frozen.run(trials).correct.mean() < ideal - 0.05
    for changes in ({"attention": "channel"}, {"learns": "readout"}):
        found = frozen.with_settings(**changes).fit(trials).run(trials).correct.mean()
        assert found == pytest.approx(ideal, abs=0.012)


@pytest.mark.parametrize("benefit", [0, 0.03])
@pytest.mark.parametrize(
    ("sets", "steps"),
    [(20, 1), (10, 1), (6, 1), (20, 4), (6, 3)],
    ids=["competition", "capacity", "depth", "slope on items", "slope on depth"],
)
def test_intervals_cover_93_to_97_percent_for_sets_that_share_nothing(sets, steps, benefit):
    """Each set has a benefit of its own, and each test photo is mended or broken by chance."""
    labels, rng = np.repeat(range(5 * sets), 20), np.random.default_rng(0)
    members, x = np.tile(np.arange(5 * sets).reshape(sets, 5), (steps, 1)), np.arange(steps)
    resampler, rows, found = Resampler(labels, members), np.arange(len(members)), []
    x = x.repeat(sets) if steps > 1 else np.ones(sets)
    design = np.column_stack([np.ones(len(x)), x]) if steps > 1 else x[:, None]
    for _ in range(1000):
        own = np.tile(rng.normal(benefit, 0.01, sets), steps) * x
        luck = rng.random((len(members), len(labels)), np.float32)
        y = resampler.means(1.0 * (luck < 0.1 + own[:, None]) - (luck > 0.9))
        draws = resampler.solve(y, design[None], rows)
        found.append(draws.weighted(np.eye(design.shape[1])[-1]).estimate())
    assert 0.93 <= np.mean([one.low <= benefit <= one.high for one in found]) <= 0.97


def test_a_null_names_the_effect_that_is_found_four_times_in_five():
    size = verdicts.could_find((0, -1.96, 1.96))
    assert norm.sf(1.96 - size) == pytest.approx(0.8, abs=0.005)
    assert "would usually find" in verdicts.sentence((0, -0.01, 0.01), verdicts.TREND)
    assert "would usually find" not in verdicts.sentence((0.1, 0.01, 0.2), verdicts.TREND)


def test_bounds_on_either_side_of_zero_never_print_alike():
    above, below = (
        verdicts.sentence((0.01, low, 0.02), ["up", "down", "?"]) for low in (2e-4, -2e-4)
    )
    assert above.startswith("up") and "interval just above 0 to 2.0" in above
    assert below.startswith("?") and "interval just below 0 to 2.0" in below
    assert not verdicts.is_clear((0.01, 1e-17, 0.02))
