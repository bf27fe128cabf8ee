"""What makes the book easy to read, search, print and take away."""

import json
import re
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import nbconvert
import nbformat
import pandas as pd
import pytest

from vizattn_core.data.wordnet import category_name

pytestmark = pytest.mark.book

CHAPTERS = sorted(path.stem for path in Path(__file__).parents[2].glob("notebooks/*.ipynb"))
INTERVAL = r"\(95% interval|\(−?\d[\d.]* to −?\d[\d.]*\)"


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_opens_with_its_question_and_answer_and_spares_its_sentences(name, built, read):
    article = read(f"notebooks/{name}").article
    question = article.h1.find_next_sibling("p")
    assert "?" in question.text and "va-answer" in question.find_next_sibling()["class"]
    is_recorded = json.loads((built / f"results/{name}.json").read_bytes()).get("recorded")
    assert bool(article.select(".va-answer .va-recorded")) == bool(is_recorded)
    for paragraph in article.find_all("p"):
        for sentence in re.split(r"[.?] ", " ".join(paragraph.text.split())):
            assert len(re.findall(INTERVAL, sentence)) <= 1, sentence
    linked = [link["href"] for link in article.select("a.va-term")]
    assert len(linked) == len(set(linked))


def test_a_term_leads_to_its_definition(visit):
    page = visit("notebooks/capacity")
    with page.expect_navigation():
        page.locator("a.va-term", has_text="read-out").press("Enter")
    assert page.locator(":target").inner_text().startswith("read-out")


@pytest.mark.parametrize(
    ("name", "word", "meaning"),
    [
        ("notebooks/summary", "R²", "fitted line"),
        ("notebooks/controls", "points", "per hundred"),
        ("notebooks/competition", "items?", "objects in a display"),
        ("notebooks/competition", r".*d[′'].*", "Sensitivity"),
        ("notebooks/boosted", "gains?", "multiplies"),
        ("notebooks/size", "gains?", "accuracy"),
    ],
)
def test_a_word_is_linked_in_the_sense_that_its_page_means(read, name, word, meaning):
    (link,) = (one for one in read(name).select("a.va-term") if re.fullmatch(word, one.text, re.I))
    assert meaning in link["title"]


def test_the_short_path_leads_from_each_page_to_the_next(read):
    route = [one["href"] for one in read("book/index").select("#the-short-path ol a:not(.va-term)")]
    names = [Path(one).stem for one in route]
    assert len(names) == 6 == read("book/index").select_one("nav.bd-links").text.count("★")
    for name, following in pairwise(names):
        page = read(f"{'book' if name == 'method' else 'notebooks'}/{name}")
        (sign,) = (one for one in page.select("blockquote") if "★" in one.text)
        assert following in [Path(link["href"]).stem for link in sign.select("a")]


def test_downloads_hold_their_findings_and_figures(visit, built, download):
    def saved(name):
        page = visit(name)
        page.get_by_label("Download this page").press("Enter")
        return download(page.locator("a.btn-download-source-button")).read_text("utf-8")

    opening, found = saved("book/index"), json.loads((built / "results/capacity.json").read_bytes())
    assert found["title_answer"]["claim"] in opening
    assert "{{" not in opening and "<script" not in opening and "{cite" not in opening
    _, pictures = nbconvert.MarkdownExporter().from_notebook_node(
        nbformat.reads(saved("notebooks/summary"), 4)
    )
    assert sum(b"<svg" in one for one in pictures["outputs"].values()) >= 3
    notebook = nbformat.reads(saved("notebooks/capacity"), 4)
    nbformat.validate(notebook)
    assert found["title_answer"]["claim"] in notebook.cells[1].source
    outputs = [one for cell in notebook.cells for one in cell.get("outputs", [])]
    stills = [one.data["text/html"] for one in outputs if one.get("metadata", {}).get("widget")]
    assert [still.count("<img") for still in stills] == [2, 1] and "<input" not in str(stills)
    assert "references.md" not in str(notebook) and "Broadbent (1958)" in str(notebook)


def test_a_search_gives_excerpts_and_leads_to_the_word(visit):
    page = visit("search", "?q=stopping")
    result = page.locator("ul.search > li:has(a[href*='method.html'])").first
    assert result.locator(".va-excerpt mark").inner_text().lower() == "stopping"
    with page.expect_navigation():
        result.locator("a").first.press("Enter")
    assert page.locator(".va-found").inner_text().lower() == "stopping"
    assert 0 < page.locator(".va-found").bounding_box()["y"] < 800 < page.evaluate("scrollY")


