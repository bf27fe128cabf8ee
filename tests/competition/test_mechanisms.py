"""Each mechanism in a made-up world whose answer is known.

Channel c is category c's only feature, and the read-out is the identity but for a cross-talk: each
category's feature also counts, at 0.7, for one of the other set. So averaged distractors can
outvote the target, and whatever silences them mends the error.
"""

import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from sklearn.metrics import roc_auc_score

from vizattn_core.attention.tasks import Recipe
from vizattn_core.competition import mechanisms
from vizattn_core.competition.contest import Contest, Learner
from vizattn_core.competition.design import Pool, Scenes, Search, compose
from vizattn_core.competition.field import MECHANISMS, run_field
from vizattn_core.competition.outcomes import score, share_beaten, together
from vizattn_core.data.head import Head, MeanPool
from vizattn_core.sets import CategorySet

SETS = [CategorySet.of("first", "random", [0, 1]), CategorySet.of("second", "random", [2, 3])]
RECIPE = Recipe(batch_size=16, max_epochs=8)
WEIGHT = 10 * torch.eye(4) + 7 * torch.eye(4).roll(2, 0)


def pool(each, seed):
    labels = np.repeat(range(4), each)
    noise = np.random.default_rng(seed).uniform(0, 0.05, (len(labels), 4))
    return Pool((np.eye(4)[labels] + noise).astype(np.float32), labels)


POOLS = [pool(24, 0), pool(12, 1), pool(50, 2)]


def contest_of(items, sets=SETS, pools=POOLS):
    searches = [compose(one, pools, items, seed=0) for one in sets]
    return Contest(searches, Head(MeanPool(), WEIGHT, torch.zeros(4)), [(4,)], RECIPE)


def accuracies(contest, names=MECHANISMS):
    found = together(run_field(id(contest), lambda: (contest, POOLS[0]), names=names).values())
    answers = found.answers.assign(accuracy=found.answers.correct.map(np.mean))
    return answers.groupby(["mechanism", "cue"]).accuracy.mean()


def test_a_valid_cue_mends_what_distractors_break_and_an_invalid_one_does_not():
    found = accuracies(contest_of(4))
    # The target is outvoted when all three distractors count for its neighbour: one time in eight.
    assert found["none", ""] == pytest.approx(7 / 8, abs=0.05)
    for mended in ["channel", "tuning", "guided"]:
        assert found[mended, "valid"] > 0.97
        assert found[mended, "invalid"] < 0.65
    # The two sets want opposite channels silenced, so no one z serves both.
    assert found["channel", "neutral"] < found["channel", "valid"] - 0.1
    assert found["location", ""] == found["late_selection", ""] == 1
    assert found["last_layer", ""] > 0.97


def test_with_one_item_there_is_nothing_to_select():
    contest = contest_of(1)
    scenes = contest.searches[0].test
    plain = log_softmax(mechanisms.none(contest).observers[""][0](scenes), 1)
    for make in [mechanisms.guided, mechanisms.location, mechanisms.late_selection]:
        for observers in make(contest).observers.values():
            np.testing.assert_allclose(observers[0](scenes), plain, atol=1e-5)


def test_a_cue_that_names_every_category_changes_nothing():
    logits = log_softmax(np.random.default_rng(0).normal(0, 3, (5, 4, 6)), 2)
    np.testing.assert_allclose(mechanisms.place_weights(logits, range(6)), 0.25)
    np.testing.assert_allclose(mechanisms.tuning_curve(POOLS[0], range(4)), 0, atol=1e-6)


def test_a_cue_that_is_the_same_for_all_sets_has_no_benefit_however_much_training_helps():
    twins = [SETS[0], CategorySet.of("twin", "random", [0, 1])]
    found = accuracies(contest_of(4, twins), ["none", "channel"])
    assert found["channel", "valid"] > found["none", ""] + 0.05
    assert found["channel", "valid"] == pytest.approx(found["channel", "neutral"], abs=0.02)


def test_weights_follow_the_probability_of_the_set_and_tuning_its_mean():
    logits = np.log([[[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]]])
    np.testing.assert_allclose(mechanisms.place_weights(logits, [0, 1]), [[0.75, 0.25]])
    photos = Pool(np.array([[4.0, 1], [0, 1], [4, 1], [0, 1]]), np.array([0, 1, 0, 1]))
    np.testing.assert_allclose(mechanisms.tuning_curve(photos, [1]), [-1, 0])


def test_gain_at_a_place_falls_on_the_targets_part_of_the_grid():
    def as_grid(scenes):
        return scenes.holding(scenes.h.reshape(-1, 2, 2, 4).repeat(2, 1).repeat(2, 2))

    flat = contest_of(4)
    searches = [one.changed(as_grid) for one in flat.searches]
    entry = mechanisms.place_gain(Contest(searches, flat.head, [(4, 4, 4)], RECIPE), 4)
    scenes, beta = flat.searches[0].test, entry.choices["valid"].value
    target = scenes.h[np.arange(len(scenes)), scenes.places]
    expected = (scenes.h.mean(1) + beta * target / 4) @ WEIGHT.numpy().T
    np.testing.assert_allclose(entry.observers["valid"][0](searches[0].test), expected, rtol=1e-4)
    everywhere = entry.observers["neutral"][0](searches[0].test)
    assert (everywhere.argmax(1) == (scenes.h.mean(1) @ WEIGHT.numpy().T).argmax(1)).all()


def test_nothing_is_trained_or_chosen_on_test_displays():
    def unseen(rows):
        raise AssertionError("A test display was read.")

    whole = contest_of(4)
    hidden = Scenes(unseen, np.zeros(1), np.zeros(1))
    searches = [Search(*one[:3], hidden, hidden) for one in whole.searches]
    contest = Contest(searches, whole.head, whole.shapes, Recipe(max_epochs=1))
    entries = [
        mechanisms.channel(contest),
        mechanisms.last_layer(contest),
        mechanisms.tuning(contest, POOLS[:1], neutral=True),
    ]
    for choice in (choice for entry in entries for choice in entry.choices.values()):
        assert len(choice.tried) >= 3 and choice.tried[choice.value] == min(choice.tried.values())
    with pytest.raises(AssertionError, match="test display"):
        score(entries[0], searches)


def test_a_valid_z_starts_from_the_shared_one_and_sees_only_its_sets_displays():
    contest = contest_of(4)
    still = Learner(contest, Contest.gains, 0.1, {"shared": 0.1, "valid": 0})
    assert not np.allclose(still.shared.weights().z, 1)
    np.testing.assert_array_equal(still.valid()[1].weights().z, still.shared.weights().z)
    first, second = Learner(contest, Contest.gains, 0.1, {"shared": 0, "valid": 0.1}).valid()
    assert first.weights().z[:2].min() > first.weights().z[2:].max()
    assert second.weights().z[2:].min() > second.weights().z[:2].max()


def test_confidence_alone_does_not_lower_the_validation_loss():
    contest = contest_of(4)
    plain, louder = (contest.loss_of([contest.gains([np.full(4, z)])] * 2) for z in (1.0, 2.0))
    assert louder == pytest.approx(plain, rel=1e-4)


def test_the_area_is_that_under_the_roc_curve_with_ties():
    present, absent = np.random.default_rng(0).integers([[2], [0]], 6, (2, 40))
    expected = roc_auc_score(np.repeat([1, 0], 40), np.concatenate([present, absent]))
    assert share_beaten(present, absent).mean() == pytest.approx(expected)
