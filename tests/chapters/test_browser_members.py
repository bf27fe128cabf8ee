"""The numbers behind the browser, on cases worked by hand."""

import json

import numpy as np
from PIL import Image, ImageOps

from vizattn_chapters.browser.members import changed_images, member_scores
from vizattn_chapters.browser.widget import SetBrowser
from vizattn_core.report import style

LABELS = np.array([2, 2, 0, 0, 0, 0, 1, 1])
BEFORE = np.array([2, 0, 0, 2, 2, 2, 2, 1])
AFTER = np.array([0, 2, 1, 0, 0, 1, 1, 1])


def test_member_scores():
    rows = member_scores([0, 1], LABELS, BEFORE, AFTER).to_numpy().tolist()
    assert rows == [[0, 0.25, 0.5, 1, 0.5], [1, 0.5, 1, -1, 0]]


def test_examples_start_in_the_set_and_take_turns():
    found = changed_images([0, 1], LABELS, BEFORE, AFTER)
    assert (list(found["fixed"]), list(found["broke"])) == ([3, 6, 4, 1], [2, 0])


def test_photos_are_shown_only_when_asked_for_and_are_the_images_that_changed(make_study):
    study = make_study(attention="element", learning_rate=0.3, max_epochs=10)
    networks = study.train([study.category_set(study.categories.ids[:1])])
    table = study.table(networks)
    assert json.loads(SetBrowser(study, networks, table).json())["photos"] is None
    shown = json.loads(SetBrowser(study.with_settings(photos=True), networks, table).json())
    assert shown["photos"]
    for image, url in shown["photos"].items():
        assert networks[0].predictions[int(image)] != study.baseline_predictions[int(image)]
        photo = Image.open(study.test_photo(int(image)))
        assert url == style.data_url(ImageOps.fit(photo, (64, 64)), quality=60)
