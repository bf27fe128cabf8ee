"""Arrays that are safe to hand out."""

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that refuses edits, for an array from which later results are computed."""
    view = np.asarray(array).view()
    view.setflags(write=False)
    return view
