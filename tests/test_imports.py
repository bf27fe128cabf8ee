"""Imports point one way, and the book uses only what the library's reference lists."""

import ast
import json
import re
import subprocess
import sys
from collections import namedtuple
from graphlib import TopologicalSorter
from pathlib import Path
from pkgutil import resolve_name

import pytest

import vizattn_core

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "vizattn_core"
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
BOOK = [*NOTEBOOKS, *sorted(ROOT.glob("notebooks/vizattn_chapters/**/*.py"))]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
ORDER = [
    *("engine", "settings", "data", "trials", "observer", "sets", "measures", "study"),
    *("experiments", "report", "cli"),
]
UNKNOWN_TO = {
    "engine": {"plotly", "storage", "pydantic"},
    "settings": {"torch"},
    "data": {"plotly"},
    "trials": {"torch", "plotly"},
    "observer": {"plotly"},
    "sets": {"torch", "plotly", "pandas"},
    "measures": {"torch", "plotly"},
    "study": {"plotly"},
    "experiments": {"plotly"},
    "report": {"torch"},
    "cli": set(),
}


def parsed(path):
    if path.suffix == ".py":
        return ast.parse(path.read_bytes())
    cells = (cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code")
    return ast.parse("\n".join("".join(cell["source"]) for cell in cells))


def nodes(room):
    return [
        n for path in (PACKAGE / room).rglob("*.py") for n in ast.walk(ast.parse(path.read_bytes()))
    ]


def imported(path, for_types=True):
    """Every dotted name that a file imports, inside functions too."""
    tree = parsed(path)
    if not for_types:
        tree.body = [n for n in tree.body if "TYPE_CHECKING:" not in ast.unparse(n)[:20]]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield f"{getattr(node, 'module', '')}.{alias.name}".strip(".")


def rooms(path):
    return {name.removeprefix("vizattn_core.").split(".")[0] for name in imported(path)}


def test_no_module_imports_itself_by_any_route():
    graph = {
        module: {
            name if name in MODULES else name.rpartition(".")[0] for name in imported(path, False)
        }
        for module, path in MODULES.items()
        if module != "vizattn_core"  # it names the public API, and imports it on demand
    }
    assert "vizattn_core.cli.plan" in graph["vizattn_core.cli.run"]
    TopologicalSorter(graph).prepare()  # raises, naming the circle


@pytest.mark.parametrize("room", UNKNOWN_TO)
def test_a_room_imports_only_what_comes_before_it(room):
    forbidden = UNKNOWN_TO[room] | set(ORDER[ORDER.index(room) + 1 :])
    found = {path.name: forbidden & rooms(path) for path in (PACKAGE / room).rglob("*.py")}
    assert found and not {name: wrong for name, wrong in found.items() if wrong}


def core_names(path):
    """Each name that a file takes from the core. For a module, those that it takes from that."""
    tree, names, modules = parsed(path), set(), {}
    for node in (one for one in ast.walk(tree) if isinstance(one, ast.Import | ast.ImportFrom)):
        for alias in node.names:
            name = f"{getattr(node, 'module', '')}.{alias.name}".strip(".")
            if not name.startswith("vizattn_core"):
                continue
            if name in MODULES:
                modules[alias.asname or alias.name] = name
            else:
                names.add(name)
    for node in (one for one in ast.walk(tree) if isinstance(one, ast.Attribute)):
        if module := modules.get(ast.unparse(node.value)):
            names.add(f"{module}.{node.attr}")
    return names


def hidden_attributes(path, known):
    """Private attributes of others' objects, and a study's that the reference leaves out."""
    for node in (one for one in ast.walk(parsed(path)) if isinstance(one, ast.Attribute)):
        owner = ast.unparse(node.value).rpartition(".")[2]
        is_private = re.fullmatch(r"_[^_].*", node.attr) and node.attr not in dir(
            namedtuple("A", "")
        )
        is_unlisted = owner == "study" and f"vizattn_core.Study.{node.attr}" not in known
        if (is_private and owner not in ("self", "cls", "super()")) or is_unlisted:
            yield ast.unparse(node)


@pytest.mark.parametrize(
    "path",
    [*BOOK, *PACKAGE.glob("experiments/*.py"), *PACKAGE.glob("cli/blank/notebooks/*.ipynb")],
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_the_librarys_customers_use_only_its_reference(path, documented):
    known = documented("api.md")
    used = core_names(path) - known
    if path.parent.name == "experiments":  # they may share parts
        used = {name for name in used if not name.startswith("vizattn_core.experiments.")}
    assert not [*sorted(used), *hidden_attributes(path, known)]


def test_that_check_sees_each_way_in(tmp_path):
    path = tmp_path / "chapter.py"
    path.write_text(
        "from vizattn_core import Study, limits\nimport vizattn_core.storage as kept\n"
        "limits.SETS, kept.locked, study.source, observer._learned, row._asdict(), self._own"
    )
    names = {"vizattn_core.Study", "vizattn_core.limits.SETS", "vizattn_core.storage.locked"}
    assert core_names(path) == names
    assert set(hidden_attributes(path, set())) == {"study.source", "observer._learned"}


def test_the_reference_stays_one_page(documented):
    """An entry is a class, a function, a constant, or a module with the members that it lists."""
    text = (ROOT / "book/api.md").read_text("utf-8")
    assert len(re.findall(r"^\.\. (?:auto|py:)", text, re.MULTILINE)) <= 67
    promised = json.loads((ROOT / "tests/released/v1_2/promised.json").read_bytes())["names"]
    added = documented("api.md") - {f"vizattn_core.{name}" for name in promised}
    added.remove("vizattn_core.Study.settings")  # only an instance has it
    assert all(resolve_name(name) is not None for name in added)
    importable = {name for name in added if name.rpartition(".")[0] in MODULES}
    assert len(importable - MODULES.keys()) <= 56


def test_the_core_knows_nothing_of_the_books_chapters():
    # These also name a family of sets, an argument of `Study.train`, a model or a measure.
    other_meanings = {"semantic", "difficulty", "size", "similarity", "intensity", "vgg16"}
    other_meanings.add("summary")
    names = {path.stem for path in NOTEBOOKS} - other_meanings
    for path in PACKAGE.rglob("*.py"):
        assert not [name for name in imported(path) if name.startswith("vizattn_chapters")], path
        texts = {n.value for n in ast.walk(parsed(path)) if isinstance(n, ast.Constant)}
        assert not texts & names, path
        assert not re.search(r"vizattn_chapters\.\w", path.read_text("utf-8")), path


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
    assert "print" in calls or "display" in calls
    assert not calls & fitting


def test_the_check_for_unchanged_chapters_needs_no_torch():
    code = (
        "import sys; from vizattn_core.cli import book, check, main, plan, run;"
        "made = plan.make_plan(book.find_book(), plan.collect([]));"
        "list(check.quick_checks(made, run.Source(made.settings)));"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
