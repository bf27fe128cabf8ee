"""The sentences of the chapter `competition`, each worded from its interval."""

from collections.abc import Mapping

import pandas as pd

from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit, Scores
from vizattn_core.report import prose, verdicts
from vizattn_core.report.beyond import estimates

BENEFIT = "channel_valid - channel_neutral"
CUED = {
    "channel_valid": "a trained z",
    "tuning_valid": "an untrained z",
    "guided_valid": "guiding to a place",
}
WAYS = {
    "channel_valid": "weighting features",
    "tuning_valid": "weighting features",
    "guided_valid": "picking a place",
}
RIVALS = {"last_layer": "a retrained read-out", "late_selection": "late selection"}
PEOPLE = Estimate(1.67, 1.57, 1.74)  # Fox, Birman and Gardner (2023), below their Eq. 1
AREA = verdicts.Units(digits=3)
ByItems = Mapping[int, Estimate]


def items_text(items: int) -> str:
    return prose.count(items, "item")


def design(scores: Scores) -> str:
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
    helps = verdicts.claim(benefit[items], "beats", "does worse than", "cannot be told from")
    helps = helps.replace(":", " a neutral one:", 1)
    hurts = verdicts.by_sign(cost[items], "does harm", "helps", "has no clear cost")
    alone = ""
    if 1 in benefit and items != 1:
        alone = f" With one item, its benefit is {verdicts.evidence(benefit[1])}."
    return (
        f"**With {items_text(items)}, a valid cue {helps}.**{alone} An invalid cue {hurts}: neutral"
        f" less invalid is {verdicts.evidence(cost[items])}. The neutral z, which knows no set,"
        f" differs from the frozen network by {verdicts.amount(adapting[items])}. A comparison of"
        " valid with `none` would have credited that to the cue."
    )


def growth(fit: Fit) -> str:
    """`fit` has the column `doublings`, of the number of items."""
    if pd.isna((slope := fit.slope("doublings")).value):
        return ""
    return (
        f"The benefit {estimates.trend(slope)} with the number of items: for each doubling,"
        f" {verdicts.evidence(slope)}."
    )


def lead_names(leads: Mapping[tuple[str, str], Estimate]) -> dict[str, Estimate]:
    """Labels for a figure of `Scores.differences`."""
    return {
        f"{first} − {second}".replace("_valid", "").replace("_", " "): lead
        for (first, second), lead in leads.items()
    }


def _standing(lead: Estimate) -> str:
    return verdicts.by_sign(lead, "beats", "loses to", "cannot be told from")


def rivals(scores: Scores, rows: pd.DataFrame) -> str:
    """How each use of a valid cue stands to each rival."""
    sentences = []
    for cued, called in CUED.items():
        leads = {name: scores.mean(f"{cued} - {rival}", rows) for rival, name in RIVALS.items()}
        parts = (
            f"{_standing(one)} {name}, at {verdicts.evidence(one)}" for name, one in leads.items()
        )
        accuracy = prose.percent(rows[cued].mean(), 1)
        sentences.append(f"- {estimates.capital(called)} ({accuracy}) {'; and it '.join(parts)}.")
    return "\n".join(sentences)


def presence(scores: Scores, rows: pd.DataFrame) -> str:
    benefit = scores.mean("channel_valid_auc - channel_neutral_auc", rows)
    guided = scores.mean("guided_valid_auc - late_selection_auc", rows)
    return (
        f"With {items_text(rows['items'].iloc[0])}, the frozen network's area is"
        f" {prose.number(rows.none_auc.mean())}. In area, a valid z {_standing(benefit)} a neutral"
        f" one, at {verdicts.evidence(benefit, AREA)}. Guiding to a place {_standing(guided)} late"
        f" selection, at {verdicts.evidence(guided, AREA)}."
    )


def ratios(averaging: Estimate, late: Estimate) -> dict[str, Estimate]:
    return {
        "people (as published)": PEOPLE,
        "network, against averaging (none)": averaging,
        "network, against late selection": late,
    }


def beside_people(averaging: Estimate, late: Estimate, items: int) -> str:
    def place(ratio: Estimate) -> str:
        apart = (0, ratio.low - PEOPLE.high, ratio.high - PEOPLE.low)
        side = verdicts.by_sign(apart, "is above", "is below", "overlaps")
        return f"{verdicts.amount(ratio, verdicts.PLAIN)}, which {side} the interval for people"

    return (
        f"With {items_text(items)}, the location cue multiplies the network's d′ by"
        f" {place(averaging)}. If the uncued network selects late, the ratio is {place(late)}."
    )


def varied_mean(varied: Scores) -> str:
    benefit = verdicts.evidence(varied.mean(BENEFIT))
    return f"Over these {len(varied.table)} sets, the mean benefit is {benefit}."


def trends(fit: Fit, what: str) -> str:
    """`what` is the fit's outcome, in words."""
    found = estimates.slopes(fit)
    each = (f"{one.name}, for {one.step}, {verdicts.amount(one.estimate)}" for one in found)
    return f"**{what} {estimates.trends(found)}.** The slopes are: {'; '.join(each)}."


def conclusion(scores: Scores, items: int) -> dict[str, object]:
    """The chapter's finding, and the second step of the opening page's answer."""
    rows = scores.table[scores.table["items"] == items]
    over_neutral = {name: scores.mean(f"{name} - channel_neutral", rows) for name in CUED}
    best, rival = (max(names, key=lambda name: rows[name].mean()) for names in (CUED, RIVALS))
    lead, benefit = scores.mean(f"{best} - {rival}", rows), over_neutral["channel_valid"]
    ways = dict.fromkeys(WAYS[name] for name, one in over_neutral.items() if one.low > 0)
    claim = (
        f"a cue helps by {prose.listing(ways)}" if ways else "no cue clearly beats a neutral one"
    )
    rivalled = ", but no more than a rival that needs no attention" * (
        bool(ways) and not lead.low > 0
    )
    gains = (
        f"Over a neutral z, the set's own z gains {_briefly(benefit)}, and guiding to a place"
        f" {_briefly(over_neutral['guided_valid'])}."
    )
    against = f"{estimates.capital(CUED[best])} {_standing(lead)} {RIVALS[rival]}"
    scored = (
        f"With {items_text(items)}, the frozen network scores {prose.percent(rows.none.mean())}, a"
        f" neutral z {prose.percent(rows.channel_neutral.mean())}, and a network that is told the"
        f" target's place {prose.percent(rows.location.mean())}."
    )
    return {
        "finding": f"{scored} {gains} {against}, at {verdicts.evidence(lead)}.",
        "among_competitors": {
            "claim": f"Among {prose.count(items, 'object')}, {claim}{rivalled}.",
            "evidence": f"{gains} {against}: {_briefly(lead)}.",
        },
    }


def _briefly(estimate: Estimate) -> str:
    return verdicts.amount(estimate).replace("95% interval ", "")
