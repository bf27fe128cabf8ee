"""Where the book's notebooks are, and which parameters each declares."""

import ast
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vizattn_core.errors import VizattnError

PACKAGE = Path(__file__).parents[1]
PARTS = ("_config.yml", "_toc.yml", "book", "notebooks")


def shipped_book() -> Path:
    """Inside the package for a wheel, and beside it in a checkout."""
    return PACKAGE / "source" if (PACKAGE / "source").is_dir() else PACKAGE.parent


def is_book(folder: Path) -> bool:
    whole = all((folder / part).exists() for part in PARTS)
    return whole and b"vizattn_core" in (folder / "_config.yml").read_bytes()


def find_book() -> Path:
    """The current folder if it holds a copy of the book, and otherwise the shipped one."""
    return Path.cwd() if is_book(Path.cwd()) else shipped_book()


def assigned_names(source: str) -> list[str]:
    """The names that a parameters cell sets."""
    return [
        node.id
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]


def declared_parameters(notebook: Path) -> list[str]:
    """The names that a notebook's cell tagged `parameters` sets."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        tagged = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", []))
        return assigned_names("\n".join("".join(cell["source"]) for cell in tagged))
    except (ValueError, KeyError, SyntaxError) as error:
        raise VizattnError(f"Cannot read the parameters of {notebook}: {error}.") from None


def edited_since(notebook: Path, executed: Path) -> bool:
    """Whether a notebook's cells differ from those of its executed copy, if both exist."""
    if not (notebook.exists() and executed.exists()):
        return False
    return _written_cells(notebook) != _written_cells(executed)


def _written_cells(notebook: Path) -> list[tuple[str, str]]:
    try:
        return [
            (cell["cell_type"], "".join(cell["source"]))
            for cell in json.loads(notebook.read_bytes())["cells"]
            if "injected-parameters" not in cell["metadata"].get("tags", [])
        ]
    except (ValueError, KeyError) as error:
        raise VizattnError(f"Cannot read the cells of {notebook}: {error}.") from None


def chapter_parameters(*folders: Path) -> set[str]:
    """What the notebooks declare, in the shipped book and in any copy at or above `folders`."""
    above = {parent for folder in folders for parent in (folder, *folder.parents)}
    books = [shipped_book(), *filter(is_book, above)]
    notebooks = (path for book in books for path in book.glob("notebooks/[!.]*.ipynb"))
    return {name for path in notebooks for name in declared_parameters(path)} - {"out"}


class Needs(NamedTuple):
    """What a shipped chapter says of itself, under `vizattn` in its notebook's metadata."""

    turn: float = 0  # the longest chains of chapters start first
    after: Sequence[str] = ()  # chapters whose stored work it would otherwise do again
    recomputed_by: str = ""  # the parameters that turn its recorded results into hours of work
    reads_bank: bool = True
    families: Sequence[str] | None = None  # the drawn sets that it needs; None for all
    settings: str = "vizattn_core.settings:Settings"  # the class that checks its parameters


@cache
def shipped_chapters() -> dict[str, Needs]:
    """In their turns. Nothing is known of any other notebook, so it runs alone and in its place."""
    paths = shipped_book().glob("notebooks/[!.]*.ipynb")
    found = {path.stem: json.loads(path.read_bytes())["metadata"].get("vizattn") for path in paths}
    needs = {name: Needs(**values) for name, values in found.items() if values}
    return dict(sorted(needs.items(), key=lambda chapter: chapter[1].turn))
