"""What a mechanism did on the test displays: scored once, stored, and read without torch."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from vizattn_core.competition.design import Search
from vizattn_core.storage import Stored, content_key, remember_with_meta

if TYPE_CHECKING:
    from vizattn_core.competition.mechanisms import Entry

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


def presence(logits: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """The set's summed probability."""
    return softmax(logits.astype(float), axis=1)[:, list(members)].sum(1)


def share_beaten(present: np.ndarray, absent: np.ndarray) -> np.ndarray:
    """Its mean is the area under the ROC curve. A tie counts half."""
    ordered = np.sort(absent)
    below = np.searchsorted(ordered, present, "left") + np.searchsorted(ordered, present, "right")
    return below / (2 * len(absent))


def score(entry: "Entry", searches: Sequence[Search], skip: Collection[str] = ()) -> Stored:
    """Every cue but those to `skip`. Every answer is the best one within the set."""
    arrays, rows = {}, list[tuple[str, str]]()
    for cue, observers in entry.observers.items():
        for search, observe in () if cue in skip else zip(searches, observers, strict=True):
            logits, members = observe(search.test), search.members
            answers = np.array(members)[logits[:, members].argmax(1)]
            arrays[f"correct{len(rows)}"] = answers == search.test.labels
            if search.absent:
                absent = presence(observe(search.absent), members)
                arrays[f"beats{len(rows)}"] = share_beaten(presence(logits, members), absent)
            rows.append((search.category_set.name, cue))
    choices = [
        (stage, value, loss, value == choice.value)
        for stage, choice in entry.choices.items()
        for value, loss in sorted(choice.tried.items())
    ]
    return Stored(arrays, {"rows": rows, "choices": choices})


def outcome_of(mechanism: str, key: object, compute: Callable[[], Stored]) -> Outcome:
    """What `compute` scores, computed once for each mechanism and `key`."""
    name = content_key(VERSION, mechanism, key)
    arrays, meta = remember_with_meta("competition", name, compute)
    answers = [
        {"set": name, "mechanism": mechanism, "cue": cue}
        | {kind: arrays[f"{kind}{row}"] for kind in ("correct", "beats") if f"{kind}0" in arrays}
        for row, (name, cue) in enumerate(meta["rows"])
    ]
    choices = pd.DataFrame([(mechanism, *row) for row in meta["choices"]], columns=CHOICE_COLUMNS)
    return Outcome(pd.DataFrame(answers), choices.astype({"chosen": bool}))
