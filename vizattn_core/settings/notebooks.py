"""Where a book's notebooks are, and what each says of itself."""

import ast
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ruamel.yaml import YAML

from vizattn_core.errors import VizattnError
from vizattn_core.settings.strict import Parameters

PACKAGE = Path(__file__).parents[1]
PARTS = ("_config.yml", "_toc.yml", "book", "notebooks")
BOOK_CODE = "vizattn_chapters"  # the package of what is too long for the shipped notebooks' cells


def shipped_book() -> Path:
    """Inside the package for a wheel, and beside it in a checkout."""
    return PACKAGE / "source" if (PACKAGE / "source").is_dir() else PACKAGE.parent


def shipped_code() -> Path:
    """Beside the package for a wheel, and beside the notebooks in a checkout."""
    in_checkout = shipped_book() / "notebooks" / BOOK_CODE
    return in_checkout if in_checkout.is_dir() else PACKAGE.parent / BOOK_CODE


def is_book(folder: Path) -> bool:
    whole = all((folder / part).exists() for part in PARTS)
    return whole and b"vizattn_core" in (folder / "_config.yml").read_bytes()


def notebooks_of(book: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(book.glob("notebooks/[!.]*.ipynb"))}


def contents(book: Path) -> list[tuple[str, list[str]]]:
    """Each part of _toc.yml: its title, and its notebooks."""
    toc = YAML(typ="safe").load(book / "_toc.yml")
    parts = toc.get("parts", [toc])
    return [(part.get("caption", "Chapters"), list(_listed(part))) for part in parts]


def _listed(entry: dict[str, Any]) -> Iterator[str]:
    folder, _, name = entry.get("file", "").partition("/")
    if folder == "notebooks":
        yield name.removesuffix(".ipynb")
    for below in entry.get("chapters") or entry.get("sections") or []:
        yield from _listed(below)


def import_from(book: Path, name: str) -> Any:
    """The object `module:name`. What lies beside the book's notebooks wins, as it does in them."""
    folder = str(book.absolute() / "notebooks")
    sys.path.insert(0, folder)
    try:
        return resolve_name(name)
    except Exception as error:  # it is the user's code
        raise VizattnError(f"Cannot import {name}: {type(error).__name__}: {error}.") from None
    finally:
        sys.path.remove(folder)


def assigned_names(source: str) -> list[str]:
    """The names that a parameters cell sets."""
    return [
        node.id
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]


@contextmanager
def _opened(notebook: Path) -> Iterator[dict[str, Any]]:
    try:
        yield json.loads(notebook.read_bytes())
    except (ValueError, KeyError, SyntaxError, VizattnError) as error:
        raise VizattnError(f"Cannot read {notebook}: {str(error).rstrip('.')}.") from None


def is_tagged(cell: dict[str, Any], tag: str) -> bool:
    return tag in cell["metadata"].get("tags", [])


def declared_parameters(notebook: Path) -> list[str]:
    """The names that a notebook's cell tagged `parameters` sets."""
    with _opened(notebook) as content:
        cells = (cell for cell in content["cells"] if is_tagged(cell, "parameters"))
        return assigned_names("\n".join("".join(cell["source"]) for cell in cells))


def edited_since(notebook: Path, executed: Path) -> bool:
    """Whether a notebook's cells differ from those of its executed copy, if both exist."""
    if not (notebook.exists() and executed.exists()):
        return False
    return _written_cells(notebook) != _written_cells(executed)


def _written_cells(notebook: Path) -> list[tuple[str, str]]:
    with _opened(notebook) as content:
        cells = (cell for cell in content["cells"] if not is_tagged(cell, "injected-parameters"))
        return [(cell["cell_type"], "".join(cell["source"])) for cell in cells]


def chapter_parameters(*folders: Path) -> set[str]:
    """What the notebooks declare, in the shipped book and in any copy at or above `folders`."""
    above = {parent for folder in folders for parent in (folder, *folder.parents)}
    books = [shipped_book(), *filter(is_book, above)]
    notebooks = (path for book in books for path in notebooks_of(book).values())
    return {name for path in notebooks for name in declared_parameters(path)} - {"out"}


class Needs(Parameters):
    """What a chapter says of itself, under `vizattn` in its notebook's metadata."""

    # Without a turn nothing is known of a notebook, so it always runs, alone and in its place.
    turn: float | None = None  # the longest chains of chapters start first
    after: tuple[str, ...] = ()  # chapters whose stored work it would otherwise do again
    recomputed_by: tuple[str, ...] = ()  # parameters that turn recorded results into hours of work
    reads_bank: bool = True
    families: tuple[str, ...] | None = None  # the drawn sets that it needs; None for all
    settings: str = "vizattn_core.settings:Settings"  # the class that checks its parameters
    own_design: bool = False  # of the design's settings, it follows only those that it declares
    reduces_study: bool = False  # it makes its study small on purpose, and says so itself


def needs_of(notebook: Path) -> Needs:
    with _opened(notebook) as content:
        return Needs.parse(content["metadata"].get("vizattn", {}))
