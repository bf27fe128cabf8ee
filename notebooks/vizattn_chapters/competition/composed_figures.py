"""The sentences of the chapter `competition`, each worded from its interval."""

from collections.abc import Mapping

import pandas as pd

from vizattn_chapters.shared import estimates
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit, Scores
from vizattn_core.report import prose, verdicts

BENEFIT = "channel_valid - channel_neutral"
CUED = {
    "channel_valid": "a trained z",
    "tuning_valid": "an untrained z",
    "guided_valid": "weighting the likely places",
}
RIVALS = {"last_layer": "a retrained read-out", "late_max": "late selection"}
STANDINGS = ("beats", "loses to", "cannot be told from")
AREA = verdicts.Units(digits=3)
ByItems = Mapping[int, Estimate]


def items_text(items: int) -> str:
    """A number of items as text."""
    return prose.count(items, "item")


def design(scores: Scores) -> str:
    """The number of sets, and how the frozen network does on them."""
    table = scores.table
    plain, size = table.groupby("items").none.mean(), table["size"].iloc[0]
    ends = (
        f"{prose.percent(plain[items])} with {items_text(items)}"
        for items in dict.fromkeys([plain.index.min(), plain.index.max()])
    )
    return (
        f"There are {table.set.nunique()} random sets of {size} categories, so a guess is right"
        f" {prose.percent(1 / size)} of the time. The frozen network scores {prose.listing(ends)}."
    )


def cue_worth(benefit: ByItems, cost: ByItems, adapting: ByItems, items: int) -> str:
    """A cue's benefit and cost, and what training on displays gives by itself."""
    helps = (f"a valid cue {verb} a neutral one" for verb in STANDINGS)
    hurts = (f"A neutral cue {verb} an invalid one" for verb in STANDINGS)
    adapts = (f"Mere practice on displays {verb} the frozen network" for verb in STANDINGS)
    return (
        f"With {items_text(items)}, {verdicts.sentence(benefit[items], helps)}"
        f" {verdicts.sentence(cost[items], hurts)} {verdicts.sentence(adapting[items], adapts)}"
    )


def growth(fit: Fit) -> str:
    """`fit` has the column `doublings`, of the number of items."""
    if pd.isna((slope := fit.slope("doublings")).value):
        return ""
    words = (f"With each doubling of the items, the benefit {verb}" for verb in verdicts.TREND)
    return verdicts.sentence(slope, words)


def lead_names(leads: Mapping[tuple[str, str], Estimate]) -> dict[str, Estimate]:
    """Labels for a figure of `Scores.differences`."""
    return {
        f"{first} − {second}".replace("_valid", "")
        .replace("late_max", "late selection")
        .replace("_", " "): lead
        for (first, second), lead in leads.items()
    }


def _standing(
    lead: Estimate, first: str, second: str, units: verdicts.Units = verdicts.POINTS
) -> str:
    words = (f"{estimates.capital(first)} {verb} {second}" for verb in STANDINGS)
    return verdicts.sentence(lead, words, units)


def rivals(scores: Scores, rows: pd.DataFrame) -> str:
    """How the best use of a valid cue stands to each rival."""
    best = max(CUED, key=lambda name: rows[name].mean())
    each = (
        _standing(scores.mean(f"{best} - {rival}", rows), "it", name)
        for rival, name in RIVALS.items()
    )
    return f"The best use of a cue to a kind of thing is {CUED[best]}. {' '.join(each)}"


def presence(scores: Scores, rows: pd.DataFrame) -> str:
    """Whether a valid cue helps to detect the set."""
    benefit = scores.mean("channel_valid_auc - channel_neutral_auc", rows)
    return (
        f"With {items_text(rows['items'].iloc[0])}, the frozen network's area is"
        f" {prose.number(rows.none_auc.mean())}."
        f" {_standing(benefit, 'a valid z', 'a neutral one', AREA)}"
    )


def varied_mean(varied: Scores) -> str:
    """The mean benefit over the varied sets."""
    benefit = verdicts.evidence(varied.mean(BENEFIT))
    return f"Over these {len(varied.table)} sets, the mean benefit is {benefit}."


def trends(fit: Fit, what: str) -> str:
    """`what` is the fit's outcome, in words."""
    return f"{what} {estimates.trends(estimates.slopes(fit))}."


def slope_table(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """`fits` are by their outcome, in words."""
    found = ((what, one) for what, fit in fits.items() for one in estimates.slopes(fit))
    return verdicts.table({f"{what}: {one.name}, {one.step}": one.estimate for what, one in found})


def conclusion(scores: Scores, items: int) -> dict[str, object]:
    """The chapter's answer. Each cue is set against a neutral cue of its own kind."""
    rows = scores.table[scores.table["items"] == items]
    best, rival = (max(names, key=lambda name: rows[name].mean()) for names in (CUED, RIVALS))
    benefit, lead = scores.mean(BENEFIT, rows), scores.mean(f"{best} - {rival}", rows)
    size = prose.points(abs(benefit.value))
    helps = verdicts.by_sign(
        benefit,
        f"helps by {size}",
        f"does harm, by {size}",
        f"makes no clear difference ({estimates.at_most(benefit)})",
    )
    objects = prose.count(items, "object")
    claim = f"Among {objects}, turning up the features of what the network looks for {helps}."
    evidence = verdicts.by_sign(
        lead,
        "The best way to attend also beats the rivals that need no attention.",
        f"But {RIVALS[rival]}, which needs no attention, does better than any attention"
        " that is told only what to look for.",
        f"But {RIVALS[rival]}, which needs no attention, does about as well as any attention"
        " that is told only what to look for.",
    )
    return {
        "finding": f"{claim} {evidence}",
        "among_competitors": {"claim": claim, "evidence": evidence},
    }
