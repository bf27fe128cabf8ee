"""Attention beside its controls. `leads` is `Scores.differences`, by pairs of columns."""

import math
from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.shared import estimates, figures
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit, frame
from vizattn_core.report import prose, style, verdicts

NAMES = {
    "base": "the baseline",
    "attn": "attention",
    "masked": "the restricted baseline",
    "attn_masked": "restricted attention",
    "bias": "a trained output bias",
    "last_layer": "a retrained last layer",
    "shuffled": "a shuffled z",
    "everything": "attention to everything",
    "everything_masked": "restricted attention to everything",
    "equal": "the equal rival",
    "equal_masked": "the restricted equal rival",
    "fine_tuned": "fine-tuned attention",
    "fine_tuned_masked": "restricted fine-tuned attention",
}
SIDES = {"in": "In the set", "out": "Outside it"}
# The outcomes of controls_slopes.csv.
OUTCOMES = {
    "delta_in": "the whole gain",
    "restriction": "the restriction alone",
    "beyond_restriction": "attention less the restriction",
    "left": "left for attention",
    "left_everything": "left for attention to this set",
    "left_equal": "left over the equal rival",
}
HEADLINE = [
    ("attn_in", "base_in"),
    ("masked_in", "base_in"),
    ("attn_masked_in", "masked_in"),
    ("attn_masked_in", "equal_masked_in"),
    ("attn_masked_in", "everything_masked_in"),
    ("fine_tuned_masked_in", "everything_masked_in"),
]
Differences = Mapping[tuple[str, str], Estimate]


def _name(column: str) -> str:
    return NAMES.get(column.rpartition("_")[0], column)


def _side(column: str) -> str:
    return SIDES.get(column.rpartition("_")[2], "")


def restriction(table: pd.DataFrame, lead: Estimate) -> str:
    """`lead` is attention's over the restriction."""
    ahead = table.attn_in - table.masked_in
    words = ("beats", "falls short of", "cannot be told from")
    return (
        f"Over {prose.count(len(table), 'set')}, attention gains"
        f" {prose.points(table.delta_in.mean())} on average. The restriction, with no training"
        f" at all, gains {prose.points((table.masked_in - table.base_in).mean())}. Attention is"
        f" ahead in {prose.count(int((ahead > 1e-9).sum()), 'set')} and behind in"
        f" {(ahead < -1e-9).sum()}. On average it {verdicts.by_sign(lead, *words)} the"
        f" restriction: {verdicts.evidence(lead)}."
    )


def ladder(changes: Differences) -> go.Figure:
    """A row for each control's change from the baseline."""
    rows = {_name(ahead): change for (ahead, _), change in changes.items()}
    ours = dict.fromkeys([NAMES["attn"], NAMES["attn_masked"]], "attention")
    side = _side(next(iter(changes))[0])
    return figures.forest(rows, "Mean change (points)", ours, side, scale=100)


def comparisons(leads: Differences) -> str:
    """A line for each pair of controls, which says who is ahead."""
    lines, words = [], ("does better than", "does worse than", "cannot be told from")
    for (ahead, behind), lead in leads.items():
        side = " outside the set" * (_side(ahead) == SIDES["out"])
        lines.append(
            f"- {estimates.capital(_name(ahead))} **{verdicts.by_sign(lead, *words)}**"
            f" {_name(behind)}{side}: {verdicts.evidence(lead)}."
        )
    return "\n".join(lines)


def remainder(fits: Mapping[tuple[str, str], Fit], y: str, beside: str) -> list[go.Figure]:
    """Each property's fit of `y` over that of `beside`. `fits` are by (property, outcome)."""
    found = [figures.fitted(f, x, fits[x, beside]) for (x, one), f in fits.items() if one == y]
    style.share_y(found)
    return [figure.update_yaxes(title_text=figures.title(beside)) for figure in found]


def slope_table(fits: Mapping[tuple[str, str], Fit]) -> pd.DataFrame:
    """A row for each property and outcome, with its slope."""
    rows = {(x, OUTCOMES.get(y, y)): fit.slope(x) for (x, y), fit in fits.items()}
    return frame(rows, "property", "outcome")


