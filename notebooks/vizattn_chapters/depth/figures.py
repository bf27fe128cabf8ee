"""The figures and tables of the chapter `depth`, and its answer."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.competition.figures import LOOKS, lines, name_of
from vizattn_chapters.shared.recorded import Results
from vizattn_core.measures import Estimate, Fit, Scores
from vizattn_core.report import prose, style, verdicts

CUES = {"channel": "the trained z", "tuning": "the untrained z", "location": "a cue to the place"}
# Lindsay and Miller (2018), below their Figure 3: points gained at VGG16's last convolution.
PUBLISHED = {"array": 22.8, "blend": 18.8}


def show_source(results: Results, command: str) -> None:
    """Display where the results come from. `command` is that of this run."""
    if results.recorded:
        text = (
            f"Every result below was computed on {results.recorded} by this command, whatever this"
            " run's settings. Run it with the photos to compute them again."
        )
        prose.source("recorded", text, results.facts["command"])
    else:
        text = "Every result below was computed from the photos, reusing any stored work."
        prose.source("computed", text, command)
    if not results.facts["finished"]:
        prose.warn("That run was stopped early. Only the steps that it finished are shown.")
    prose.warn(*results.facts["notes"])


def design(results: Results) -> pd.DataFrame:
    """The size of the experiment."""
    facts = results.facts
    members = next(iter(facts["members"].values()))
    sizes = {
        "Model": f"{facts['backbone']}, in {facts['precision']}",
        "Width of a whole display": f"{facts['image_size']} px",
        "Sets": f"{len(facts['members'])}, of {len(members)} categories",
        "The first set's training displays, of each kind": facts["train"],
        "Its validation displays": facts["validation"],
        "Its test displays": sum(facts["test_counts"][member] for member in members),
        "Most epochs in a stage of training": facts["epochs"],
        "Displays in a batch": facts["batch_size"],
    }
    return pd.DataFrame({"Design": list(sizes), "Here": list(map(str, sizes.values()))})


def by_depth(scores: Scores, rows: pd.DataFrame, *columns: str) -> list[go.Figure]:
    """For each stimulus, these columns from the earliest layer to the last, and at all at once."""
    figures, like = [], {"practice": "none_neutral"}
    for stimulus, some in rows.sort_values("depth", kind="stable").groupby("stimulus"):
        layers = list(some.groupby("layer", sort=False))
        found = {name: {layer: scores.mean(name, at) for layer, at in layers} for name in columns}
        figure = lines(found, "Attention after", "Points", str(stimulus), True, like, "all", 340)
        figures.append(figure)
    return figures


def _last(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.depth == rows.depth.max()]


def trends(scores: Scores, rows: pd.DataFrame, fits: Sequence[Fit]) -> pd.DataFrame:
    """For each fit of a benefit on `depth`: its size at the last layer, and how that changes."""
    pairs = pd.concat([rows[rows.layer == "all"], _last(rows)])
    pairs["everywhere"] = 1.0 * (pairs.layer == "all")
    found: dict[str, Estimate] = {}
    for fit in fits:
        name = fit.outcome
        found[f"{name}: at the last layer"] = scores.mean(name, _last(rows))
        found[f"{name}: change with each step of depth"] = fit.slope("depth")
        if name in CUES:
            at_once = scores.ols(f"{name}_valid ~ everywhere", pairs).slope("everywhere")
            found[f"{name}: valid cue at all layers − at the last alone"] = at_once
    return verdicts.table(found)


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


def real_against_composed(check: Scores) -> go.Figure:
    """A point a condition, and the line on which the two kinds of display would agree."""
    figure = style.figure("Accuracy on composed displays", "Accuracy on real arrays", height=460)
    means = check.table.filter(regex="^(real|composed)_").mean()
    ends = [means.min(), means.max()]
    line = {"color": style.COLORS["baseline"], "dash": "dash", "width": 1}
    figure.add_scatter(x=ends, y=ends, mode="lines", line=line, showlegend=False, hoverinfo="skip")
    for name in means.filter(regex="^real_").index.str.removeprefix("real_"):
        mechanism, _, cue = name.partition("_")
        color, symbol = LOOKS.get(name) or LOOKS[mechanism]
        symbol += {"neutral": "-open", "invalid": "-open-dot"}.get(cue, "")
        figure.add_scatter(
            x=[means[f"composed_{name}"]],
            y=[means[f"real_{name}"]],
            name=name_of(name),
            mode="markers",
            marker={"color": color, "symbol": symbol, "size": 11},
        )
    return figure


def finding(results: Results, scores: Scores, check: Scores | None, fits: Sequence[Fit]) -> str:
    """The chapter's answer. `fits` are of each cue's benefit on `depth`."""
    clear = []
    for fit in fits:
        if verb := verdicts.by_sign(fit.slope("depth"), "rises", "falls", ""):
            clear.append(f"the benefit of {CUES.get(fit.outcome, fit.outcome)} {verb}")
    found = "No cue's benefit clearly changes with depth."
    if clear:
        found = f"With depth, {prose.listing(clear)}."
    if check and check.mean("composed_channel_valid - composed_channel_neutral").low > 0:
        return f"{found} The design does find a trained z's known benefit on composed displays."
    arrays = _last(scores.table[scores.table.stimulus == "array"])
    size = prose.points(verdicts.could_find(scores.mean("channel", arrays)))
    why = "Even on composed displays it finds no benefit" if check else "Its check was not run"
    experiment = "recorded experiment" if results.recorded else "experiment"
    return (
        f"For a cue to features, this {experiment} is too small to tell. {why}, and on real arrays"
        f" it would miss one of under {size}. {found}"
    )
