"""The examples that the chapter Your own study prints, but cannot run without photos."""

import json
import re
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[2] / "notebooks/own_study.ipynb"


@pytest.mark.slow
def test_the_examples_with_photos_and_models_run(crops, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    crops(["cat", "coffee", "rocket"], train=3, test=2).rename(tmp_path / "my-photos")
    monkeypatch.chdir(tmp_path)
    cells = json.loads(NOTEBOOK.read_bytes())["cells"]
    text = "".join(line for cell in cells for line in cell["source"])
    blocks, names = re.findall(r"```python\n(.*?)```", text, re.DOTALL), {}
    exec("\n".join(blocks), names)
    assert len(blocks) == 4 and set(names["by_place"].index) <= {0, 1, 2, 3}
    assert names["logits"].argmax() == names["sent"].predictions[0]
    assert names["trained_on_blends"][0].about["stimuli"].startswith("Blend(")
