"""Attention beside its rivals. `leads` is `Scores.differences`, by pairs of columns."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import answers, figures
from vizattn_core.measures import Estimate
from vizattn_core.report import prose, verdicts

# Any other rival goes by its own name.
NAMES = {
    "base": "frozen model",
    "masked": "frozen model",
    "attn": "attention",
    "bias": "trained output bias",
    "last_layer": "retrained last layer",
    "shuffled": "shuffled z",
    "everything": "attention to everything",
    "equal": "equal rival",
    "fine_tuned": "fine-tuned attention",
    "channel": "channel z",
    "confined": "confined z",
    "neutral": "neutral z",
}
Leads = Mapping[tuple[str, str], Estimate]


def label(column: str) -> str:
    """As "restricted equal rival", for the column `equal_masked_in`."""
    name = column.rpartition("_")[0].removesuffix("_masked")
    text = NAMES.get(name, name.replace("_", " "))
    return f"restricted {text}" if column.endswith("masked_in") else text


def labelled(leads: Leads) -> dict[str, Estimate]:
    """The same leads, each under the words for its comparison."""
    found = {}
    for (ahead, behind), lead in leads.items():
        text = f"{label(ahead)} − {label(behind)}"
        if text.count("restricted ") == 2:
            text = text.replace("restricted ", "") + ", both restricted"
        found[f"{text}, outside the set" if ahead.endswith("_out") else text] = lead
    return found


def show_leads(leads: Leads, name: str, caption: str) -> None:
    prose.table(verdicts.table(labelled(leads)), name, caption, digits=1)


def ladder(changes: Leads, title: str) -> go.Figure:
    """A row for each control's change from the frozen model."""
    rows = {label(ahead): change for (ahead, _), change in changes.items()}
    ours = dict.fromkeys(["attention", "restricted attention"], "attention")
    return figures.forest(rows, "Mean change (points)", ours, title, scale=100)


def prior_explains(leads: Leads) -> str:
    """How much of attention's gain the restriction gives."""
    gain, prior = leads["attn_in", "base_in"].value, leads["masked_in", "base_in"].value
    if gain <= 0:
        return "attention gives no gain to explain"
    share = "most" if prior > gain / 2 else "no more than half"
    return f"knowing which categories can occur explains {share} of attention's gain"


def conclusion(table: pd.DataFrame, leads: Leads) -> dict[str, object]:
    """The chapter's answer, and what the opening page says of it."""
    gain, prior = leads["attn_in", "base_in"].value, leads["masked_in", "base_in"].value
    explains = f"On a single clear photo, {prior_explains(leads)}."
    left = verdicts.sentence(
        leads["attn_masked_in", "masked_in"],
        ["keeps a lead", "falls behind", "has no clear lead"],
    )
    equal, everything = (
        verdicts.by_sign(leads["attn_masked_in", rival], "beats", "trails", "cannot be told from")
        for rival in ("equal_masked_in", "everything_masked_in")
    )
    claim = "In this run, knowing which answers are possible does not explain a gain."
    if leads["attn_in", "base_in"].low > 0 and prior > gain / 2:
        claim = "Attention tells a network which answers are possible."
    evidence = (
        f"On single photos it gains {prose.points(gain)}, and just ruling out the other answers"
        f" gains {prose.points(prior)}."
    )
    shown = {
        "frozen<br>network": "base_in",
        "others<br>ruled out": "masked_in",
        "attention": "attn_in",
    }
    bars = {name: table[column].mean() for name, column in shown.items()}
    return {
        **answers.title_answer(claim, evidence, answers.three_bars("Which answers", bars)),
        "finding": f"{explains} Attention gains {prose.points(gain)} on average. Just ruling out"
        f" the other categories gains {prose.points(prior)}, with no training. If both may answer"
        f" only within the set, attention {left} Given equally many photos, attention tuned to the"
        f" set {equal} attention tuned to everything.",
        "prior": "Just ruling out the categories that cannot occur mends"
        f" {prose.percent(prior / table.difficulty.mean())} of the frozen network's errors. Once"
        f" they are ruled out, attention that was trained for the task {everything} attention that"
        " was trained on all the photos.",
    }
