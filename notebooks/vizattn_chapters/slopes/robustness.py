"""The thesis's experiments again: with other seeds, and on halves of the test images."""

import numpy as np

from vizattn_chapters.slopes.artefacts import CrossFit, cross_fit, split_images
from vizattn_core import Categories, CategorySet, Study
from vizattn_core.analysis.resampling import Estimate, Resampler
from vizattn_core.sets.samplers import difficulty_sets


def sets_from_half(study: Study, half: int) -> list[CategorySet]:
    """The difficulty sets that one half of the test images would have given."""
    labels, categories = study.test_labels, study.categories
    used = split_images(labels, study.settings.seed) == half
    correct = study.baseline_predictions == labels
    accuracy = np.bincount(labels, correct & used) / np.bincount(labels, used)
    seen = Categories(categories.ids, accuracy, categories.representations)
    return difficulty_sets(seen, study.settings).sets


def cross_fitted(study: Study, resamples: int) -> CrossFit:
    """The difficulty slope six ways. All are missing if some category has one test image."""
    if np.bincount(study.test_labels).min() < 2:
        return CrossFit(*[Estimate(np.nan, np.nan, np.nan)] * len(CrossFit._fields))
    designs = {-1: study.difficulty_sets()} | {half: sets_from_half(study, half) for half in (0, 1)}
    by = np.array([half for half, sets in designs.items() for _ in sets])
    networks = study.train(one for sets in designs.values() for one in sets)
    labels, members = study.test_labels, [one.category_set.members for one in networks]
    errors = study.baseline_predictions != labels
    gains = np.array([one.predictions == labels for one in networks], np.int8) - 1 + errors
    half = split_images(study.test_labels, study.settings.seed)
    return cross_fit(
        Resampler(labels, members, resamples, study.settings.seed), errors, gains, half, by
    )
