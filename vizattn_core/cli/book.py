"""The book's sources: finding them, copying them out, and building them."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from ruamel.yaml import YAML

from vizattn_core.cli.wheel import wheel_name, write_wheel
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.ledger import BUILD_LOG, OWN_FOLDER, Ledger
from vizattn_core.settings.notebooks import (
    BOOK_CODE,
    PACKAGE,
    PARTS,
    edited_since,
    is_book,
    notebooks_of,
    shipped_book,
    shipped_code,
)
from vizattn_core.stamps import code_key
from vizattn_core.storage import cache_dir, content_key, file_key, scratch_folder

SPHINX = """
import gc, vizattn_core.cli.main
gc.set_threshold(50_000)  # Sphinx makes many small objects, and keeps most of them
vizattn_core.cli.main.start_quickly()
import jupyter_book.cli.main, jupyter_book.sphinx, myst_nb.sphinx_ext, vizattn_core.report.sphinx
input()
jupyter_book.cli.main.main()
"""


def find_book() -> Path:
    """The current folder if it holds a book, and otherwise the shipped one."""
    if not is_book(Path.cwd()):
        return shipped_book()
    ours = notebooks_of(shipped_book())
    for name, notebook in notebooks_of(Path.cwd()).items():
        for module in re.findall(r"from (vizattn_core[\w.]*) import", notebook.read_text("utf-8")):
            path = PACKAGE.parent / module.replace(".", "/")
            if name in ours and not (path.is_dir() or path.with_suffix(".py").exists()):
                raise VizattnError(
                    f"This copy of the book is from before vizattn 2.0: {notebook.name} imports "
                    f"{module}, which has gone. Make a new copy with vizattn init NEW, and carry "
                    "your edits over as NEW/book/commands.md shows under “Upgrade a copy”."
                )
    return Path.cwd()


def _refuse_taken(folder: Path, names: Iterable[str]) -> None:
    if taken := sorted(name for name in names if (folder / name).exists()):
        raise VizattnError(f"{folder} already has {first_few(taken)}. Choose another folder.")


def blank_book(folder: Path) -> None:
    """A book of one chapter, with all that publishing it on GitHub Pages needs."""
    blank = Path(__file__).with_name("blank")
    _refuse_taken(folder, [*os.listdir(blank), "_config.yml", "requirements.txt", wheel_name()])  # noqa: PTH208
    shutil.copytree(blank, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    config = YAML().load(shipped_book() / "_config.yml")
    config.update(title="My study", author="")
    del config["sphinx"]["config"]["vizattn_passages"]
    YAML().dump(config, folder / "_config.yml")
    # A bare name could fetch someone else's package, and a repository may be private.
    write_wheel(folder / wheel_name())
    (folder / "requirements.txt").write_text(f"./{wheel_name()}\n", "utf-8")


def copy_book(folder: Path) -> None:
    _refuse_taken(folder, PARTS)
    folder.mkdir(parents=True, exist_ok=True)
    litter = shutil.ignore_patterns(".*", "__pycache__", "results", BOOK_CODE)
    for part in (shipped_book() / name for name in PARTS):
        if part.is_dir():
            shutil.copytree(part, folder / part.name, ignore=litter)
        else:
            shutil.copy(part, folder)
    shutil.copytree(shipped_code(), folder / "notebooks" / BOOK_CODE, ignore=litter)


def refuse_edited(source: Path, out: Path) -> None:
    """A page is made from the executed notebook, so it would not show an edit."""
    names = [
        name
        for name, notebook in notebooks_of(source).items()
        if edited_since(notebook, out / "notebooks" / notebook.name)
    ]
    if names:
        raise VizattnError(
            f"These chapters were edited, and must be run again: {first_few(names)}. "
            "Repeat the vizattn run command, which also builds the book."
        )


def book_files(source: Path) -> list[str]:
    """What a build is known to write into OUT, before it has run."""
    sources = [*source.glob("book/*.md"), *source.glob("notebooks/*.ipynb")]
    pages = [path.relative_to(source).with_suffix(".html").as_posix() for path in sources]
    common = ["index.html", "genindex.html", "search.html", "searchindex.js", "objects.inv"]
    return [BUILD_LOG, *(f"html/{name}" for name in [*common, *pages])]


class Builder(AbstractContextManager["Builder"]):
    """Builds OUT/html from the executed notebooks. Sphinx loads while the chapters still run."""

    def __init__(self, source: Path, ledger: Ledger, force: bool = False) -> None:
        self._source, self._ledger, self._force = source.resolve(), ledger, force
        self._out = ledger.out
        # Sphinx keeps pickles, which do not belong in a folder that may be passed around.
        self._work = cache_dir().absolute() / "pages" / content_key(self._out.resolve())
        command = [sys.executable, "-c", SPHINX, "build", str(source), "--path-output"]
        self._sphinx = subprocess.Popen(
            [*command, str(self._work), "-W", "-n", "--keep-going", "-q"],
            env=os.environ | {"VIZATTN_RUN": str(self._out.absolute()), "NO_COLOR": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def __exit__(self, *_: object) -> None:
        self._sphinx.kill()
        self._sphinx.wait()

    def build(self) -> Path:
        """Only the pages that changed are made again. OUT/html changes only after a clean build."""
        if not any(self._out.glob("results/*.json")):
            raise VizattnError(
                f"{self._out} holds no executed notebooks. Make some with vizattn run."
            )
        print("Building the book", file=sys.stderr)
        with scratch_folder(self._out / OWN_FOLDER / ".build") as stage:
            self._run_sphinx(stage)
            shutil.copytree(self._work / "_build/html", stage / "html")
            paths = (path for path in stage.rglob("*") if path.is_file())
            files = {path.relative_to(stage).as_posix(): path for path in paths}
            stale = set(self._ledger.under("html/")) - files.keys()
            self._ledger.publish(files, [BUILD_LOG, *stale])
        return self._out / "html" / "index.html"

    def _run_sphinx(self, stage: Path) -> None:
        # Sphinx warns only of the pages that it makes, so only a clean build is gone on from.
        pages = sorted(
            map(str, [*self._source.glob("book/**/*"), *self._source.glob("notebooks/*.*")])
        )
        shared = [
            self._source / "_config.yml",
            self._source / "_toc.yml",
            *self._source.glob("book/*.bib"),
            *self._source.glob("book/glossary.md"),
        ]
        layout = list(map(file_key, shared))
        clean = self._work / f"clean-{content_key(code_key(), self._source, layout, pages)}"
        has_images = (self._work / "_build/html/_images").exists()  # it never clears old ones
        if self._force or has_images or not clean.exists():
            shutil.rmtree(self._work, ignore_errors=True)
        clean.unlink(missing_ok=True)
        printed, errors = self._sphinx.communicate(b"go\n")
        if self._sphinx.returncode:
            (stage / BUILD_LOG).write_bytes(printed + errors)
            self._ledger.publish({BUILD_LOG: stage / BUILD_LOG})
            lines = errors.decode(errors="replace").splitlines()
            causes = [line for line in lines if re.search("WARNING|ERROR|exception:", line)]
            raise VizattnError(
                f"The book did not build: {first_few(causes or lines[-1:], 3)} "
                f"The log is {self._out / BUILD_LOG}."
            )
        clean.touch()
