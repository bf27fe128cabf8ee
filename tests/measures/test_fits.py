"""A reader's formula is read rightly, in made-up worlds whose slopes are known."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.stats import zscore  # noqa: F401 (formulas use it)

from vizattn_core import VizattnError, measures, regress
from vizattn_core.measures import Fit


def fitted(formula, table):
    return Fit.of(smf.ols(formula, table).fit())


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
    scale = np.log2 if name == "size" else np.asarray
    fit, plain = fitted(f"delta_in ~ {term}", table), regress(scale(table[name]), table.delta_in)
    assert asdict(fit.line(name)) == pytest.approx(asdict(plain))
    line = fit.curve(name)
    np.testing.assert_allclose(line[["value", "low", "high"]].T, plain.band(scale(line[name])))


def test_a_covariate_takes_back_the_credit(table):
    assert fitted("delta_in ~ difficulty", table).slope("difficulty").high < 0
    results = smf.ols("delta_in ~ similarity + difficulty", table).fit(cov_type="HC3")
    fit = Fit.of(results)
    _, low, high = fit.slope("difficulty")
    assert low < 0 < high
    assert fit.columns == ["similarity", "difficulty"] and fit.is_straight("difficulty")
    assert [low, high] == pytest.approx(results.conf_int().loc["difficulty"].tolist())
    np.testing.assert_allclose(fit.coefficients()[["low", "high"]], results.conf_int())


def test_curves_and_interactions_give_the_mean_slope(table):
    results = smf.ols("delta_in ~ difficulty * similarity + I(difficulty ** 2)", table).fit()
    fit, b, means = Fit.of(results), results.params, table.mean()
    by_hand = b["difficulty"] + b["difficulty:similarity"] * means.similarity
    by_hand += 2 * b["I(difficulty ** 2)"] * means.difficulty
    assert fit.slope("difficulty").value == pytest.approx(by_hand, abs=1e-5)
    assert not fit.is_straight("difficulty")
    spline = fitted("delta_in ~ bs(similarity, df=4)", table)
    assert spline.slope("similarity").value == pytest.approx(-1, abs=0.1)
    assert len(spline.curve("similarity", 40).dropna()) == 40


@pytest.mark.filterwarnings("ignore:.*rank-deficient")
def test_terms_that_cannot_be_told_apart_have_no_slope(table):
    table = table.assign(base_in=1 - table.difficulty, size=10)
    assert np.isnan(fitted("delta_in ~ difficulty + base_in", table).slope("difficulty")).all()
    constant = fitted("delta_in ~ difficulty + size", table)
    plain = regress(table.difficulty, table.delta_in)
    assert constant.slope("difficulty").value == pytest.approx(plain.slope)
    assert constant.coefficients().estimate.isna().tolist() == [True, False, True]


def test_two_sets_trained_twice_and_a_step_have_no_slope(table):
    twice = pd.concat([table[:2], table[:2]])
    assert np.isnan(fitted("delta_in ~ difficulty", twice).slope("difficulty")).all()
    assert np.isnan(fitted("delta_in ~ I(difficulty > 0.5)", table).slope("difficulty")).all()


def test_rows_with_a_missing_value_are_left_out(table):
    table.loc[[0, 7], "similarity"] = np.nan
    table.index = [0, 1] * 15  # as `pd.concat` leaves it
    results = smf.ols("delta_in ~ difficulty + similarity", table).fit()
    found = Fit.of(results).line("difficulty")
    assert (found.n, found.slope) == (28, pytest.approx(results.params["difficulty"]))


def test_mistakes_name_their_fix(table):
    with pytest.raises(VizattnError, match=r"not as C\(size\)"):
        fitted("delta_in ~ C(size)", table).slope("size")
    with pytest.raises(VizattnError, match="only linear fits"):  # its slope is in log odds
        Fit.of(smf.logit("delta_in ~ difficulty", table).fit(disp=False))
    with pytest.raises(VizattnError, match=r"\.fit\(\)"):
        Fit.of(smf.ols("delta_in ~ size", table))


@pytest.mark.parametrize(
    "term", ["zscore(x)", "I(x - x.mean())", "x.rank()", "I(x / x.max())", "I(x - x.min())"]
)
def test_a_term_that_depends_on_the_whole_table_gives_no_wrong_slope(table, term):
    results = smf.ols(f"delta_in ~ similarity + {term}", table.assign(x=table.difficulty)).fit()
    fit = Fit.of(results)
    with pytest.raises(VizattnError, match=r"standardize\(x\)"):
        fit.slope("x")
    assert fit.slope("similarity").value == pytest.approx(results.params["similarity"])
    prediction = fit.curve("similarity").value.iloc[0]
    lowest = results.model.data.frame.assign(similarity=table.similarity.min())
    assert prediction == pytest.approx(results.predict(lowest).mean())


def test_a_mean_is_that_of_a_t_test_over_its_units():
    values = np.random.default_rng(0).normal(size=12)
    expected = (values.mean(), *stats.ttest_1samp(values, 0).confidence_interval())
    assert measures.mean([*values, np.nan]) == pytest.approx(expected)
    assert measures.mean(values.repeat(5), np.arange(12).repeat(5)) == pytest.approx(expected)
    assert np.isnan(measures.mean([1.0]).low)


def test_a_bootstrap_sees_the_luck_of_each_kind_of_unit():
    rng = np.random.default_rng(0)
    units = pd.MultiIndex.from_product([range(40), range(40)]).to_frame(False)
    people, photos = rng.normal(size=(2, 40))
    values = people[units[0]] + photos[units[1]]
    found = measures.bootstrap(lambda weights: np.average(values, weights=weights), units)
    error = np.sqrt((people.var() + photos.var()) / 40)
    assert found.value == pytest.approx(values.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_turning_an_estimate_round_swaps_its_bounds():
    assert measures.Estimate(-1, -3, 1).scaled(-1) == (1, -1, 3)
