"""Executing one notebook. Its files reach OUT only once it has run to its end."""

import logging
from contextlib import closing
from pathlib import Path

import papermill
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError

from vizattn_core.cli.kernel import Kernel
from vizattn_core.cli.plan import Plan
from vizattn_core.cli.progress import Progress
from vizattn_core.errors import NotApplicableError, VizattnError
from vizattn_core.ledger import OWN_FOLDER, Ledger
from vizattn_core.records import write_record


class NotebookCrashError(VizattnError):
    """A fault in a notebook's code, whose traceback is in the executed notebook."""


def execute(plan: Plan, name: str, stage: Path, kernel: Kernel) -> set[str]:
    """Run the notebook into `stage`. Gives the paths that it read."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    record, executed = stage / f"results/{name}.json", stage / f"notebooks/{name}.ipynb"
    executed.parent.mkdir(parents=True)
    try:
        kernel.connect()
        try:
            # papermill leaves its loop open, and one that is closed by the collector may complain.
            with closing(Progress(name)) as progress, closing(ensure_event_loop()):
                _run_cells(plan, name, executed, kernel, progress)
        except NotApplicableError as reason:
            executed.unlink()
            write_record(record, {"skipped": str(reason)})
        reads = kernel.finish()
    except (DeadKernelError, EOFError, ConnectionError):
        raise VizattnError(
            f"The notebook {name} failed: its kernel was stopped, by you or for lack of memory. "
            "Run again to go on from the finished work."
        ) from None
    if not record.exists():  # a user's own notebook need not use Chapter
        write_record(record, {})
    return reads


def _run_cells(plan: Plan, name: str, executed: Path, kernel: Kernel, progress: Progress) -> None:
    try:
        notebook = papermill.execute_notebook(
            _literal(plan.notebook(name)),
            _literal(executed),
            plan.chapters[name] | {"out": str(executed.parents[1])},
            kernel_name="python3",
            km=kernel,
            progress_bar=False,
            request_save_on_cell_execute=False,
            stderr_file=progress,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == NotApplicableError.__name__:
            raise NotApplicableError(error.evalue) from None
        if error.ename == VizattnError.__name__:
            raise VizattnError(f"The notebook {name} failed: {error.evalue}") from None
        cause = f"{error.ename}: {' '.join(error.evalue.split())}"
        failed = plan.out / f"failed/{name}.ipynb"
        raise NotebookCrashError(f"The notebook {name} failed: {cause} (see {failed})") from None
    # papermill takes sys.exit(0) in a cell for success.
    if any(cell.metadata.papermill.status != "completed" for cell in notebook.cells):
        raise VizattnError(f"The notebook {name} failed: it stopped before its last cell.")


def _literal(path: Path) -> str:
    """papermill reads a path as a format string."""
    return str(path.absolute()).replace("{", "{{").replace("}", "}}")


def publish(plan: Plan, name: str, stage: Path, ledger: Ledger) -> list[str]:
    """The record goes first and comes back last, so the book never reads half a chapter."""
    record = f"results/{name}.json"
    made = (path.relative_to(stage) for path in stage.rglob("*") if path.is_file())
    files = {path.as_posix(): stage / path for path in made if OWN_FOLDER not in path.parts}
    files[record] = files.pop(record)
    for file in files:
        other = ledger.chapters.get(file, name)
        if other != name and plan.notebook(other).exists() and ledger.wrote(file):
            raise VizattnError(
                f"The notebooks {other} and {name} both write {file}. Give it another name in "
                f"one of them, or delete it if {other} no longer writes it."
            )
    stale = [record, f"notebooks/{name}.ipynb", f"failed/{name}.ipynb", *ledger.tables(name)]
    ledger.publish(files, stale, chapter=name)
    return list(files)
