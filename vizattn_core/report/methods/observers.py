"""The methods of an observer. All that they say of training is read from what it learned."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vizattn_core.data.names import plain, senses
from vizattn_core.engine.recipe import Learned
from vizattn_core.errors import first_few
from vizattn_core.report import prose
from vizattn_core.report.methods import sentences
from vizattn_core.stamps import versions
from vizattn_core.trials import Trials

if TYPE_CHECKING:
    from vizattn_core.observer import Observer

SPLITS = {"train": "training", "val": "validation", "test": "test"}
TASKS = {"Classify": "name the target", "Detect": "say whether the target was present"}
PARTS = {
    "attention": "the attention mechanism",
    "readout": "the last layer",
    "bias": "the last layer's bias",
}
MOST_SENSES = 20


def of_observer(observer: "Observer", trials: Trials) -> list[str]:
    about, learned = observer.describe(trials), observer.learned
    fits = learned.about["fits"] if learned else []
    task = TASKS.get(about["task"], f"carry out our task {about['task']}")
    return [
        *sentences.model(about),
        f"Its task was to {task}.",
        _senses(observer, trials),
        *_trial_list(trials),
        *_history(learned, about["attention"], trials.stimuli),
        _threshold(observer),
        *_overlap(trials, learned),
        sentences.software(fits[-1]["versions"] if fits else versions(), about),
    ]


def _senses(observer: "Observer", trials: Trials) -> str:
    groups = {plain(str(name)) for name in observer.task.groups or ()}
    targets = trials.column("target").unique() if "target" in trials.table else ()
    taken = senses([one for one in targets if plain(str(one)) not in groups], observer.output_ids)
    told = [f"“{target}” as {sense}" for target, sense in taken.items()]
    return f"We took {first_few(told, MOST_SENSES)}." if told else ""


def _trial_list(trials: Trials) -> list[str]:
    counts = {name: (trials.splits == split).sum() for split, name in SPLITS.items()}
    parts = prose.listing(f"{count:,} {name}" for name, count in counts.items() if count)
    displays = prose.count(len({one[0] for one in trials.sources()}), "distinct display")
    told = [f"The trial list had {parts} trials, which showed {displays}."]
    if trials.stimuli:
        told.append(f"The stimuli were {_stimuli(trials.stimuli)}.")
    return told


def _stimuli(ways: Sequence[str]) -> str:
    """Those that differ only in their number of items are given as one."""
    counts: dict[str, list[str]] = {}
    for way in ways:
        count = re.search(r"(?<=items=)\d+", way)
        form = f"{way[: count.start()]}\0{way[count.end() :]}" if count else way
        counts.setdefault(form, []).append(count[0] if count else "")
    return "; ".join(form.replace("\0", prose.listing(some, "or")) for form, some in counts.items())


def _history(learned: Learned | None, attention: str, stimuli: list[str]) -> list[str]:
    if not learned:
        return ["Nothing was trained."]
    if not (fits := learned.about["fits"]):
        return ["Its parameters were loaded from earlier work."]
    told = [f"It was fitted {len(fits)} times in turn."] if len(fits) > 1 else []
    if learned.about["from_study"]:
        told.append("It began from a network that a study had trained.")
    for number, fit in enumerate(fits, 1):
        told += _fit(fit, "The fit" if len(fits) == 1 else f"Fit {number}", attention, stimuli)
    trained = any("attention" in fit["trained"] and fit["attention"] == attention for fit in fits)
    if attention != "none" and not (trained and learned.z.size):
        told.append("The attention mechanism was not trained here.")
    return told


def _fit(fit: Mapping[str, Any], name: str, attention: str, stimuli: list[str]) -> list[str]:
    used, loss = _validation(fit)
    if fit["epochs"]:
        did = f"trained {prose.listing(PARTS[part] for part in fit['trained'])} on {used}"
    elif fit["new_readout"]:
        did = f"used {used}"
    else:
        did = "trained no parameter of the network"
    told = [f"{name} {did}."]
    if fit["attention"] == "none" != attention:
        told.append("It had no attention mechanism.")
    elif fit["attention"] != attention:
        told.append(f"Attention was then {sentences.mechanism(fit['attention'])}.")
    if fit.get("stimuli") and set(fit["stimuli"]) != set(stimuli):
        told.append(f"Its stimuli were {_stimuli(fit['stimuli'])}.")
    if fit["new_readout"]:
        told.append(sentences.new_readout(loss))
    if fit["epochs"]:
        told += [
            *sentences.training(fit, loss),
            f"It ran for {prose.count(fit['epochs'], 'epoch')}.",
        ]
    return told


def _validation(fit: Mapping[str, Any]) -> tuple[str, str]:
    """The trials of a fit, and the loss that judged it."""
    used = prose.count(fit["train"], "trial")
    if not fit["val"]:
        return f"{used}, with none held out", "training loss"
    # Release 1.2.0, which stored no stimuli, counted the training trials again if they stood in.
    if "stimuli" not in fit and fit["val"] == fit["train"]:
        return f"{used}, and its record does not show whether others were held out", "loss"
    return f"{used}, with {fit['val']:,} for validation", "validation loss"


def _threshold(observer: "Observer") -> str:
    if (threshold := getattr(observer.task, "threshold", None)) is None:
        return ""
    about = observer.learned.about if observer.learned else {}
    was_fitted = type(observer.task).__name__ in about.get("task", {}) and about["calibrated"]
    how = "was set on the training trials" if was_fitted else "was not fitted"
    return f"The threshold for answering yes was {threshold:.3g}, and {how}."


def _overlap(trials: Trials, learned: Learned | None) -> list[str]:
    """What this list's splits share, and what its test shares with any list that was fitted."""
    shown: dict[str, list[tuple[int, ...]]] = {split: [] for split in SPLITS}
    for split, sources in zip(trials.splits, trials.sources(), strict=True):
        shown[split].append(sources)
    told, trained = [], set().union(*shown["train"])
    if shared := trials.overlap():
        told.append(f"Of the photos or displays in test trials, {shared:,} were also in training.")
    if again := sum(not trained.isdisjoint(one) for one in shown["val"]):
        told.append(
            f"Of the validation trials, {again:,} showed a photo that was also in training."
        )
    fitted = set(learned.sources.tolist()) if learned else set()
    if seen := sum(not fitted.isdisjoint(one) for one in shown["test"]):
        told.append(
            f"Of the test trials, {seen:,} showed a photo or display that was also used in fitting."
        )
    return told
