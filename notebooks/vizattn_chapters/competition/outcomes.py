"""What a mechanism did on the test displays: scored once, stored, and read without torch."""

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from vizattn_chapters.competition.design import labels_of
from vizattn_core.measures import share_beaten
from vizattn_core.storage import Stored, content_key, remember_with_meta

if TYPE_CHECKING:
    from vizattn_chapters.competition.mechanisms import Ready
    from vizattn_chapters.competition.search import SearchTask

VERSION = 1  # raise it when a change to the code alters results, to retire stored work
CHOICE_COLUMNS = ["mechanism", "stage", "value", "val_loss", "chosen"]


class Outcome(NamedTuple):
    """`answers` has a row a set and cue. `choices` has a row for each rate or β that was tried.

    In `answers`, `correct` is an array over the set's test displays. `beats` holds, for each of
    them, the share of displays without a target that seemed less likely to have one.
    """

    answers: pd.DataFrame
    choices: pd.DataFrame

    @property
    def chosen(self) -> dict[str, float]:
        return self.choices[self.choices.chosen].set_index("stage").value.to_dict()

    def marked(self, **columns: Any) -> "Outcome":
        return Outcome(*(table.assign(**columns)[[*columns, *table]] for table in self))


def together(outcomes: Iterable[Outcome]) -> Outcome:
    answers, choices = zip(*outcomes, strict=True)
    tried = [table for table in choices if len(table)] or choices[:1]
    return Outcome(pd.concat(answers, ignore_index=True), pd.concat(tried, ignore_index=True))


def score(task: "SearchTask", ready: "Ready", skip: Collection[str] = ()) -> Stored:
    """Every cue but those to `skip`. Every answer is the best one within the set."""
    arrays, rows = {}, list[tuple[str, str]]()
    for cue in (cue for cue in ready.by_cue if cue not in skip):
        for chosen, trials, observe in zip(
            task.sets, task.split("test"), ready.by_cue[cue], strict=True
        ):
            logits, members = observe(trials), np.array(chosen.members)
            present = np.broadcast_to(trials.table.get("present", True), len(trials))
            correct = members[logits[:, members].argmax(1)] == labels_of(
                trials, task.frozen.output_ids
            )
            arrays[f"correct{len(rows)}"] = correct[present]
            if not present.all():
                evidence = softmax(logits.astype(float), axis=1)[:, members].sum(1)
                arrays[f"beats{len(rows)}"] = share_beaten(evidence[present], evidence[~present])
            rows.append((chosen.name, cue))
    choices = [
        (stage, value, loss, value == choice.best)
        for stage, choice in ready.choices.items()
        for value, loss in choice.tried.items()
    ]
    return Stored(arrays, {"rows": rows, "choices": choices})


def outcome_of(
    mechanism: str,
    key: object,
    task: "Callable[[], SearchTask]",
    make_ready: "Callable[[], Ready]",
    skip: Collection[str] = (),
) -> Outcome:
    """A mechanism's `score`, computed once for each `key`."""
    name = content_key(VERSION, mechanism, key)
    arrays, meta = remember_with_meta(
        "competition", name, lambda: score(task(), make_ready(), skip)
    )
    answers = [
        {"set": name, "mechanism": mechanism, "cue": cue}
        | {kind: arrays[f"{kind}{row}"] for kind in ("correct", "beats") if f"{kind}0" in arrays}
        for row, (name, cue) in enumerate(meta["rows"])
    ]
    choices = pd.DataFrame([(mechanism, *row) for row in meta["choices"]], columns=CHOICE_COLUMNS)
    return Outcome(pd.DataFrame(answers), choices.astype({"chosen": bool}))
