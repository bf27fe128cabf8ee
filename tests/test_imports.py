"""Imports point one way, as docs/architecture.md draws them."""

import ast
import re
import subprocess
import sys
from collections import namedtuple
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import vizattn_core

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "vizattn_core"
ORDER = [
    *("engine", "settings", "data", "trials", "observer", "sets", "analysis", "study"),
    *("experiments", "boosted", "report", "playground", "cli", "compat"),
]
UNKNOWN_TO = {
    "engine": {"plotly", "storage", "pydantic"},
    "settings": {"torch"},
    "data": {"plotly"},
    "trials": {"torch", "plotly"},
    "observer": {"plotly"},
    "sets": {"torch", "plotly", "pandas"},
    "analysis": {"torch", "plotly"},
    "study": {"plotly"},
    "experiments": {"plotly"},
    "boosted": {"sets", "study", "experiments", "plotly"},
    "report": {"torch"},
    "playground": {"torch"},
    "cli": set(),
}


def nodes(room):
    return [
        n for path in (PACKAGE / room).rglob("*.py") for n in ast.walk(ast.parse(path.read_bytes()))
    ]


def imported(path, for_types=True):
    """Every dotted name that a file imports, inside functions too."""
    tree = ast.parse(path.read_bytes())
    if not for_types:
        tree.body = [n for n in tree.body if "TYPE_CHECKING:" not in ast.unparse(n)[:20]]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield f"{getattr(node, 'module', '')}.{alias.name}".strip(".")


def rooms(path):
    return {name.removeprefix("vizattn_core.").split(".")[0] for name in imported(path)}


def test_no_module_imports_itself_by_any_route():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {
        module: {
            name if name in paths else name.rpartition(".")[0] for name in imported(path, False)
        }
        for module, path in paths.items()
        if module != "vizattn_core"  # it names the public API, and imports it on demand
    }
    assert "vizattn_core.study.source" in graph["vizattn_core.study.setup"]
    TopologicalSorter(graph).prepare()  # raises, naming the circle


@pytest.mark.parametrize("room", UNKNOWN_TO)
def test_a_room_imports_only_what_comes_before_it(room):
    forbidden = UNKNOWN_TO[room] | set(ORDER[ORDER.index(room) + 1 :])
    found = {path.name: forbidden & rooms(path) for path in (PACKAGE / room).rglob("*.py")}
    assert found and not {name: wrong for name, wrong in found.items() if wrong}


def test_experiments_use_only_public_names(documented):
    used = {name for path in (PACKAGE / "experiments").rglob("*.py") for name in imported(path)}
    ours = {name for name in used if re.match(r"vizattn_core\.(?!experiments)", name)}
    assert "vizattn_core.Observer" in ours and not ours - documented("api.md")
    for node in (one for one in nodes("experiments") if isinstance(one, ast.Attribute)):
        owner = ast.unparse(node.value).rpartition(".")[2]
        is_private = node.attr.startswith("_") and not hasattr(namedtuple("Any", ""), node.attr)
        assert owner == "self" or not is_private, ast.unparse(node)
        if owner == "study":
            assert f"vizattn_core.Study.{node.attr}" in documented("api.md"), node.attr


def test_the_reference_has_every_top_level_name(documented):
    assert {f"vizattn_core.{name}" for name in vizattn_core.__all__} <= documented("api.md")
    assert all(getattr(vizattn_core, name).__doc__ for name in vizattn_core.__all__)


@pytest.mark.parametrize("room", ["report", "cli"])
def test_reports_fit_and_train_nothing(room):
    calls = {ast.unparse(n.func).rpartition(".")[2] for n in nodes(room) if isinstance(n, ast.Call)}
    fitting = {
        "ols",
        "wls",
        "fit_gain",
        "polyfit",
        "lstsq",
        "regress",
        "GainModel",
        "train",
        "resample",
    }
    assert "print" in calls or "forest" in calls
    assert not calls & fitting


def test_reading_stored_work_needs_no_torch():
    modules = "study", "cli.run", "experiments.competition.composed", "experiments.vgg16"
    names = ", ".join(f"vizattn_core.{module}" for module in modules)
    code = f"import sys, {names}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
