"""Which rows a user's mask or Series means."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vizattn_core.errors import VizattnError


class Cut(NamedTuple):
    """Where a part's rows were in the list that it was cut from."""

    rows: np.ndarray
    labels: pd.Index  # of all that list's rows


def lined_up(values: pd.Series, labels: pd.Index, cut: Cut | None) -> pd.Series:
    """One value for each trial, in order. `labels` are the trials' in the user's file or table.

    A list's `table` counts its rows from 0, so a Series may be numbered as this list's is, or as
    that of the list that it was cut from.
    """
    index, own = values.index, pd.RangeIndex(len(labels))
    if index.equals(labels):
        return values.set_axis(own)
    if index.is_unique and len(index) == len(own) and index.isin(own).all():
        return values.reindex(own)
    if cut and index.equals(cut.labels):
        return values.iloc[cut.rows].set_axis(own)
    if cut and index.equals(pd.RangeIndex(len(cut.labels))):
        return values.iloc[cut.rows].set_axis(own)
    if cut and index.is_unique and set(index) == set(cut.rows.tolist()):
        return values.reindex(cut.rows).set_axis(own)
    raise VizattnError(
        f"A Series of {len(values):,} values does not line up with these {len(labels):,} trials. "
        "Compute it from their own table, or give a list with a value for each trial."
    )


def row_numbers(rows: ArrayLike | slice, labels: pd.Index, cut: Cut | None) -> np.ndarray:
    """A 1 or 0 for each trial is a mask, but for [0], [0, 1] and [1, 0], which list every row."""
    every = np.arange(len(labels))
    if isinstance(rows, slice):
        return every[rows]
    chosen = np.asarray(rows)
    is_binary = chosen.ndim == 1 and chosen.size > 0 and set(chosen.tolist()) <= {0, 1}
    if is_binary and isinstance(rows, pd.Series):
        return every[lined_up(rows, labels, cut).to_numpy(bool)]
    if is_binary and len(chosen) == len(every) and not np.array_equal(np.sort(chosen), every):
        chosen = chosen.astype(bool)
    try:
        return np.atleast_1d(every[chosen if chosen.size else []])
    except IndexError:
        raise VizattnError(
            f"Choose among {len(every):,} trials by row numbers from 0, or by a mask with a value "
            "for each trial. To read a column, use trials.table."
        ) from None
