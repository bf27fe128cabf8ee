"""From a run's folder to pages, without Sphinx."""

import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from vizattn_chapters import pages
from vizattn_core.chapter import Chapter, write_record
from vizattn_core.errors import VizattnError
from vizattn_core.report.sphinx import notebooks, opening
from vizattn_core.report.sphinx.run import Run
from vizattn_core.report.style import PLOTLY_MIME

ROOT = Path(__file__).parents[2]


def notebook(*outputs):
    cells = [
        new_markdown_cell("# Title"),
        new_code_cell("seed = None", metadata={"tags": ["parameters"]}),
        new_code_cell("out = '/home/me'", metadata={"tags": ["injected-parameters"]}),
        new_code_cell("work()", outputs=list(outputs)),
    ]
    return nbformat.writes(new_notebook(cells=cells))


@pytest.fixture
def finish(tmp_path):
    """Adds a finished chapter to a run, and returns the run."""

    def finish(name, outputs=(), seed=None, weights=None, **record):
        Chapter(name, {"out": tmp_path, "seed": seed, "weights": weights}).record(**record)
        (tmp_path / "notebooks").mkdir(exist_ok=True)
        (tmp_path / "notebooks" / f"{name}.ipynb").write_text(notebook(*outputs))
        return Run(tmp_path, ROOT)

    return finish


def test_our_opening_page_follows_the_records(finish):
    assert "was not run" in pages.passages(finish("size").chapters)["title_answer"]
    answer = {"claim": "It is <all> luck.", "evidence": "See."}
    passages = pages.passages(finish("capacity", title_answer=answer).chapters)
    assert (
        "3. [**It is &#60;all&#62; luck.**](../notebooks/capacity.ipynb) See."
        in passages["title_answer"]
    )


def test_findings_follow_the_contents(finish):
    findings = opening.passages(finish("size", finding="Small sets gain."))["chapters"]
    assert "size.ipynb) Small sets gain." in findings and "tsne.ipynb) Not run." in findings


def test_a_doubtful_run_says_so_before_its_answer(finish):
    assert "Caution" not in opening.passages(finish("size", undertrained=False))["caution"]
    passages = opening.passages(finish("size", undertrained=True, notes=["At the cap."]))
    assert "size sets may be half-trained" in passages["caution"]
    assert "<strong>Size.</strong> At the cap." in passages["what_was_run"]
    assert "were random" in opening.passages(finish("size", weights="random"))["caution"]


def test_a_page_says_when_its_notebook_has_changed(finish, tmp_path):
    finish("mine")
    source = tmp_path / "source/notebooks/mine.ipynb"
    source.parent.mkdir(parents=True)
    for text, is_edited in [(notebook(), False), (notebook().replace("work", "rest"), True)]:
        source.write_text(text)
        page = notebooks.page(Run(tmp_path, source.parents[1]), "mine", text)
        assert ("must be run again" in page) == is_edited


def test_mixed_settings_are_named(finish):
    assert not finish("size").differences
    passages = opening.passages(finish("difficulty", seed=3))
    assert "Mixed settings" in passages["what_was_run"]
    assert "-p seed 3" in passages["command"]


def test_a_chapter_without_results_says_why(finish, tmp_path):
    assert "--only tsne" in notebooks.page(finish("size"), "tsne", notebook())
    write_record(tmp_path / "results" / "tsne.json", {"skipped": "It needs WordNet."})
    assert "It needs WordNet." in notebooks.page(Run(tmp_path, ROOT), "tsne", notebook())


def test_page_has_figures_and_no_paths_or_progress(finish):
    figure = new_output("display_data", {PLOTLY_MIME: {"data": []}})
    progress = new_output("stream", name="stderr", text="Training: 50%")
    page = notebooks.page(finish("size", [figure, progress, figure]), "size", "")
    assert page.count("va-figures") == 1
    assert "/home/me" not in page and "Training" not in page


def test_a_download_keeps_parameters_and_results_but_no_paths(finish, tmp_path):
    live = new_output("display_data", {notebooks.WIDGET_MIME: {}, "text/html": "<script>"})
    run = finish("size", [new_output("stream", name="stdout", text="0.5"), live])
    executed = nbformat.read(run.executed("size"), as_version=4)
    executed.metadata.papermill = {"input_path": "/home/me/size.ipynb"}
    executed.cells[0].source = "{cite:t}`vandermaaten2008` {cite:p}`bickfordsmith2020,miller1995`"
    executed.cells[2].source += '\ndata = "/home/me/my photos"\nseed = "3"'
    nbformat.write(executed, run.executed("size"))
    text = notebooks.download(run, "size")
    words, _, given, work = nbformat.reads(text, as_version=4).cells
    assert (
        words.source == "van der Maaten and Hinton (2008) (Bickford Smith et al. 2020; Miller 1995)"
    )
    assert given.source == "# Parameters\ndata = 'DIR/my photos'\nseed = '3'"
    assert work.outputs[0].text == "0.5"
    assert "/home/me" not in text and "<script>" not in text


def test_a_traceback_is_not_published(finish):
    crash = new_output("error", ename="KeyError", evalue="x", traceback=[])
    with pytest.raises(VizattnError, match="size failed with KeyError"):
        notebooks.page(finish("size", [crash]), "size", "")


def test_no_citation_is_plain_text():
    texts = {path.name: path.read_text("utf-8") for path in ROOT.glob("book/*.md")}
    for path in ROOT.glob("notebooks/*.ipynb"):
        cells = nbformat.read(path, as_version=4).cells
        texts[path.name] = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    citation = r"(?:[A-Z][a-zé]+|et al\.)\s\(?(?:19|20)\d\d[);]"
    link = r"\[[^\]]+\]\(\.\./book/references\.md#\w+\)"  # which JupyterLab can show too
    texts = {name: re.sub(link, "", text) for name, text in texts.items()}
    plain = {name: found for name, text in texts.items() if (found := re.findall(citation, text))}
    assert plain == {}
