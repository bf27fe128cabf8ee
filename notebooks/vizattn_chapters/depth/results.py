"""The results of `depth` as they are saved and recorded, and the scores that follow from them.

The part `answers` has a letter, y or n, for each of a set's test photos, in order of category.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vizattn_chapters.shared.conditions import condition_scores, means
from vizattn_chapters.shared.recorded import Results
from vizattn_core import CategorySet, Study
from vizattn_core.measures import Scores

CHECK = ("real", "composed")  # the values of `stimulus` that belong to the check


def results_of(
    study: Study, sets: Sequence[CategorySet], answers: pd.DataFrame, choices: pd.DataFrame
) -> Results:
    """The results so far. The fact `finished` is false."""
    labels, members = study.test_labels, {one.name: one.members for one in sets}
    letters = []
    for name, correct in zip(answers.set, answers.correct, strict=True):
        order = np.argsort(labels[np.isin(labels, members[name])], kind="stable")
        letters.append("".join(np.where(correct[order], "y", "n")))
    targets = np.isin(study.train_labels, sets[0].members)
    facts = {
        "members": members,
        "test_counts": np.bincount(labels).tolist(),
        "layers": study.layers,
        "backbone": study.bank.source["backbone"],
        "image_size": study.bank.source["image_size"],
        "precision": study.precision,
        "train": int((targets & ~study.validating).sum()),
        "validation": int((targets & study.validating).sum()),
        "epochs": study.settings.max_epochs,
        "batch_size": study.settings.batch_size,
        "notes": study.notes,
        "finished": False,
    }
    answers = answers[["stimulus", "layer", "set", "mechanism", "cue", "correct"]]
    table, checks = means(answers), answers.stimulus.isin(CHECK)
    parts = {
        "check": table[checks].drop(columns="layer"),
        "choices": choices,
        "answers": answers.assign(correct=letters),
    }
    return Results(table[~checks], parts, facts)


def depth_scores(results: Results, resamples: int) -> Scores:
    """A row for each set, `stimulus` and `layer`. `depth` counts the single layers from 1."""
    answers = results.parts["answers"].fillna("").query("stimulus not in @CHECK")
    cued = answers[answers.layer != ""]
    layers = cued[["stimulus", "layer"]].drop_duplicates()
    plain = answers[answers.layer == ""].drop(columns="layer").merge(layers, on="stimulus")
    rows = pd.concat([cued, plain], ignore_index=True)
    scores = _scores(results, rows, ["stimulus", "layer"], resamples)
    depths = {layer: depth for depth, layer in enumerate(results.facts["layers"], 1)}
    scores.table["depth"] = scores.table.layer.map(depths)
    return scores


def check_scores(results: Results, resamples: int) -> Scores | None:
    """A row a set, with columns such as `real_none` and `composed_none`, if the check was made."""
    answers = results.parts["answers"].fillna("").query("stimulus in @CHECK")
    if answers.stimulus.nunique() < len(CHECK):
        return None
    named = answers.assign(mechanism=answers.stimulus + "_" + answers.mechanism)
    return _scores(results, named, [], resamples)


def _scores(results: Results, answers: pd.DataFrame, by: list[str], resamples: int) -> Scores:
    counts, members = results.facts["test_counts"], results.facts["members"]
    labels = np.repeat(range(len(counts)), counts)
    correct = [np.array(list(letters)) == "y" for letters in answers.correct]
    return condition_scores(answers.assign(correct=correct), members, labels, by, resamples)
