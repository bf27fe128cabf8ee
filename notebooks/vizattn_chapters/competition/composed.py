"""The quick experiment: displays composed from the pooled activations of single photos."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.competition.design import composed_trials, random_sets
from vizattn_chapters.competition.outcomes import Outcome, outcome_of, together
from vizattn_core import CategorySet, Study

if TYPE_CHECKING:
    from vizattn_chapters.competition.mechanisms import Ready
    from vizattn_chapters.competition.search import SearchTask

MECHANISMS = (
    "none",
    "channel",
    "tuning",
    "guided",
    "location",
    "last_layer",
    "late_selection",
    "late_max",
)
TRAINED = ("channel", "last_layer")
USUAL_ITEMS = 4
PILOT_SETS = 5
DISTRACTOR_SHARE = 0.25  # of the outside categories, where their likeness is varied


def own_mechanisms(study: Study, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """A user's mechanisms by name: those `given`, and the study's own if that is no plain z."""
    own = {} if study.attention in ("channel", "element") else {study.attention: study.mechanism}
    # A name becomes part of a column's, such as Gate_valid.
    named = {
        "".join(filter(str.isalnum, name)): one for name, one in (own | {**(given or {})}).items()
    }
    return {
        f"own{name}" if name in MECHANISMS or not name.isidentifier() else name: one
        for name, one in named.items()
    }


def compare(
    key: object,
    make_task: "Callable[[], SearchTask]",
    preferences: Callable,
    names: Sequence[str],
    own: Mapping[str, Any],
    rates_of: Mapping[str, Outcome] | None = None,
) -> dict[str, Outcome]:
    """The outcome of each mechanism in `names`. The task is made only if one is not stored.

    Learning rates are those of `rates_of`, or else are chosen on these validation trials.
    """
    task, found = cache(make_task), {}

    @cache
    def by_place() -> "dict[str, Ready]":
        from vizattn_chapters.competition.mechanisms import by_place

        return by_place(task())

    def make_ready(name: str, rates: dict[str, float] | None) -> "Ready":
        from vizattn_chapters.competition import mechanisms

        match name:
            case "none":
                return mechanisms.none(task())
            case "tuning":
                return mechanisms.tuning(task(), preferences)
            case "last_layer":
                return mechanisms.last_layer(task(), rates)
            case "guided" | "location" | "late_selection" | "late_max":
                return by_place()[name]
        return mechanisms.trained(task(), own.get(name, name), rates)

    for name in names:
        rates = rates_of[name].chosen if rates_of and name in rates_of else None
        code = [task().key_of(own[name])] if name in own else []
        code += ["neutral"] * (name in ("tuning", "guided"))  # which release 1.1.0 did not store
        found[name] = outcome_of(name, (key, rates, *code), task, partial(make_ready, name, rates))
    return found


class Competition:
    """Displays from a study's bank. Its model must average over positions.

    ``mechanisms`` holds your own by name. Each is trained and cued as the built-in ``channel`` is.
    """

    def __init__(
        self,
        study: Study,
        sets: int = 20,
        items: Sequence[int] = (1, 2, 4, 9),
        redraws: int = 4,
        mechanisms: Mapping[str, Any] | None = None,
    ) -> None:
        self.study, self.seed, self.redraws = study, study.settings.seed, redraws
        self.sets = random_sets(len(study.categories), sets, self.seed)
        self.items, self.own = sorted(set(items)), own_mechanisms(study, mechanisms)
        # Claims are made at this number of items, and learning rates are chosen at it.
        self.reference = USUAL_ITEMS if USUAL_ITEMS in items else max(items)

    def run(self) -> Outcome:
        """Every mechanism and cue, on the random sets at each number of items."""
        found = []
        for items in tqdm(self.items, "Searching displays", delay=3, mininterval=1):
            outcomes = self._compare(self.sets, items, [*MECHANISMS, *self.own], self._pilot)
            found.append(together(outcomes.values()).marked(items=items))
        pilot = together(self._pilot.values()).marked(items=self.reference)
        return Outcome(together(found).answers, together([pilot, *found]).choices)

    def run_varied(self, sets: Sequence[CategorySet]) -> tuple[Outcome, pd.DataFrame]:
        """On any sets, whose distractors vary in likeness. Also gives each set's properties."""
        categories, rng = self.study.categories, np.random.default_rng([self.seed, 7])
        rows, among = [], []
        for one in sets:
            likeness = categories.similarity[list(one.members)].mean(0)
            outside = [other for other in np.argsort(likeness) if other not in one.members]
            count = max(1, round(DISTRACTOR_SHARE * len(outside)))
            start = rng.integers(len(outside) - count + 1)
            among.append(sorted(map(int, outside[start : start + count])))
            rows.append(
                {
                    "set": one.name,
                    "size": len(one.members),
                    "difficulty": categories.difficulty(one.members),
                    "similarity": categories.mean_similarity(one.members),
                    "likeness": likeness[among[-1]].mean(),
                    "categories": " ".join(categories.ids[member] for member in one.members),
                }
            )
        names = ("channel", "guided", "late_selection")
        outcomes = self._compare(sets, self.reference, names, self._pilot, among)
        return together(outcomes.values()), pd.DataFrame(rows)

    def task(
        self, sets: Sequence[CategorySet], items: int, among: Sequence[list[int]] | None = None
    ) -> "SearchTask":
        """These sets' trials. `among` has the categories of each set's distractors."""
        from vizattn_chapters.competition.search import SearchTask

        photos, ids = self.study.photo_trials(), self.study.categories.ids
        lists = [
            composed_trials(
                photos, ids, one, items, self.seed, among[n] if among else None, self.redraws
            )
            for n, one in enumerate(sets)
        ]
        return SearchTask(
            self.study.observer().with_settings(precision="float32"), sets, lists, items
        )

    @cached_property
    def _pilot(self) -> dict[str, Outcome]:
        """Learning rates are chosen once, on the validation displays of the first few sets."""
        return self._compare(self.sets[:PILOT_SETS], self.reference, [*TRAINED, *self.own])

    @cached_property
    def _preferences(self) -> Callable:
        from vizattn_chapters.competition.mechanisms import category_preferences

        return cache(category_preferences(self.study.observer(), self.study.photo_trials()))

    def _compare(
        self,
        sets: Sequence[CategorySet],
        items: int,
        names: Sequence[str],
        rates_of: Mapping[str, Outcome] | None = None,
        among: Sequence[list[int]] | None = None,
    ) -> dict[str, Outcome]:
        # The study's own z and learning rate play no part here.
        training = self.study.training | {"z_shape": (), "learning_rate": 0, "precision": "float32"}
        design = [(one.name, one.members) for one in sets], items, among, self.seed, self.redraws
        key, task = (self.study.key, training, design), partial(self.task, sets, items, among)
        return compare(key, task, lambda cue: self._preferences(cue), names, self.own, rates_of)
