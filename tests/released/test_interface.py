"""What release 1.2.0 promised still stands. v1_2/promised.json was made with that release."""

import inspect
import json
import os
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest

from vizattn_core import Settings, load_settings
from vizattn_core.cli.main import vizattn
from vizattn_core.settings.notebooks import declared_parameters, needs_of

ROOT = Path(__file__).parents[2]
PROMISED = json.loads((ROOT / "tests/released/v1_2/promised.json").read_bytes())
CORRECTED = {("region", "across")}  # it is still 2, unless vizattn made the display with more


def signature_of(text):
    """In the fixture, `...` stands for a default that is no number or word."""
    return inspect.signature(eval(f"lambda {text[1:-1]}: None"))


@pytest.mark.parametrize("name", PROMISED["names"])
def test_a_name_stands_and_takes_the_same_arguments(name, documented):
    found = resolve_name(f"vizattn_core.{name}")
    assert f"vizattn_core.{name}" in documented("api.md")
    if not PROMISED["names"][name]:
        return
    then, now = (
        signature_of(PROMISED["names"][name]).parameters,
        inspect.signature(found).parameters,
    )
    positional = [key for key, one in then.items() if one.kind < one.KEYWORD_ONLY]
    assert list(now)[: len(positional)] == positional
    for key, old in then.items():
        assert now[key].kind == old.kind, key
        if old.default is not old.empty and (name, key) not in CORRECTED:
            assert now[key].default is not old.empty and old.default in (..., now[key].default), key
    for key in now.keys() - then.keys():
        assert now[key].default is not now[key].empty or now[key].kind is now[key].VAR_KEYWORD, key


def test_every_command_keeps_its_flags():
    for name, flags in PROMISED["flags"].items():
        now = {flag for option in vizattn.commands[name].params for flag in option.opts}
        assert set(flags) <= now, name


def test_every_setting_keeps_its_default_and_every_profile_its_chapters():
    assert PROMISED["settings"].items() <= Settings().model_dump(mode="json").items()
    for name, chapters in PROMISED["profiles"].items():
        assert set(chapters) <= set(load_settings(name).chapters), name


@pytest.mark.parametrize("chapter", PROMISED["parameters"])
def test_a_notebook_keeps_its_name_and_parameters(chapter):
    notebook = ROOT / f"notebooks/{chapter}.ipynb"
    model = resolve_name(needs_of(notebook).settings)
    declared = {*declared_parameters(notebook), *(model.names() if model.own_names else ())}
    assert set(PROMISED["parameters"][chapter]) <= declared


@pytest.mark.book
@pytest.mark.parametrize("table", PROMISED["columns"])
def test_a_result_table_keeps_its_columns(table):
    results = ROOT / os.environ.get("VIZATTN_RUN", "runs/sample") / "results"
    if not results.is_dir():
        pytest.skip("There is no built book. Run make book, or set VIZATTN_RUN.")
    assert set(PROMISED["columns"][table]) <= set(pd.read_csv(results / table, nrows=0))


@pytest.mark.book
@pytest.mark.parametrize(("folder", "chapter"), [("run", "playground"), ("v1_1/run", "scratch")])
def test_a_released_run_takes_a_new_chapter_with_no_false_notice(
    released, vizattn, folder, chapter
):
    out = released(folder)
    before = (out / f"results/{chapter}.csv").read_bytes()
    vizattn("run", "--out", out, "--only", "semantic")
    page = (out / f"html/notebooks/{chapter}.html").read_text("utf-8")
    assert "was not run for this book" not in page and "Mixed settings." not in page
    assert (out / f"results/{chapter}.csv").read_bytes() == before
