import numpy as np
import pandas as pd
import pytest

from vizattn_core.analysis.resampling import Resampler
from vizattn_core.analysis.scores import Scores


@pytest.fixture
def scores_of():
    """A table of made-up sets with no scores yet; by default, of 60 categories of 10 images."""

    def make(sets, labels=None, **columns):
        labels = np.repeat(np.arange(60), 10) if labels is None else labels
        names = [f"set {number}" for number in range(len(sets))]
        table = pd.DataFrame({"size": list(map(len, sets)), **columns}).assign(set=names)
        return Scores(table, Resampler(labels, sets, 100), {})

    return make
