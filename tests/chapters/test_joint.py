import numpy as np
import pandas as pd
import pytest

from vizattn_chapters.joint import prediction
from vizattn_chapters.joint.figures import in_steps
from vizattn_chapters.joint.prediction import GainModel, held_out, leave_one_out
from vizattn_chapters.shared.designs import spanning_sets
from vizattn_core import Categories, NotApplicableError, VizattnError

MAIN_EFFECTS = "difficulty + np.log2(size) + similarity"
INTERACTIONS = f"({MAIN_EFFECTS}) ** 2"
TRUTH = np.array([0.3, 0.06, -0.05, -0.04, -0.01, 0.015, 0])


def simulated(coefficients, n=2000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"difficulty": rng.uniform(0.2, 0.8, n), "size": 2 ** rng.integers(1, 6, n)}
        | {"similarity": rng.uniform(0.4, 0.8, n), "half": np.arange(n) % 2, "set": range(n)}
    )
    steps = np.array([10 * table.difficulty, np.log2(table["size"]), 10 * table.similarity])
    d, n, s = steps - steps.mean(1, keepdims=True)
    gain = coefficients @ np.array([d**0, d, n, s, d * n, d * s, n * s])
    return table.assign(delta_in=rng.normal(gain, np.sqrt(1e-4 + 0.01 / table["size"])))


def test_the_model_recovers_known_coefficients_and_noise():
    model = GainModel(simulated(TRUTH), INTERACTIONS)
    assert in_steps(model)["coefficients"] == pytest.approx(TRUTH, abs=0.002)
    assert in_steps(model)["noise"][1] == pytest.approx(0.01, rel=0.15)


def test_the_sliders_model_says_when_it_is_not_the_formulas():
    table = simulated(TRUTH, 50)
    formulas = (INTERACTIONS, MAIN_EFFECTS, "I(difficulty**2)")
    assert [in_steps(GainModel(table, terms))["exact"] for terms in formulas] == [
        True,
        True,
        False,
    ]


def test_a_set_is_expected_from_the_others_alone():
    table = simulated(TRUTH, 30)
    table.loc[7, "delta_in"] += 0.5
    found = leave_one_out(table, MAIN_EFFECTS)
    others = GainModel(table.drop(7), MAIN_EFFECTS)
    assert found.expected[7] == pytest.approx(others.predict(table).predicted[7])
    assert found.unexpected[7] and found.unexpected.sum() <= 3
    for count in (1, 9):
        assert leave_one_out(table[:count], MAIN_EFFECTS).expected.isna().all()


def test_intervals_cover_small_and_large_sets_alike():
    table = simulated(TRUTH)
    covered = held_out(table, INTERACTIONS, "half").covered
    assert covered.groupby(table["size"]).mean().between(0.9, 0.99).all()
    found = prediction.tested(table, INTERACTIONS)
    coverage = [found[f"coverage_{percent}"] for percent in (50, 80, 95)]
    assert coverage == pytest.approx([0.5, 0.8, 0.95], abs=0.03)
    assert found["rmse"] < prediction.tested(table, MAIN_EFFECTS)["rmse"]


def test_nothing_is_predicted_where_there_is_no_effect():
    assert abs(prediction.tested(simulated(0 * TRUTH), INTERACTIONS)["r2"]) < 0.02


def test_a_half_is_predicted_without_seeing_it():
    table = simulated(TRUTH)
    unlike = table.assign(delta_in=table.delta_in + 0.5 * table.half)
    assert held_out(unlike, INTERACTIONS, "half").covered.mean() < 0.01


def test_a_mistyped_formula_or_a_missing_value_is_refused():
    table = simulated(TRUTH, 30)
    with pytest.raises(VizattnError, match="dificulty"):
        GainModel(table, "dificulty")
    with pytest.raises(VizattnError, match="missing"):
        GainModel(table.assign(similarity=table.similarity.shift()), MAIN_EFFECTS)


def made_up(count, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.random((5, 16))[np.arange(count) % 5]
    ids = tuple(f"kind {number}" for number in range(count))
    return Categories(ids, rng.random(count), centres**3 + 0.2 * rng.random((count, 16)))


def test_joint_sets_span_all_three_and_halves_share_no_category():
    categories = made_up(200)
    sets = spanning_sets(categories, 240, 0)
    assert len({one.members for one in sets}) == 240
    halves = [{m for one in sets if one.repeat == half for m in one.members} for half in (0, 1)]
    assert not halves[0] & halves[1]
    sizes = [len(one.members) for one in sets]
    difficulty = [categories.difficulty(one.members) for one in sets]
    similarity = [categories.mean_similarity(one.members) for one in sets]
    assert min(sizes) == 2 and max(sizes) > 25
    assert np.ptp(difficulty) > 0.7 and np.ptp(similarity) > 0.4
    assert abs(np.corrcoef(difficulty, similarity)[0, 1]) < 0.3


def test_few_categories_give_the_sets_that_they_can():
    assert 16 <= len(spanning_sets(made_up(8), 40, 0)) <= 22
    with pytest.raises(NotApplicableError, match="at least 8 categories"):
        spanning_sets(made_up(7), 40, 0)
