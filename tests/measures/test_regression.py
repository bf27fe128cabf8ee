import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from vizattn_core import regress

# Table 3 as recomputed from the published runs: n, ρ, τb, β0, β1, R².
TABLE_3 = {
    "difficulty": (25, 0.955, 0.847, 0.037, 0.302, 0.914),
    "size": (20, -0.972, -0.908, 0.394, -0.043, 0.936),
    "similarity": (40, -0.510, -0.369, 0.209, -0.112, 0.364),
}


@pytest.mark.parametrize("family", TABLE_3)
def test_the_published_runs_give_table_3(thesis_results, family):
    runs = pd.read_csv(thesis_results / "networks.csv").query("family == @family")
    runs["difficulty"] = 1 - runs.base_in
    x = np.log2(runs["size"]) if family == "size" else runs[family]
    fit = regress(x, runs.attn_in - runs.base_in)
    found = (fit.n, fit.rho, fit.tau, fit.intercept, fit.slope, fit.r2)
    assert found == pytest.approx(TABLE_3[family], abs=5.1e-4)


def test_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    x = rng.random(20)
    y = 0.3 * x + rng.normal(0, 0.2, 20)
    fit, reference = regress(x, y), sm.OLS(y, sm.add_constant(x)).fit()
    bounds = [[fit.intercept_low, fit.intercept_high], [fit.slope_low, fit.slope_high]]
    np.testing.assert_allclose(bounds, reference.conf_int())
    assert (fit.slope_p, fit.r2) == pytest.approx((reference.pvalues[1], reference.rsquared))
    band = reference.get_prediction(sm.add_constant([-1.0, 0.5, 2])).conf_int()
    np.testing.assert_allclose(np.transpose(fit.band([-1, 0.5, 2])[1:]), band)


def test_intervals_cover_no_effect_about_95_times_in_100():
    rng = np.random.default_rng(0)
    fits = [regress(*rng.normal(size=(2, 25))) for _ in range(300)]
    for name in ("rho", "tau", "slope"):
        covered = [getattr(f, f"{name}_low") < 0 < getattr(f, f"{name}_high") for f in fits]
        assert 0.91 < np.mean(covered) < 0.99


def test_what_the_data_cannot_give_is_missing():
    assert np.isnan(regress([1, 1, 1], [1, 2, 3]).slope)
    two = regress([1, 2, np.nan], [1, 2, 3])
    assert two.n == 2 and np.isnan(two.slope)
    flat = regress([1, 2, 3], [0, 0, 0])
    assert flat.slope == 0 and np.isnan(flat.rho)


def test_a_perfect_order_of_a_few_may_be_chance():
    """Four points fall in order, one way or the other, once in 12 times."""
    four, ten = regress(range(4), range(4, 0, -1)), regress(range(10), range(10))
    assert four.rho_low == -1 and four.rho_high > 0
    assert 0.5 < ten.tau_low < ten.rho_low < 0.99 and ten.rho_high == 1
