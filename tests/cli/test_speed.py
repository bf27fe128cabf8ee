"""Chapters are skipped only when all stands, and run side by side only when they may."""

import importlib
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from vizattn_core.cli import kernel, schedule, unchanged
from vizattn_core.cli.plan import collect, make_plan
from vizattn_core.ledger import Ledger
from vizattn_core.records import write_record
from vizattn_core.settings.notebooks import shipped_book


def write_earlier(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - 10,) * 2)


def with_a_turn(notebook):
    return notebook.replace('"kernelspec"', '"vizattn": {"turn": 1}, "kernelspec"')


def test_a_chapter_stands_until_anything_behind_it_changes(tiny_book, monkeypatch, own_cache):
    monkeypatch.chdir(tiny_book)
    for name in ("photos/a.png", "read.txt", "quoted.h5", "run/results/one.csv"):
        (tiny_book / name).parent.mkdir(parents=True, exist_ok=True)
        write_earlier(tiny_book / name, "first")
    notebook = tiny_book / "notebooks/one.ipynb"
    notebook.write_text(notebook.read_text().replace("'the last cell'", "'quoted.h5'"))
    write_record(tiny_book / "run/results/one.json", {"tables": ["one.csv"]})

    write_earlier(tiny_book / "mine.yml", "base: sample\nchapters: [one]")

    def state(**typed):
        plan = make_plan(
            tiny_book, collect([], profile="mine.yml", data="photos", out="run", **typed)
        )
        return unchanged.Unchanged(plan, Ledger(plan.out))

    def remember(started):
        state().remember("one", {str(tiny_book / "read.txt")}, ["results/one.csv"], started)

    remember(started=0)
    assert not state().stands("one"), "its inputs were saved while it ran"
    edited = ["photos/a.png", "photos/new.png", "read.txt", "quoted.h5", "run/results/one.csv"]
    changes = {tiny_book / name: "second" for name in edited}
    changes[notebook] = notebook.read_text().replace("seed = 0", "seed = 1")
    changes[tiny_book / "mine.yml"] = "base: sample\nchapters: [one]\nresamples: 60"
    for path, text in changes.items():
        remember(time.time())
        assert state().stands("one") and not state(seed="1").stands("one")
        write_earlier(path, text)
        assert not state().stands("one"), path
    remember(time.time())
    monkeypatch.setattr(unchanged, "code_key", lambda: "after an upgrade")
    assert not state().stands("one")


def test_a_notebook_that_was_edited_during_its_run_runs_again(tiny_book):
    notebook = tiny_book / "notebooks/one.ipynb"
    write_earlier(notebook, text := notebook.read_text())
    plan = make_plan(tiny_book, collect([], out=tiny_book / "run"), ["one"])
    write_record(plan.out / "results/one.json", {})
    during = unchanged.Unchanged(plan, Ledger(plan.out))
    notebook.write_text(text.replace("seed = 0", "seed = 11"))
    during.remember("one", set(), [], time.time())
    notebook.write_text(text)
    after = unchanged.Unchanged(plan, Ledger(plan.out))
    assert not after.stands("one")
    after.remember("one", set(), [], time.time())
    assert after.stands("one")


def test_pages_follow_their_sources_whatever_their_dates(vizattn, tiny_book):
    config = "title: vizattn_core\nonly_build_toc_files: true\nbibtex_bibfiles: [book/own.bib]\n"
    config += "execute: {execute_notebooks: 'off'}\n"
    config += "sphinx: {extra_extensions: [vizattn_core.report.sphinx]}"
    (tiny_book / "_config.yml").write_text(config)
    (tiny_book / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\nchapters: [{file: notebooks/one}]"
    )
    page, bib = tiny_book / "book/index.md", tiny_book / "book/own.bib"
    page.write_text("# New\n{cite:t}`a`\n```{bibliography}\n```")
    bib.write_text("@misc{a, author={Ada First}, title={T}, year={2000}}")
    built = tiny_book / "runs/sample/html/book/index.html"
    vizattn("run", "--only", "one")
    page.write_text(page.read_text().replace("New", "Restored"))
    os.utime(page, (1e9, 1e9))
    vizattn("build", "runs/sample")
    assert "Restored" in built.read_text() and "First" in built.read_text()
    bib.write_text(bib.read_text().replace("First", "Second"))
    vizattn("build", "runs/sample")
    assert "Second" in built.read_text() and "Ada First" not in built.read_text()


def test_check_refuses_a_bad_parameter_of_a_chapter(vizattn):
    with pytest.raises(SystemExit, match="resamples cannot be"):
        vizattn("check", "-p", "resamples", "-3")


def test_a_run_skips_by_what_the_kernel_read(vizattn, tiny_book, monkeypatch):
    write_earlier(tiny_book / "notebooks/helpers.py", "NAME = 'number.txt'")
    write_earlier(tiny_book / "number.txt", "1")
    code = "import helpers; table.write(open(helpers.NAME).read())"

    def ran(*words):
        return "one: done" in vizattn(
            "run", "--only", "one", "--no-build", "-p", "then", code, *words
        )

    assert ran()
    notebook = tiny_book / "notebooks/one.ipynb"
    write_earlier(notebook, with_a_turn(notebook.read_text()))
    assert ran(), "a notebook without a turn left no stamp"
    assert not ran() and ran("--force")
    write_earlier(tiny_book / "number.txt", "22")
    assert ran() and (tiny_book / "runs/sample/results/one.csv").read_text() == "022"
    write_earlier(tiny_book / "notebooks/helpers.py", "NAME = 'number.txt'  # edited")
    assert ran()


