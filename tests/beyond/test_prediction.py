import numpy as np
import pandas as pd
import pytest
from scipy import stats

from vizattn_chapters.joint.prediction import (
    INTERACTIONS,
    MAIN_EFFECTS,
    GainModel,
    held_out,
    held_out_scores,
    leave_one_out,
)
from vizattn_chapters.shared.effects import by_position, run_effects, thesis_effects

TRUTH = np.array([0.3, 0.06, -0.05, -0.04, -0.01, 0.015, 0])


def simulated(coefficients, n=2000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"difficulty": rng.uniform(0.2, 0.8, n), "size": 2 ** rng.integers(1, 6, n)}
        | {"similarity": rng.uniform(0.4, 0.8, n), "half": np.arange(n) % 2}
    )
    steps = np.array([10 * table.difficulty, np.log2(table["size"]), 10 * table.similarity])
    d, n, s = steps - steps.mean(1, keepdims=True)
    gain = coefficients @ np.array([d**0, d, n, s, d * n, d * s, n * s])
    return table.assign(delta_in=rng.normal(gain, np.sqrt(1e-4 + 0.01 / table["size"])))


def test_the_model_recovers_known_coefficients_and_noise():
    model = GainModel(simulated(TRUTH))
    assert model.in_steps()["coefficients"] == pytest.approx(TRUTH, abs=0.002)
    assert model.noise[1] == pytest.approx(0.01, rel=0.15)


def test_the_sliders_model_says_when_it_is_not_the_formulas():
    table = simulated(TRUTH, 50)
    formulas = (INTERACTIONS, MAIN_EFFECTS, "I(difficulty**2)")
    assert [GainModel(table, terms).in_steps()["exact"] for terms in formulas] == [
        True,
        True,
        False,
    ]


def test_a_set_is_expected_from_the_others_alone():
    table = simulated(TRUTH, 30)
    table.loc[7, "delta_in"] += 0.5
    found = leave_one_out(table)
    others = GainModel(table.drop(7), MAIN_EFFECTS)
    assert found.expected[7] == pytest.approx(others.predict(table).predicted[7])
    assert found.unexpected[7] and found.unexpected.sum() <= 3
    assert leave_one_out(table[:9]).expected.isna().all()


def test_intervals_cover_small_and_large_sets_alike():
    table = simulated(TRUTH)
    assert held_out(table).covered.groupby(table["size"]).mean().between(0.9, 0.99).all()
    scores = held_out_scores(table).set_index("model")
    coverage = scores.loc["with interactions"].filter(like="coverage").tolist()
    assert coverage == pytest.approx([0.5, 0.8, 0.95], abs=0.03)
    assert scores.rmse.idxmin() == "with interactions"


def test_nothing_is_predicted_where_there_is_no_effect():
    assert (held_out_scores(simulated(0 * TRUTH)).r2.abs() < 0.02).all()


def test_a_half_is_predicted_without_seeing_it():
    table = simulated(TRUTH)
    unlike = table.assign(delta_in=table.delta_in + 0.5 * table.half)
    assert held_out(unlike).covered.mean() < 0.01


@pytest.mark.parametrize("slope", [0, 0.06])
def test_a_standardised_slope_is_pearsons_r(slope):
    table = simulated(np.array([0.3, slope, 0, 0, 0, 0, 0]), 40).assign(family="difficulty")
    (found,), truth = (
        run_effects(table).itertuples(),
        stats.pearsonr(table.difficulty, table.delta_in),
    )
    assert found.standardised == pytest.approx(truth.statistic)
    assert (found.low, found.high) == pytest.approx(tuple(truth.confidence_interval()))
    assert (found.low > 0) == bool(slope)


def test_the_printed_slopes_standardise_as_the_published_networks_do(thesis_results):
    from vizattn_chapters.shared.published import load_published

    expected = run_effects(load_published(thesis_results)).standardised.tolist()
    assert thesis_effects().standardised.tolist() == pytest.approx(expected, abs=0.01)


def test_z_is_summed_up_at_the_right_position():
    zs = np.ones((5, 2, 3, 4))
    zs[:, 1, 2] = [0, 0, 4, 4]
    table = by_position(zs).set_index(["row", "column"])
    assert table.loc[1, 2].tolist() == [2, 0, 2, 0.5]
    assert (table.drop((1, 2)).mean_z == 1).all()
    assert by_position(np.ones((5, 7, 4))).column.tolist() == list(range(7))  # tokens
