"""The documentation's Python runs as printed."""

import re
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("page", "column"),
    [("README.md", "d_prime"), ("book/api.md", "delta_in"), ("docs/architecture.md", "delta_in")],
)
def test_examples_run(page, column, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # tests/study/test_own_study.py runs those that need photos.
    text = re.sub(
        r"## A study of your photos.*?\n## ", "", (ROOT / page).read_text("utf-8"), flags=re.S
    )
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec("\n".join(map(textwrap.dedent, blocks)), {})
    assert column in capsys.readouterr().out
