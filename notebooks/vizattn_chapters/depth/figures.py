"""The sentences and tables of the chapter `depth`, each worded from its interval."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from vizattn_chapters.competition.figures import NAMES
from vizattn_chapters.depth.recording import Recording
from vizattn_chapters.shared import estimates
from vizattn_core.analysis.resampling import Estimate
from vizattn_core.analysis.scores import Fit, Scores
from vizattn_core.report import prose, verdicts

CUES = {"channel": "the trained z", "tuning": "the untrained z", "location": "a cue to the place"}
# Lindsay and Miller (2018), below their Figure 3: points gained at VGG16's last convolution.
PUBLISHED = {"array": 22.8, "blend": 18.8}


def show_source(results: Recording) -> None:
    """Display where the results come from."""
    facts = results.facts
    if results.recorded:
        text = (
            f"Every result below was computed on {results.recorded} by this command, whatever this"
            " run's settings. Run it with the photos to compute them again."
        )
    else:
        text = "Every result below was computed from the photos, reusing any stored work."
    prose.source("recorded" if results.recorded else "computed", text, facts["command"])
    if not facts["finished"]:
        prose.warn("That run was stopped early. Only the steps that it finished are shown.")
    prose.warn(*facts["notes"])


def design(facts: Mapping[str, Any]) -> str:
    """The size of the experiment."""
    members = next(iter(facts["members"].values()))
    tests = sum(facts["test_counts"][member] for member in members)
    return (
        f"Training below the last layer is slow, so the design is small: {len(facts['members'])}"
        f" sets of {len(members)} categories, and for the first set {facts['train']} training,"
        f" {facts['validation']} validation and {tests} test displays of each kind. Each stage of"
        f" training has at most {prose.count(facts['epochs'], 'epoch')}, in batches of"
        f" {facts['batch_size']}. The model is {prose.plain(facts['backbone'])} in"
        f" {facts['precision']}, and a whole display is {facts['image_size']} px wide, so an item"
        " of an array has half that."
    )


def accuracies(scores: Scores) -> pd.DataFrame:
    """The mean over sets of each condition."""
    columns = [name for name in [*NAMES, "location_valid"] if name in scores.table]
    columns = [name for name in columns if name != "location"]  # here, that is a benefit
    table = scores.table.sort_values("depth", kind="stable")
    found = table.groupby(["stimulus", "layer"], sort=False)[columns].mean()
    ordered = found.loc[scores.table.stimulus.unique()].reset_index()
    return ordered.rename(columns=lambda name: name.replace("_", ", "))


def by_layer(scores: Scores, expression: str, rows: pd.DataFrame) -> dict[str, Estimate]:
    """From the earliest layer to the last, and then all at once."""
    layers = rows.sort_values("depth", kind="stable").groupby("layer", sort=False)
    return {str(layer): scores.mean(expression, some) for layer, some in layers}


def kinds(rows: pd.DataFrame) -> str:
    """As "arrays and blends"."""
    return prose.listing(f"{name}s" for name in rows.stimulus.unique())


def _last(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.depth == rows.depth.max()]


def with_depth(scores: Scores, fit: Fit, where: str) -> str:
    """`fit` is of a benefit on `depth`."""
    called, last = CUES.get(fit.outcome, f"“{fit.outcome}”"), _last(fit.rows)
    if last.empty:
        return ""
    start = f"On {where}, {called} after {prose.plain(last.layer.iloc[0])}"
    there = (f"{start} {verb}" for verb in ("helps", "does harm", "has no clear benefit"))
    deeper = (f"With each step of depth, its benefit {verb}" for verb in verdicts.TREND)
    return (
        f"{verdicts.sentence(scores.mean(fit.outcome, last), there)}"
        f" {verdicts.sentence(fit.slope('depth'), deeper)}"
    )


def beside_the_last(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows for all layers at once, where `everywhere` is 1, and for the last layer alone."""
    every = rows[rows.layer == "all"]
    pairs = pd.concat([every, _last(rows[rows.stimulus.isin(every.stimulus)])])
    return pairs.assign(everywhere=1.0 * (pairs.layer == "all"))


def everywhere(*fits: Fit) -> str:
    """Each fit is of a valid cue's accuracy on `everywhere`."""
    verbs = "does better than", "does worse than", "cannot be told from"
    return " ".join(
        verdicts.sentence(
            fit.slope("everywhere"),
            (
                f"At all the layers, {CUES[fit.outcome.removesuffix('_valid')]} {verb} the same at"
                " the last alone"
                for verb in verbs
            ),
        )
        for fit in fits
        if len(fit.rows)
    )


