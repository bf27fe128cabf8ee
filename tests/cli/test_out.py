"""--out replaces only what vizattn wrote."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from vizattn_core import VizattnError
from vizattn_core.chapter import Chapter
from vizattn_core.cli import figures
from vizattn_core.cli.check import check_out
from vizattn_core.cli.plan import collect, make_plan
from vizattn_core.ledger import Ledger, write_files
from vizattn_core.storage import save_arrays

ROOT = Path(__file__).parents[2]


def write(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def publish(tmp_path):
    def publish(names, text, stale=()):
        files = {name: write(tmp_path / "stage" / name, text) for name in names}
        Ledger(tmp_path / "out").publish(files, stale)

    return publish


@pytest.mark.parametrize(
    "name",
    [
        *("results/size.csv", "results/size_rates.csv", "results/size.json", "results"),
        *("notebooks/size.ipynb", "failed/size.ipynb", "build.log", "html/index.html"),
    ],
)
def test_a_clash_is_refused_before_any_work(vizattn, tmp_path, own_cache, name):
    theirs = write(tmp_path / "paper" / name)
    for command in ("run", "check"):
        with pytest.raises(SystemExit, match=f"paper holds {name}, which"):
            vizattn(command, "--out", "paper", "--only", "size")
    assert theirs.read_text() == "mine" and not list(own_cache.iterdir())


def test_a_copy_of_the_book_is_no_place_for_its_run(vizattn, tmp_path):
    vizattn("init", ".")
    with pytest.raises(SystemExit, match=r"holds notebooks/\w+.ipynb"):
        vizattn("run", "--out", ".")


def test_a_result_that_the_user_edited_is_theirs(publish, tmp_path):
    publish(["a", "b", "c"], "first")
    edited = write(tmp_path / "out/a")
    with pytest.raises(VizattnError, match="holds a, which"):
        publish(["b", "a"], "second")
    publish([], "", stale=["a", "c"])
    assert edited.read_text() == "mine" and (tmp_path / "out/b").read_text() == "first"
    assert not (tmp_path / "out/c").exists()


def test_a_run_killed_between_two_files_can_be_repeated(publish, tmp_path, monkeypatch):
    def move_one(source, target, move=shutil.move):
        move(source, target)
        raise KeyboardInterrupt

    publish(["a", "b"], "first")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", move_one)
        publish(["a", "b"], "second")
    publish(["a", "b"], "third")
    assert [(tmp_path / "out" / name).read_text() for name in "ab"] == ["third"] * 2


def test_a_released_run_is_ours_but_for_what_the_user_added(publish, tmp_path):
    out = Path(shutil.copytree(ROOT / "tests/released/run", tmp_path / "out"))
    for name in ("html/index.html", "html/_static/kit.css", "html/talk.html"):
        write(out / name)
    plan = make_plan(ROOT, collect([], out=out), ["playground", "size"])
    publish(["results/size.csv"], "new")  # the ledger begins, as yet without the book
    check_out(plan, Ledger(out), build=True)
    publish(["html/index.html", "html/_static/kit.css"], "new", Ledger(out).under("html/"))
    assert [(out / f"html/{name}.html").read_text() for name in ("index", "talk")] == [
        "new",
        "mine",
    ]


def test_library_code_replaces_its_own_text_and_never_an_edit(tmp_path):
    write_files(tmp_path, {"a.txt": "first", "b.txt": "first"})
    write_files(tmp_path, {"a.txt": "second", "b.txt": "second"})
    edited = write(tmp_path / "b.txt")
    with pytest.raises(VizattnError, match=r"holds b\.txt, which"):
        write_files(tmp_path, {"a.txt": "third", "b.txt": "third"})
    assert (tmp_path / "a.txt").read_text() == "second" and edited.read_text() == "mine"
    write_files(tmp_path, {"b.txt": "mine"})  # nothing is lost


@pytest.mark.parametrize("name", ["mine.csv", "mine.json"])
def test_a_notebook_by_itself_keeps_an_edited_result(tmp_path, name):
    def run(value):
        Chapter("mine", {"out": tmp_path}).save(pd.DataFrame({"x": [value]}))

    run(1)
    run(2)
    path = tmp_path / "results" / name
    assert Ledger(tmp_path).wrote(f"results/{name}")  # so vizattn run may replace it too
    edited = write(path, path.read_text() + "\n").read_text()
    with pytest.raises(VizattnError, match=f"holds results/{name}, which"):
        run(3)
    assert path.read_text() == edited


def test_a_pages_arrays_are_ours_while_their_checksum_holds(publish, tmp_path):
    name = "results/page.safetensors"
    publish([name], "first")
    save_arrays(tmp_path / "out" / name, "page", {})
    publish([name], "second")
    write(tmp_path / "out" / name)
    with pytest.raises(VizattnError, match="which vizattn did not write"):
        publish([name], "third")


def test_exporting_one_chapters_figures_leaves_anothers(tmp_path, monkeypatch):
    monkeypatch.setattr(figures.kaleido, "write_fig_from_object_sync", lambda *_, **__: None)
    output = {"data": {figures.PLOTLY_MIME: {"data": [{"y": [1]}]}}}
    for name in ("study", "study-2"):
        write(tmp_path / f"notebooks/{name}.ipynb", json.dumps({"cells": [{"outputs": [output]}]}))
    for only in ([], ["study"]):
        folder = figures.export_figures(tmp_path, tmp_path / "figures", 85, only)
    assert {path.name for path in folder.glob("*.csv")} == {"study-1.csv", "study-2-1.csv"}
