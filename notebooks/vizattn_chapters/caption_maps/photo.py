"""Caption maps, on a photo that the book may publish."""

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from vizattn_chapters.caption_maps.maps import caption_map, weigh
from vizattn_chapters.captioner.pictures import lit
from vizattn_core.report import style
from vizattn_core.report.pictures import credit, free_photo

# Rough, model-labelled outlines in the photo of the coffee, from back to front.
OUTLINES: dict[str, list] = {
    "saucer": [("ellipse", (77, 60, 480, 388))],
    "spoon": [
        ("ellipse", (326, 236, 406, 326)),
        ("polygon", (400, 68, 425, 74, 384, 244, 368, 238)),
    ],
    "cup": [
        ("ellipse", (173, 18, 408, 208)),
        ("ellipse", (177, 70, 400, 284)),
        ("ellipse", (196, 228, 260, 308)),
    ],
}
CAPTIONS = ("A cup stands beside a spoon", "A spoon lies on a saucer by a cup")


def show_caption_maps() -> None:
    """Display a photo under the maps of two captions."""
    photo = free_photo("coffee")
    labels = Image.new("L", photo.size)
    for number, shapes in enumerate(OUTLINES.values(), 1):
        for kind, points in shapes:
            getattr(ImageDraw.Draw(labels), kind)(points, fill=number)
    masks = {name: np.asarray(labels) == number for number, name in enumerate(OUTLINES, 1)}
    shown = {"The photo": photo}
    for caption in CAPTIONS:
        nouns = pd.DataFrame({"category": [word for word in caption.split() if word in masks]})
        weighed = weigh(nouns.assign(caption=0, matched=True), masks, lambda s, n, i: s * n / i)
        shown[f"“{caption}”"] = lit(photo, 0.15 + 0.85 * caption_map(weighed, masks))
    about = "Each caption lights up the objects that it names. The outlines are model-labelled."
    style.show_images(shown, f"{about} {credit('coffee')}")