def test_a_search_for_own_photos_finds_the_manual_first(visit):
    first = visit("search", "?q=own+photos").locator("ul.search > li a").first
    assert "inputs.html" in first.get_attribute("href")


def test_a_short_table_shows_all_its_rows_and_a_phone_shows_every_equation(visit):
    hidden = "(boxes) => boxes.map((box) => box.scrollHeight - box.clientHeight)"
    runs = visit("notebooks/generalisation").locator(".va-scroll:visible")
    assert max(runs.evaluate_all(hidden)) <= 1
    page = visit("book/method", width=390)
    page.wait_for_function("!document.querySelector('.math:not(:has(mjx-container svg))')")
    assert max(page.locator("div.math").evaluate_all(hidden.replace("Height", "Width"))) <= 1


def test_a_chapters_table_names_every_member(visit, results, download):
    page = visit("notebooks/size")
    page.get_by_text("Every network's scores").press("Enter")
    table = pd.read_csv(download(page.get_by_label("Download size.csv")))
    names = [", ".join(map(category_name, ids.split())) for ids in results("size").categories]
    assert list(table.members) == names and table["size"].max() > 24


def test_the_themes_buttons_show_the_focus(visit):
    page = visit("notebooks/size")
    page.keyboard.press("Tab")
    for button in (
        page.locator(".primary-toggle:visible"),
        page.get_by_label("Download this page"),
    ):
        button.first.focus()
        assert button.first.evaluate("one => getComputedStyle(one).outlineStyle") == "solid"


def test_the_method_numbers_the_equations_that_the_reference_names(read):
    method = str(read("book/method").article)
    named = set(re.findall(r"Eq\. (\d+)", read("book/api").article.text))
    assert named and named <= set(re.findall(r"\\tag\{(\d+)\}", method))
    assert "Dog indoors" in method.partition("data-widget")[0]


def test_the_opening_page_gives_the_time_that_was_waited(read, built):
    waited = json.loads((built / ".vizattn/last_run.json").read_bytes())["seconds"]
    assert f"took {waited:,.0f} s" in read("book/index").select_one("[data-name=run]").text


def test_a_blank_book_goes_from_a_trial_list_to_a_page_and_a_paper(chromium, crops_list, tmp_path):
    def vizattn(*words):
        command = [sys.executable, "-m", "vizattn_core", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    for words in (["init", "--blank", "."], ["run", "-p", "trials", crops_list]):
        assert (done := vizattn(*words)).returncode == 0, done.stderr
    out = tmp_path / "runs/sample"
    assert "“valid”" in (out / "html/book/index.html").read_text("utf-8")
    assert (out / "html/.nojekyll").exists() and (tmp_path / ".github/workflows/book.yml").exists()
    assert "a gain on the cued place" in (out / "results/study/methods.txt").read_text("utf-8")

    assert (done := vizattn("figures", out, "--width", 100)).returncode == 0, done.stderr
    box = re.search(rb"MediaBox \[0 0 ([\d.]+)", (out / "figures/study-1.pdf").read_bytes())
    assert float(box[1]) * 25.4 / 72 == pytest.approx(100, abs=1)
    assert "Accuracy" in (out / "figures/study-1.svg").read_text("utf-8")
    drawn, saved = pd.read_csv(out / "figures/study-1.csv"), out / "results/study_accuracy.csv"
    assert list(drawn.y) == pytest.approx(list(pd.read_csv(saved).accuracy))
    shutil.copy(saved, out / "figures/study-1.svg")  # now it is the user's work
    assert "Move that away" in vizattn("figures", out).stderr
    assert "already has" in vizattn("init", "--blank", ".").stderr


@pytest.fixture
def crops_list(tmp_path):
    from vizattn_core.experiments.cueing import example_list

    return example_list(tmp_path / "my trials")


def test_a_phone_shows_every_column_of_a_table_of_verdicts(visit):
    boxes = visit("notebooks/controls", width=390).locator(".va-scroll", has_text="Could find")
    hidden = boxes.evaluate_all("(boxes) => boxes.map((box) => box.scrollWidth - box.clientWidth)")
    assert max(hidden) <= 1
