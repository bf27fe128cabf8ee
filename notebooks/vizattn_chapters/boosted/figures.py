"""The sweep's scores: the supplement's Figure 1, its claims, and captions word by word."""

import math
from collections import defaultdict

import pandas as pd
import plotly.graph_objects as go

from vizattn_chapters.boosted.gain import NO_BOOST, as_grid, name
from vizattn_chapters.captioner import common
from vizattn_chapters.captioner.common import LABELS
from vizattn_chapters.shared.recorded import Results
from vizattn_core.report import prose, style, verdicts
from vizattn_core.report.widget import Widget

TARGET = {"bleu4": 0.15, "cider": 0.35}  # under these, a comparison of captioners means little
CIDER = verdicts.Units(digits=3)


def _intervals(results: Results) -> pd.DataFrame:
    rows = results.parts["intervals"].sort_values("epsilon", kind="stable")
    return rows.assign(name=rows["epsilon"].map(name))


def _cider(results: Results) -> pd.DataFrame:
    return _intervals(results).query("metric == 'cider'").set_index("name")


def _setting(label: str) -> str:
    return label if label == NO_BOOST else f"ε = {label}"


def _leads(results: Results, of: str, metric: str = "cider") -> dict[str, verdicts.Interval]:
    """One setting's lead over each of the others, on the seeds that the two share."""
    table = results.parts["leads"]
    rows = table[(table["epsilon"].map(name) == of) & (table["metric"] == metric)]
    return {name(row.over): (row.lead, row.low, row.high) for row in rows.itertuples()}


def _winner(results: Results, metric: str = "cider") -> str | None:
    """The setting that clearly beats every other, if there is one."""
    labels = _cider(results).index
    return next((x for x in labels if not verdicts.contenders(_leads(results, x, metric))), None)


def show_quality(results: Results) -> None:
    """Display whether the captioners are good enough to compare."""
    # The model whose captions were shuffled. The best of all runs would flatter the rest.
    plain = results.table[results.table["epsilon"].isna()].sort_values("seed").iloc[0]
    images, floor = results.facts["images"], results.facts["mismatched"]
    reached = all(plain[metric] >= bar for metric, bar in TARGET.items())
    prose.say(
        f"We trained {prose.count(len(results.table), 'captioner')} on {images['train']:,} photos,",
        f"kept each at its epoch of least loss on {images['dev']:,} others, and scored it on",
        f"{images['test']:,} more. The first, with no boost, reaches **BLEU-4 {plain.bleu4:.3f}**",
        f"and **CIDEr {plain.cider:.3f}**, which {'clears' if reached else 'misses'} our bar of",
        f"{TARGET['bleu4']} and {TARGET['cider']} for a comparison worth making. To see how much",
        "of that comes from looking, we shuffled its captions among the photos: they then",
        f"score {floor['bleu4']:.3f} and {floor['cider']:.3f}.",
    )
    if not reached:
        prose.warn("These captioners are weak, so the comparison below means little.")


def figure_one(results: Results) -> list[go.Figure]:
    """A figure for each metric: its score against ε, with no boost beside it."""
    figures = []
    for metric, rows in _intervals(results).groupby("metric", sort=False):
        figure = style.figure("ε", title=LABELS[metric], height=280, showlegend=False)
        runs, grey = results.table, style.COLORS["baseline"]
        for is_plain, part in rows.groupby(rows["name"] == NO_BOOST):
            figure.add_scatter(
                x=part["name"],
                y=part["mean"].round(4),
                error_y=common.error_bars(part),
                mode="markers+lines",
                line_width=1,
                marker=style.marker("baseline" if is_plain else "attention", 9),
                hoverinfo="x+y",
            )
        repeated = runs[runs["epsilon"].duplicated(keep=False)]
        figure.add_scatter(
            x=repeated["epsilon"].map(name),
            y=repeated[metric].round(4),
            mode="markers",
            marker={"symbol": "line-ew", "size": 14, "line": {"color": grey, "width": 1}},
            text=[f"seed {seed}" for seed in repeated["seed"]],
            hoverinfo="y+text",
        )
        figure.add_hline(rows["mean"].iloc[-1], line={"dash": "dot", "width": 1, "color": grey})
        figures.append(figure.update_xaxes(type="category", categoryarray=rows["name"].tolist()))
    return figures


