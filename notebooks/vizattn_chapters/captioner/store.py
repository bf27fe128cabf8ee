"""The captioner's work in the cache. It is no observer, so `fit` cannot store it.

Work is named by its inputs, and by the edits to the code that did it.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from vizattn_core.storage import cache_path, content_key, recall, save_arrays

Arrays = dict[str, np.ndarray]

# The text of each module while it computes what the releases did. Update a key only after a change
# that alters no result.
UNEDITED = {
    "captioner": "13378d3293109d627f765209",
    "features": "3290d842251f837069c1fea3",
    "layer": "c6334bce48ba2c3139b7a8cf",
    "saliency": "78574aa6b16e782910ba2894",
    "scores": "f3651c5ebd67276e58acafa4",
    "task": "df07135de8257202a0cb327b",
    "training": "05fa2f772f881007e0a59f65",
    "vocabulary": "14644fe54504ceb9a4b471f4",
}


def edits(file: str) -> list[str]:
    """What a module adds to the names of its work: a key to its text, or nothing if it is unedited.

    Call this on import, since Python goes on running the old code after the file has changed.
    """
    key = content_key(Path(file).read_text(encoding="utf-8"))
    return [] if key == UNEDITED[Path(file).stem] else [key]


def once(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays that `compute` gives, computed once for each `key`."""
    path = cache_path(kind, key)
    if stored := recall(path, kind):
        return stored.arrays
    arrays = compute()
    save_arrays(path, kind, arrays)
    return arrays
