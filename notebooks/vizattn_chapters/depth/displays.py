"""The displays of the chapter `depth`, and what it needs of a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vizattn_chapters.competition.design import require_validation, target_first
from vizattn_chapters.depth.settings import DepthSettings
from vizattn_core import CategorySet, NotApplicableError, Observer, Study, Trials, VizattnError
from vizattn_core.stimuli import Stimulus


def require_grids(study: Study, depths: Sequence[str]) -> None:
    """A model that lacks the usual `depths` is left out, and a mistyped layer is refused."""
    try:
        _ = study.layers
    except VizattnError as error:
        if depths != DepthSettings.model_fields["depths"].default:
            raise
        raise NotApplicableError(f"{error} Name this model's layers with depths.") from None
    if any(len(shape) != 3 or min(shape[:2]) < 2 for shape in Observer(study.settings).shapes):
        raise NotApplicableError(
            "It needs a grid of at least 2×2 positions at each of depths. Name other layers."
        )


def real_displays(study: Study, chosen: CategorySet, stimulus: Stimulus) -> Trials:
    """A display for each of the set's photos. A distractor is never of the target's set."""
    outside = [id for number, id in enumerate(study.categories.ids) if number not in chosen.members]
    own = study.photo_trials(chosen)
    require_validation(own)
    shown = own.shown_as(replace(stimulus, among=tuple(outside)), others=study.photo_trials())
    return shown if stimulus.distractors else shown.assign(place=0)


def as_composed(photos: Trials, arrays: Trials) -> Trials:
    """The very photos of these arrays, each as it is seen alone."""
    table = arrays.table
    row_of = {name: row for row, name in enumerate(photos.table["file"])}
    names = (table["photo"] + "; " + table["distractors"]).str.split("; ")
    rows = np.array([[row_of[name] for name in display] for display in names])
    items = target_first(rows, table["place"].to_numpy())
    return photos.compose(items, **table[["target", "place", "split"]])