def what_a_dot_is(results: Results) -> str:
    """Only the seeds that every setting has are drawn, which may be a single one."""
    seeds = int(_cider(results)["runs"].min())
    return "one run, all with the same seed" if seeds == 1 else f"the mean over {seeds} seeds"


def show_leads(results: Results) -> None:
    """Display the lead of ε = e over each other setting."""
    rows = _cider(results).dropna(subset="lead")
    if rows.empty:
        return
    figure = style.figure("Lead of ε = e in CIDEr", height=100 + 30 * len(rows))
    figure.add_scatter(
        x=rows["lead"].round(4),
        y=[f"over {_setting(label)}" for label in rows.index],
        error_x=common.error_bars(rows, "lead"),
        mode="markers",
        marker=style.marker("attention", 9),
        hoverinfo="x+y",
    )
    caption = (
        "Right of zero, ε = e scores higher. Each lead compares runs of the same seed on the same "
        "photos, and is clear if its 95% interval misses zero."
    )
    style.show(figure.update_yaxes(autorange="reversed", ticklabelstandoff=6), caption=caption)


def verdict(results: Results) -> str:
    """Whether ε = e wins on CIDEr, which needs a clear lead over every other setting."""
    leads, winner = _leads(results, "e"), _winner(results)
    if not leads:
        who = _setting(winner) if winner else "no setting"
        return f"ε = e was not run, and {who} clearly beats all the others on CIDEr"
    if winner == "e":
        return "ε = e wins: its CIDEr is clearly above that of every other setting"
    verbs = ("clearly beats", "clearly trails", "cannot be told from")
    said = {label: verdicts.by_sign(lead, *verbs) for label, lead in leads.items()}
    clauses = [
        f"{verb} {prose.listing(_setting(label) for label in said if said[label] == verb)}"
        for verb in verbs
        if verb in said.values()
    ]
    gaps = [verdicts.largest_open(lead) for lead in leads.values() if not verdicts.is_clear(lead)]
    doubt = f" (gaps of up to {max(gaps):.3f} stay open)" if gaps else ""
    return f"ε = e does not win outright: on CIDEr it {', and '.join(clauses)}{doubt}"


def _against(results: Results, first: str, second: str) -> str:
    lead = _leads(results, first)[second]
    verb = verdicts.by_sign(lead, "beats", "trails", "cannot be told from")
    evidence = verdicts.evidence(lead, CIDER)
    return f"{_setting(first)} {verb} {_setting(second)}: its lead is {evidence}."


def _best_on_each_metric(results: Results) -> str:
    won = defaultdict(list)
    for metric in results.parts["leads"]["metric"].unique():
        won[_winner(results, metric)].append(LABELS[metric])
    return "; ".join(
        f"{_setting(winner)} clearly beats all the others on {prose.listing(metrics)}"
        if winner
        else f"no setting clearly beats all the others on {prose.listing(metrics, 'or')}"
        for winner, metrics in won.items()
    )


def _trend(results: Results) -> str:
    """The supplement's fall from e to e² to e⁴, which is steady only if each step is clear."""
    steps = [_leads(results, "e")["e²"], _leads(results, "e²")["e⁴"]]
    if all(low > 0 for _, low, _ in steps):
        return "clearly falls at both steps"
    whole = _leads(results, "e")["e⁴"]
    rises, _, unclear = verdicts.TREND
    return verdicts.by_sign(whole, "falls, but not clearly at both steps", rises, unclear)


def claims(results: Results) -> list[str]:
    """Each claim of the supplement that this sweep can test, with what it found."""
    others = set(_leads(results, "e"))
    found = [f"*ε = e is best on every metric.* Here {_best_on_each_metric(results)}."]
    if {"0.001", "1"} <= others:
        found.append(
            "*Without the original features (ε = 0.001 or 1), CIDEr is much worse.* Here "
            f"{_against(results, 'e', '0.001')} And {_against(results, 'e', '1')}"
        )
    if {"e²", "e⁴"} <= others:
        found.append(
            f"*Scores fall steadily from e to e⁴.* Here CIDEr {_trend(results)}. From end to end, "
            + _against(results, "e", "e⁴")
        )
    if others:
        found.append(
            f"*The boost is essential.* Here, on CIDEr, {_against(results, 'e', NO_BOOST)}"
        )
    return found


