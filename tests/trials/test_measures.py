"""A measure counts what it says it counts."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtri
from statsmodels.stats.proportion import proportion_confint

from vizattn_core import VizattnError
from vizattn_core.measures import accuracy, agreement, detection, share_beaten


def interval(table, **options):
    return tuple(accuracy(table, **options).loc[0, ["low", "high"]])


def answers(count=8, **columns):
    table = {"file": [f"img/{n}.png" for n in range(count)], "answer": "a", "correct": True}
    return pd.DataFrame(table | columns)


@pytest.mark.parametrize("right", [0, 1, 13, 24])
def test_independent_trials_get_wilsons_interval_and_showing_them_again_earns_nothing(right):
    table = answers(24, correct=np.arange(24) < right)
    wilson = pytest.approx(proportion_confint(right, 24, method="wilson"))
    again = pd.concat([table] * 10)
    assert interval(table[["correct"]]) == wilson and interval(table) == wilson
    assert interval(again) == wilson
    assert interval(again.assign(photo=again.file, file=range(240))) == wilson
    each = proportion_confint(10 * right, 240, method="wilson")
    assert interval(again, unit="trial") == pytest.approx(each)


@pytest.mark.parametrize(
    ("unit", "units", "sizes", "mean", "spread"),
    [
        ("participant", 6, (100, 100), 1, 0.8),
        ("participant", 6, (40, 160), 1, 0.6),
        ("participant", 30, (40, 40), 2, 1),
        ("photo", 40, (1, 8), 1, 2),
    ],
)
def test_the_interval_covers_the_truth_95_times_in_100(unit, units, sizes, mean, spread):
    rng, studies = np.random.default_rng(0), 1500
    truth = expit(mean + spread * ndtri((np.arange(10_000) + 0.5) / 10_000)).mean()
    owner = np.repeat(
        np.arange(studies * units), rng.integers(sizes[0], sizes[1] + 1, studies * units)
    )
    correct = rng.random(len(owner)) < expit(rng.normal(mean, spread, studies * units))[owner]
    table = pd.DataFrame({"study": owner // units, unit: owner % units, "correct": correct})
    found = accuracy(table, by="study")
    assert 0.93 <= ((found.low <= truth) & (truth <= found.high)).mean() <= 0.97


def test_six_people_are_not_1200_trials():
    correct = np.concatenate([np.arange(200) < right for right in (110, 190, 120, 180, 130, 170)])
    table = pd.DataFrame({"participant": np.repeat(range(6), 200), "correct": correct})
    assert interval(table) == pytest.approx((0.57, 0.93), abs=0.06)
    assert interval(table.assign(correct=True)) == pytest.approx((0.995, 1), abs=0.001)
    assert interval(table.assign(correct=False)) == pytest.approx((0, 0.005), abs=0.001)


@pytest.mark.parametrize(
    "measure", [accuracy, detection, lambda t, **options: agreement(t, t, "row", **options)]
)
def test_each_row_says_its_unit(measure):
    table = answers(participant=[*"aabbcccc"], room=[1] * 4 + [2] * 4, answer=1, present=1)
    table["row"] = range(8)
    assert list(measure(table, by="room").unit) == ["participant", "file"]
    assert list(measure(table.assign(photo="x"), by="room").unit) == ["participant", "photo"]
    assert list(measure(table.drop(columns="file"), by="room").unit) == ["participant", "trial"]
    assert list(measure(table, unit="room").unit) == ["room"]
    with pytest.raises(VizattnError, match="Did you mean 'participant'"):
        measure(table, unit="participants")
    with pytest.raises(VizattnError, match="participant is empty in 1 row"):
        measure(table.assign(participant=[None, *"abbcccc"]))


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_trials_with_no_value_in_by_get_a_row(dtype):
    table = answers(4, cue=pd.Series(["b", None, "a", None], dtype=dtype), correct=[1, 0, 1, 0])
    found = accuracy(table.set_axis([0, 0, 1, 1]), by=["cue", "answer"])
    assert list(found.cue[:2]) == ["a", "b"] and pd.isna(found.cue[2])
    assert list(found.trials) == [1, 1, 2] and list(found.accuracy) == [1, 1, 0]


def test_what_cannot_be_measured_is_refused():
    with pytest.raises(VizattnError, match="column unit of its own"):
        accuracy(answers(unit="cm"), by="unit")
    with pytest.raises(VizattnError, match="no trials"):
        accuracy(answers()[:0])
    with pytest.raises(VizattnError, match="present is neither"):
        detection(answers(2, answer=1, present=[1, None]))
    with pytest.raises(VizattnError, match="evidence is not a number"):
        detection(answers(2, answer=1, present=[1, 0], evidence=["1", "high"]))


def test_a_missed_trial_is_wrong_and_is_counted():
    table = answers(5, answer=["a", None, "a", "a", None], correct=[1, 0, None, 1, 1])
    found = accuracy(table.assign(missed=[0, 0, 0, 1, 0])).iloc[0]
    assert (found.trials, found.accuracy, found.missed) == (5, 0.4, 3)


def test_a_missed_trial_and_missing_evidence_are_left_out_of_detection_and_counted():
    table = pd.DataFrame(
        {
            "present": [1, 1, 1, 1, 1, 0, 0, 0, 0],
            "answer": [1, 1, 0, None, 1, 0, 0, 1, ""],
            "missed": [0, 0, 0, 0, 1, 0, 0, 0, 0],
            "evidence": [3, None, 0, 9, 9, 1, None, -1, 9],
        }
    )
    found = detection(table).iloc[0]
    assert (found.trials, found.missed, found.hits, found.false_alarms) == (9, 3, 2 / 3, 1 / 3)
    assert found.d_prime == pytest.approx(2 * ndtri(2 / 3))
    assert (found.auc, found.auc_trials) == (0.75, 4)
    assert detection(table.assign(answer=None)).loc[0, ["d_prime", "auc"]].isna().all()
    beaten = share_beaten(np.array([1, np.nan]), np.array([0, np.nan]))
    np.testing.assert_array_equal(beaten, [1, np.nan])


@pytest.mark.parametrize(("present", "absent"), [(70, 10), (10, 70), (1, 500), (5, 5)])
@pytest.mark.parametrize("answer", [True, False])
def test_one_answer_for_everything_has_no_sensitivity(present, absent, answer):
    found = detection(pd.DataFrame({"present": [1] * present + [0] * absent, "answer": answer}))
    assert found.d_prime[0] == 0 and (found.criterion[0] < 0) == answer


def test_a_perfect_rate_moves_by_half_a_trial_and_never_past_the_other():
    table = pd.DataFrame({"present": [1] * 70 + [0] * 10})
    perfect = detection(table.assign(answer=table.present)).d_prime[0]
    assert perfect == pytest.approx(ndtri(69.5 / 70) - ndtri(0.5 / 10))
    assert detection(table.assign(answer=table.index > 0)).d_prime[0] <= 0


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([1, 2, 1, 2], [None, 2.0, 1.0, 2.0]),
        ([1, 2, 1, 2], ["", "2.0", "1", " 2"]),
        ([None, "cat", "dog", "cat"], [None, "Cat", "dog", "cat"]),
        ([True, False, True, False], [None, "no", "YES", "n"]),
        ([None, False, True, False], [None, 0, 1, 0]),
        ([1, 0, 1, 0], [None, "no", "yes", "no"]),
    ],
)
def test_a_missing_answer_equals_none_and_spoils_no_other(one, other):
    found = agreement(answers(4, answer=one), answers(4, answer=other, correct=[None, 1, 1, 1]))
    assert list(found.loc[0, ["same_answer", "accuracy_second", "missed"]]) == [0.75, 0.75, 1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["img/0.png", "img/1.png"], ["img\\1.png", "./img/0.png"]),
        ([1, 2], ["2", "1"]),
        (["1", "2"], [2.0, 1.0]),
    ],
)
def test_trials_match_however_their_keys_were_typed(one, other):
    found = agreement(answers(file=one, answer=[*"ab"]), answers(file=other, answer=[*"ba"]))
    assert (found.trials[0], found.same_answer[0]) == (2, 1)


def test_trials_with_no_match_are_counted_and_a_trial_shown_twice_is_kept():
    model, person = answers(side=[*"llllrrrr"])[:6], answers().iloc[[3, 3, 4, 5, 6, 7]]
    found = agreement(model, person, by="side")
    assert list(found.side) == ["l", "r"] and list(found.trials) == [2, 2]
    assert (found.unmatched_first[0], found.unmatched_second[0]) == (3, 2)


def test_a_match_that_could_be_wrong_is_refused():
    valid, invalid = answers(cue_place=0), answers(cue_place=1)
    both = pd.concat([valid, invalid])
    with pytest.raises(VizattnError, match="repeats values of file"):
        agreement(answers(file=["a/b", "a\\b"]), answers())
    with pytest.raises(VizattnError, match="Add cue_place to on"):
        agreement(valid, both)
    with pytest.raises(VizattnError, match="no file to match on in 1 row"):
        agreement(answers(file=["a", None]), answers(file=["a", None]))
    assert agreement(valid, both, on=["file", "cue_place"]).unmatched_second[0] == 8
    assert list(agreement(valid, both, by="cue_place").trials) == [8, 8]
