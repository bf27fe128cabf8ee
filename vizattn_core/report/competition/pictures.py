"""What the network sees. The photos are read from scikit-image whenever the chapter runs."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from IPython.display import HTML, display
from PIL import Image

from vizattn_core.competition.example import CREDITS, NOISE, PLACES, SIDE
from vizattn_core.report import prose
from vizattn_core.report.widget import Widget

HERE = Path(__file__).parent
DESCRIPTIONS = {
    "array": "An array of four photos: a cat, a cup of coffee, a rocket and an astronaut",
    "blend": "A blend: the mean of the cat and the coffee",
    "noise": f"The cat under noise, with a standard deviation of {NOISE:g} of the full range",
}


def _address(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def show(pictures: Mapping[str, Image.Image], *names: str) -> None:
    figures = "".join(
        f'<figure style="margin:0;width:{SIDE}px"><img src="{_address(pictures[name])}"'
        f' alt="{DESCRIPTIONS[name]}" class="dark-light" width="{SIDE}">'
        f'<p class="va-caption">{DESCRIPTIONS[name]}.</p></figure>'
        for name in names
    )
    display(HTML(f'<div style="display:flex;flex-wrap:wrap;gap:0 1.5em">{figures}</div>'))


def cue_picker(pictures: Mapping[str, Image.Image], views: list[dict[str, Any]]) -> None:
    """The array with a menu of cues, or the array alone where the model has no `views` of it."""
    if not views:
        show(pictures, "array")
        prose.warn("This run's model cannot name the objects in an array, so no cue is offered.")
        return

    def text(cue: str) -> str:
        return "No cue" if cue == "none" else f"Look {'at the' if cue in PLACES else 'for'} {cue}"

    data = {
        "array": _address(pictures["array"]),
        "alt": DESCRIPTIONS["array"],
        "places": PLACES,
        "views": [view | {"text": text(view["cue"])} for view in views],
    }
    display(Widget("cue", data, HERE / "cue.js", HERE / "cue.css"))


def credits() -> str:
    each = "; ".join(f"{name}: {credit}" for name, credit in CREDITS.items())
    return f"The photos come with scikit-image ({each})."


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
