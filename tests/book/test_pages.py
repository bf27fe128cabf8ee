"""What every page owes its reader."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from ruamel.yaml import YAML

from vizattn_core.cli.book import Builder
from vizattn_core.ledger import Ledger

pytestmark = pytest.mark.book

ROOT = Path(__file__).parents[2]
TOC = YAML(typ="safe").load(ROOT / "_toc.yml")
PAGES = [TOC["root"], *(entry["file"] for part in TOC["parts"] for entry in part["chapters"])]
PROSE = """() => {
    const copy = document.querySelector('article').cloneNode(true);
    copy.querySelectorAll('script, style, .cell_input, dl.py').forEach((node) => node.remove());
    copy.querySelectorAll('code').forEach((node) => {
        node.textContent = node.textContent.replace('**', '^');  // a power, not stray Markdown
    });
    return copy.textContent;
}"""
TARGETS = """(links) => links.map((link) =>
    !!document.getElementById(decodeURIComponent(link.hash.slice(1))) || link.hash)"""
RAW = r"\w+\((children|value)=|<[\w.]+ object at|np\.float|\{\{|\bnan\b|NaN|undefined|&#\d+;|\*\*"


@pytest.mark.parametrize("name", PAGES)
def test_page_works_offline_on_a_dark_phone(name, visit, built):
    html = (built / "html" / f"{name}.html").read_bytes()
    assert len(html) < 2_000_000 and bytes(ROOT / "vizattn_core") not in html
    page = visit(name, width=390, theme="dark")
    article = page.locator("article")
    assert article.locator("h1").count() == 1
    assert not re.search(RAW, page.evaluate(PROSE))
    assert article.locator(".va-widget:empty, .va-figures:not(:has(.main-svg))").count() == 0
    page.wait_for_function("!document.querySelector('.math:not(:has(mjx-container svg))')")
    assert article.locator("[data-mjx-error]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for table in article.locator("table").all():
        assert table.locator("xpath=../..").locator("a[download$='.csv']").count() == 1
    for target in article.locator("a[href^='#']:not([href='#'])").evaluate_all(TARGETS):
        assert target is True, f"{target} leads nowhere"


def test_first_screen_has_question_answer_and_figure(visit, results, traces):
    page = visit("book/index")
    figures = page.locator(".va-figures").first
    box = figures.bounding_box()
    assert box["y"] + box["height"] <= 800
    which, where, what = page.locator(".va-answer li").all_inner_texts()
    assert f"gains {100 * results('controls').delta_in.mean():.1f} points" in which
    crowded = results("competition").query("items == 4").groupby("mechanism").accuracy.mean()
    assert f"from {crowded['none']:.0%} to {crowded['location']:.0%}" in where
    shared = results("capacity_boundary").query("width == 8").groupby("tasks").accuracy.mean()
    late = results("capacity_late").query("width == 8").accuracy.mean()
    assert f"worth {100 * (shared[1] - max(shared[20], late)):.1f} points" in what
    assert figures.locator(".va-plot").count() == 3
    assert traces(figures)[-1]["y"][0] == pytest.approx(results("controls").base_in.mean())


def test_figures_follow_the_theme(visit):
    page = visit("book/index")
    tick = page.locator(".xtick text").first
    light = tick.evaluate("text => text.style.fill")
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    page.wait_for_function(
        "ink => document.querySelector('.xtick text').style.fill != ink", arg=light
    )


def test_worked_example_does_what_the_text_says(visit):
    page = visit("book/method")
    status = page.locator("[data-widget=example]").get_by_role("status")
    assert status.inner_text() == "In-set: 1 of 2 right. Out-of-set: 1 of 1 right."
    for _ in range(5):
        page.get_by_label("z for grass").press("ArrowLeft")
    assert status.inner_text() == "In-set: 2 of 2 right. Out-of-set: 0 of 1 right."


def test_a_phone_can_open_the_contents(visit):
    page = visit("book/index", width=390)
    page.locator(".primary-toggle:visible").first.click()
    page.get_by_label("Main").get_by_role("link", name="Method ★", exact=True).click()
    page.wait_for_url("**/method.html")


def test_a_chapter_downloads_with_its_results(visit, built, download):
    page = visit("notebooks/size")
    page.get_by_label("Download this page").press("Enter")
    text = download(page.locator("a.btn-download-source-button")).read_text("utf-8")
    notebook = nbformat.reads(text, as_version=4)
    nbformat.validate(notebook)
    (given,) = (
        one for one in notebook.cells if "injected-parameters" in one.metadata.get("tags", [])
    )
    assert "profile = 'sample'" in given.source
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("The gain" in data.get("text/markdown", "") for data in shown)
    assert any("application/vnd.plotly.v1+json" in data for data in shown)
    assert str(built) not in text


def test_a_citation_leads_to_its_entry(visit, download):
    page = visit("book/background")
    with page.expect_navigation():
        page.get_by_role("link", name="Carrasco 2011").press("Enter")
    assert page.locator(":target").inner_text().startswith("Carrasco, M. (2011). Visual attention")
    saved = download(page.get_by_role("link", name="a BibTeX file")).read_text("utf-8")
    assert saved.count("\n@") == page.locator("div.citation").count()


def test_the_notice_of_mixed_settings_leads_to_their_table(built, open_file, tmp_path, monkeypatch):
    source, out = tmp_path / "source", tmp_path / "out"
    for folder in (source / "book", source / "notebooks", out / "results", out / "notebooks"):
        folder.mkdir(parents=True)
    for name in ("_config.yml", "book/references.bib"):
        shutil.copy(ROOT / name, source / name)
    (source / "book/index.md").write_text("# A book\n## What was run\n{{ what_was_run }}\n")
    (source / "book/other.md").write_text("# Another page\n")
    toc = "format: jb-book\nroot: book/index\nparts: [{chapters: [{file: book/other}]}]\n"
    (source / "_toc.yml").write_text(toc)
    for seed, name in enumerate(["size", "difficulty"]):
        record = json.loads((built / "results" / f"{name}.json").read_bytes())
        record["settings"]["seed"] = seed
        (out / "results" / f"{name}.json").write_text(json.dumps(record))
        shutil.copy(built / "notebooks" / f"{name}.ipynb", out / "notebooks")
        shutil.copy(ROOT / "notebooks" / f"{name}.ipynb", source / "notebooks")
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "cache"))
    with Builder(source, Ledger(out)) as builder:
        builder.build()
    for name in ("index", "other"):
        page = open_file(out / "html" / "book" / f"{name}.html")
        with page.expect_navigation():
            page.locator(".va-mixed a").press("Enter")
        assert "seed" in page.locator(":target [data-name=mixed_settings]").inner_text()

    # The notice leaves, and comes back to, a page that Sphinx has no reason to write again.
    for seed, notices in [(0, 0), (1, 1)]:
        record["settings"]["seed"] = seed
        (out / "results/difficulty.json").write_text(json.dumps(record))
        with Builder(source, Ledger(out)) as builder:
            builder.build()
        assert open_file(out / "html/book/other.html").locator(".va-mixed").count() == notices
