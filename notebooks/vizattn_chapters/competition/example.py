"""Four free photos in an array, and what a cue does to the network's view of it."""

from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from scipy.special import softmax

from vizattn_chapters.competition.outcomes import VERSION
from vizattn_core import Study, Trials, VizattnError
from vizattn_core.data.wordnet import ancestors, category_name
from vizattn_core.report.pictures import CREDITS
from vizattn_core.stimuli import Array, Blend, Noise
from vizattn_core.storage import Stored, content_key, remember_with_meta

SIDE = 192  # px of each photo, as the page shows it
# Each cue is the categories at or below some WordNet concepts. No photo holds a dog.
CUES = {
    "cats": ("n02121808",),
    "drinks": ("n07881800",),
    "rockets": ("n03773504", "n04008634", "n04266014"),
    "clothes": ("n03051540",),
    "dogs": ("n02084071",),
}
PLACES = ("top left", "top right", "bottom left", "bottom right")
NOISE, SHOWN_ANSWERS = 0.2, 5


def pictures() -> dict[str, Image.Image]:
    """An array, a blend and a noisy photo, from the photos that come with scikit-image."""
    from skimage import data

    whole = (Image.fromarray(getattr(data, name)()) for name in CREDITS)
    cat, coffee, *others = (ImageOps.fit(photo, (SIDE, SIDE)) for photo in whole)
    return {
        "array": Array(4)(cat, coffee, *others),
        "blend": Blend()(cat, coffee),
        "noise": Noise(NOISE)(cat),
    }


def cued_views(study: Study) -> list[dict[str, Any]]:
    """For no cue, each of `CUES` and each place: the places' weights, and the best answers.

    The model may answer with any category that it knows. The list is empty if it does not know
    the cues' categories, or cannot take an array twice as wide as a photo.
    """
    made, array = study.bank.source, pictures()["array"]

    def compute() -> Stored:
        from vizattn_chapters.competition.mechanisms import place_weights

        ids, logits = _at_each_place(study, array)
        sets = {
            name: [output for output, id in enumerate(ids) if ancestors(id) & set(concepts)]
            for name, concepts in CUES.items()
        }
        if not all(sets.values()):
            return Stored({}, {"views": []})
        weights = {"none": np.full(len(PLACES), 1 / len(PLACES))}
        weights |= {name: place_weights(logits[None], cue)[0] for name, cue in sets.items()}
        weights |= dict(zip(PLACES, np.eye(len(PLACES)), strict=True))
        views = []
        for cue, weight in weights.items():
            chances = softmax(weight @ logits)
            best = np.argsort(-chances)[:SHOWN_ANSWERS].tolist()
            answers = [
                (category_name(ids[i]), float(chances[i]), i in sets.get(cue, ())) for i in best
            ]
            views.append({"cue": cue, "weights": weight.tolist(), "answers": answers})
        return Stored({}, {"views": views})

    key = content_key(VERSION, "example", made, np.asarray(array), CUES)
    return remember_with_meta("competition", key, compute).meta["views"]


def _at_each_place(study: Study, array: Image.Image) -> tuple[tuple[str, ...], np.ndarray]:
    """The model's categories, and (places, categories) logits."""
    from vizattn_chapters.competition.mechanisms import at_each_place
    from vizattn_core import Observer

    made = study.bank.source
    model = {"backbone": made["backbone"], "layer": made["layer"], "bank": None}
    wide = Observer(
        study.settings.changed(image_size=2 * made["image_size"], preprocessing="squash", **model)
    )
    try:
        if len(wide.shapes[0]) != 3 or not wide.averages:
            return (), np.empty(0)
    except VizattnError:  # a model of one fixed size
        return (), np.empty(0)
    trial = Trials(pd.DataFrame({"file": ["array"]}), images={"array": array})
    return wide.output_ids, at_each_place(wide, (2, 2), trial)[0]
