"""A user's copy of vizattn_chapters wins however a notebook is run, and its edits show."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

ROOT = Path(__file__).parents[2]
OWN, SHIPPED = "in this book’s own folder", "that came with vizattn"
CELL = """
import vizattn_chapters
from vizattn_chapters.tiny import Tiny, widget
from vizattn_core.chapter import Chapter

chapter = Chapter("tiny", globals(), Tiny)
chapter.record(finding=f"The notebook says 1, and the settings {chapter.settings.number}.")
widget()
"""
MODULE = """
from pathlib import Path
from vizattn_core.chapter import Parameters
from vizattn_core.report.widget import Widget

class Tiny(Parameters):
    number: int = 2

def widget():
    return Widget("tiny", {}, *Path(__file__).parent.glob("tiny.*"))

def passages(records):
    return {"own": f"Passage 5 of {len(records)}."}
"""
CONFIG = """
only_build_toc_files: true
execute: {execute_notebooks: "off"}
parse: {myst_enable_extensions: [colon_fence, substitution]}
sphinx:
  extra_extensions: [vizattn_core.report.sphinx]
  config:
    vizattn_passages: vizattn_chapters.tiny:passages
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
"""


def write(path, text):
    """Dated earlier, as what was saved during a run is never trusted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    os.utime(path, (time.time() - 10,) * 2)


def notebook(code, **needs):
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    parameters = new_code_cell("number = None", metadata={"tags": ["parameters"]})
    cells = [new_markdown_cell("# Tiny"), parameters, new_code_cell(code)]
    metadata = {"kernelspec": kernel, "vizattn": needs}
    return nbformat.writes(new_notebook(cells=cells, metadata=metadata))


@pytest.fixture
def book(tmp_path):
    book = tmp_path / "copy"
    files = {
        "_config.yml": CONFIG,
        "_toc.yml": "format: jb-book\nroot: book/index\nchapters: [{file: notebooks/tiny}]",
        "book/index.md": "# A copy\n{{ own }}\n\n{{ chapters }}",
        "notebooks/tiny.ipynb": notebook(CELL, turn=1, settings="vizattn_chapters.tiny:Tiny"),
        "notebooks/vizattn_chapters/__init__.py": "",
        "notebooks/vizattn_chapters/tiny/__init__.py": MODULE,
        "notebooks/vizattn_chapters/tiny/tiny.js": "function render() { /* script 3 */ }",
        "notebooks/vizattn_chapters/tiny/tiny.css": "/* style 4 */",
    }
    for name, text in files.items():
        write(book / name, text)
    return book


def command(*words, cwd):
    words = [sys.executable, "-m", *map(str, words)]
    environment = {name: value for name, value in os.environ.items() if name != "VIZATTN_RUN"}
    return subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_every_edit_in_a_copy_shows(book):
    def ran(*words):
        done = command("vizattn_core", "run", *words, cwd=book)
        assert done.returncode == 0, done.stderr
        return "tiny: done" in done.stderr

    assert ran("--no-build") and not ran()
    for name, old, new in [
        ("tiny.ipynb", "says 1", "says 11"),
        ("vizattn_chapters/tiny/__init__.py", "= 2", "= 22"),
        ("vizattn_chapters/tiny/tiny.js", "script 3", "script 33"),
        ("vizattn_chapters/tiny/tiny.css", "style 4", "style 44"),
    ]:
        path = book / "notebooks" / name
        write(path, path.read_text("utf-8").replace(old, new))
        assert ran("--no-build"), name
    assert not ran()
    page = (book / "runs/sample/html/notebooks/tiny.html").read_text("utf-8")
    for words in ("says 11", "settings 22", "script 33", "style 44", OWN):
        assert words in page
    assert "Passage 5 of 1." in (book / "runs/sample/html/book/index.html").read_text("utf-8")


def test_papermill_finds_the_copy_from_any_folder(book, tmp_path):
    done = command("papermill", "copy/notebooks/tiny.ipynb", "out.ipynb", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert OWN in (tmp_path / "out.ipynb").read_text("utf-8")
    assert "settings 2" in (tmp_path / "results/tiny.json").read_text("utf-8")


def test_jupyter_finds_the_copy_or_else_the_installed_one(book, tmp_path, monkeypatch):
    def shown(folder, text):
        monkeypatch.setenv("JPY_SESSION_NAME", str(folder / "tiny.ipynb"))  # as JupyterLab does
        resources = {"metadata": {"path": folder}}
        return nbformat.writes(
            NotebookClient(nbformat.reads(text, 4), resources=resources).execute()
        )

    assert OWN in shown(book / "notebooks", notebook(CELL))
    downloaded = "import vizattn_chapters, vizattn_core.chapter as c; c.Chapter('tiny', globals())"
    assert SHIPPED in shown(tmp_path, notebook(downloaded))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tiny", notebook("", trun=1), r"tiny\.ipynb.*Did you mean 'turn'"),
        ("tiny", notebook("", settings="nowhere:Tiny"), "Cannot import nowhere:Tiny"),
        ("size", notebook("from vizattn_core.report.gone import x"), "2.0.*vizattn init NEW"),
    ],
    ids=["metadata", "settings", "before 2.0"],
)
def test_a_copy_that_cannot_run_says_why_in_one_line(
    vizattn, book, monkeypatch, name, text, message
):
    write(book / f"notebooks/{name}.ipynb", text)
    monkeypatch.chdir(book)
    with pytest.raises(SystemExit, match=message) as caught:
        vizattn("run")
    assert "\n" not in caught.value.code and not (book / "runs").exists()


def test_the_wheel_has_the_chapters_once_and_init_copies_them(tmp_path):
    assert command("hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT).returncode == 0
    site = tmp_path / "site"
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    assert list(site.rglob("vizattn_chapters")) == [site / "vizattn_chapters"]
    assert (site / "vizattn_core/data/packaged/sample-bank.safetensors").exists()
    write(site / "vizattn_chapters/__pycache__/litter.pyc", "")
    assert command("vizattn_core", "init", "../mine", cwd=site).returncode == 0

    def names(folder):
        paths = (path.relative_to(folder) for path in folder.rglob("*.*"))
        return {path for path in paths if path.suffix in (".ipynb", ".py", ".js", ".css", ".yml")}

    ours = {path for path in names(ROOT / "notebooks") if not path.parts[0].startswith(".")}
    assert names(tmp_path / "mine/notebooks") == ours
    assert not list(tmp_path.glob("mine/**/__pycache__"))
