"""Maps against fixations."""

import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score

from vizattn_core import VizattnError, measures


def test_each_measure_is_its_definition_and_ties_count_half():
    rng = np.random.default_rng(0)
    maps = rng.integers(1, 6, (20, 6, 9))
    rows, columns = rng.uniform(0, 6, 20), rng.uniform(0, 9, 20)
    found = measures.fixations(maps, rows, columns)
    for grid, row, column, scores in zip(maps, rows, columns, found.to_numpy(), strict=True):
        place = int(row), int(column)
        area = roc_auc_score([1] + [0] * grid.size, [grid[place], *grid.ravel()])
        bits = np.log2(grid[place] / grid.sum() * grid.size)
        assert scores == pytest.approx([bits, area, zscore(grid, None)[place]])
        assert measures.fixations(grid, [row], [column]).to_numpy()[0] == pytest.approx(scores)


def test_a_flat_map_scores_as_chance_does():
    found = measures.fixations(np.full((3, 7), 0.1), [0, 2], [6, 1])
    assert found.to_numpy() == pytest.approx(np.array([[0, 0.5, 0]] * 2))


@pytest.mark.parametrize(
    ("maps", "row", "words"),
    [
        (np.ones((2, 2)), -0.5, "1 of the fixations lie outside"),
        (np.ones((2, 2)), np.nan, "outside"),
        (-np.ones((2, 2)), 0, "nowhere negative"),
        (np.ones((3, 2, 2)), 0, "one for each of the 1"),
    ],
)
def test_what_cannot_be_scored_is_refused(maps, row, words):
    with pytest.raises(VizattnError, match=words):
        measures.fixations(maps, [row], [0])
