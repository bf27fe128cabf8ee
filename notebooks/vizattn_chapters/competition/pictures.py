"""What the network sees. The photos are read from scikit-image whenever the chapter runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from IPython.display import display
from PIL import Image

from vizattn_chapters.competition.example import CREDITS, NOISE, PLACES
from vizattn_core.report import prose, style
from vizattn_core.report.pictures import credit
from vizattn_core.report.widget import Widget

HERE = Path(__file__).parent
DESCRIPTIONS = {
    "array": "An array of four photos: a cat, a cup of coffee, a rocket and an astronaut",
    "blend": "A blend: the mean of the cat and the coffee",
    "noise": f"The cat under noise, with a standard deviation of {NOISE:g} of the full range",
}


def show(pictures: Mapping[str, Image.Image], *names: str) -> None:
    """Display the pictures of these names."""
    style.show_images({DESCRIPTIONS[name]: pictures[name] for name in names})


def cue_picker(pictures: Mapping[str, Image.Image], views: list[dict[str, Any]]) -> None:
    """The array with a menu of cues, or the array alone where the model has no `views` of it."""
    if not views:
        show(pictures, "array")
        prose.warn("This run's model cannot name the objects in an array, so no cue is offered.")
        return

    def text(cue: str) -> str:
        return "No cue" if cue == "none" else f"Look {'at the' if cue in PLACES else 'for'} {cue}"

    data = {
        "array": style.data_url(pictures["array"]),
        "alt": DESCRIPTIONS["array"],
        "places": PLACES,
        "views": [view | {"text": text(view["cue"])} for view in views],
    }
    display(Widget("cue", data, HERE / "cue.js", HERE / "cue.css"))


def credits() -> str:
    """The credits of the four photos."""
    return credit(*CREDITS)


def uncued(views: list[dict[str, Any]]) -> str:
    """What the network says of the array with no cue, and when it looks for cats."""
    best = {view["cue"]: view["answers"][0] for view in views}
    if not best:
        return ""
    plain, cued = (
        f"“{prose.plain(name)}” ({prose.percent(chance)})"
        for name, chance, _ in (best["none"], best["cats"])
    )
    return f"With no cue, the network's best answer is {plain}. Looking for cats, it is {cued}."
