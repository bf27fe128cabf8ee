"""Users' text stays text, and a missing number is a dash."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from vizattn_core.report import prose, web
from vizattn_core.report.citing import as_roles, spell_out

ROOT = Path(__file__).parents[2]


def test_users_text_stays_text():
    name = "</script><b>*x*</b> [a](b)"
    assert MarkdownIt().renderInline(prose.plain(name)) == name.replace("<", "&lt;").replace(
        ">", "&gt;"
    )
    assert "<b>" not in prose.table_html(pd.DataFrame({name: [name]}), "t")
    assert web.figure_row([{"name": name}]).count("</script>") == 1


def test_missing_numbers_are_dashes():
    assert ">–</td>" in prose.table_html(pd.DataFrame({"similarity": [np.nan]}), "t")
    assert prose.number(-0.001) == "0.00"


def test_a_number_near_zero_is_plain_and_true():
    assert [prose.number(one, 1, signed=True) for one in (-0.04, 0.04, 0.06)] == [
        "0.0",
        "0.0",
        "+0.1",
    ]
    assert prose.interval(0.0004, 1.6, 1) == "just above 0 to 1.6"
    assert prose.interval(-1.6, -0.0004, 1) == "−1.6 to just below 0"


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebooks_citations_read_as_the_bibliography_has_them(path):
    cells = json.loads(path.read_bytes())["cells"]
    text = "\n".join("".join(cell["source"]) for cell in cells)
    as_read = re.sub(r"\[([^\]]+)\]\(\.\./book/references\.md#\w+\)", r"\1", text)
    assert (
        "{cite" not in text and spell_out(as_roles(text), ROOT / "book/references.bib") == as_read
    )
