import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook


@pytest.fixture
def options(small):
    """The command's words for the small study."""
    return [word for name, value in small.items() for word in ("-p", name, value)]


@pytest.fixture
def tiny_book(tmp_path):
    """A book of one page and two notebooks, which write their seed and then run `then`."""
    (tmp_path / "book").mkdir()
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "book/index.md").write_text("# A tiny book\n")
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/index\n")
    (tmp_path / "_config.yml").write_text("title: vizattn_core\nonly_build_toc_files: true\n")
    for name in ("one", "two"):
        cells = [
            new_markdown_cell(f"# {name}"),
            new_code_cell("seed = 0\nthen = ''", metadata={"tags": ["parameters"]}),
            new_code_cell(
                f"import os, pathlib, sys, time\nname = {name!r}\nos.mkdir(out + '/results')\n"
                "table = open(f'{out}/results/{name}.csv', 'w')\ntable.write(str(seed))\nexec(then)"
            ),
            new_code_cell("'the last cell'"),
        ]
        kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
        notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, tmp_path / "notebooks" / f"{name}.ipynb")
    (tmp_path / "mine.yml").write_text("base: sample\nchapters: [one, two]\n")
    return tmp_path


@pytest.fixture
def contents():
    return lambda folder: {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
