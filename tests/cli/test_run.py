import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from vizattn_core.settings.notebooks import shipped_book

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_and_what_failures_leave_of_it(vizattn, tiny_book):
    run, out = ["run", "--profile", "mine.yml"], tiny_book / "runs/mine"
    vizattn(*run, "-p", "sizes", "[2,4]", "-p", "seed", "3")
    one, two = (pd.read_csv(out / f"results/{name}.csv").iloc[0] for name in ("one", "two"))
    assert (one.seed, one.sizes, two.seed) == (3, "(2, 4)", 3) and two.sizes == one.sizes
    assert (out / "html/index.html").exists() and (out / "notebooks/two.ipynb").exists()

    def published():
        return [contents(out / part) for part in ("html", "results", "notebooks")]

    good = published()
    for code, cause in [
        ("1 / 0", "ZeroDivisionError"),
        ("import sys; sys.exit(0)", "it stopped before its last cell"),
        ("import os; os._exit(9)", "its kernel was stopped"),
    ]:
        with pytest.raises(SystemExit, match=f"notebook one failed: {cause}"):
            vizattn(*run, "-p", "then", code)
        assert published() == good

    (tiny_book / "book/index.md").write_text("# A tiny book\n[](nowhere.md)\n")
    with pytest.raises(SystemExit, match=r"did not build.*nowhere"):
        vizattn("build", out)
    assert published() == good

    vizattn(*run, "--only", "two", "--no-build")
    seeds = [pd.read_csv(out / f"results/{name}.csv").seed[0] for name in ("one", "two")]
    assert seeds == [3, 0]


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


def test_the_wheel_carries_the_book_and_the_bank(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    subprocess.run([sys.executable, "-m", "vizattn_core", "init", "mine"], cwd=tmp_path, check=True)
    copied = {path.name for path in tmp_path.glob("mine/notebooks/*")}
    assert copied == {path.name for path in NOTEBOOKS}
    assert (tmp_path / "vizattn_core/data/packaged/sample-bank.safetensors").exists()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_have_no_outputs(path):
    assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])
