"""The gain of each WordNet concept, on a tree. `table` has the columns of `leave_one_out`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from vizattn_chapters.joint.prediction import explained
from vizattn_core import CategorySet, measures
from vizattn_core.report import prose
from vizattn_core.report.widget import Widget

HERE = Path(__file__).parent


def tree(table: pd.DataFrame, sets: Sequence[CategorySet], names: Sequence[str]) -> Widget:
    """The tree of concepts, which the reader can zoom into."""
    nodes = table.drop(columns="categories").round(4).assign(members=[one.members for one in sets])
    data = {"nodes": nodes.to_dict("records"), "names": names}
    return Widget("hierarchy", data, HERE / "hierarchy.js", HERE / "hierarchy.css")


def finding(table: pd.DataFrame, best: str, over: dict[str, measures.Estimate]) -> str:
    """The chapter's answer. `over` is the lead of the concept `best` over each other."""
    is_clear = all(lead.low > 0 for lead in over.values())
    winner = f"“{best}” gains most" if is_clear else "none clearly gains most"
    gains = 100 * table.delta_in
    text = (
        f"The gains of {prose.count(len(table), 'WordNet concept')} run from"
        f" {prose.interval(gains.min(), gains.max(), 0)} points, and {winner}."
    )
    share = explained(table.delta_in, table.expected)
    if np.isnan(share):
        return f"{text} They are too few, or too alike, to tell what accounts for that."
    return f"{text} Their properties account for {prose.percent(max(share, 0))} of the variance."
