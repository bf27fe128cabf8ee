"""Which test images some networks get right, as a table that formulas can be fitted to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vizattn_core.analysis.resampling import Resampler
from vizattn_core.analysis.scores import Scores


def restricted(logits: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """Each image's best answer within the set: the thesis's category prior, for top-1."""
    return np.asarray(members)[logits[:, list(members)].argmax(1)]


def _correct(study: Any, networks: Sequence[Any]) -> dict[str, np.ndarray]:
    """Each is (networks, images), of small integers, so that they can be subtracted."""
    answers = {
        "base": [study.baseline_predictions] * len(networks),
        "attn": [one.predictions for one in networks],
        "masked": [restricted(study.baseline_logits, one.category_set.members) for one in networks],
        "attn_masked": [one.masked_predictions for one in networks],
    }
    return {
        name: (np.array(one) == study.test_labels).astype(np.int8) for name, one in answers.items()
    }


def restricted_table(study: Any, networks: Sequence[Any]) -> pd.DataFrame:
    """``Study.table`` with each set's ``family``, and ``masked_in`` and ``attn_masked_in``.

    Those two are the accuracies of the baseline and of attention, restricted to the set.
    """
    correct = _correct(study, networks := study.scored(networks))
    inside = np.array([np.isin(study.test_labels, one.category_set.members) for one in networks])
    return study.table(networks).assign(
        family=[network.category_set.family for network in networks],
        masked_in=correct["masked"].mean(1, where=inside),
        attn_masked_in=correct["attn_masked"].mean(1, where=inside),
    )


def scores(study: Any, networks: Sequence[Any], resamples: int = 500) -> Scores:
    """``restricted_table``, ready for intervals that allow for overlapping sets."""
    correct = _correct(study, networks := study.scored(networks))
    members = [network.category_set.members for network in networks]
    resampler = Resampler(study.test_labels, members, resamples, study.settings.seed)
    means, base, attn = resampler.means, correct["base"][0], correct["attn"]
    resampled = {
        "difficulty": lambda: means(1 - base),
        "base_in": lambda: 1 - means(1 - base),  # so that 1 − base_in keeps its precision
        "attn_in": lambda: means(attn),
        "delta_in": lambda: means(attn - base),
        "masked_in": lambda: means(correct["masked"]),
        "attn_masked_in": lambda: means(correct["attn_masked"]),
        "base_out": lambda: means(base, outside=True),
        "attn_out": lambda: means(attn, outside=True),
        "delta_out": lambda: means(attn - base, outside=True),
    }
    return Scores(restricted_table(study, networks), resampler, resampled)
