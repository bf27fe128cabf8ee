"""The captioning chapters' controls, as a reader works them."""

import math
from dataclasses import replace

import pytest
from PIL import Image

from vizattn_chapters.boosted.figures import word_by_word
from vizattn_chapters.shared.recorded import Results
from vizattn_core.report import style

pytestmark = pytest.mark.book


def test_the_slider_works_out_the_gain(visit, traces):
    page = visit("notebooks/boosted")
    widget = page.locator("[data-widget=gain]")
    assert page.locator(".va-source", has_text="Recorded earlier").count() == 2
    assert traces(widget)[1]["y"][0] == pytest.approx(1)
    widget.get_by_label("ε", exact=True).press("Home")
    page.wait_for_function(
        "plot => plot.data[1].y[0] < 0", arg=widget.locator(".va-plot").first.element_handle()
    )
    assert traces(widget)[1]["y"][0] == pytest.approx(math.log(0.001))
    assert "flips" in widget.get_by_role("status").inner_text()


def test_without_the_photos_there_are_captions_and_no_bare_maps(visit, results):
    page, words = visit("notebooks/boosted"), results("boosted_words")
    first = words[(words.image == words.image.min()) & words.epsilon.isna()].word
    assert " ".join(first) in page.locator("[data-name=boosted_captions]").inner_text()
    assert page.locator("[data-widget=words]").count() == 0
    assert page.locator("[data-name=gain-map] .imagelayer image").count() == 1


def test_with_the_photos_each_word_has_its_attention(open_file, tmp_path):
    recorded = Results.read("boosted")
    shown = {"photo": style.data_url(Image.new("RGB", (8, 8))), "captions": ["A person's"]}
    results = replace(recorded, originals=dict.fromkeys(recorded.parts["examples"].image, shown))
    (tmp_path / "page.html").write_text(word_by_word(results).static_html(), "utf-8-sig")
    widget, words = open_file(tmp_path / "page.html"), results.parts["words"]
    widget.get_by_label("Captioner").select_option("no boost")
    widget.get_by_label("Next image").click()
    expected = words[(words.image == words.image.unique()[1]) & words.epsilon.isna()].word
    labels = widget.locator(".vb-words figcaption").all_inner_texts()
    assert [label.split()[0] for label in labels] == expected.tolist()


def test_picking_an_image_shows_its_nouns(visit, results):
    page, nouns = visit("notebooks/caption_maps"), results("caption_maps_nouns")
    widget = page.locator("[data-widget=nouns]")
    widget.get_by_label("COCO image").select_option(index=0)
    widget.get_by_label("Previous image").click()
    last = nouns[nouns.image_id == nouns.image_id.max()]
    assert widget.locator(".vb-chip").count() == len(last)
    assert widget.locator(".vb-counted").count() == (last.matched & last.present).sum()
    assert widget.locator("canvas, img, q").count() == 0


def test_the_drawn_scene_follows_equation_one(visit):
    widget = visit("notebooks/caption_maps").locator("[data-widget=weights]")
    widget.get_by_label("Caption", exact=True).select_option("3")
    dog = widget.locator("tbody tr").nth(1).locator("td").all_inner_texts()
    assert dog == ["dog", "24/240", "3/2", "0.150", "1.00"]