def show_verdict(results: Results) -> None:
    """Display what became of each of the paper's claims."""
    prose.say(f"**Here {verdict(results)}.** The supplement's claims, one by one:")
    prose.say("\n".join(f"{i}. {claim}" for i, claim in enumerate(claims(results), 1)))
    cider = _cider(results)
    if cider["runs"].max() == 1:
        prose.warn("No setting has a second seed, so the intervals leave out chance in training.")
        return
    plain, lone = cider.loc[NO_BOOST], list(cider.index[cider["runs"] == 1])
    sentences = [f"The seed alone moves CIDEr with a standard deviation of {plain.seed_sd:.3f}."]
    if plain.lead_low <= 0 < plain.lead_high:
        sentences.append(
            f"The sweep rules out that the boost adds more than {plain.lead_high:.3f}, which is "
            f"{prose.percent(plain.lead_high / plain['mean'])} of the score."
        )
    if lone:
        sentences.append(
            f"There is only one run for {prose.listing(map(_setting, lone))}. It is compared with "
            "the run of the same seed, and borrows its allowance for chance in training from the "
            "settings that were repeated."
        )
    prose.say(*sentences)


def show_runs(results: Results) -> None:
    """Display the table of every run."""
    runs = results.table.merge(results.parts["training"])
    runs = runs.assign(epsilon=runs["epsilon"].map(name))
    prose.table(runs, "boosted_runs", f"Every run ({results.facts['hardware']})", folded=True)


def finding(results: Results) -> str:
    """The chapter's answer."""
    where = "In a recorded sweep of" if results.recorded else "Among"
    start = f"{where} {prose.count(len(results.table), 'captioner')},"
    if not (lead := _leads(results, "e").get(NO_BOOST)):
        return f"{start} {verdict(results)}."
    verbs = "does better than", "does worse than", "cannot be told from"
    return (
        f"{start} the boost at the paper's strength {verdicts.by_sign(lead, *verbs)} no boost at"
        " all."
        f" On the main measure of caption quality, its lead is {verdicts.evidence(lead, CIDER)}."
    )


def word_by_word(results: Results) -> Widget:
    """Example captions, with the attention behind each word."""
    words = (
        results.parts["words"].fillna({"epsilon": math.inf}).sort_values("epsilon", kind="stable")
    )
    words["model"] = words["epsilon"].replace(math.inf, math.nan).map(name).map(_setting)
    images = [
        {
            "name": row.image,
            "saliency": as_grid(row.saliency),
            "models": {
                model: list(zip(own["word"], own["attention"].map(as_grid), strict=True))
                for model, own in words[words["image"] == row.image].groupby("model", sort=False)
            },
        }
        | results.originals.get(row.image, {})
        for row in results.parts["examples"].itertuples()
    ]
    return common.widget("words", {"images": images, "models": words["model"].unique().tolist()})


def show_differences(results: Results) -> None:
    """Display where the chapter departs from the paper."""
    used, facts = results.settings, results.facts
    grid = f"{facts['grid']} × {facts['grid']} × {facts['channels']}"
    common.show_differences(
        (
            "Captions",
            "COCO, in Karpathy's split",
            f"{used.caption_data.name}: {facts['images']['train']:,} training photos",
        ),
        ("Backbone", "ResNet-101", f"{used.backbone} at {used.image_size} px, giving {grid}"),
        (
            "W_sal",
            "Stimulus-based attention; the supplement gives neither its form nor its scale",
            f"One 3 × 3 convolution and a sigmoid, from {facts['maps']:,} maps; one gain a place",
        ),
        ("W_v", "A convolutional layer", f"1 × 1, to {used.width} channels, with a ReLU"),
        (
            "Captioner",
            "Top-down attention; the supplement gives no details",
            f"One LSTM of {used.hidden} units; {used.vocabulary_size:,} words at most, covering "
            f"{prose.percent(facts['coverage'])} of the text; {used.beams} beams",
        ),
        ("Training", "Supervised, for this sweep", f"Supervised, at most {used.epochs} epochs"),
        ("Runs", "One score for each ε", f"{len(results.table)} runs, with no boost as a control"),
        ("Tagger, vectors", "Not used in this experiment", "The same"),
    )
