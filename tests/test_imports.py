"""Imports point one way, as docs/architecture.md draws them."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "vizattn_core"
ORDER = [
    "settings",
    "data",
    "sets",
    "attention",
    "analysis",
    "study",
    "competition",
    "boosted",
    "report",
    "cli",
]
UNKNOWN_TO = {
    "settings": {"torch"},
    "data": {"plotly"},
    "sets": {"torch", "plotly", "pandas"},
    "attention": {"plotly", "storage", "settings"},
    "analysis": {"torch", "plotly"},
    "study": {"plotly"},
    "competition": {"plotly"},
    "boosted": {"sets", "study", "competition", "plotly"},
    "report": {"torch"},
}


def imported(path):
    """Every dotted name that a file imports, inside functions and for types too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield f"{getattr(node, 'module', '')}.{alias.name}".strip(".")


def rooms(path):
    return {name.removeprefix("vizattn_core.").split(".")[0] for name in imported(path)}


def test_no_module_imports_itself_by_any_route():
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported(path)}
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


def test_reading_stored_work_needs_no_torch():
    code = "import sys, vizattn_core.study, vizattn_core.cli.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
