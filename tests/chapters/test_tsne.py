"""The numbers behind the map of the categories."""

import numpy as np
import pytest

from vizattn_chapters.tsne.explorer import branch


def test_a_true_map_keeps_all_neighbours_and_a_shuffled_one_few(defined_in):
    neighbours_kept = defined_in("tsne")["neighbours_kept"]
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, np.pi, 90)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    assert neighbours_kept(points @ points.T, points).min() == 1
    shuffled = neighbours_kept(points @ points.T, rng.permutation(points))
    assert shuffled.mean() == pytest.approx(10 / 89, abs=0.05)


def test_tsne_of_eight_categories(defined_in):
    cells = defined_in("tsne")
    two_groups = np.repeat(np.eye(2, 6), 4, axis=0) + np.random.default_rng(0).normal(
        0, 0.1, (8, 6)
    )
    unit = two_groups / np.linalg.norm(two_groups, axis=1, keepdims=True)
    points = cells["tsne"](unit @ unit.T, 2, seed=0)["map"]
    gaps = np.linalg.norm(points[:, None] - points, axis=2)
    assert (cells["nearest"](-gaps) // 4 == np.arange(8)[:, None] // 4).all()


def test_a_perplexity_is_at_most_a_third_of_the_categories(run_cells, small):
    assert list(run_cells("tsne", "maps", **small, perplexities=[1.5, 30, 50])["maps"]) == [1.5, 2]


def test_branches():
    assert [branch(id) for id in ("n02123045", "n01443537", "my cats")] == [
        "mammal",
        "other vertebrate",
        "other",
    ]
