import json
from pathlib import Path

import pytest

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.fixture
def run_chapter(tmp_path, monkeypatch):
    """Runs a notebook in this process, with some text replaced, and returns its variables."""
    monkeypatch.chdir(tmp_path)

    def run(name, edit=("", ""), **parameters):
        namespace = {}
        for cell in json.loads((NOTEBOOKS / f"{name}.ipynb").read_bytes())["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]).replace(*edit), namespace)
                if "parameters" in cell["metadata"].get("tags", []):
                    namespace |= parameters
        return namespace

    return run
