import numpy as np
import pytest
from scipy import stats

from vizattn_chapters.intensity.detection import Shift, detect

LABELS = np.repeat([0, 1], 20_000)


def observer(sensitivity, seed=0):
    """Logits of an equal-variance observer of category 0, with no bias."""
    evidence = np.random.default_rng(seed).normal(sensitivity * (0.5 - LABELS))
    return np.column_stack([evidence, np.zeros(len(LABELS))])


@pytest.mark.parametrize("sensitivity", [0, 1.5])
@pytest.mark.parametrize("amount", [0, 0.8])
def test_a_shift_moves_the_criterion_and_not_the_sensitivity(sensitivity, amount):
    found = detect(Shift(observer(sensitivity), LABELS, [0]).predictions(amount), LABELS, [0])
    assert found.d_prime == pytest.approx(sensitivity, abs=0.04)
    assert found.criterion == pytest.approx(-amount, abs=0.03)


def test_a_hit_is_any_category_of_the_set():
    found = detect(np.array([1, 1, 2, 0, 2, 3]), np.array([0, 1, 1, 2, 2, 3]), [0, 1])
    assert (found.hits, found.false_alarms) == (2 / 3, 1 / 3)
    assert (found.accuracy_in, found.accuracy_out) == (1 / 3, 2 / 3)


def test_perfect_rates_move_inward_by_half_an_image():
    labels = np.repeat([0, 1], [10, 50])
    found = detect(labels, labels, [0])
    assert (found.hits, found.false_alarms) == (1, 0)
    assert found.d_prime == pytest.approx(stats.norm.ppf(0.95) - stats.norm.ppf(0.01))


def test_a_shift_is_adding_to_the_logits():
    rng = np.random.default_rng(0)
    logits, labels = rng.normal(size=(500, 7)), rng.integers(5, size=500)
    added = logits + 0.7 * np.isin(np.arange(7), [1, 3])
    assert (Shift(logits, labels, [1, 3]).predictions(0.7) == added.argmax(1)).all()


@pytest.mark.parametrize("rate", [0, 0.125, 1])
def test_false_alarms_are_matched_exactly(rate):
    shift = Shift(observer(1), LABELS, [0])
    assert detect(shift.predictions(shift.for_false_alarms(rate)), LABELS, [0]).false_alarms == rate


@pytest.mark.parametrize(("sensitivity", "lead"), [(1, 0), (2, 0.197)])  # Φ(1.7) − Φ(0.7)
def test_only_a_keener_observer_beats_the_matched_shift(sensitivity, lead):
    eager = detect((observer(sensitivity, 1) + np.array([0.7, 0])).argmax(1), LABELS, [0])
    shift = Shift(observer(1), LABELS, [0])
    matched = detect(shift.predictions(shift.for_false_alarms(eager.false_alarms)), LABELS, [0])
    assert eager.hits - matched.hits == pytest.approx(lead, abs=0.015)
