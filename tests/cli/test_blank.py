"""The book that `vizattn init --blank` starts."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import nbformat
import pandas as pd
import pytest
from PIL import Image

import vizattn_core
from vizattn_core import VizattnError, notebook
from vizattn_core.cli.plan import collect, make_plan
from vizattn_core.report import prose, style

ROOT = Path(__file__).parents[2]
QUICK = {"backbone": "test_resnet", "weights": "random", "image_size": 64, "max_epochs": 1}


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A blank book, less its wheel, with a small list beside it."""
    folder = tmp_path / "my study"
    shutil.copytree(Path(vizattn_core.__file__).parent / "cli/blank", folder)
    shutil.copy(ROOT / "_config.yml", folder)
    rows = []
    for number in range(24):
        Image.new("RGB", (48, 32), (10 * number, 90, 200)).save(folder / f"{number}.png")
        target, validity = ["tabby", "teapot"][number % 2], ["valid", "invalid"][number // 2 % 2]
        rows.append(
            (f"{number}.png", target, "train" if number < 16 else "test", number % 4, validity)
        )
    table = pd.DataFrame(rows, columns=["file", "target", "split", "cue_place", "Validity"])
    table.to_csv(folder / "my-trials.csv", index=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return folder


@pytest.fixture
def in_lab(book, monkeypatch):
    """Runs a notebook's cells as JupyterLab does. Gives its variables and all that it showed."""

    def run(name="study", change=lambda table: table, **parameters):
        change(pd.read_csv(book / "my-trials.csv")).to_csv(book / "my-trials.csv", index=False)
        path, shown = book / f"notebooks/{name}.ipynb", []
        monkeypatch.chdir(path.parent)
        for module in (prose, style):
            monkeypatch.setattr(module, "display", lambda one, **_: shown.append(one))
        cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        values = {"__session__": str(path), "In": [], "__name__": "__main__"}
        exec(cells[0], values)
        values |= QUICK | {"trials": "my-trials.csv"} | parameters
        for cell in cells[1:]:
            exec(cell, values)
        return values, " ".join(str(getattr(one, "data", one)) for one in shown)

    return run


def test_a_list_is_found_grouped_seen_whole_and_kept_off_the_page(in_lab, book):
    values, page = in_lab()
    table = pd.read_csv(book / "results/study_accuracy.csv")
    assert sorted(table.Validity) == ["invalid", "valid"]
    assert values["observer"].settings.preprocessing is None
    assert "on the cued place" in (book / "results/study/methods.txt").read_text("utf-8")
    for words in ("<img", "not trained", "both training and test"):
        assert words not in page

    def finding(**right):  # how many of the same 40 displays each condition gets right
        rows = [(name, n, n < count) for name, count in right.items() for n in range(40)]
        return values["finding"](pd.DataFrame(rows, columns=["Validity", "file", "correct"]))

    assert finding(a=32, c=8) == "Accuracy is highest for “a”, at 80%."
    assert finding(a=32, b=30, c=8) == (
        "No clear difference in accuracy between “a” (80%) and “b” (75%)."
    )
    for count in (0, 32, 40):
        assert "No clear difference" in finding(a=count, b=count)
    assert "highest" not in finding(a=32)


def test_without_a_list_it_is_a_cued_search(in_lab, book):
    values, page = in_lab(trials=None)
    assert set(values["results"].cue) == {"valid", "neutral", "invalid"}
    assert "red bar among" in values["paragraph"].text and page.count("<img") == 3


@pytest.mark.parametrize(("asked", "pictures"), [(True, 3), ("true", 3), ("false", 0)])
def test_displays_are_published_on_request(in_lab, asked, pictures):
    _, page = in_lab(change=lambda table: table[16:], show_displays=asked)
    assert page.count("<img") == pictures


def test_a_mistyped_column_is_refused(in_lab):
    with pytest.raises(VizattnError, match=r"by is 'validty'.*Validity"):
        in_lab(by="validty")


@pytest.mark.parametrize("column", ["split", "cue_place", "target"])
def test_a_spotlight_that_cannot_be_trained_is_not_claimed(in_lab, book, column):
    values, page = in_lab(change=lambda table: table.drop(columns=column))
    assert "The spotlight was not trained" in page
    assert "on the cued place" not in values["paragraph"].text
    answers = pd.read_csv(book / "results/study.csv")
    assert answers.answer.count() == (24 if column == "split" else 8)
    assert ("correct" in answers) == (column != "target")


@pytest.mark.filterwarnings("ignore:.*both training and test")
def test_the_page_counts_what_is_in_both_training_and_test(in_lab):
    _, page = in_lab(change=lambda table: pd.concat([table, table[:3].assign(split="test")]))
    assert "in both training and test trials: 3." in page


def test_a_copy_that_names_another_chapter_is_refused(in_lab, book):
    text = (book / "notebooks/study.ipynb").read_text("utf-8")
    (book / "notebooks/second.ipynb").write_text(
        text.replace("Chapter(name", "Chapter('study'"), "utf-8"
    )
    with pytest.raises(VizattnError, match=r"second\.ipynb calls its chapter 'study'"):
        in_lab("second")


def test_a_chapter_with_a_shipped_name_hides_no_other(book):
    shutil.copy(book / "notebooks/study.ipynb", book / "notebooks/summary.ipynb")
    assert set(make_plan(book, collect([])).chapters) == {"study", "summary"}


def test_an_unknown_notebook_is_not_guessed():
    with pytest.raises(VizattnError, match="Cannot tell which notebook"):
        notebook.enter_book({"In": []})


@pytest.mark.parametrize("words", [[], ["--cwd", "my study/notebooks"]])
def test_papermill_finds_the_name_and_the_book_from_any_folder(book, tmp_path, words):
    code = (
        "from vizattn_core.notebook import enter_book\n"
        "with open(enter_book(globals()) + '.txt', 'w'): pass"
    )
    copy = nbformat.read(book / "notebooks/study.ipynb", 4)
    copy.cells = [nbformat.v4.new_code_cell(code)]
    nbformat.write(copy, book / "notebooks/second.ipynb")
    command = [sys.executable, "-m", "papermill", "my study/notebooks/second.ipynb", "out.ipynb"]
    environment = os.environ | {"PWD": str(tmp_path)}  # as a shell sets it
    subprocess.run([*command, *words], cwd=tmp_path, env=environment, check=True)
    assert (book / "second.txt").exists()


@pytest.mark.slow
def test_a_copied_chapter_is_a_second_chapter(vizattn, book, monkeypatch):
    monkeypatch.chdir(book)
    text = (book / "notebooks/study.ipynb").read_text("utf-8")
    second = book / "notebooks/study-2.ipynb"
    second.write_text(text.replace("by = None", "by = 'target'"), "utf-8")
    with (book / "_toc.yml").open("a") as toc:
        toc.write("  - file: notebooks/study-2\n")
    options = [word for pair in QUICK.items() for word in ("-p", *pair)]
    vizattn("run", "-p", "trials", "my-trials.csv", *options)
    out = book / "runs/sample"
    for name, group, value in [("study", "Validity", "valid"), ("study-2", "target", "t")]:
        assert group in pd.read_csv(out / f"results/{name}_accuracy.csv")
        assert f"“{value}" in json.loads((out / f"results/{name}.json").read_bytes())["finding"]
        assert (out / f"results/{name}/methods.txt").exists()
        page = (out / f"html/notebooks/{name}.html").read_text("utf-8")
        assert f"test trials by {group}," in page and "Out of date" not in page

    second.write_text(text, "utf-8")
    with pytest.raises(SystemExit, match=r"must be run again: study-2\."):
        vizattn("build", out)


def test_the_requirements_install_this_vizattn_anywhere(vizattn, tmp_path):
    """The second book is made by the installed wheel, and the first by whatever runs the tests."""
    vizattn("init", "--blank", "first")
    install = ["pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", "../site"]
    command = [sys.executable, "-m", *install, "--requirement", "requirements.txt"]
    subprocess.run(command, cwd=tmp_path / "first", check=True)
    site = tmp_path / "site"
    command = [sys.executable, "-m", "vizattn_core", "init", "--blank", "../second"]
    subprocess.run(command, cwd=site, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    assert (site / "bin/vizattn").exists() or sys.platform == "win32"
    assert (site / "vizattn_core/source/notebooks/size.ipynb").exists()
    assert (tmp_path / "second/.github/workflows/book.yml").exists()

    first, second = (ZipFile(next(tmp_path.glob(f"{one}/*.whl"))) for one in ("first", "second"))
    assert sorted(first.namelist()) == sorted(second.namelist())
    assert not any(str(ROOT).encode() + b"/" in first.read(name) for name in first.namelist())
