"""The numbers behind the browser and the explorer, on cases worked by hand."""

import numpy as np
import pytest

from vizattn_chapters.browser.members import changed_images, member_scores
from vizattn_chapters.tsne.embedding import nearest, neighbours_kept, tsne_maps
from vizattn_chapters.tsne.explorer import branch

LABELS = np.array([2, 2, 0, 0, 0, 0, 1, 1])
BEFORE = np.array([2, 0, 0, 2, 2, 2, 2, 1])
AFTER = np.array([0, 2, 1, 0, 0, 1, 1, 1])


def test_member_scores():
    rows = member_scores([0, 1], LABELS, BEFORE, AFTER).to_numpy().tolist()
    assert rows == [[0, 0.25, 0.5, 1, 0.5], [1, 0.5, 1, -1, 0]]


def test_examples_start_in_the_set_and_take_turns():
    found = changed_images([0, 1], LABELS, BEFORE, AFTER)
    assert (list(found["fixed"]), list(found["broke"])) == ([3, 6, 4, 1], [2, 0])


def test_a_true_map_keeps_all_neighbours_and_a_shuffled_one_few():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, np.pi, 90)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    assert neighbours_kept(points @ points.T, points).min() == 1
    shuffled = neighbours_kept(points @ points.T, rng.permutation(points))
    assert shuffled.mean() == pytest.approx(10 / 89, abs=0.05)


def test_tsne_of_eight_categories():
    two_groups = np.repeat(np.eye(2, 6), 4, axis=0) + np.random.default_rng(0).normal(
        0, 0.1, (8, 6)
    )
    unit = two_groups / np.linalg.norm(two_groups, axis=1, keepdims=True)
    maps = tsne_maps(unit @ unit.T, [1.5, 30, 50], seed=0)
    assert list(maps) == [1.5, 2]
    gaps = np.linalg.norm(maps[2][:, None] - maps[2], axis=2)
    assert (nearest(-gaps) // 4 == np.arange(8)[:, None] // 4).all()


def test_branches():
    assert [branch(id) for id in ("n02123045", "n01443537", "my cats")] == [
        "mammal",
        "other vertebrate",
        "other",
    ]
