import numpy as np

from vizattn_chapters.slopes.robustness import cross_fitted


def test_one_test_image_a_category_cannot_be_halved(make_study):
    assert np.isnan(cross_fitted(make_study(test_images=1), 50)).all()
