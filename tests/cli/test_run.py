import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from vizattn_core.settings.notebooks import shipped_book

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def test_a_run_and_what_failures_leave_of_it(vizattn, tiny_book, contents):
    out = tiny_book / "run{1}"
    run = ["run", "--profile", "mine.yml", "--out", out.name]
    theirs = {out / name: b"mine" for name in ("html/talk.html", "results/a.json", ".build/a")}
    for path, text in theirs.items():
        path.parent.mkdir(parents=True)
        path.write_bytes(text)
    vizattn(*run, "-p", "seed", "3")
    assert (out / "html/index.html").exists() and (out / "notebooks/two.ipynb").exists()

    def published():
        return [contents(out / part) for part in ("html", "results", "notebooks")]

    good = published()
    for code, cause in [
        ("1 / 0", "ZeroDivisionError"),
        ("sys.exit(0)", "it stopped before its last cell"),
        ("os._exit(9)", "its kernel was stopped"),
    ]:
        with pytest.raises(SystemExit, match=f"notebook one failed: {cause}"):
            vizattn(*run, "-p", "then", code)
        assert published() == good
    assert "ZeroDivisionError" in (out / "failed/one.ipynb").read_text("utf-8")

    (tiny_book / "book/index.md").write_text("# A tiny book\n[](nowhere.md)\n")
    for _ in range(2):  # the page is unchanged the second time, and still wrong
        with pytest.raises(SystemExit, match=r"did not build.*nowhere"):
            vizattn("build", out)
    assert published() == good

    vizattn(*run, "--only", "one", "--no-build")
    assert [(out / f"results/{name}.csv").read_text() for name in ("one", "two")] == ["0", "3"]
    assert theirs.items() <= contents(out).items() and not (out / "failed/one.ipynb").exists()


def test_two_notebooks_cannot_write_one_file(vizattn, tiny_book):
    code = "pathlib.Path(out, 'results/both.txt').write_text(name)"
    with pytest.raises(SystemExit, match=r"one and two both write results/both\.txt"):
        vizattn("run", "--profile", "mine.yml", "--no-build", "-p", "then", code)
    assert (tiny_book / "runs/mine/results/both.txt").read_text() == "one"


def test_a_notebook_runs_in_this_python_and_imports_what_lies_beside_it(
    vizattn, tiny_book, monkeypatch
):
    other = tiny_book / "jupyter/kernels/python3/kernel.json"
    other.parent.mkdir(parents=True)
    other.write_text(json.dumps({"argv": ["no-python"], "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tiny_book / "jupyter"))
    (tiny_book / "notebooks/helpers.py").write_text("import sys\nPYTHON = sys.executable")
    code = "import helpers; pathlib.Path('relative.txt').write_text(helpers.PYTHON)"
    vizattn("run", "--only", "one", "--no-build", "-p", "then", code)
    assert (tiny_book / "relative.txt").read_text() == sys.executable


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-p learning_rat 0.1", "Did you mean 'learning_rate'"),
        ("-p learning_rate -0.1", "greater than 0"),
        ("-p device cuda:99", "Set device to cpu"),
        ("-p seed 1 -p seed 2", "given twice"),
        ("-p sizes [2,256]", "at least 256 categories"),
        ("-p sets nowhere.csv", "no set file at nowhere.csv"),
        ("-p published nowhere", "no folder at nowhere"),
        ("--only sise", "Did you mean 'size'"),
        ("--data nowhere", "no folder at nowhere"),
        ("--profile thesis", "--data DIR"),
    ],
)
def test_mistakes_fail_at_once_in_one_line(vizattn, tmp_path, words, message):
    with pytest.raises(SystemExit, match=message) as caught:
        vizattn("run", *words.split())
    assert "\n" not in caught.value.code and not (tmp_path / "runs").exists()


def test_bare_papermill_refuses_a_misspelled_parameter(tmp_path):
    command = [sys.executable, "-m", "papermill", ROOT / "notebooks/size.ipynb", "out.ipynb"]
    done = subprocess.run([*command, "-p", "sead", "1"], cwd=tmp_path, capture_output=True)
    assert done.returncode and b"Did you mean 'seed'" in done.stderr


@pytest.mark.slow
def test_own_photos_from_folder_to_book(vizattn, options, make_photos, photo_folder, tmp_path):
    shutil.rmtree(photo_folder)
    make_photos(photo_folder, ["=1+1", "<script>x", "red oak", "elm", "ash", "猫", "yew", "fir"])
    vizattn("run", *options, "--only", "semantic", "--only", "difficulty")
    out = tmp_path / "runs/photos"
    assert "WordNet" in json.loads((out / "results/semantic.json").read_text())["skipped"]
    assert "WordNet" in (out / "html/notebooks/semantic.html").read_text("utf-8")
    assert "Not run" in (out / "html/notebooks/size.html").read_text("utf-8")
    assert "<script>x" not in (out / "html/notebooks/difficulty.html").read_text("utf-8")
    members = pd.read_csv(out / "results/difficulty.csv").categories
    assert members.str.contains("=1+1", regex=False).any() and not members.str.match("=").any()


def test_init_copies_the_book_and_overwrites_nothing(vizattn, tmp_path):
    vizattn("init", "mine")
    copied = tmp_path / "mine/notebooks/size.ipynb"
    assert copied.read_bytes() == (shipped_book() / "notebooks/size.ipynb").read_bytes()
    copied.write_text("edited")
    with pytest.raises(SystemExit, match="already has"):
        vizattn("init", "mine")
    assert copied.read_text() == "edited"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_have_no_outputs(path):
    assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])
