"""Which photos the displays hold, and what is made of the answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from vizattn_chapters.competition.design import composed_trials, draw_sets, invalid_cues
from vizattn_chapters.shared.conditions import condition_scores
from vizattn_core import CategorySet, NotApplicableError

CHOSEN = CategorySet.of("chosen", "random", [1, 4])


@pytest.fixture
def composed(known_world):
    """The trials, and the split and the category of the photo at each of their places."""
    labels, splits = np.tile(range(6), 15), np.repeat(range(3), 30)
    names = np.array(["train", "val", "test"])[splits]
    frozen, photos = known_world(np.column_stack([splits, labels]), labels, names, np.ones((6, 2)))

    def composed(items, **options):
        trials = composed_trials(photos, frozen.output_ids, CHOSEN, items, seed=0, **options)
        return trials.table, *np.moveaxis(
            frozen.activations(trials, None).reshape(-1, items, 2), -1, 0
        )

    return composed


@pytest.mark.parametrize("items", [1, 2, 9])
def test_a_display_holds_one_target_and_distractors_from_outside_the_set_and_its_own_split(
    composed, items
):
    table, splits, categories = composed(items)
    assert (np.repeat([0, 1, 2, 2], 10) == splits.T).all() and table.present.sum() == 30
    at_place = (np.arange(items) == table.place.to_numpy()[:, None]) & table.present.to_numpy()[
        :, None
    ]
    assert (np.isin(categories, CHOSEN.members) == at_place).all()
    assert (
        [f"c{one:.0f}" for one in categories[at_place]]
        == list(table.target[:30])
        == ["c1", "c4"] * 15
    )
    assert items == 1 or table.place.nunique() > 1


def test_distractors_can_be_confined_to_some_categories(composed):
    _, _, categories = composed(4, among=[0, 1])
    assert np.sort(categories[:30], 1).tolist() == [[0, 0, 0, 1], [0, 0, 0, 4]] * 15


@pytest.mark.parametrize(("categories", "size"), [(200, 10), (30, 7), (4, 2)])
def test_sets_scale_to_the_bank_and_an_invalid_cue_shares_no_category(categories, size):
    sets = draw_sets(categories, 20, seed=0)
    assert [len(one.members) for one in sets] == [size] * 20
    for own, other in zip(sets, invalid_cues(sets), strict=True):
        assert not set(own.members) & set(sets[other].members)
    with pytest.raises(NotApplicableError, match="at least 4"):
        draw_sets(3, 20, seed=0)


def test_conditions_are_paired_by_display_and_each_has_its_area():
    rng, members = np.random.default_rng(0), {f"s{n}": [2 * n, 2 * n + 1] for n in range(8)}
    rows = []
    for name in members:
        luck = rng.random(40) < rng.uniform(0.2, 0.8)  # large, and shared by the conditions
        rows.append((name, "none", "", luck, np.full(40, ndtr(1 / 2**0.5))))
        rows.append((name, "channel", "neutral", luck, np.full(40, ndtr(2 / 2**0.5))))
    answers = pd.DataFrame(rows, columns=["set", "mechanism", "cue", "correct", "beats"])
    scores = condition_scores(answers, members, np.repeat(range(16), 20), resamples=50)
    assert scores.table.none.tolist() == pytest.approx([row[3].mean() for row in rows[::2]])
    assert scores.mean("none").high - scores.mean("none").low > 0.1
    assert scores.mean("channel_neutral - none") == pytest.approx((0, 0, 0), abs=1e-6)
    assert scores.mean("none_auc").value == pytest.approx(ndtr(1 / 2**0.5))
    assert scores.mean("channel_neutral_auc").value == pytest.approx(ndtr(2 / 2**0.5))
