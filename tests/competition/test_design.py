"""Which photos the displays hold, and what is made of the answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from vizattn_core.analysis.competition import Conditions
from vizattn_core.competition.design import Pool, compose, invalid_cues, random_sets
from vizattn_core.errors import NotApplicableError
from vizattn_core.sets import CategorySet

CHOSEN = CategorySet.of("chosen", "random", [1, 4])
LABELS = np.tile(range(6), 5)
# A photo's h is its split and its category.
POOLS = [Pool(np.column_stack([np.full(30, split), LABELS]), LABELS) for split in range(3)]


@pytest.mark.parametrize("items", [1, 2, 9])
def test_a_display_holds_one_target_and_distractors_from_outside_the_set_and_its_own_split(items):
    _, *present, absent = compose(CHOSEN, POOLS, items, seed=0)
    for split, scenes in enumerate(present):
        splits, categories = np.moveaxis(scenes.h, -1, 0)
        assert splits.shape == (10, items) and (splits == split).all()
        at_place = np.arange(items) == scenes.places[:, None]
        assert (np.isin(categories, CHOSEN.members) == at_place).all()
        assert categories[at_place].tolist() == scenes.labels.tolist() == [1, 4] * 5
    assert (absent.h[..., 0] == 2).all() and not np.isin(absent.h[..., 1], CHOSEN.members).any()
    assert items == 1 or len(set(present[0].places)) > 1


def test_distractors_can_be_confined_to_some_categories():
    scenes = compose(CHOSEN, POOLS, 4, seed=0, among=[0, 1]).test
    assert np.sort(scenes.h[..., 1], 1).tolist() == [[0, 0, 0, label] for label in scenes.labels]


@pytest.mark.parametrize(("categories", "size"), [(200, 10), (30, 7), (4, 2)])
def test_sets_scale_to_the_bank_and_an_invalid_cue_shares_no_category(categories, size):
    sets = random_sets(categories, 20, seed=0)
    assert [len(one.members) for one in sets] == [size] * 20
    for own, other in zip(sets, invalid_cues(sets), strict=True):
        assert not set(own.members) & set(sets[other].members)
    with pytest.raises(NotApplicableError, match="at least 4"):
        random_sets(3, 20, seed=0)


def test_conditions_are_paired_by_display_and_the_ratio_is_of_d_prime():
    rng, members = np.random.default_rng(0), {f"s{n}": [2 * n, 2 * n + 1] for n in range(8)}
    rows = []
    for name in members:
        luck = rng.random(40) < rng.uniform(0.2, 0.8)  # large, and shared by the conditions
        rows.append((name, "none", "", luck, np.full(40, ndtr(1 / 2**0.5))))
        rows.append((name, "channel", "neutral", luck, np.full(40, ndtr(2 / 2**0.5))))
    answers = pd.DataFrame(rows, columns=["set", "mechanism", "cue", "correct", "beats"])
    scores = Conditions(answers, members, np.repeat(range(16), 20), resamples=50)
    assert scores.table.none.tolist() == pytest.approx([row[3].mean() for row in rows[::2]])
    assert scores.mean("none").high - scores.mean("none").low > 0.1
    assert scores.mean("channel_neutral - none") == pytest.approx((0, 0, 0), abs=1e-6)
    ratio = scores.d_prime_ratio("channel_neutral", "none", scores.table)
    assert ratio == pytest.approx((2, 2, 2), abs=1e-3)
