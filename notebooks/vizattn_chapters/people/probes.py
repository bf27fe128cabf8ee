"""The positive control: how well shape and texture can be read from each layer."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
import torch
from sklearn.kernel_ridge import KernelRidge

from vizattn_chapters.people.data import FOLDS, fold
from vizattn_core import Observer, Trials

GRID, AT_ONCE = 4, 128
PENALTIES = np.geomspace(1e-3, 10, 9)


def probes(observer: Observer, layers: Sequence[str], trials: Trials, seed: int) -> pd.DataFrame:
    """A row for each layer, with the accuracy on the stimuli whose shape and texture differ."""
    table, rows = trials.table, []
    numbered = trials.assign(row=range(len(trials)))
    for layer in layers:
        h = _features(observer.with_settings(layer=layer), trials)
        likeness, found = h @ h.T / np.mean(np.sum(h**2, 1)), {}
        for kind in ("shape", "texture"):
            answers = pd.Series("", table.index)
            for shapes, textures in product(range(FOLDS), repeat=2):
                some = fold(numbered, kind, shapes, textures, seed).table.set_index("row")
                answers.update(_answers(likeness, some))
            found[kind] = (answers == table[kind])[table["shape"] != table.texture].mean()
        rows.append({"layer": layer, **found})
    return pd.DataFrame(rows)


def _features(observer: Observer, trials: Trials) -> np.ndarray:
    parts = []
    for start in range(0, len(trials), AT_ONCE):
        h = torch.tensor(observer.activations(trials[start : start + AT_ONCE], None))
        parts.append(torch.nn.functional.adaptive_avg_pool2d(h.movedim(-1, 1), GRID).flatten(1))
    whole = torch.cat(parts).numpy()
    return whole - whole.mean(0)


def _answers(likeness: np.ndarray, some: pd.DataFrame) -> pd.Series:
    """Ridge regression's answers to the test rows, at the penalty that does best on validation."""
    train, val, test = (some.index[some.split == split] for split in ("train", "val", "test"))
    if not len(test):
        return pd.Series([], dtype=object)
    wanted = pd.get_dummies(some.target[train], dtype=float)

    def answer(penalty: float, rows: pd.Index) -> pd.Series:
        model = KernelRidge(penalty, kernel="precomputed")
        model.fit(likeness[np.ix_(train, train)], wanted - wanted.mean())
        return pd.Series(
            wanted.columns[model.predict(likeness[np.ix_(rows, train)]).argmax(1)], rows
        )

    best = max(PENALTIES, key=lambda one: (answer(one, val) == some.target[val]).mean())
    return answer(best, test)
