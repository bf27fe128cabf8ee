"""A reader's formula is read rightly, in made-up worlds whose slopes are known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from vizattn_chapters.shared import checks, comparisons
from vizattn_core.analysis.formulas import coefficients, curve, effect
from vizattn_core.analysis.regression import fit_gain
from vizattn_core.errors import VizattnError


@pytest.fixture
def table():
    """The gain depends on similarity alone, and similarity comes along with difficulty."""
    rng = np.random.default_rng(0)
    difficulty = rng.uniform(0.1, 0.9, 30)
    similarity = 0.5 + 0.3 * difficulty + rng.normal(0, 0.03, 30)
    gain = 1 - similarity + rng.normal(0, 0.01, 30)
    size = rng.choice([2, 4, 9, 50], 30)
    return pd.DataFrame(
        {"difficulty": difficulty, "similarity": similarity, "size": size, "delta_in": gain}
    )


@pytest.mark.parametrize(("name", "term"), [("difficulty",) * 2, ("size", "np.log2(size)")])
def test_a_plain_formula_is_the_thesiss_regression(table, name, term):
    fit, plain = smf.ols(f"delta_in ~ {term}", table).fit(), fit_gain(table, name)
    found, expected = (comparisons.statistics({name: one}) for one in (fit, plain))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-8)
    line = curve(fit, name)
    x = np.log2(line[name]) if name == "size" else line[name]
    np.testing.assert_allclose(line[["value", "low", "high"]].T, plain.band(x))


def test_a_covariate_takes_back_the_credit(table):
    assert effect(smf.ols("delta_in ~ difficulty", table).fit(), "difficulty").slope_high < 0
    fit = smf.ols("delta_in ~ similarity + difficulty", table).fit(cov_type="HC3")
    found = effect(fit, "difficulty")
    assert found.slope_low < 0 < found.slope_high
    assert (found.held, found.straight) == (("similarity",), True)
    assert [found.slope_low, found.slope_high] == pytest.approx(
        fit.conf_int().loc["difficulty"].tolist()
    )
    np.testing.assert_allclose(coefficients(fit)[["low", "high"]], fit.conf_int())


def test_curves_and_interactions_give_the_mean_slope(table):
    fit = smf.ols("delta_in ~ difficulty * similarity + I(difficulty ** 2)", table).fit()
    b, means = fit.params, table.mean()
    by_hand = b["difficulty"] + b["difficulty:similarity"] * means.similarity
    by_hand += 2 * b["I(difficulty ** 2)"] * means.difficulty
    found = effect(fit, "difficulty")
    assert found.slope == pytest.approx(by_hand, abs=1e-5) and not found.straight
    spline = smf.ols("delta_in ~ bs(similarity, df=4)", table).fit()
    assert effect(spline, "similarity").slope == pytest.approx(-1, abs=0.1)
    assert len(curve(spline, "similarity")) == 40


@pytest.mark.filterwarnings("ignore:.*rank-deficient")
def test_terms_that_cannot_be_told_apart_have_no_slope(table):
    table = table.assign(base_in=1 - table.difficulty, size=10)
    mimicked = smf.ols("delta_in ~ difficulty + base_in", table).fit()
    assert np.isnan(effect(mimicked, "difficulty").slope)
    constant = smf.ols("delta_in ~ difficulty + size", table).fit()
    assert effect(constant, "difficulty").slope == pytest.approx(
        fit_gain(table, "difficulty").slope
    )
    assert coefficients(constant).estimate.isna().tolist() == [True, False, True]


def test_rows_with_a_missing_value_are_left_out(table):
    table.loc[[0, 7], "similarity"] = np.nan
    table.index = [0, 1] * 15  # as `pd.concat` leaves it
    fit = smf.ols("delta_in ~ difficulty + similarity", table).fit()
    found = effect(fit, "difficulty")
    assert (found.n, found.slope) == (28, pytest.approx(fit.params["difficulty"]))


def test_mistakes_name_their_fix(table):
    with pytest.raises(VizattnError, match=r"not as C\(size\)"):
        effect(smf.ols("delta_in ~ C(size)", table).fit(), "size")
    with pytest.raises(VizattnError, match="only linear fits"):  # its slope is in log odds
        effect(smf.logit("delta_in ~ difficulty", table).fit(disp=False), "difficulty")
    with pytest.raises(VizattnError, match=r"\.fit\(\)"):
        effect(smf.ols("delta_in ~ size", table), "size")


def test_leads_are_paired_and_noise_names_no_winner():
    rng = np.random.default_rng(0)
    runs = pd.MultiIndex.from_product([[1, 2, 3], range(8)], names=["rate", "set"]).to_frame(False)
    winners = 0
    for _ in range(40):
        noise = 10 * runs["set"] + rng.normal(0, 0.1, 24)  # sets differ far more than rates do
        winners += (checks.leads(runs.assign(loss=noise), "loss", "rate", "set").low[1:] > 0).all()
    assert winners <= 2
    found = checks.leads(runs.assign(loss=noise + runs.rate), "loss", "rate", "set", lowest=True)
    assert found.rate.tolist() == [1, 2, 3] and (found.low[1:] > 0).all()
    assert found.lead.tolist() == pytest.approx([0, 1, 2], abs=0.15)


def test_a_gains_interval_is_that_of_a_paired_t_test():
    from scipy import stats

    labels, before, after = np.random.default_rng(0).integers(3, size=(3, 200))
    inside = labels < 2
    right = [1.0 * (answers == labels)[inside] for answers in (after, before)]
    found = checks.gain_intervals([[0, 1]], labels, before, [after])
    assert found.iloc[0].tolist() == pytest.approx(stats.ttest_rel(*right).confidence_interval())


@pytest.mark.parametrize(
    "part",
    ["zscore(x)", "I(x - x.mean())", "x.rank()", "zscore(x) + I(zscore(x) ** 2)", "x + w.rank()"],
)
def test_parts_that_depend_on_the_whole_table(part):
    from scipy.stats import zscore  # noqa: F401 (the formula uses it)

    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.random(60), "w": rng.random(60)})
    rows["y"] = 0.3 * rows.x + rng.normal(0, 0.01, 60)
    fit = smf.ols(f"y ~ {part}", rows).fit()
    per_unit = np.polyfit(rows.x, fit.model.exog[:, 1], 1)[0]
    found, line = effect(fit, "x"), curve(fit, "x")
    assert found.slope == pytest.approx(fit.params.iloc[1] * per_unit, rel=1e-4)
    assert [found.slope_low, found.slope_high] == pytest.approx(
        list(fit.conf_int().iloc[1] * per_unit), rel=1e-4
    )
    assert np.polyfit(line.x, line.value, 1)[0] == pytest.approx(0.3, abs=0.02)
