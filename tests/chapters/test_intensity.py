import numpy as np
import pandas as pd
import pytest
from scipy import stats

from vizattn_chapters.intensity import figures
from vizattn_chapters.intensity.detection import advantage, detect
from vizattn_core import measures

LABELS = np.repeat([0, 1], 20_000)


@pytest.fixture(scope="module")
def shifted(defined_in):
    return defined_in("intensity")["Shift"]


def observer(sensitivity, seed=0):
    """Logits of an equal-variance observer of category 0, with no bias."""
    evidence = np.random.default_rng(seed).normal(sensitivity * (0.5 - LABELS))
    return np.column_stack([evidence, np.zeros(len(LABELS))])


@pytest.mark.parametrize("sensitivity", [0, 1.5])
@pytest.mark.parametrize("amount", [0, 0.8])
def test_a_shift_moves_the_criterion_and_not_the_sensitivity(shifted, sensitivity, amount):
    found = detect(shifted(observer(sensitivity), LABELS, [0]).answers(amount), LABELS, [0])
    assert found["d_prime"] == pytest.approx(sensitivity, abs=0.04)
    assert found["criterion"] == pytest.approx(-amount, abs=0.03)


def test_a_hit_is_any_category_of_the_set():
    found = detect(np.array([1, 1, 2, 0, 2, 3]), np.array([0, 1, 1, 2, 2, 3]), [0, 1])
    assert (found["hits"], found["false_alarms"]) == (2 / 3, 1 / 3)
    assert (found["accuracy_in"], found["accuracy_out"]) == (1 / 3, 2 / 3)


def test_perfect_rates_move_inward_by_half_an_image():
    labels = np.repeat([0, 1], [10, 50])
    found = detect(labels, labels, [0])
    assert (found["hits"], found["false_alarms"]) == (1, 0)
    assert found["d_prime"] == pytest.approx(stats.norm.ppf(0.95) - stats.norm.ppf(0.01))


def test_a_shift_is_adding_to_the_logits(shifted):
    rng = np.random.default_rng(0)
    logits, labels = rng.normal(size=(500, 7)), rng.integers(5, size=500)
    added = logits + 0.7 * np.isin(np.arange(7), [1, 3])
    assert (shifted(logits, labels, [1, 3]).answers(0.7) == added.argmax(1)).all()


@pytest.mark.parametrize("rate", [0, 0.125, 1])
def test_false_alarms_are_matched_exactly(shifted, rate):
    shift = shifted(observer(1), LABELS, [0])
    assert detect(shift.answers(shift.amount_for(rate)), LABELS, [0])["false_alarms"] == rate


@pytest.mark.parametrize(("sensitivity", "lead"), [(1, 0), (2, 0.197)])  # Φ(1.7) − Φ(0.7)
def test_only_a_keener_observer_beats_the_matched_shift(shifted, sensitivity, lead):
    eager = detect((observer(sensitivity, 1) + np.array([0.7, 0])).argmax(1), LABELS, [0])
    shift = shifted(observer(1), LABELS, [0])
    matched = detect(shift.answers(shift.amount_for(eager["false_alarms"])), LABELS, [0])
    assert eager["hits"] - matched["hits"] == pytest.approx(lead, abs=0.015)


@pytest.mark.parametrize("attention", ["channel", "spatial", "additive"])
def test_each_intensity_meets_a_shift_with_its_false_alarms(run_cells, small, tmp_path, attention):
    (tmp_path / "sets.csv").write_text("tabby,goldfish\n")
    changes = {"max_epochs": 10, "learning_rate": 0.3, "attention": attention, "resamples": 50}
    found = run_cells(
        "intensity", sets=tmp_path / "sets.csv", intensities=[1, 0.5], **small | changes
    )
    table, study = found["table"], found["study"]
    assert table.intensity.tolist() == [0.25, 0.5, 1]
    for rival in ("shift", "adapted"):
        assert table[f"{rival}_false_alarms"].tolist() == pytest.approx(table.false_alarms.tolist())
    assert table.accuracy_in.iloc[-1] == study.table(study.train(study.semantic_sets())).attn_in[0]


@pytest.mark.parametrize(
    ("lead", "words"), [(0, "No intensity clearly does better"), (0.3, "greatest at α = 0.5.")]
)
def test_only_a_real_lead_makes_an_intensity_the_best(lead, words):
    rng, alphas = np.random.default_rng(0), np.tile([0.2, 0.5, 1], 12)
    table = pd.DataFrame({"size": 5, "intensity": alphas, "step": np.tile([1, 2, 3], 12)})
    sets = np.arange(60).reshape(12, 5).repeat(3, 0)
    scores = measures.Scores(table, np.repeat(np.arange(60), 10), sets, 100)
    for measure in figures.MEASURES:
        scores.add(measure, rng.random((36, 600)) < 0.5 + lead * (alphas == 0.5)[:, None])
        scores.add(f"shift_{measure}", rng.random((36, 600)) < 0.5)
    assert words in figures.greatest(*scores.leads("hits - shift_hits", by="intensity"))
    clear = advantage(scores, ["shift"]).query("measure == 'hits' and low > 0")
    assert list(clear.intensity) == ([0.5] if lead else [])
