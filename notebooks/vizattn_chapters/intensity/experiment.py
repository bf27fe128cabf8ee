"""Networks trained at several intensities, each beside a shift of the baseline's outputs."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from vizattn_chapters.controls.experiment import everything, everything_logits
from vizattn_chapters.intensity.detection import Shift, detect
from vizattn_core import CategorySet, Network, NotApplicableError, Study
from vizattn_core.analysis.resampling import Resampler
from vizattn_core.analysis.scores import Scores

SETS = 6


def intensity_sets(study: Study) -> list[CategorySet]:
    """The user's own sets; or the semantic ones, made up to six with similarity sets."""
    sets = study.semantic_sets() if study.settings.sets or study.categories.in_wordnet else []
    if not study.settings.sets and len(sets) < SETS:
        sets += list({one.members: one for one in study.similarity_sets()}.values())
        sets = sets[:SETS]
    if not (sets := [one for one in sets if len(one.members) < len(study.categories)]):
        raise NotApplicableError("Every set holds all the categories, so nothing lies outside it.")
    return sets


class Sweep:
    """`trained` holds the same sets' networks at each intensity.

    Step 0 is attention to everything, whose intensity is the set's own share of the images. Each
    network meets two rivals with as many false alarms: `shift` shifts the baseline's outputs, and
    `adapted` those of attention to everything.
    """

    def __init__(self, study: Study, trained: Mapping[float, Sequence[Network]]) -> None:
        self.study, self.labels = study, study.test_labels
        self.sets = [network.category_set for network in next(iter(trained.values()))]
        self.members = [one.members for one in self.sets]
        steps = {np.nan: [everything(study)] * len(self.sets), **dict(sorted(trained.items()))}
        self.intensities = list(steps)
        rivals = {"shift": study.baseline_logits, "adapted": everything_logits(study)}
        self.shifts = {
            rival: [Shift(logits, self.labels, members) for members in self.members]
            for rival, logits in rivals.items()
        }
        # Answers are (steps, sets, images).
        self.attention = np.array([[one.predictions for one in row] for row in steps.values()])
        self.matched = {
            rival: np.array(
                [list(map(self._match, shifts, self.members, r)) for r in self.attention]
            )
            for rival, shifts in self.shifts.items()
        }
        self._answers = {"": self.attention} | {f"{r}_": one for r, one in self.matched.items()}

    def _match(self, shift: Shift, members: Sequence[int], answers: np.ndarray) -> np.ndarray:
        rate = detect(answers, self.labels, members).false_alarms
        return shift.predictions(shift.for_false_alarms(rate))

    def table(self) -> pd.DataFrame:
        """A row for each set and intensity. A rival's columns start with its name."""
        rows, trained = [], self.study.train_labels[~self.study.validating]
        for index, one in enumerate(self.sets):
            share = np.isin(trained, one.members).mean()
            for step, intensity in enumerate(self.intensities):
                row = {"set": one.name, "size": len(one.members), "step": step}
                row["intensity"] = intensity if step else share
                for prefix, answers in self._answers.items():
                    found = detect(answers[step, index], self.labels, one.members)._asdict()
                    row |= {prefix + name: value for name, value in found.items()}
                rows.append(row)
        return pd.DataFrame(rows)

    def curves(self, points: int = 60) -> pd.DataFrame:
        """Each rival's whole trade-off for each set. The first row of each is unshifted."""
        rows = []
        for rival, shifts in self.shifts.items():
            for one, shift in zip(self.sets, shifts, strict=True):
                for amount in [0, *map(shift.for_false_alarms, np.linspace(0, 1, points) ** 3)]:
                    found = detect(shift.predictions(amount), self.labels, one.members)._asdict()
                    rows.append({"set": one.name, "rival": rival, "shift": amount, **found})
        return pd.DataFrame(rows)

    def scores(self, resamples: int) -> Scores:
        """`table`, with everyone's hits and in-set accuracy ready for resampling."""
        members = [one for one in self.members for _ in self.intensities]
        resampler = Resampler(self.labels, members, resamples, self.study.settings.seed)
        scores = Scores(self.table(), resampler, {})
        for prefix, answers in self._answers.items():
            by_row = answers.swapaxes(0, 1).reshape(len(members), -1)
            scores.add(f"{prefix}hits", list(map(np.isin, by_row, members)))
            scores.add(f"{prefix}accuracy_in", by_row == self.labels)
        return scores
