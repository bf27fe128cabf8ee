"""Each mechanism in a made-up world whose answer is known.

Channel c is category c's only feature, and the read-out is the identity but for a cross-talk: each
category's feature also counts, at 0.7, for one of the other set. So averaged distractors can
outvote the target, and whatever silences them mends the error.
"""

from itertools import chain

import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from sklearn.metrics import roc_auc_score

from vizattn_chapters.competition import mechanisms
from vizattn_chapters.competition.design import composed_trials
from vizattn_chapters.competition.search import SearchTask, TwoStages
from vizattn_core import Attention, CategorySet, region
from vizattn_core.measures import share_beaten

SETS = [CategorySet.of("first", "random", [0, 1]), CategorySet.of("second", "random", [2, 3])]
WEIGHT = 10 * torch.eye(4) + 7 * torch.eye(4).roll(2, 0)


@pytest.fixture
def world(known_world):
    labels = np.concatenate([np.repeat(range(4), each) for each in (24, 12, 50)])
    h = np.eye(4)[labels] + np.random.default_rng(0).uniform(0, 0.05, (len(labels), 4))
    splits = np.repeat(["train", "val", "test"], [96, 48, 200])
    return known_world(h, labels, splits, WEIGHT, batch_size=16, max_epochs=8)


@pytest.fixture
def task_of(world):
    def task_of(items, sets=SETS):
        frozen, photos = world
        lists = [composed_trials(photos, frozen.output_ids, one, items, seed=0) for one in sets]
        return SearchTask(frozen, sets, lists, items)

    return task_of


@pytest.fixture
def cells(world, defined_in):
    """The functions of the chapter's cells, in this world."""
    return defined_in("competition", preference=mechanisms.preferences(*world), own={})


def accuracies(task, *arms):
    answers = task.score(chain(*arms))
    return answers.correct.map(np.mean).groupby([answers.mechanism, answers.cue]).mean()


def test_a_valid_cue_mends_what_distractors_break_and_an_invalid_one_does_not(task_of, cells):
    task = task_of(4)
    found = accuracies(task, cells["arms"](task))
    # The target is outvoted when all three distractors count for its neighbour: one time in eight.
    assert found["none", ""] == pytest.approx(7 / 8, abs=0.05)
    for mended in ["channel", "tuning", "guided"]:
        assert found[mended, "valid"] > 0.97
        assert found[mended, "invalid"] < 0.65
    # The two sets want opposite channels silenced, so no one z serves both.
    assert found["channel", "neutral"] < found["channel", "valid"] - 0.1
    assert found["location", ""] == found["late_selection", ""] == 1
    assert found["last_layer", ""] > 0.97


class Mine(Attention):
    def __init__(self, shape):
        super().__init__()
        self.z = torch.nn.Parameter(torch.ones(shape[-1]))

    def forward(self, h):
        return self.z * h

    def constrain(self):
        self.z.clamp_(min=0)


class Spot(Attention):
    def forward(self, h, cue):
        return 4 * h * region(cue["place"], h)


def test_a_users_mechanism_is_trained_and_cued_as_the_built_in_ones_are(task_of, cells):
    task, given = task_of(4), {"channel": "channel", "Mine": Mine, "Spot": Spot}
    found = accuracies(task, *(cells["trained"](task, *one) for one in given.items()))
    assert found["Mine"].to_numpy() == pytest.approx(found["channel"].to_numpy(), abs=0.011)
    assert found["Spot", "valid"] == 1 and found["Spot", "invalid"] < found["Spot", "neutral"] < 0.8


def test_with_one_item_there_is_nothing_to_select(task_of, cells):
    task = task_of(1)
    plain = log_softmax(task.logits(task.frozen)[0], 1)
    arms = chain(cells["guided"](task), cells["late_selection"](task))
    found = [task.at_target[0], *(next(logits) for _, _, logits in arms)]
    assert len(found) == 5
    for logits in found:
        np.testing.assert_allclose(log_softmax(logits, 1), plain, atol=1e-5)


def test_a_cue_that_names_every_category_changes_nothing(world):
    logits = log_softmax(np.random.default_rng(0).normal(0, 3, (5, 4, 6)), 2)
    np.testing.assert_allclose(mechanisms.place_weights(logits, range(6)), 0.25)
    np.testing.assert_allclose(mechanisms.preferences(*world)(range(4)), 0, atol=1e-6)


