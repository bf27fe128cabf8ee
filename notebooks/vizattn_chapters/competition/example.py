"""Four free photos in an array, and what a cue does to the network's view of it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from PIL import Image, ImageOps
from scipy.special import softmax
from skimage import data

from vizattn_chapters.competition.mechanisms import at_each_place, place_weights
from vizattn_core import Observer, Study, Trials, VizattnError
from vizattn_core.data.wordnet import ancestors, category_name
from vizattn_core.report import prose, style
from vizattn_core.report.widget import Widget
from vizattn_core.stimuli import Array, Blend, Noise

HERE = Path(__file__).parent
SIDE = 192  # px of each photo, as the page shows it
CREDITS = (
    "The photos come with scikit-image (cat: Stefan van der Walt, CC0; coffee: Rachel Michetti,"
    " courtesy of Pikolo Espresso Bar, CC0; rocket: SpaceX, public domain; astronaut: NASA, public"
    " domain)."
)
ARRAY = "An array of four photos: a cat, a cup of coffee, a rocket and an astronaut"
# Each cue is the categories at or below some WordNet concepts. No photo holds a dog.
CUES = {
    "cats": {"n02121808"},
    "drinks": {"n07881800"},
    "rockets": {"n03773504", "n04008634", "n04266014"},
    "clothes": {"n03051540"},
    "dogs": {"n02084071"},
}
PLACES = ("top left", "top right", "bottom left", "bottom right")
SHOWN_ANSWERS = 5


def pictures() -> dict[str, Image.Image]:
    """An array, a blend and a noisy photo, by their descriptions."""
    whole = data.cat(), data.coffee(), data.rocket(), data.astronaut()
    cat, coffee, *others = (ImageOps.fit(Image.fromarray(one), (SIDE, SIDE)) for one in whole)
    return {
        ARRAY: Array(4)(cat, coffee, *others),
        "A blend: the mean of the cat and the coffee": Blend()(cat, coffee),
        "The cat under noise, with a standard deviation of 0.2 of the full range": Noise(0.2)(cat),
    }


def show_cue_picker(study: Study) -> None:
    """The array with a menu of cues, or the array alone where the model cannot follow them."""
    array = pictures()[ARRAY]
    if views := cued_views(study, array):
        shown = {"array": style.data_url(array), "alt": ARRAY, "places": PLACES, "views": views}
        display(Widget("cue", shown, HERE / "cue.js", HERE / "cue.css"))
    else:
        style.show_images({ARRAY: array})
        prose.warn("This run's model cannot name the objects in an array, so no cue is offered.")


def cued_views(study: Study, array: Image.Image) -> list[dict[str, Any]]:
    """For no cue, each of `CUES` and each place: the places' weights, and the best answers.

    The model may answer with any category that it knows. The list is empty if it does not know
    the cues' categories, or cannot take an array twice as wide as a photo.
    """
    made = study.bank.source
    model = {"backbone": made["backbone"], "layer": made["layer"], "bank": None}
    wide = Observer(
        study.settings.changed(image_size=2 * made["image_size"], preprocessing="squash", **model)
    )
    try:
        if len(wide.shapes[0]) != 3 or not wide.averages:
            return []
    except VizattnError:  # a model of one fixed size
        return []
    ids = wide.output_ids
    sets = {
        name: [output for output, id in enumerate(ids) if ancestors(id) & concepts]
        for name, concepts in CUES.items()
    }
    if not all(sets.values()):
        return []
    trial = Trials(pd.DataFrame({"file": ["array"]}), images={"array": array})
    logits = at_each_place(wide, (2, 2), trial)

    def view(cue: str, text: str, weights: np.ndarray) -> dict[str, Any]:
        chances = softmax(weights @ logits[0])
        best = np.argsort(-chances)[:SHOWN_ANSWERS].tolist()
        answers = [(category_name(ids[i]), float(chances[i]), i in sets.get(cue, ())) for i in best]
        return {"cue": cue, "text": text, "weights": weights.tolist(), "answers": answers}

    return [
        view("none", "No cue", np.full(4, 1 / 4)),
        *(view(cue, f"Look for {cue}", place_weights(logits, sets[cue])[0]) for cue in sets),
        *(view(cue, f"Look at the {cue}", np.eye(4)[n]) for n, cue in enumerate(PLACES)),
    ]
