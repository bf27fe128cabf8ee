"""Looking at what attention does: which channels it favours, and where in an image it acts."""

import numpy as np
import pandas as pd
from PIL import Image

from vizattn_core.engine.places import ASPECT, BOX, grid_of
from vizattn_core.errors import VizattnError
from vizattn_core.observer.observer import Observer
from vizattn_core.trials import Trials

RAISED, LOWERED = (213, 94, 0), (31, 127, 193)
CHUNK, MAPS_AT_ONCE = 4096, 64  # trials whose h is held at once: averaged, and whole
ONE_SHAPE = "These displays differ in shape, and so would their maps. Give each shape by itself."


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
    ((before,), (after,)) = _activity(observer, trials[row])
    return (after - before) / max(before.mean(), 1e-12)


def priority_maps(observer: Observer, trials: Trials) -> np.ndarray:
    """Where attention went on each of the trials, as (trials, rows, columns) over the display.

    A position's priority is the factor by which attention multiplied its activity. Each map sums
    to 1, so ``measures.fixations`` can score it. The displays must be of one shape.
    """
    maps = []
    for start in range(0, len(trials), MAPS_AT_ONCE):
        before, after = _activity(observer, trials[start : start + MAPS_AT_ONCE])
        factors = np.divide(after, before, out=np.ones_like(before), where=before > 0)
        maps.append(factors / factors.sum((1, 2), keepdims=True))
    if len({some.shape[1:] for some in maps}) > 1:
        raise VizattnError(ONE_SHAPE)
    return np.concatenate(maps)


def _activity(observer: Observer, trials: Trials) -> list[np.ndarray]:
    """The mean size of h, before attention and after it, without any padding round the displays."""
    layout = observer._prepared(trials, None).layout
    if any(np.ptp(values, axis=0).any() for values in layout.values()):
        raise VizattnError(ONE_SHAPE)
    left, top, right, bottom = layout[BOX][0] if BOX in layout else (0, 0, 1, 1)
    found = []
    for attended in (False, True):
        sizes = abs(observer.activations(trials, None, attended=attended)).mean(-1)
        rows, columns = grid_of((*sizes.shape[1:], 1), layout[ASPECT][0])
        grids = sizes.reshape(len(trials), -1)[:, -rows * columns :].reshape(-1, rows, columns)
        found.append(grids[:, _cells(top, bottom, rows), _cells(left, right, columns)])
    return found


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