def trends(fits: Mapping[tuple[str, str], Fit], y: str) -> str:
    """One sentence on how the outcome `y` follows each property."""
    chosen = {x: fit for (x, outcome), fit in fits.items() if outcome == y}
    found = estimates.trends(estimates.slope(fit, x) for x, fit in chosen.items())
    return estimates.capital(f"{estimates.outcome(next(iter(chosen.values())))} {found}.")


def tuning(rates: pd.DataFrame, rate: float) -> list[str]:
    """A warning, if the search that served the rivals would have given attention another rate."""
    best = rates[rates.chosen & (rates.control == "attention")].learning_rate.item()
    note = (
        f"Each rival has its best learning rate, but attention has {rate:g}, and the same search"
        f" prefers {best:.3g} for it. That favours the rivals: try -p learning_rate {best:.3g}."
    )
    return [] if math.isclose(best, rate) else [note]


def _over_equal(lead: Estimate) -> str:
    size = prose.points(abs(lead.value))
    return verdicts.by_sign(
        lead,
        f"beats attention tuned to everything by {size}",
        f"trails attention tuned to everything by {size}",
        f"cannot be told from attention tuned to everything ({estimates.at_most(lead)} apart)",
    )


def verdict(leads: Differences) -> str:
    """On the value of knowing the set. `leads` holds the pairs of `HEADLINE`."""
    equal, more, tuned = (leads[pair] for pair in HEADLINE[3:])
    with_more = verdicts.by_sign(more, "still leads", "falls behind", "has no clear lead")
    further = verdicts.by_sign(tuned, "helps", "does harm", "makes no clear difference")
    return (
        f"With all restricted, and given equally many images, attention tuned to the set"
        f" {_over_equal(equal)}. If that rival may learn from all the images, the set's own"
        f" {with_more}, and fine-tuning the rival on the set {further}."
    )


def conclusion(leads: Differences, fits: Mapping[tuple[str, str], Fit]) -> dict[str, str]:
    """`leads` holds the pairs of `HEADLINE`."""
    gain, prior, added, equal = (leads[pair] for pair in HEADLINE[:4])
    leads_or_not = "attention keeps a lead", "attention falls behind", "attention has no clear lead"
    both = (
        f"gains {prose.points(prior.value)}, against attention's"
        f" {prose.number(100 * gain.value, 1)}"
    )
    return {
        "finding": f"{'Most' if prior.value > gain.value / 2 else 'Under half'} of the gain comes"
        f" from knowing which categories can occur. Attention gains {prose.points(gain.value)} on"
        f" average. Just ruling out the other categories gains {prose.points(prior.value)}, with no"
        " training. If both may answer only within the set,"
        f" {verdicts.sentence(added, leads_or_not)} Given equally many photos, attention tuned to"
        f" the set {_over_equal(equal)}.",
        "answer": f"{'But merely' if prior.value > gain.value / 2 else 'Merely'} ruling out other"
        f" categories {both}. Beyond that, and given equally many images, attention tuned to the"
        f" task {_over_equal(equal)}.",
    }


def for_opening(table: pd.DataFrame, leads: Differences) -> dict[str, str]:
    """What the opening page says of single photos. `leads` holds the pairs of `HEADLINE`."""
    gain, prior, _, _, more, _ = (leads[pair] for pair in HEADLINE)
    mended = prose.percent(prior.value / (1 - table.base_in.mean()))
    own = "a better" if more.value < 0 else "a worse"
    doubt = "" if verdicts.is_clear(more) else ", though that gap could be chance"
    how_much = "mostly" if prior.value > gain.value / 2 else "only in part"
    return {
        "on_one_photo": f"On a single clear photo, what attention gains comes {how_much} from"
        " knowing which answers are possible.",
        "prior": f"Just ruling out the categories that cannot occur mends {mended} of the frozen"
        f" network's errors. Once they are ruled out, attention that was trained on all the photos"
        f" gets {own} score than attention that was trained for the task{doubt}.",
    }
