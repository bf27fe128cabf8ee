"""The computed prose says what the numbers say, whichever way they fall."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from markdown_it import MarkdownIt

from vizattn_chapters.shared import checks, comparisons, statements
from vizattn_chapters.size import rates
from vizattn_core.errors import VizattnError
from vizattn_core.report import plots, prose, web


def experiment(slope, drift=0.0):
    """A difficulty experiment with a known slope, and an effect of a drifting similarity."""
    x, wobble = np.linspace(0.1, 0.8, 8), np.array([1, -1, -1, 1, 1, -1, -1, 1]) / 100
    similarity = 0.5 + drift * x + wobble
    gain = 0.2 + slope * x - (similarity - 0.5)
    return pd.DataFrame({"difficulty": x, "size": 10, "similarity": similarity, "delta_in": gain})


@pytest.mark.parametrize(
    ("slope", "words", "comparison", "verdict"),
    [
        (
            0.6,
            "rises with difficulty: +6.0 points",
            "1.8 to 2.2 times",
            "finds the thesis's direction",
        ),
        (-0.6, "falls with difficulty: −6.0 points", "opposite", "opposite"),
        (0, "shows no clear trend", "neither", "no clear trend"),
    ],
)
def test_words_follow_the_slope(slope, words, comparison, verdict):
    fit = statements.fit_gain(experiment(slope), "difficulty")
    assert words in statements.finding("difficulty", fit)
    assert comparison in statements.beside_thesis("difficulty", fit)
    assert verdict in comparisons.agreement({"difficulty": fit})


@pytest.mark.parametrize(
    ("formula", "words", "verdict"),
    [
        ("delta_in ~ difficulty", "The gain falls with difficulty: −3.0 points", "the opposite"),
        (
            "delta_in ~ difficulty + similarity",
            "With similarity held fixed, the gain shows no",
            "no clear",
        ),
        ("delta_in ~ difficulty + similarity", "leaves open a slope of up to", "no clear"),
        ("delta_in ~ np.sqrt(difficulty)", "of difficulty, on average", "the opposite"),
        (
            "similarity ~ difficulty",
            "The outcome similarity rises with difficulty: +0.030 for",
            "nothing",
        ),
        ("delta_in ~ similarity", "leaves out difficulty", "nothing"),
    ],
)
def test_words_follow_the_readers_formula(formula, words, verdict):
    table = experiment(0, drift=0.3)
    table["delta_in"] += np.array([1, 1, -1, -1, -1, -1, 1, 1]) / 500
    fit = smf.ols(formula, table).fit()
    assert words in statements.finding("difficulty", fit)
    assert f"finds {verdict}" in comparisons.agreement({"difficulty": fit})


def test_the_figure_follows_the_readers_formula():
    table = experiment(0.6, drift=0.3)
    gain = plots.fitted(smf.ols("delta_in ~ difficulty + similarity", table).fit(), x="difficulty")
    printed, _, line, _ = gain.data
    assert np.polyfit(line.x, line.y, 1)[0] == pytest.approx(0.6) and "thesis" in printed.name
    fit = smf.ols("similarity ~ difficulty", table[2:]).fit()
    _, _, points = plots.fitted(fit, x="difficulty", color="delta_in").data
    assert (points.y, points.marker.color) == (
        tuple(table.similarity[2:]),
        tuple(table.delta_in[2:]),
    )
    with pytest.raises(VizattnError, match=r"Did you mean.*delta_in"):
        plots.scatter(table, x="difficulty", y="delta")


def test_a_slope_is_called_steeper_only_if_its_interval_says_so():
    fit = statements.fit_gain(experiment(0.33), "difficulty")
    assert "its interval holds that value" in statements.beside_thesis("difficulty", fit)


def test_a_rate_wins_only_where_its_lead_is_clear():
    def words(losses):
        runs = pd.DataFrame({"learning_rate": [0.01] * 3 + [0.1] * 3, "set": [*"abcabc"]})
        runs["val_loss"] = [1, 2, 3, *losses]
        return rates.choice(
            checks.leads(runs, "val_loss", "learning_rate", "set", lowest=True), 0.01
        )

    assert "clearly ahead" in words([1.1, 2.11, 3.09])
    assert "cannot be told from 0.1" in words([1.3, 1.9, 3.1])


def test_two_sets_claim_nothing():
    fit = smf.ols("delta_in ~ difficulty", experiment(0.6)[:2]).fit()
    assert "too few" in statements.finding("difficulty", fit)
    assert len(plots.fitted(fit, x="difficulty").data[-1].x) == 2


def test_drift_is_reported_and_allowed_for():
    table = experiment(0.6, drift=0.3)
    assert "rises with difficulty" in statements.stillness(table, "difficulty")
    assert "Every set has size 10" in statements.stillness(table, "difficulty")
    assert "+3.0 points" in statements.finding(
        "difficulty", statements.fit_gain(table, "difficulty")
    )
    assert "+6.0 points" in statements.adjusted(table, "difficulty")


def test_a_set_of_all_has_no_outside():
    sentence = statements.trade(pd.DataFrame({"delta_in": [0.1], "delta_out": [np.nan]}))
    assert "+10.0 points" in sentence and "Out-of-set" not in sentence


def test_users_text_stays_text():
    name = "</script><b>*x*</b> [a](b)"
    assert MarkdownIt().renderInline(prose.plain(name)) == name.replace("<", "&lt;").replace(
        ">", "&gt;"
    )
    assert "<b>" not in prose.table_html(pd.DataFrame({name: [name]}), "t")
    assert web.figure_row([{"name": name}]).count("</script>") == 1


def test_missing_numbers_are_dashes():
    assert ">–</td>" in prose.table_html(pd.DataFrame({"similarity": [np.nan]}), "t")
    assert prose.number(-0.001) == "0.00"
