"""Which notebook is running. Each program that runs one tells that in its own way."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from vizattn_core.errors import VizattnError
from vizattn_core.settings.notebooks import BOOK_CODE, is_book, shipped_code

# JupyterLab and `vizattn run` set the first, and VS Code the second.
PATH_VARIABLES = ("__session__", "__vsc_ipynb_file__")


def enter_book(namespace: Mapping[str, Any]) -> str:
    """Make the book's folder the current one, and give the running notebook's name.

    ``namespace`` is the notebook's ``globals()``. A relative path then means the same file however
    the notebook is run. Modules that lie beside the notebook can still be imported.
    """
    if not (notebook := running_notebook(namespace)):
        raise VizattnError(
            "Cannot tell which notebook this is. Run it in JupyterLab or VS Code, or with the "
            "command vizattn run or papermill."
        )
    os.chdir(notebook.parent.parent if is_book(notebook.parent.parent) else notebook.parent)
    if str(notebook.parent) not in sys.path:
        sys.path.insert(0, str(notebook.parent))
    return notebook.stem


def beside_notebook(name: str) -> Path | None:
    """The file or folder of this name beside the running notebook, if there is one."""
    notebook = running_notebook(vars(sys.modules["__main__"]))
    return notebook.with_name(name) if notebook and notebook.with_name(name).exists() else None


def say_which_code_runs(namespace: Mapping[str, Any]) -> None:
    """A reader who edits one of two copies of the book's code must see which of them ran."""
    if "In" not in namespace or BOOK_CODE not in sys.modules:
        return
    from IPython.display import HTML, display

    is_shipped = shipped_code().resolve() == Path(sys.modules[BOOK_CODE].__path__[0]).resolve()
    which = "that came with vizattn" if is_shipped else "in this book’s own folder"
    display(HTML(f'<p class="va-origin">This ran with the <code>{BOOK_CODE}</code> {which}.</p>'))


def running_notebook(namespace: Mapping[str, Any]) -> Path | None:
    if "In" not in namespace:  # it is not a kernel's
        return None
    given = next((namespace[name] for name in PATH_VARIABLES if name in namespace), "")
    return _located(given)


def refuse_anothers_name(name: str, namespace: Mapping[str, Any]) -> None:
    """A copied notebook that kept its chapter's name would replace the original's results."""
    notebook = running_notebook(namespace)
    if not notebook or notebook.stem == name or not is_book(notebook.parent.parent):
        return
    if (notebook.parent / f"{name}.ipynb").exists():
        raise VizattnError(
            f"{notebook.name} calls its chapter {name!r}, and would replace the results of "
            f"{name}.ipynb. Write Chapter({notebook.stem!r}, ...) there."
        )


@cache  # a second call may come after the current folder has changed
def _located(given: str) -> Path | None:
    if by_papermill := _papermills_input():
        return by_papermill
    if not given.endswith(".ipynb"):
        return None
    # Jupyter starts a kernel in its notebook's folder.
    return Path(given) if Path(given).is_absolute() else Path.cwd() / Path(given).name


def _papermills_input() -> Path | None:
    """papermill tells a kernel nothing, so this reads its command line."""
    with suppress(psutil.Error):
        for process in psutil.Process().parents()[:2]:  # on Windows, a launcher lies between
            words = process.cmdline()
            if "papermill" in (Path(word).stem for word in words[:3]):
                names = [word for word in words if word.endswith(".ipynb")][:1]
                folders = [process.cwd(), os.environ.get("PWD", "")]  # --cwd moves the first
                paths = (Path(folder, name).resolve() for folder in folders for name in names)
                return next((path for path in paths if path.is_file()), None)
    return None
