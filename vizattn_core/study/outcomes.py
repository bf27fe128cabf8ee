"""Which test images some networks get right, as a table that formulas can be fitted to."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from vizattn_core.analysis.resampling import Resampler
from vizattn_core.analysis.scores import Scores
from vizattn_core.study.networks import Network
from vizattn_core.study.study import Study


def restricted(logits: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """Each image's best answer within the set: the thesis's category prior, for top-1."""
    return np.asarray(members)[logits[:, list(members)].argmax(1)]


class Outcomes:
    """Which test images the networks, and the baseline, get right: ready for resampling."""

    def __init__(self, study: Study, networks: Sequence[Network], resamples: int = 500) -> None:
        networks = study.scored(networks)
        self.study, self.networks, self.resamples = study, networks, resamples
        self.members = [network.category_set.members for network in networks]
        self.errors = study.baseline_predictions != study.test_labels
        self.gains = self.correct([one.predictions for one in networks]) - 1 + self.errors
        self.masked = self.correct([restricted(study.baseline_logits, m) for m in self.members])
        self.attn_masked = self.correct([one.masked_predictions for one in networks])

    def correct(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """(networks, images), as small integers, so that they can be subtracted."""
        return np.array([answers == self.study.test_labels for answers in predictions], np.int8)

    @cached_property
    def resampler(self) -> Resampler:
        study = self.study
        return Resampler(study.test_labels, self.members, self.resamples, study.settings.seed)

    @cached_property
    def table(self) -> pd.DataFrame:
        """`Study.table`, with each set's family and the two controls that need no training."""
        inside = np.array([np.isin(self.study.test_labels, members) for members in self.members])
        return self.study.table(self.networks).assign(
            family=[network.category_set.family for network in self.networks],
            masked_in=self.masked.mean(1, where=inside),
            attn_masked_in=self.attn_masked.mean(1, where=inside),
        )


def resample(study: Study, networks: Sequence[Network], resamples: int = 500) -> Scores:
    """`Study.table` with each set's `family`, and `masked_in` and `attn_masked_in`.

    Those two are the accuracies of the baseline and of attention, restricted to the set.
    """
    found = Outcomes(study, networks, resamples)
    means, errors, gains = found.resampler.means, found.errors, found.gains
    resampled = {
        "difficulty": lambda: means(errors),
        "base_in": lambda: 1 - means(errors),  # so that 1 − base_in keeps its precision
        "attn_in": lambda: means(gains + ~errors),
        "delta_in": lambda: means(gains),
        "masked_in": lambda: means(found.masked),
        "attn_masked_in": lambda: means(found.attn_masked),
        "base_out": lambda: means(~errors, outside=True),
        "attn_out": lambda: means(gains + ~errors, outside=True),
        "delta_out": lambda: means(gains, outside=True),
    }
    return Scores(found.table, found.resampler, resampled)
