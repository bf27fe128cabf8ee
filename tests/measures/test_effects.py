"""Intervals, paired differences and slopes, on simulated participants and photos."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr, ndtri

from vizattn_core import VizattnError, measures

ITEMS = np.array([2, 4, 9])


def design(units, trials):
    """Each unit has `trials` with the target and as many without, in each condition."""
    levels = [range(units), ["neutral", "valid"], ITEMS, [True, False], range(trials)]
    names = ["unit", "cue", "items", "present", "repeat"]
    return pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)


def answered(table, evidence, threshold=0.0):
    answer = evidence > threshold
    return table.assign(evidence=evidence, answer=answer, correct=answer == table.present)


def people(rng, table):
    """d′ is 1.5 less 0.05 an item, a valid cue adds 0.4, and everyone differs in all of those."""
    own = rng.normal(size=(table.unit.max() + 1, 4))[table.unit].T * [[0.4], [0.03], [0.25], [0.25]]
    d_prime = (
        1.5 + own[0] + (own[1] - 0.05) * table["items"] + (0.4 + own[2]) * (table.cue == "valid")
    )
    evidence = d_prime * (table.present - 0.5) + own[3] + rng.normal(size=len(table))
    times = 0.5 + own[3] / 5 + (0.03 + own[1] / 3) * table["items"] + rng.normal(0, 0.1, len(table))
    return answered(table, evidence).rename(columns={"unit": "participant"}).assign(rt=times)


def photos(rng, table):
    """Each photo has a lasting part in the evidence, with a variance of a half."""
    table = table.assign(photo=2 * table.unit + table.present)
    own = rng.normal(0, 0.5**0.5, table.photo.max() + 1)[table.photo]
    d_prime = 1.5 - 0.05 * table["items"] + 0.4 * (table.cue == "valid")
    evidence = d_prime * (table.present - 0.5) + own + rng.normal(0, 0.5**0.5, len(table))
    return answered(table, evidence).drop(columns="unit")


@pytest.fixture(scope="module")
def six():
    return people(np.random.default_rng(0), design(6, 20))


def bounds(row, name):
    return row[[name, "low", "high"]].to_numpy(float).ravel()


def own_values(table, measure, by):
    if measure in ("d_prime", "auc", "criterion"):
        return measures.detection(table, ["participant", by]).set_index(["participant", by])[
            measure
        ]
    return table.groupby(["participant", by])[measure.replace("accuracy", "correct")].mean()


@pytest.mark.parametrize("measure", ["accuracy", "d_prime", "auc", "criterion", "rt"])
def test_compare_and_slope_are_t_tests_on_the_participants_own_values(six, measure):
    own = own_values(six, measure, "cue").unstack()
    test = stats.ttest_rel(own.valid, own.neutral)
    found = measures.compare(six, measure, "cue", baseline="neutral")
    assert found[["cue", "baseline", "unit", "units"]].to_numpy().tolist() == [
        ["valid", "neutral", "participant", 6]
    ]
    expected = [(own.valid - own.neutral).mean(), *test.confidence_interval()]
    assert bounds(found, "difference") == pytest.approx(expected)

    slopes = np.polyfit(ITEMS, own_values(six, measure, "items").unstack().T, 1)[0]
    expected = [slopes.mean(), *stats.ttest_1samp(slopes, 0).confidence_interval()]
    assert bounds(measures.slope(six, measure, over="items"), "slope") == pytest.approx(expected)


def test_two_groups_of_participants_get_the_unpaired_test(six):
    table = six[(six.participant < 2) == (six.cue == "valid")]
    own = table.groupby(["cue", "participant"]).rt.mean()
    test = stats.ttest_ind(own["valid"], own["neutral"], equal_var=False)
    found = measures.compare(table, "rt", "cue", "neutral")
    assert bounds(found, "difference")[1:] == pytest.approx(test.confidence_interval())


def test_an_exact_tie_is_no_difference():
    rows = [(name, n, n < 32) for name in "ab" for n in range(40)]
    table = pd.DataFrame(rows, columns=["cue", "file", "correct"])
    found = measures.compare(table, "accuracy", "cue").iloc[0]
    assert found.low <= found.difference == 0 <= found.high


def test_one_name_in_two_groups_does_not_make_them_a_pair():
    table = pd.DataFrame({"participant": list("abcddefg"), "group": list("AAAABBBB"), "rt": 1.0})
    with pytest.raises(VizattnError, match="Only 1 of 7"):
        measures.compare(table, "rt", "group")


def test_people_who_lean_different_ways_keep_their_d_prime():
    table, rng = design(12, 50).rename(columns={"unit": "participant"}), np.random.default_rng(0)
    evidence = 2.5 * (table.present - 0.5) + rng.normal(size=len(table))
    table = answered(table, evidence, np.linspace(-1, 1, 12)[table.participant])
    found = measures.summary(table, "d_prime").iloc[0]
    assert found.low < 2.5 < found.high


def test_each_observer_of_a_sweep_is_set_against_the_people():
    crowd = hard_and_easy(np.random.default_rng(0), 5, np.linspace(-1, 1, 40))
    models = crowd[crowd.participant < 2].rename(columns={"participant": "seed"})
    found = measures.agreement(models, crowd, by="seed")
    alone = [measures.agreement(one, crowd).kappa[0] for _, one in models.groupby("seed")]
    assert found.kappa.tolist() == alone and alone[0] != alone[1]


def test_photos_are_paired_and_showing_them_again_earns_nothing():
    table = photos(np.random.default_rng(1), design(30, 1))
    own = table.groupby(["photo", "cue"]).correct.mean().unstack()
    found = measures.compare(table, "accuracy", "cue", "neutral")
    expected = stats.ttest_rel(own.valid, own.neutral).confidence_interval()
    assert found.unit[0] == "photo" and bounds(found, "difference")[1:] == pytest.approx(expected)
    thrice = pd.concat([table] * 3)
    for call in (
        lambda t: measures.detection(t).filter(regex="_low|_high"),
        lambda t: measures.compare(t, "d_prime", "cue")[["low", "high"]],
        lambda t: measures.slope(t, "auc", "items")[["low", "high"]],
    ):
        pd.testing.assert_frame_equal(call(table), call(thrice))


def intervals(table):
    """Every kind of interval that there is, as (value, low, high)."""
    cell = table[(table["items"] == 4) & (table.cue == "neutral")]
    found = measures.detection(cell).iloc[0]
    names = [name.removesuffix("_low") for name in found.index if name.endswith("_low")]
    found = {name: found[[name, f"{name}_low", f"{name}_high"]].tolist() for name in names}
    found["compare"] = bounds(
        measures.compare(table[table["items"] == 4], "d_prime", "cue"), "difference"
    )
    found["slope"] = bounds(
        measures.slope(table[table.cue == "neutral"], "d_prime", "items"), "slope"
    )
    return found


def coverage(simulate, truth, runs):
    found = [simulate() for _ in range(runs)]
    return {
        name: np.mean([one[name][1] <= value <= one[name][2] for one in found])
        for name, value in truth.items()
    }


def assert_covers(covered, runs):
    """Each lies from 93% to 97%, but for the luck of so few runs, and so does their mean."""
    luck = 2.5 * np.sqrt(0.05 * 0.95 / runs)
    assert all(0.93 - luck / 2 <= share <= 0.97 + luck / 2 for share in covered.values()), covered
    assert 0.93 <= np.mean(list(covered.values())) <= 0.97, covered


RUNS = 300


@pytest.mark.slow
@pytest.mark.parametrize("count", [6, 30])
def test_intervals_cover_the_truth_for_participants_who_differ(count):
    rng, table = np.random.default_rng(count), design(count, 40)
    table = table[(table["items"] == 4) | (table.cue == "neutral")]
    truth = {"d_prime": 1.3, "criterion": 0, "auc": ndtr(1.3 / np.sqrt(2 + 0.4**2 + 0.12**2))}
    truth |= {"compare": 0.4, "slope": -0.05}
    assert_covers(coverage(lambda: intervals(people(rng, table)), truth, RUNS), RUNS)


@pytest.mark.slow
def test_intervals_cover_the_truth_for_photos_that_repeat():
    rng, table = np.random.default_rng(2), design(40, 3)
    truth = {"d_prime": 1.3, "criterion": 0, "auc": ndtr(1.3 / 2**0.5), "compare": 0.4}
    truth["slope"] = -0.05
    assert_covers(coverage(lambda: intervals(photos(rng, table)), truth, RUNS), RUNS)


def hard_and_easy(rng, count, hardness):
    """Everyone fails more on the hard trials, some more than others, and they differ in skill."""
    skill, care = rng.normal(0.7, 0.3, (count, 1)), rng.normal(0.7, 0.15, (count, 1))
    right = (skill - care * hardness + rng.normal(size=(count, len(hardness))) > 0).ravel()
    person, trial = np.indices((count, len(hardness))).reshape(2, -1)
    return pd.DataFrame({"participant": person, "file": trial, "answer": right, "correct": right})


@pytest.mark.slow
@pytest.mark.parametrize("count", [6, 30])
def test_kappas_intervals_cover_the_truth(count):
    rng = np.random.default_rng(count)
    hardness = ndtri((np.arange(200) + 0.5) / 200)
    model = hard_and_easy(rng, 1, hardness).drop(columns="participant")

    def simulate(count=count):
        found = measures.agreement(model, hard_and_easy(rng, count, hardness)).iloc[0]
        return {n: found[[n, f"{n}_low", f"{n}_high"]].tolist() for n in ("kappa", "kappa_people")}

    truth = {name: value for name, (value, *_) in simulate(4000).items()}
    assert_covers(coverage(simulate, truth, RUNS), RUNS)


def test_agreement_among_two_people_is_their_kappa():
    two = hard_and_easy(np.random.default_rng(0), 2, np.linspace(-2, 2, 400))
    first, second = (rows.drop(columns="participant") for _, rows in two.groupby("participant"))
    among, between = measures.agreement(first, two), measures.agreement(first, second)
    assert among.kappa_people[0] == pytest.approx(between.kappa[0], abs=0.02)
    assert between.kappa_low[0] > 0 and "kappa_people" not in between


def test_a_perfect_observer_still_has_an_interval():
    table = design(1, 10).query("items == 2 and cue == 'valid'")
    found = measures.detection(answered(table, table.present - 0.5)).iloc[0]
    assert found.d_prime_low < found.d_prime - 0.5 and 0.6 < found.auc_low < 0.9
    assert found.auc == found.auc_high == 1


def test_missed_trials_are_wrong_for_accuracy_and_left_out_of_the_rest(six):
    missed = (six.repeat == 0) & (six.cue == "valid")
    table = six.assign(answer=six.answer.astype("boolean").mask(missed), missed=missed)
    table = table.assign(rt=table.rt.mask(missed), correct=table.correct & ~missed)
    for measure in ("d_prime", "rt", "accuracy"):
        found, without = (measures.compare(t, measure, "cue") for t in (table, six[~missed]))
        assert found.missed[0] == missed.sum()
        is_same = found.difference[0] == pytest.approx(without.difference[0])
        assert is_same == (measure != "accuracy")


def test_reaction_times_can_be_set_against_evidence(six):
    table = six.assign(rt=six.participant - 0.1 * six.evidence)
    assert bounds(measures.slope(table, "rt", over="evidence"), "slope") == pytest.approx(
        [-0.1] * 3
    )


def test_a_summary_is_the_measures_own_estimate(six):
    found, table = measures.summary(six, "d_prime", "cue"), measures.detection(six, "cue")
    assert found.high.tolist() == table.d_prime_high.tolist()
    own = six.groupby("participant").rt.mean()
    assert bounds(measures.summary(six, "rt"), "estimate") == pytest.approx(measures.mean(own))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: measures.compare(t, "dprime", "cue"), "Did you mean 'd_prime'"),
        (lambda t: measures.compare(t, "rt", "cue", "none"), "baseline 'none'.*neutral, valid"),
        (lambda t: measures.compare(t, "rt", "cue", by="cue"), "cannot also be by"),
        (lambda t: measures.compare(t.assign(cue=t.cue.mask(t.index == 3)), "rt", "cue"), "row 3"),
        (lambda t: measures.slope(t, "rt", over="cue"), "cue is not a number"),
    ],
)
def test_mistakes_are_named(six, call, words):
    with pytest.raises(VizattnError, match=words):
        call(six)
