"""Which channels get the power."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vizattn_core import CategorySet, Observer, Study, Trials

GROUPS = 8


def channel_groups(study: Study, chosen: CategorySet) -> list[np.ndarray]:
    """The channels in equal groups, by the share of their variance that lies between categories."""
    photos = study.photo_trials(chosen).query("split == 'train'")
    h = study.observer().activations(photos, None, pooled=True)
    table = pd.DataFrame(h.reshape(len(h), -1))
    between = table.groupby(photos.table.target).mean().var(ddof=0) / (table.var(ddof=0) + 1e-12)
    return np.array_split(np.argsort(between.to_numpy()), GROUPS)


def power_shares(
    observer: Observer, trials: Trials, groups: Sequence[list[np.ndarray]]
) -> np.ndarray:
    """The share of the power that goes to each group of channels, averaged over the sets.

    `groups` has each set's `channel_groups`, and the trials' `set_number` says which is theirs.
    """
    trials = trials.query("split == 'val'").assign(cue_noise=0.0)
    power = observer.activations(trials, None, pooled=True)[:, 0, 0] ** 2
    by_set = pd.DataFrame(power).groupby(trials.table.set_number).sum().to_numpy()
    shares = [
        [total[channels].sum() / total.sum() for channels in its_groups]
        for total, its_groups in zip(by_set, groups, strict=True)
    ]
    return np.mean(shares, 0)