def test_chapters_wait_for_shared_work_and_for_the_users_notebooks():
    plan = make_plan(shipped_book(), collect([]))
    start = partial(schedule.next_chapter, plan)
    assert start(["summary", "boosted"], ["size"], ()) == "boosted"
    assert start(["summary"], ["size"], ()) is None
    assert start(["mine", "boosted"], ["size"], {"mine"}) is None
    assert start(["mine", "boosted"], [], {"mine"}) == "mine"
    assert start(["boosted"], ["mine"], {"mine"}) is None
    assert start(["summary", "mine", "size"], [], {"mine"}) == "summary"
    assert start(["boosted", "size"], [], ()) == "size"
    for needs in plan.needs.values():
        assert all(plan.needs[name].turn < needs.turn for name in needs.after)
    plan.needs["size"] = plan.needs["size"].changed(after=["summary"])
    assert start(["summary", "size"], [], ()) == "summary"


def test_chapters_share_the_machine_within_its_cores_and_memory(monkeypatch):
    def share(cores, gigabytes, jobs=None, **typed):
        memory = psutil.virtual_memory()._replace(available=gigabytes * 1e9)
        with monkeypatch.context() as patch:
            patch.setattr("torch.get_num_threads", lambda: 64)
            patch.setattr("joblib.cpu_count", lambda: cores)
            patch.setattr(psutil, "virtual_memory", lambda: memory)
            plan = make_plan(shipped_book(), collect([], device="cpu", **typed))
            return schedule.share_machine(plan, jobs)

    assert [share(2, 16), share(16, 64), share(8, 5), share(8, 1)] == [
        (2, 1),
        (4, 4),
        (2, 4),
        (1, 8),
    ]
    assert share(8, 64, scheduler="local") == (1, None) and share(6, 1, jobs=3) == (3, 2)


SIDE_BY_SIDE = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
from vizattn_core.cli import kernel, main, schedule
kernel.PRELOADED = [kernel.__name__]
schedule.share_machine = lambda *_: (2, 1)
main.main()
"""
# Each of the two goes on only once the other has started.
MEET = """
while name != 'first':
    pathlib.Path(f'{name}-{os.getpid()}.pid').touch()
    time.sleep(0.05)
    assert seed == 0 or name == 'two' or len(list(pathlib.Path().glob('*.pid'))) < 2
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")
@pytest.mark.parametrize("ending", ["failure", "SIGINT", "SIGKILL"])
def test_no_kernel_outlives_its_run(tiny_book, ending):
    text = (tiny_book / "notebooks/one.ipynb").read_text().replace("seed = 0", "profile = seed = 0")
    for name in ("first", "one", "two"):
        (tiny_book / f"notebooks/{name}.ipynb").write_text(
            with_a_turn(text).replace("'one'", repr(name))
        )
    words = ["run", "--no-build", "-p", "chapters", "first,one,two", "-p", "then", MEET]
    words += ["-p", "seed", "1"] if ending == "failure" else []
    command = [sys.executable, "-c", SIDE_BY_SIDE, *words]
    with subprocess.Popen(command, cwd=tiny_book, stderr=subprocess.PIPE, text=True) as run:
        while len(started := list(tiny_book.glob("*.pid"))) < 2:
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.05)
        if ending != "failure":
            run.send_signal(getattr(signal, ending))
        try:
            printed = run.communicate(timeout=120)[1]  # the kernels hold this pipe until they end
        finally:
            run.kill()
    assert run.returncode and "Traceback" not in printed, printed
    assert {"failure": "notebook one failed", "SIGINT": "Aborted", "SIGKILL": ""}[ending] in printed
    pids = {int(path.stem.split("-")[1]) for path in started}
    alive = (one for one in psutil.process_iter(["status"]) if one.info["status"] != "zombie")
    assert not pids & {one.pid for one in alive}
    results = {path.name for path in (tiny_book / "runs/sample/results").iterdir()}
    assert results == {"first.csv", "first.json"}


def test_the_preloaded_libraries_import(monkeypatch):
    """The fork server swallows an ImportError, and every chapter would then just be slow."""
    monkeypatch.setattr("gc.freeze", lambda: None)
    assert all(importlib.import_module(name).timm for name in kernel.PRELOADED)


@pytest.mark.slow
def test_the_sample_needs_timm_only_once():
    code = (
        "import sys; from vizattn_core import Study; study = Study().with_settings(max_epochs=2);"
        "study.train([study.category_set(sys.argv[1:])]); sys.exit('timm' in sys.modules)"
    )
    runs = (subprocess.run([sys.executable, "-c", code, name]) for name in ("tabby", "lion"))
    assert [run.returncode for run in runs] == [1, 0]
