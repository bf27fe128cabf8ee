"""The gain of each WordNet concept, on a tree. `table` has the columns of `leave_one_out`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.hierarchy.subtrees import Subtree
from vizattn_chapters.joint.prediction import explained
from vizattn_chapters.shared import estimates, figures, statements
from vizattn_core.analysis.resampling import LEVEL
from vizattn_core.analysis.scores import Leads
from vizattn_core.analysis.terms import mentioned
from vizattn_core.report import prose
from vizattn_core.report.widget import Widget


def tree(table: pd.DataFrame, found: Sequence[Subtree], names: Sequence[str]) -> Widget:
    """The tree of concepts, which the reader can zoom into."""
    columns = ["set", "concept", "parent", "difficulty", "similarity", "base_in", "attn_in"]
    columns += ["masked_in", "delta_in", "surprise", "left"]
    nodes = table[columns].round(4).assign(members=[one.category_set.members for one in found])
    data = {"nodes": nodes.to_dict("records"), "names": names}
    return Widget("hierarchy", data, *map(Path(__file__).with_suffix, (".js", ".css")))


def _named(values: pd.Series) -> str:
    return estimates.some(
        f"*{prose.plain(name)}* ({prose.number(100 * value, 0, signed=True)})"
        for name, value in values.items()
    )


def ranking(table: pd.DataFrame, leads: Leads) -> str:
    """`leads` are those of the highest gain, by `set`."""
    gains, (best, *level) = table.set_index("set").delta_in, estimates.level_with_best(leads)
    start = (
        f"There are {prose.count(len(table), 'concept')}, of"
        f" {statements.span(table['size'], 0).removeprefix('from ')} categories, and their gains"
        f" run {statements.span(100 * gains, 0)} points."
    )
    if not level:
        return f"{start} {_named(gains[[best]])} clearly gains most." if leads.over else start
    return (
        f"{start} No concept clearly gains most. The highest figure is that of"
        f" {_named(gains[[best]])}, whose lead could be luck over {len(level)} of the others:"
        f" {_named(gains[level])}."
    )


def figure(table: pd.DataFrame) -> go.Figure:
    """Each concept's gain against what its properties predict."""
    where = np.where(table.unexpected, "outside", "inside") + " its 95% interval"
    ordered = table.assign(where=where).sort_values("where")
    return figures.against(ordered, "expected", "delta_in", by="where", height=400)


def _share(table: pd.DataFrame, terms: str) -> str:
    """Empty where it could not be measured."""
    if np.isnan(share := explained(table, table.surprise)):
        return ""
    columns = [estimates.name(column) for column in mentioned(terms, table.columns)]
    verb = "accounts" if len(columns) < 2 else "account"
    return estimates.capital(
        f"{prose.listing(columns) or 'the mean'} {verb} for {prose.percent(max(share, 0))} of the"
        " variance among concepts."
    )


def explanation(table: pd.DataFrame, terms: str) -> str:
    """How much of the gain the properties explain, and which concepts stand out."""
    if not (share := _share(table, terms)):
        return "This needs more concepts than there are here, and ones that differ in their gain."
    odd = table[table.unexpected].set_index("set").surprise.sort_values(key=abs, ascending=False)
    if odd.empty:
        return f"{share} No concept lies outside its 95% interval."
    return (
        f"{share} Outside their intervals, by so many points, are {_named(odd)}. That is no"
        f" discovery by itself: of {len(table)} concepts, about {(1 - LEVEL) * len(table):.0f}"
        " would be, whatever they meant."
    )


def finding(table: pd.DataFrame, terms: str, leads: Leads) -> str:
    """The chapter's answer."""
    best, *level = estimates.level_with_best(leads)
    winner = "none clearly gains most" if level else f"“{best}” gains most"
    return (
        f"The gains of {prose.count(len(table), 'WordNet concept')} run"
        f" {statements.span(100 * table.delta_in, 0)} points, and {winner}. {_share(table, terms)}"
    ).strip()