def test_a_cue_that_is_the_same_for_all_sets_has_no_benefit(task_of, cells):
    twins = [SETS[0], CategorySet.of("twin", "random", [0, 1])]
    task = task_of(4, twins)
    plain = [("none", "", task.logits(task.frozen))]
    found = accuracies(task, plain, cells["trained"](task, "channel", "channel"))
    assert found["channel", "valid"] > found["none", ""] + 0.05
    assert found["channel", "valid"] == pytest.approx(found["channel", "neutral"], abs=0.02)


def test_weights_follow_the_probability_of_the_set_and_tuning_its_mean(known_world):
    logits = np.log([[[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]]])
    np.testing.assert_allclose(mechanisms.place_weights(logits, [0, 1]), [[0.75, 0.25]])
    h, labels = np.array([[4.0, 1], [0, 1], [4, 1], [0, 1]]), np.array([0, 1, 0, 1])
    preference = mechanisms.preferences(*known_world(h, labels, "train", np.eye(2)))
    np.testing.assert_allclose(preference((1,)), [-1, 0])


def test_gain_at_a_place_falls_on_the_targets_part_of_the_grid(task_of, defined_in):
    task, located = task_of(4), defined_in("depth")["located"]
    trials, valid = task.trials[0].query("split == 'test'"), task.logits(located(task, "valid"))[0]
    (beta,) = (row["value"] for row in task.tried if row["chosen"])
    h = task.frozen.activations(trials).reshape(-1, 4, 4)
    target = h[np.arange(len(h)), trials.table.place]
    expected = (h.mean(1) + beta * target / 4) @ WEIGHT.numpy().T
    np.testing.assert_allclose(valid, expected, rtol=1e-4)
    everywhere = task.logits(located(task, "neutral"))[0]
    assert (everywhere.argmax(1) == (h.mean(1) @ WEIGHT.numpy().T).argmax(1)).all()


def test_nothing_is_trained_or_chosen_on_test_displays(task_of, cells):
    whole = task_of(4)
    blind = SearchTask(
        whole.frozen, SETS, [one.query("split != 'test'") for one in whole.trials], 4
    )
    for task in (whole, blind):
        TwoStages(task, "channel", task.observer("channel"), 0.03).neutral()
        TwoStages(task, "last_layer", task.observer(learns="readout"), 0.001).valid()
        cells["tuned"](task, "valid")
    assert whole.tried == blind.tried and len(blind.tried) >= 5 * 3


@pytest.mark.slow
def test_depths_check_has_the_same_arms_as_competition(task_of, cells, defined_in):
    task = task_of(4)
    check = defined_in("depth", preference={"0": cells["preference"]})["check_arms"]
    assert accuracies(task, check(task)).equals(accuracies(task, cells["arms"](task)))


def test_a_valid_z_starts_from_the_shared_one_and_sees_only_its_sets_displays(task_of):
    def stages(shared, valid):
        task = task_of(4)
        task.rates |= {("z", "shared"): shared, ("z", "valid"): valid}
        return TwoStages(task, "z", task.observer("channel"), 0.1)

    still = stages(0.1, 1e-12)
    assert not np.allclose(still.shared.learned.z, 1)
    np.testing.assert_allclose(still.valid()[1].learned.z, still.shared.learned.z, atol=1e-8)
    first, second = (one.learned.z for one in stages(1e-12, 0.1).valid())
    assert first[:2].min() > first[2:].max() and second[2:].min() > second[:2].max()


def test_confidence_alone_does_not_lower_the_validation_loss(task_of):
    task = task_of(4)
    gains = (task.observer(mechanisms.FixedGain(np.full(4, z))) for z in (1.0, 2.0))
    plain, louder = (task.validation_loss([one] * 2) for one in gains)
    assert louder == pytest.approx(plain, rel=1e-4)


def test_the_area_is_that_under_the_roc_curve_with_ties():
    present, absent = np.random.default_rng(0).integers([[2], [0]], 6, (2, 40))
    expected = roc_auc_score(np.repeat([1, 0], 40), np.concatenate([present, absent]))
    assert share_beaten(present, absent).mean() == pytest.approx(expected)
