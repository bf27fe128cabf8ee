"""The numbers behind the browser, on cases worked by hand."""

import numpy as np

from vizattn_chapters.browser.members import changed_images, member_scores

LABELS = np.array([2, 2, 0, 0, 0, 0, 1, 1])
BEFORE = np.array([2, 0, 0, 2, 2, 2, 2, 1])
AFTER = np.array([0, 2, 1, 0, 0, 1, 1, 1])


def test_member_scores():
    rows = member_scores([0, 1], LABELS, BEFORE, AFTER).to_numpy().tolist()
    assert rows == [[0, 0.25, 0.5, 1, 0.5], [1, 0.5, 1, -1, 0]]


def test_examples_start_in_the_set_and_take_turns():
    found = changed_images([0, 1], LABELS, BEFORE, AFTER)
    assert (list(found["fixed"]), list(found["broke"])) == ([3, 6, 4, 1], [2, 0])
