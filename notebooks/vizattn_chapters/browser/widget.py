"""The category-set browser: its tables, and the data that `browser.js` draws."""

import base64
import json
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import ImageOps
from plotly.io.json import to_json_plotly

from vizattn_chapters.browser.members import changed_images, member_scores
from vizattn_chapters.controls.rivals import CONTROLS
from vizattn_chapters.shared.figures import AXES, GAIN, hover_texts
from vizattn_core import Network, Study
from vizattn_core.report import style
from vizattn_core.report.widget import Widget

HERE = Path(__file__).parent

# These keep the page under 2 MB, with the thesis's 91 sets of 1000 categories and their photos.
THUMBNAIL = (64, 64)
PHOTO_BYTES = 700_000
EXAMPLES = 3  # of each kind for each set, while the photos fit
MOST_PARAMETERS = 2048
Z_MECHANISMS = ("element", "channel", "spatial")


class SetBrowser:
    """`sets` is the networks' `control_table`. `members` has a row for each member of each."""

    def __init__(self, study: Study, networks: Sequence[Network], sets: pd.DataFrame) -> None:
        self.study, self.networks, self.sets = study, networks, sets
        self._scores = [member_scores(*self._answers(network)) for network in networks]

    @property
    def members(self) -> pd.DataFrame:
        rows = pd.concat(self._scores, keys=self.sets["set"]).reset_index("set")
        ids, names = self.study.categories.ids, [*self.study.output_names, ""]  # −1 is no rival
        rows.insert(1, "category", [ids[member] for member in rows.member])
        named = {column: [names[i] for i in rows[column]] for column in ("member", "rival")}
        return rows.assign(**named).rename(columns={"member": "name"}).reset_index(drop=True)

    def widget(self, **recorded: str) -> Widget:
        """`recorded` holds the `json` of other models' networks, by the models' names."""
        models = {"This run": json.loads(self.json())}
        for name, text in recorded.items():
            models[f"{name}, recorded earlier"] = other = json.loads(text)
            other["sets"] = [one | {"set": f"{name} {one['set']}"} for one in other["sets"]]
        data = {"models": models, "axes": AXES, "gain": GAIN}
        return Widget("browser", data, HERE / "browser.js", HERE / "browser.css")

    def json(self) -> str:
        """All that the widget shows of these networks."""
        sets = self.sets.drop(columns="categories").round(5).to_dict("records")
        hovers = hover_texts(self.sets, limit=12)
        for row, network, scores, hover in zip(
            sets, self.networks, self._scores, hovers, strict=True
        ):
            row["hover"] = hover
            row["members"] = scores.round(4).to_dict("split")["data"]
            row["loss"] = network.loss.astype(float).round(3).tolist()
            row["val_loss"] = network.val_loss.astype(float).round(3).tolist()
            row |= _weights(network.state, self.study.mechanism in Z_MECHANISMS)
        with_photos = self.study.settings.photos and self.study.test_photo(0)
        data = {
            "sets": sets,
            "names": self.study.output_names,
            "controls": {name: text for name, text in CONTROLS.items() if name in self.sets},
            "photos": self._add_examples(sets) if with_photos else None,
        }
        return to_json_plotly(data)

    def _answers(self, network: Network) -> tuple[Any, ...]:
        labels, before = self.study.test_labels, self.study.baseline_predictions
        return network.category_set.members, labels, before, network.predictions

    def _add_examples(self, sets: list[dict[str, Any]]) -> dict[str, str]:
        """Give each set its examples, in turns so that all get some, and return the photos."""
        changed = [changed_images(*self._answers(network)) for network in self.networks]
        tests = self.study.photo_trials().query("split == 'test'")
        photos: dict[str, str] = {}
        for row in sets:
            row["examples"] = {"fixed": [], "broke": []}
        for turn in range(EXAMPLES):
            for row, network, found in zip(sets, self.networks, changed, strict=True):
                for kind, images in found.items():
                    if turn < len(images) and sum(map(len, photos.values())) < PHOTO_BYTES:
                        image = int(images[turn])
                        thumbnail = ImageOps.fit(tests.image(image), THUMBNAIL)
                        photos[str(image)] = style.data_url(thumbnail, quality=60)
                        answers = [int(values[image]) for values in self._answers(network)[1:]]
                        row["examples"][kind].append([image, *answers])
        return photos


def _weights(state: Mapping[str, np.ndarray], is_z: bool) -> dict[str, Any]:
    """A single z by channel and by position, or any other mechanism's parameters in a row."""
    every = np.concatenate([one.ravel() for one in state.values()]).astype(float)
    positions = parameters = None
    if is_z and len(state) == 1:
        z = state["z"].astype(float)
        values = z.reshape(-1, z.shape[-1]).mean(0)
        if z.size > len(values):
            positions = np.atleast_2d(z.mean(-1)).round(3).tolist()
        high = max(values.max(), 1)  # where z started
    else:
        values = every[:: ceil(every.size / MOST_PARAMETERS)]
        high = max(values.max(), 0)
        parameters = style.label(next(iter(state)))
        if len(state) > 1:
            parameters += f" and {len(state) - 1} more"
        if len(values) < every.size:
            parameters += " (a sample)"
    # A byte a value is finer than the plot, and a quarter of the size of decimals.
    low = min(values.min(), 0)
    step = (high - low) / 255 or 1
    return {
        "channels": base64.b64encode(np.round((values - low) / step).astype(np.uint8)).decode(),
        "low": low,
        "step": step,
        "zeros": np.mean(every == 0),
        "positions": positions,
        "parameters": parameters,
    }
