import numpy as np

from vizattn_chapters.intensity.experiment import Sweep
from vizattn_chapters.slopes.robustness import cross_fitted


def test_each_intensity_meets_a_shift_with_its_false_alarms(make_study):
    study = make_study(max_epochs=10, learning_rate=0.3)
    sets = [study.category_set(study.categories.ids[:2], "pair")]
    table = Sweep(study, {a: study.train(sets, intensity=a) for a in (1, 0.5)}).table()
    assert table.intensity.tolist() == [0.25, 0.5, 1]
    assert table.shift_false_alarms.tolist() == table.false_alarms.tolist()
    assert table.accuracy_in.iloc[-1] == study.table(study.train(sets)).attn_in[0]


def test_one_test_image_a_category_cannot_be_halved(make_study):
    assert np.isnan(cross_fitted(make_study(test_images=1), 50)).all()