def adapting(scores: Scores, fit: Fit) -> str:
    """What a z that knows no set gains, and where. `fit` is of that gain on `depth`."""
    if fit.rows.depth.nunique() < 2:
        return ""
    slope, deeper = (
        fit.slope("depth"),
        (f"With depth, that change {verb}" for verb in verdicts.TREND),
    )
    layer, first = next(iter(by_layer(scores, fit.outcome, fit.rows).items()))
    return (
        f"Under noise, the neutral z after {prose.plain(layer)} changes accuracy by"
        f" {verdicts.amount(first)}. {verdicts.sentence(slope, deeper)}"
    )


def beside_published(scores: Scores, choices: pd.DataFrame) -> pd.DataFrame:
    """Untrained attention at the last layer, in points, with the β that it was given."""
    chosen = choices.query("chosen and mechanism == 'tuning' and stage == 'valid'")
    rows, betas = [], chosen.set_index(["stimulus", "layer"]).value.to_dict()
    for stimulus, published in PUBLISHED.items():
        if len(last := _last(scores.table[scores.table.stimulus == stimulus])):
            ours = (
                verdicts.amount(scores.mean(f"tuning_valid - {other}", last))
                for other in ("none", "tuning_neutral")
            )
            beta = betas[stimulus, last.layer.iloc[0]]
            rows.append((stimulus, f"+{published} points", *ours, f"{beta:.2g}"))
    columns = ["Display", "As published, over none", "Here, over none", "Here, over neutral", "β"]
    return pd.DataFrame(rows, columns=columns)


def conditions(check: Scores, kind: str) -> dict[str, Estimate]:
    """The accuracy of each condition that has been run on both kinds of display."""
    both = (name for name in NAMES if {f"real_{name}", f"composed_{name}"} <= set(check.table))
    return {name: check.mean(f"{kind}_{name}") for name in both}


def gaps(check: Scores) -> dict[str, Estimate]:
    return {
        name: check.mean(f"real_{name} - composed_{name}") for name in conditions(check, "real")
    }


def agreement(check: Scores) -> str:
    """How composed displays compare with real ones."""
    if not (found := gaps(check)):
        return ""
    worst = max(found, key=lambda name: abs(found[name].value))
    real, composed = (
        pd.DataFrame(conditions(check, kind).values()).value for kind in ("real", "composed")
    )
    easier = "easier" if (composed - real).mean() > 0 else "harder"
    return (
        f"**Composed displays are {easier} than real ones**, by"
        f" {prose.points(abs((composed - real).mean()))}"
        f" on average. Over {len(found)} conditions, accuracies on real arrays and on composed"
        " displays"
        f" correlate at {prose.number(real.corr(composed))}. The widest gap is for {NAMES[worst]},"
        f" where real less composed is {verdicts.amount(found[worst])}."
    )


def contrasts(check: Scores, pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """The quick chapter's claims, on each kind of display."""
    rows = [
        [f"{NAMES[a]} − {NAMES[b]}"]
        + [verdicts.amount(check.mean(f"{kind}_{a} - {kind}_{b}")) for kind in ("composed", "real")]
        for a, b in pairs
        if {a, b} <= set(conditions(check, "real"))
    ]
    return pd.DataFrame(rows, columns=["Difference", "Composed", "Real"])


def summary(results: Recording, scores: Scores, check: Scores | None, fits: Sequence[Fit]) -> str:
    """The chapter's answer. `fits` are of each cue's benefit on `depth`."""
    control = check.mean("composed_channel_valid - composed_channel_neutral") if check else None
    trends = [(CUES[fit.outcome], fit.slope("depth")) for fit in fits]
    clear = [
        f"the benefit of {name} {estimates.trend(one)}"
        for name, one in trends
        if verdicts.is_clear(one)
    ]
    found = (
        f"With depth, {prose.listing(clear)}."
        if clear
        else "No cue's benefit clearly changes with depth."
    )
    if control and control.low > 0:
        return f"{found} The design does find a trained z's known benefit on composed displays."
    arrays = _last(scores.table[scores.table.stimulus == "array"])
    size = prose.points(verdicts.could_find(scores.mean("channel", arrays)))
    why = "Even on composed displays it finds no benefit" if control else "Its check was not run"
    return (
        f"For a cue to features, this {'recorded ' * bool(results.recorded)}experiment is too small"
        f" to tell. {why}, and on real arrays it would miss one of under {size}. {found}"
    )
