"""Programs, notebooks and run folders of every release keep working."""

import inspect
import json
import os
import pkgutil
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from vizattn_core.settings.notebooks import declared_parameters

HERE = Path(__file__).parent
FOLDERS = {"1.0.0": ".", "1.1.0": "v1_1"}
RELEASES = {
    version: json.loads((HERE / folder / "names.json").read_bytes())
    for version, folder in FOLDERS.items()
}
each_release = pytest.mark.parametrize("version", RELEASES)


def vizattn(*words, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "VIZATTN_RUN"}
    command = [sys.executable, "-m", "vizattn_core", *words]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@each_release
def test_every_name_stands_and_takes_the_same_arguments(version):
    for name, arguments in RELEASES[version]["names"].items():
        found = pkgutil.resolve_name(name)
        if arguments is not None:
            signature = inspect.signature(found)
            assert list(signature.parameters)[: len(arguments)] == arguments, name
            added = list(signature.parameters.values())[len(arguments) :]
            assert all(p.default is not p.empty or p.kind is p.VAR_KEYWORD for p in added), name


@each_release
def test_every_command_keeps_its_flags(version):
    commands = pkgutil.resolve_name("vizattn_core.cli.main.vizattn").commands
    for name, flags in RELEASES[version]["flags"].items():
        assert set(flags) <= {flag for option in commands[name].params for flag in option.opts}


def test_every_setting_and_parameter_stands():
    for model, fields in RELEASES["1.1.0"]["settings"].items():
        assert set(fields) <= set(pkgutil.resolve_name(model).model_fields), model
    for chapter, names in RELEASES["1.1.0"]["parameters"].items():
        declared = declared_parameters(HERE.parents[1] / f"notebooks/{chapter}.ipynb")
        assert set(names) <= set(declared), chapter


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize(
    "words",
    [
        "analysis.published nowhere",
        "data.wordnet nowhere",
        "study.appearance nowhere",
        "study.runs resnet18-channel nowhere",
        "competition.recording nowhere",
        "bench nowhere",
    ],
)
def test_module_commands_still_read_their_arguments(words, monkeypatch, tmp_path):
    module, *arguments = words.split()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [module, *arguments])
    with pytest.raises((Exception, SystemExit), match="nowhere"):
        runpy.run_module(f"vizattn_core.{module}", run_name="__main__")


def test_the_label_vectors_command_still_loads_its_encoder(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.delitem(sys.modules, "vizattn_chapters.hierarchy.label_vectors", raising=False)
    with pytest.raises(ImportError, match="sentence_transformers"):
        runpy.run_module("vizattn_chapters.hierarchy.label_vectors", run_name="__main__")


@pytest.mark.book
@each_release
def test_a_users_copy_runs_and_builds_with_the_same_columns(released, version):
    copy = released(f"{FOLDERS[version]}/copy")
    vizattn("run", cwd=copy)
    out = copy / "runs/sample"
    for name, columns in RELEASES[version]["columns"].items():
        assert set(columns) <= set(pd.read_csv(out / "results" / name)), name
    for notebook in copy.glob("notebooks/*.ipynb"):
        page = (out / f"html/notebooks/{notebook.stem}.html").read_text("utf-8")
        assert "was not run for this book" not in page and "Mixed settings." not in page


@pytest.mark.book
@each_release
def test_the_shipped_book_keeps_the_released_columns(version):
    results = HERE.parents[1] / os.environ.get("VIZATTN_RUN", "runs/sample") / "results"
    if not results.is_dir():
        pytest.skip("There is no built book. Run make book, or set VIZATTN_RUN.")
    for name, columns in RELEASES[version]["columns"].items():
        assert set(columns) <= set(pd.read_csv(results / name)), name


@pytest.mark.book
@pytest.mark.parametrize(("folder", "chapter"), [("run", "playground"), ("v1_1/run", "scratch")])
def test_a_released_run_takes_a_new_chapter_with_no_false_notice(
    released, tmp_path, folder, chapter
):
    out = released(folder)
    before = (out / f"results/{chapter}.csv").read_bytes()
    vizattn("run", "--out", out, "--only", "semantic", cwd=tmp_path)
    page = (out / f"html/notebooks/{chapter}.html").read_text("utf-8")
    assert "was not run for this book" not in page and "Mixed settings." not in page
    assert (out / f"results/{chapter}.csv").read_bytes() == before
