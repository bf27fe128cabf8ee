"""Where the book's notebooks are, and which parameters each declares."""

import ast
import json
from pathlib import Path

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


def chapter_parameters(*folders: Path) -> set[str]:
    """What the notebooks declare, in the shipped book and in any copy at or above `folders`."""
    above = {parent for folder in folders for parent in (folder, *folder.parents)}
    books = [shipped_book(), *filter(is_book, above)]
    notebooks = (path for book in books for path in book.glob("notebooks/[!.]*.ipynb"))
    return {name for path in notebooks for name in declared_parameters(path)} - {"out"}
