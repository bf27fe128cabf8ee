"""The fitted model on a photo that the book may show."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from torch import Tensor

from vizattn_chapters.gaze.data import HEIGHT, TARGET_SIDE, WIDTH
from vizattn_chapters.gaze.maps import CELL, COLUMNS, ROWS
from vizattn_chapters.shared.recorded import Results
from vizattn_core import Trials
from vizattn_core.report import style
from vizattn_core.report.pictures import credit, free_photo
from vizattn_core.report.widget import Widget

PHOTO = "astronaut"
CREDIT = credit(PHOTO)
CENTRES = {"badge": (330, 702), "eye": (494, 204), "shuttle": (828, 300), "stars": (70, 90)}


def scene() -> Image.Image:
    """Grey and of the same size as the real scenes."""
    photo = ImageOps.fit(free_photo(PHOTO), (WIDTH, HEIGHT), centering=(0.5, 0))
    return photo.convert("L").convert("RGB")


def _target(name: str) -> Image.Image:
    left, top = (middle - TARGET_SIDE // 2 for middle in CENTRES[name])
    return scene().crop((left, top, left + TARGET_SIDE, top + TARGET_SIDE))


def pictures() -> dict[str, Image.Image]:
    return {
        "A target": ImageOps.pad(_target("badge"), (96, 72), color="white"),
        "Its scene": scene().reduce(3),
    }


def trials() -> Trials:
    table = pd.DataFrame({"file": PHOTO, "cue_image": list(CENTRES)})
    return Trials(table, images={PHOTO: scene()} | {name: _target(name) for name in CENTRES})


def as_table(centre: Tensor, salience: Tensor, cues: Tensor) -> pd.DataFrame:
    """A row for each cell, with each map at its fitted weight."""
    maps = {"centre": centre, "salience": salience} | dict(zip(CENTRES, cues, strict=True))
    return pd.DataFrame({name: one.double().numpy().round(3) for name, one in maps.items()})


def jumps(from_corners: Tensor) -> pd.DataFrame:
    """A row for each saccade that there can be, from the maps of the scene's four corners."""
    down, across = np.indices((ROWS, COLUMNS)).reshape(2, -1)
    corners = [(0, 0), (0, COLUMNS - 1), (ROWS - 1, 0), (ROWS - 1, COLUMNS - 1)]
    tables = [
        pd.DataFrame({"down": down - row, "across": across - column, "pull": one.double()})
        for (row, column), one in zip(corners, from_corners, strict=True)
    ]
    table = pd.concat(tables).drop_duplicates(["down", "across"]).sort_values(["down", "across"])
    return table.round(3)


def widget(results: Results) -> Widget:
    maps = results.parts["example"]
    data = {
        "photo": style.data_url(scene().reduce(2), 70),
        "shape": [ROWS, COLUMNS],
        "centre": maps.centre,
        "salience": maps.salience,
        "jumps": results.parts["jumps"].pull,
        "seen": results.facts["seen_weight"],
        "targets": [
            {
                "name": name,
                "centre": np.divide(centre, CELL),
                "map": maps[name],
                "picture": style.data_url(_target(name)),
            }
            for name, centre in CENTRES.items()
        ],
    }
    return Widget("gaze", data, Path(__file__).with_name("gaze.js"))
