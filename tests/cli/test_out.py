"""--out replaces only what vizattn wrote."""

import shutil
from pathlib import Path

import pytest

from vizattn_core import VizattnError
from vizattn_core.cli.check import check_out
from vizattn_core.cli.ledger import Ledger
from vizattn_core.cli.plan import collect, make_plan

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
