"""The files beside the pages: those that a reader downloads, and those that a widget loads.

A page opened from disk may neither fetch a file nor save one through a link. It may run a script,
so each file gets a twin, NAME.js, which `ui.load` reads.
"""

import base64
from pathlib import Path

from vizattn_core.report.sphinx import notebooks
from vizattn_core.report.sphinx.run import Run


def write_files(run: Run, html: Path) -> None:
    for path in html.glob("_sources/notebooks/*.ipynb"):
        if run.executed(path.stem):  # Sphinx copied the source, which has no outputs
            path.write_text(notebooks.download(run, path.stem), "utf-8")
    for path in [*html.glob("_sources/*/*"), *html.glob("_downloads/*/*")]:
        if path.is_file() and not _is_twin(path):
            write_twin(path, path.parent)
    for path in html.glob("notebooks/*.js"):  # an earlier run's data must not be published
        path.unlink()
    for record in run.chapters.values():
        for name in record.get("page_files", []):
            write_twin(run.folder / "results" / Path(name).name, html / "notebooks")


def write_twin(path: Path, folder: Path) -> None:
    contents = base64.b64encode(path.read_bytes()).decode()
    (folder / f"{path.name}.js").write_text(f'document.currentScript.contents = "{contents}";')


def _is_twin(path: Path) -> bool:
    """An earlier build into the same folder left it."""
    return path.suffix == ".js" and path.with_suffix("").is_file()
