"""Looking at what attention does: which channels it favours, and where in an image it acts."""

import numpy as np
import pandas as pd
from PIL import Image

from vizattn_core.engine.places import ASPECT, BOX, grid_of
from vizattn_core.observer.observer import Observer
from vizattn_core.trials import Trials

RAISED, LOWERED = (213, 94, 0), (31, 127, 193)
CHUNK = 4096  # trials whose h is held at once


def channel_examples(
    observer: Observer, trials: Trials, channels: int = 3, images: int = 5
) -> pd.DataFrame:
    """The displays that most drive the channels which attention raises most, and lowers most.

    There is a row for each of ``channels`` in either ``direction``, and each of its ``images``.
    ``gain`` is the channel's activity with attention over its activity without, on all the trials.
    ``trials.image(row)`` shows the display.
    """

    def activity(some: Trials, attended: bool) -> np.ndarray:  # (trials, channels)
        return observer.activations(some, None, attended=attended, pooled=True).reshape(
            len(some), -1
        )

    chunks = [trials[start : start + CHUNK] for start in range(0, len(trials), CHUNK)]
    before, after = (sum(abs(activity(one, on)).sum(0) for one in chunks) for on in (False, True))
    gains = (pd.Series(after) / pd.Series(before)).replace(np.inf, np.nan).dropna()
    files = trials.table["file"].drop_duplicates()
    drive, rows = activity(trials[files.index.to_numpy()], attended=False), []
    for direction, chosen in {"raised": gains.nlargest, "lowered": gains.nsmallest}.items():
        for channel, gain in chosen(channels).items():
            for best in np.argsort(-drive[:, channel], kind="stable")[:images]:
                shown = files.index[best], files.iloc[best], drive[best, channel]
                rows.append((direction, channel, gain, *shown))
    return pd.DataFrame(rows, columns=["direction", "channel", "gain", "row", "file", "activation"])


def change_map(observer: Observer, trials: Trials, row: int = 0) -> np.ndarray:
    """How much attention changed the activity at each position of one trial's h.

    The result is (rows, columns). Activity is the mean size of h over the channels, and its change
    is given as a share of the display's mean activity without attention.
    """
    found = (observer.activations(trials[row], None, attended=on)[0] for on in (False, True))  # type: ignore
    before, after = (abs(h).mean(-1) for h in found)
    layout = observer._prepared(trials[row], None).layout
    rows, columns = grid_of((*before.shape, 1), layout[ASPECT][0])
    before, after = (
        one.ravel()[-rows * columns :].reshape(rows, columns) for one in (before, after)
    )
    left, top, right, bottom = layout[BOX][0] if BOX in layout else (0, 0, 1, 1)
    inside = _cells(top, bottom, rows), _cells(left, right, columns)  # leave out any padding
    return (after - before)[inside] / max(before[inside].mean(), 1e-12)


def _cells(start: float, end: float, count: int) -> slice:
    first = min(round(start * count), count - 1)
    return slice(first, max(first + 1, round(end * count)))


def overlay(image: Image.Image, change: np.ndarray) -> Image.Image:
    """A ``change_map`` drawn on its display: orange where activity rose, and blue where it fell.

    If the settings ask for a crop, draw it on ``observer.seen`` instead.
    """
    scaled = Image.fromarray((change / max(abs(change).max(), 1e-12)).astype(np.float32))
    strength = np.asarray(scaled.resize(image.size, Image.Resampling.BILINEAR))[..., None]
    grey, colour = (
        np.asarray(image.convert("L"))[..., None],
        np.where(strength > 0, RAISED, LOWERED),
    )
    return Image.fromarray((grey + 0.65 * abs(strength) * (colour - grey)).astype(np.uint8))
