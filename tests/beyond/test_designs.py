import numpy as np
import pytest

from vizattn_chapters.hierarchy.label_vectors import label_similarity
from vizattn_chapters.hierarchy.subtrees import subtrees
from vizattn_chapters.shared.designs import blocks_by, similar_sets, spanning_sets
from vizattn_core.data.wordnet import ancestors
from vizattn_core.errors import NotApplicableError
from vizattn_core.sets import Categories
from vizattn_core.sets.measures import mean_pairwise
from vizattn_core.settings import Settings
from vizattn_core.study import Study


def made_up(count, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.random((5, 16))[np.arange(count) % 5]
    ids = tuple(f"kind {number}" for number in range(count))
    return Categories(ids, rng.random(count), centres**3 + 0.2 * rng.random((count, 16)))


def test_joint_sets_span_all_three_and_halves_share_no_category():
    categories = made_up(200)
    sets = spanning_sets(categories, 240, 0)
    assert len({one.members for one in sets}) == 240
    halves = [{m for one in sets if one.repeat == half for m in one.members} for half in (0, 1)]
    assert not halves[0] & halves[1]
    sizes = [len(one.members) for one in sets]
    difficulty = [categories.difficulty(one.members) for one in sets]
    similarity = [categories.mean_similarity(one.members) for one in sets]
    assert min(sizes) == 2 and max(sizes) > 25
    assert np.ptp(difficulty) > 0.7 and np.ptp(similarity) > 0.4
    assert abs(np.corrcoef(difficulty, similarity)[0, 1]) < 0.3


def test_few_categories_give_the_sets_that_they_can():
    assert 16 <= len(spanning_sets(made_up(8), 40, 0)) <= 22
    with pytest.raises(NotApplicableError, match="at least 8 categories"):
        spanning_sets(made_up(7), 40, 0)


def test_blocks_follow_their_measure():
    values = np.random.default_rng(0).permutation(100)
    blocks = [sorted(values[list(s.members)]) for s in blocks_by(values, "clutter", Settings())]
    assert blocks == np.arange(100).reshape(20, 5).tolist()


def test_algorithm_3_follows_the_matrix_that_it_is_given():
    groups = np.arange(100) // 10  # unrelated to the representations
    matrix = (groups == groups[:, None]).astype(float)
    sets = similar_sets(made_up(100), matrix, "other", Settings(draws=20)).sets
    assert (mean_pairwise(matrix, np.array([one.members for one in sets[::4]])) == 1).all()
    assert sets[0].name == "other-01"


def test_subtrees_are_whole_distinct_and_nested():
    ids = Study().bank.categories
    found = {subtree.concept: subtree for subtree in subtrees(ids, 100)}
    assert len({one.category_set.members for one in found.values()}) == len(found) >= 30
    assert [one.parent for one in found.values()].count("") == 1
    for concept, parent, chosen in found.values():
        assert chosen.members == tuple(i for i, id in enumerate(ids) if concept in ancestors(id))
        assert not parent or set(chosen.members) < set(found[parent].category_set.members)
    assert len(subtrees(ids, 5)) == 5
    with pytest.raises(NotApplicableError, match="WordNet"):
        subtrees(["apples", "pears", "plums"], 100)


def test_names_that_mean_alike_have_alike_vectors():
    tabby, persian, bus = "n02123045", "n02123394", "n04146614"
    similarity = label_similarity([tabby, bus, persian])
    assert similarity.diagonal() == pytest.approx(1)
    assert similarity[0, 2] > similarity[0, 1] + 0.2
