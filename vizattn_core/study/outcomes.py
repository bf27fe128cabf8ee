"""Which test images some networks get right, as a table that formulas can be fitted to."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from vizattn_core.analysis.scores import Scores
from vizattn_core.study.controls import Controls, Outcomes
from vizattn_core.study.networks import Network
from vizattn_core.study.study import Study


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


def control_scores(study: Study, networks: Sequence[Network], resamples: int = 500) -> Scores:
    """`resample`, with each control's accuracy in the set and, unless restricted, outside it."""
    scores, bar = resample(study, networks, resamples), {"delay": 3, "mininterval": 1}
    answers = list(map(Controls(study).answers, tqdm(networks, "Training the controls", **bar)))
    for name in answers[0]:
        correct = np.array([one[name] for one in answers]) == study.test_labels
        scores.add(f"{name}_in", correct)
        if "masked" not in name:
            scores.add(f"{name}_out", correct, outside=True)
    return scores
