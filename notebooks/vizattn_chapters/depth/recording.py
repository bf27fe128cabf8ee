"""The results of `depth`, whether just computed or recorded in the package."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.competition.outcomes import Outcome, together
from vizattn_chapters.competition.settings import DepthSettings
from vizattn_chapters.shared.conditions import Conditions, means
from vizattn_chapters.shared.recorded import Results
from vizattn_core.chapter import Chapter
from vizattn_core.settings.loading import run_command

RECORDED = Path(__file__).with_name("recorded")

if TYPE_CHECKING:
    from vizattn_chapters.depth.experiment import Depth

CHECK = ("real", "composed")  # the values of `stimulus` that belong to the check
RIGHT, WRONG = "y", "n"


@dataclass(frozen=True)
class Recording:
    answers: pd.DataFrame  # `correct` is an array over the set's test photos, by category
    choices: pd.DataFrame
    facts: dict[str, Any]
    recorded: str = ""  # the day of the recorded run; empty if this run computed it

    @classmethod
    def of(cls, depth: "Depth", steps: Sequence[Outcome], finished: bool) -> "Recording":
        study, (answers, choices) = depth.study, together(steps)
        labels, members = study.test_labels, {one.name: one.members for one in depth.sets}
        order = {
            name: np.argsort(labels[np.isin(labels, one)], kind="stable")
            for name, one in members.items()
        }
        correct = [one[order[name]] for name, one in zip(answers.set, answers.correct, strict=True)]
        targets = np.isin(study.train_labels, depth.sets[0].members)
        facts = {
            "members": members,
            "test_counts": np.bincount(labels).tolist(),
            "layers": depth.layers,
            "backbone": study.bank.source["backbone"],
            "image_size": study.bank.source["image_size"],
            "precision": study.precision,
            "train": int((targets & ~study.validating).sum()),
            "validation": int((targets & study.validating).sum()),
            "epochs": study.settings.max_epochs,
            "batch_size": study.settings.batch_size,
            "notes": study.notes,
            "command": run_command(depth.settings, "--only", "depth"),
            "finished": finished,
        }
        return cls(answers.assign(correct=correct), choices, facts)

    @classmethod
    def read(cls, folder: Path = RECORDED) -> "Recording":
        results = Results.read("depth", folder)
        answers, choices = (results.parts[part].fillna("") for part in ("answers", "choices"))
        correct = [np.array(list(letters)) == RIGHT for letters in answers.correct]
        return cls(answers.assign(correct=correct), choices, results.facts, results.recorded)

    def save(self, chapter: Chapter) -> None:
        table, checks = means(self.answers), self.answers.stimulus.isin(CHECK)
        letters = ["".join(np.where(one, RIGHT, WRONG)) for one in self.answers.correct]
        parts = {"check": table[checks].drop(columns="layer"), "choices": self.choices}
        parts["answers"] = self.answers.assign(correct=letters)
        Results(table[~checks], parts, self.facts, recorded=self.recorded).save(chapter)

    def by_depth(self, resamples: int = 500) -> Conditions:
        """A row for each set, `stimulus` and `layer`. `depth` counts the single layers from 1."""
        answers = self.answers[~self.answers.stimulus.isin(CHECK)]
        plain, cued = (answers[(answers.layer == "") == one] for one in (True, False))
        layers = cued[["stimulus", "layer"]].drop_duplicates()
        everywhere = plain.drop(columns="layer").merge(layers, on="stimulus")
        rows = pd.concat([cued, everywhere], ignore_index=True)
        scores = self._conditions(rows, ["stimulus", "layer"], resamples)
        depths = {layer: depth for depth, layer in enumerate(self.facts["layers"], 1)}
        scores.table["depth"] = scores.table.layer.map(depths)
        return scores

    def check(self, resamples: int = 500) -> Conditions | None:
        """A row a set, with columns such as `real_none` and `composed_none`, if it was made."""
        answers = self.answers[self.answers.stimulus.isin(CHECK)]
        if answers.stimulus.nunique() < len(CHECK):
            return None
        named = answers.assign(mechanism=answers.stimulus + "_" + answers.mechanism)
        return self._conditions(named, [], resamples)

    def _conditions(self, answers: pd.DataFrame, by: list[str], resamples: int) -> Conditions:
        counts = self.facts["test_counts"]
        labels = np.repeat(range(len(counts)), counts)
        return Conditions(answers, self.facts["members"], labels, by, resamples)


def depth_results(
    settings: DepthSettings,
    on_step: Callable[[Recording], object] = lambda so_far: None,
    mechanisms: Mapping[str, Any] | None = None,
) -> Recording:
    """Computed where ``data`` is given, and otherwise recorded.

    ``on_step`` gets the results so far. ``mechanisms`` holds your own by name.
    """
    if not settings.data:
        return Recording.read()
    from vizattn_chapters.depth.experiment import Depth

    depth, steps = Depth(settings, mechanisms), list[Outcome]()
    for step in tqdm(depth.steps(), "Attending at each depth", unit="step", mininterval=1):
        steps.append(step)
        on_step(Recording.of(depth, steps, finished=False))
    return Recording.of(depth, steps, finished=True)
