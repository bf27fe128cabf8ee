"""Users' text stays text, and a missing number is a dash."""

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

from vizattn_core.report import prose, web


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
