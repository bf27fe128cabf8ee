"""The quick experiment: displays composed from the pooled activations of single photos."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_core.competition.design import Pool, compose, random_sets
from vizattn_core.competition.field import MECHANISMS, TRAINED, run_field
from vizattn_core.competition.outcomes import Outcome, together
from vizattn_core.errors import NotApplicableError
from vizattn_core.sets import CategorySet
from vizattn_core.study import Study

if TYPE_CHECKING:
    from vizattn_core.competition.contest import Contest

USUAL_ITEMS = 4
PILOT_SETS = 5
DISTRACTOR_SHARE = 0.25  # of the outside categories, where their likeness is varied


def reference(items: Sequence[int]) -> int:
    """The number of items that claims are made at, and learning rates are chosen at."""
    return USUAL_ITEMS if USUAL_ITEMS in items else max(items)


class Competition:
    """Displays from a study's bank. Its head must average over positions."""

    def __init__(
        self, study: Study, sets: int = 20, items: Sequence[int] = (1, 2, 4, 9), redraws: int = 4
    ) -> None:
        self.study, self.seed, self.redraws = study, study.settings.seed, redraws
        self.sets = random_sets(len(study.categories), sets, self.seed)
        self.items, self.reference = sorted(set(items)), reference(items)
        # Attention here is always a weight a channel, at rates of its own.
        self._recipe = replace(study.recipe, z_shape=(), learning_rate=0, precision="float32")

    def run(self) -> Outcome:
        """Every mechanism and cue, on the random sets at each number of items."""
        found = []
        for items in tqdm(self.items, "Searching displays", delay=3, mininterval=1):
            field = self._field(self.sets, items, self._pilot)
            found.append(together(field.values()).marked(items=items))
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
        field = self._field(sets, self.reference, self._pilot, names, among)
        return together(field.values()), pd.DataFrame(rows)

    @cached_property
    def _pilot(self) -> dict[str, Outcome]:
        """Learning rates are chosen once, on the validation displays of the first few sets."""
        return self._field(self.sets[:PILOT_SETS], self.reference, names=TRAINED)

    def _field(
        self,
        sets: Sequence[CategorySet],
        items: int,
        rates_of: Mapping[str, Outcome] | None = None,
        names: Sequence[str] = MECHANISMS,
        among: Sequence[list[int]] | None = None,
    ) -> dict[str, Outcome]:
        def prepare() -> "tuple[Contest, Pool]":
            from vizattn_core.competition.contest import Contest

            pools = self._pools
            searches = [
                compose(one, pools, items, self.seed, among[i] if among else None, self.redraws)
                for i, one in enumerate(sets)
            ]
            head, shape = self.study.frozen.head, (items, pools[0].h.shape[1])
            return Contest(searches, head, [shape], self._recipe, self.seed), pools[0]

        design = [(one.name, one.members) for one in sets], items, among, self.seed, self.redraws
        key = (self.study.selection.key, asdict(self._recipe), design)
        return run_field(key, prepare, rates_of, names)

    @cached_property
    def _pools(self) -> list[Pool]:
        """The training, validation and test photos."""
        from vizattn_core.attention.scores import through

        frozen, selection = self.study.frozen, self.study.selection
        if not frozen.head.pools:
            raise NotApplicableError(
                "Displays can be composed only where the model averages the attended layer over "
                "its positions and reads that out, as a ResNet does after its last block."
            )
        train = Pool(through(frozen.head.neck, frozen.train_images).numpy(), selection.train_labels)
        test = Pool(through(frozen.head.neck, frozen.test_images).numpy(), selection.test_labels)
        return [train.only(~selection.validation), train.only(selection.validation), test]
