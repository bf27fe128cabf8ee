"""The reference's examples that cannot run without photos."""

import re
from pathlib import Path

import pytest

REFERENCE = Path(__file__).parents[2] / "book/api.md"


@pytest.mark.slow
def test_the_examples_with_photos_and_models_run(crops, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    crops(["cat", "coffee", "rocket"], train=3, test=2).rename(tmp_path / "my-photos")
    monkeypatch.chdir(tmp_path)
    text = (
        REFERENCE.read_text("utf-8").partition("## A study of your photos")[2].partition("\n## ")[0]
    )
    blocks, names = re.findall(r"```python\n(.*?)```", text, re.DOTALL), {}
    exec("\n".join(blocks), names)
    assert len(blocks) == 4 and set(names["by_place"].index) <= {0, 1, 2, 3}
    assert names["logits"].argmax() == names["sent"].predictions[0]
    assert names["trained_on_blends"][0].about["stimuli"].startswith("Blend(")
