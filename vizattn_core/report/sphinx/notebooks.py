"""From an executed notebook to the page that the reader sees."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output
from plotly.io import to_html
from plotly.offline import get_plotlyjs_version

from vizattn_core.chapter import PAPERMILL_HEADER
from vizattn_core.errors import VizattnError
from vizattn_core.report import prose, web
from vizattn_core.report.citing import as_roles, spell_out
from vizattn_core.report.sphinx.run import Run
from vizattn_core.report.style import PLOTLY_MIME
from vizattn_core.settings.notebooks import edited_since, is_tagged

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
# Given "cdn", Plotly would read and hash its whole script for each figure.
PLOTLY_URL = f"https://cdn.plot.ly/plotly-{get_plotlyjs_version()}.min.js"
OUT_OF_DATE = (
    ":::{admonition} Out of date\n:class: warning\nThe notebook has changed since this page was"
    " computed. The chapter must be run again to show that.\n:::"
)


def page(run: Run, name: str, source: str) -> str:
    """The notebook to render in place of the output-free one in `source`."""
    executed = run.executed(name)
    notebook = nbformat.reads(executed.read_text("utf-8") if executed else source, as_version=4)
    if executed:
        notebook.cells = list(_tidy(name, notebook.cells))
        if finding := run.finding(name):  # only the last cells know it
            answer = f":::{{div}} va-answer\n{finding}\n:::"
            notebook.cells.insert(1, new_markdown_cell(answer))
        if edited_since(run.source / "notebooks" / executed.name, executed):
            notebook.cells.insert(1, new_markdown_cell(OUT_OF_DATE))
    else:
        notebook.cells = [notebook.cells[0], _not_run(name, run.why_skipped(name))]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = as_roles(cell.source)
    notebook.metadata.pop("widgets", None)  # the live widgets' state would double their data
    return nbformat.writes(notebook)


def download(run: Run, name: str) -> str:
    """The executed notebook for a reader to keep, with nothing of the machine that ran it."""
    notebook = nbformat.read(run.executed(name), as_version=4)
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if cell.cell_type == "markdown":
            cell.source = spell_out(as_roles(cell.source), run.source / "book" / "references.bib")
        elif is_tagged(cell, "injected-parameters"):
            cell.source = _portable(cell.source)
        elif cell.cell_type == "code":
            cell.outputs = [_at_rest(output) for output in cell.outputs if not _is_progress(output)]
    if finding := run.finding(name):
        notebook.cells.insert(1, new_markdown_cell(f"> {finding}"))
    return nbformat.writes(notebook)


def _portable(parameters: str) -> str:
    """papermill's cell without `out`, and with DIR for this machine's folders."""
    lines = [PAPERMILL_HEADER.strip()]
    for statement in ast.parse(parameters).body:
        match statement:
            case ast.Assign([ast.Name("out")]):
                continue
            case ast.Assign(value=ast.Constant(str(text)) as value) if _is_local(PurePath(text)):
                value.value = f"DIR/{PurePath(text).name}"
        lines.append(ast.unparse(statement))
    return "\n".join(lines)


def _is_local(path: PurePath) -> bool:
    return path.is_absolute() or str(path).startswith("~")


def _at_rest(output: NotebookNode) -> NotebookNode:
    """A widget's live form ended with its kernel, and the book's page adds a still of it."""
    if figure := output.get("data", {}).get(PLOTLY_MIME):  # nbconvert knows nothing of that type
        output.data["text/html"] = to_html(
            figure, include_plotlyjs=PLOTLY_URL, full_html=False, validate=False
        )
    if WIDGET_MIME not in output.get("data", {}):
        return output
    name = re.search(r'data-widget="([^"]+)"', output.data.get("text/html", ""))
    stand_in = {"text/markdown": "*Run the notebook for these controls.*"}
    return new_output("display_data", stand_in, metadata={"widget": name and name[1]})


def _not_run(name: str, reason: str) -> NotebookNode:
    advice = f"To add it, repeat the run's command with `--only {name}`."
    text = f"This chapter was not run for this book. {prose.plain(reason) or advice}"
    return new_markdown_cell(f":::{{admonition}} Not run\n:class: warning\n{text}\n:::")


def _tidy(name: str, cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Fold the parameters into the set-up cell after them, and make the outputs static."""
    parameters = ""
    for cell in cells:
        if is_tagged(cell, "parameters"):
            parameters = cell.source
        elif cell.cell_type != "code":
            yield cell
        elif is_tagged(cell, "needs-kernel"):  # its controls would be dead ones
            cell.outputs = []
            yield cell
        elif not is_tagged(cell, "injected-parameters"):  # it holds this machine's paths
            if parameters:
                cell.source, parameters = f"{parameters}\n\n{cell.source}", ""
                cell.metadata.tags = ["hide-input"]
                cell.metadata.mystnb = {
                    "code_prompt_show": "Parameters and imports",
                    "code_prompt_hide": "Hide the parameters and imports",
                }
            cell.outputs = list(_static(name, cell.outputs))
            yield cell


def _static(name: str, outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    for output in outputs:
        if output.output_type == "error":  # or the traceback would be published as a page
            raise VizattnError(f"The notebook {name} failed with {output.ename}. Run it again.")
    shown = (output for output in outputs if not _is_progress(output))
    for are_figures, group in groupby(shown, lambda output: PLOTLY_MIME in output.get("data", {})):
        if are_figures:
            row = web.figure_row([output.data[PLOTLY_MIME] for output in group])
            yield new_output("display_data", {"text/html": row})
        else:
            yield from group


def _is_progress(output: NotebookNode) -> bool:
    data = output.get("data", {})
    return output.get("name") == "stderr" or (WIDGET_MIME in data and "text/html" not in data)
