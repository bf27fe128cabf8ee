from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cosine

from vizattn_core import Categories, VizattnError, load_settings
from vizattn_core.data.wordnet import concepts
from vizattn_core.sets.measures import mean_pairwise, set_accuracies
from vizattn_core.sets.samplers import SAMPLERS, difficulty_sets, scale, similarity_sets, size_sets
from vizattn_core.sets.search import coverage_gap
from vizattn_core.sets.semantic import semantic_sets


def made_up(count, accuracy=None):
    rng = np.random.default_rng(0)
    clusters = rng.random((10, 32)) ** 4
    vectors = clusters[rng.integers(10, size=count)] + rng.random((count, 32)) ** 4 / 2
    accuracy = rng.beta(3, 2, count) if accuracy is None else accuracy
    return Categories(tuple(f"c{i}" for i in range(count)), accuracy, vectors)


def settings(**changes):
    return load_settings(**{"draws": 600} | changes)


@pytest.mark.parametrize("size", [2, 3, 30, 60])  # both ways of computing it
def test_similarity_agrees_with_a_plain_loop(size):
    categories = made_up(60)
    members = np.random.default_rng(size).permutation(60)[:size]
    vectors = categories.representations[members]
    expected = np.mean([1 - cosine(a, b) for a, b in permutations(vectors, 2)])
    assert mean_pairwise(categories.similarity, members[None])[0] == pytest.approx(expected)


def test_measures_of_a_set_of_one_or_of_all_are_missing():
    assert np.isnan(made_up(8).mean_similarity([3]))
    predictions, labels = np.array([0, 0, 1, 1, 2, 0]), np.array([0, 0, 0, 1, 2, 2])
    assert set_accuracies(predictions, labels, [0, 1]) == (3 / 4, 1 / 2)  # means over images
    assert np.isnan(set_accuracies(predictions, labels, [0, 1, 2])[1])


def test_difficulty_sets():
    categories = made_up(200)
    sets, notes = difficulty_sets(categories, settings())
    assert not notes and [len(one.members) for one in sets] == [10] * 25
    assert sorted(m for one in sets[:20] for m in one.members) == list(range(200))
    assert np.all(np.diff([categories.difficulty(one.members) for one in sets[:20]]) > 0)
    assert all(categories.difficulty(one.members) > 0.6 for one in sets[20:])


def test_the_thesis_constants_are_kept_on_its_accuracies(thesis_results):
    counts = pd.read_csv(thesis_results / "accuracy_counts.csv")
    accuracy = np.repeat(counts.accuracy.to_numpy(), counts.categories)
    thesis = settings(profile="thesis", draws=200)
    sets, notes = difficulty_sets(made_up(1000, accuracy), thesis)
    drawn = [accuracy[list(one.members)] for one in sets[20:]]
    assert not notes and all(len(values) == 50 for values in drawn)
    assert all(v.max() <= limit for v, limit in zip(drawn, thesis.thresholds, strict=True))
    counts, _ = np.histogram([values.mean() for values in drawn], thesis.accuracy_edges)
    assert counts.min() >= 1


def test_scaling_gives_the_thesis_constants_at_1000():
    constants = scale("similarity", 1000, settings())
    assert (constants.set_size, constants.windows) == (50, (50, 366, 682, 999))


def test_size_sets_hold_the_other_properties_stiller_than_chance():
    categories = made_up(200)

    def spread(draws):
        sets = size_sets(categories, settings(draws=draws, repeats=4)).sets
        assert [len(one.members) for one in sets] == [2, 3, 4, 6, 8, 12, 17, 24, 35, 50] * 4
        measures = categories.difficulty, categories.mean_similarity
        return np.array([np.std([measure(one.members) for one in sets]) for measure in measures])

    assert np.all(spread(600) < 0.7 * spread(1))


def test_similarity_sets_lie_in_their_anchors_windows():
    categories = made_up(200)
    sets, _ = similarity_sets(categories, settings())
    assert [one.repeat for one in sets] == [0] * 20 + [1] * 20
    rank = np.argsort(np.argsort(-categories.similarity, axis=1), axis=1)
    for start in range(0, 40, 4):
        group = list(zip(sets[start : start + 4], (10, 73, 136, 199), strict=True))
        assert all(len(one.members) == 10 for one, _ in group)
        anchors = set.intersection(*(set(one.members) for one, _ in group))
        assert any(all(rank[a, list(s.members)].max() <= w for s, w in group) for a in anchors)


def test_similarity_sets_vary_in_similarity_and_hold_difficulty_stiller_than_chance():
    categories = made_up(200)

    def spread(draws, measure):
        sets, _ = similarity_sets(categories, settings(draws=draws))
        return np.std([measure(one.members) for one in sets])

    by_chance = categories.accuracy.std() / 10**0.5  # of a mean over ten categories
    assert spread(3000, categories.difficulty) < 0.9 * by_chance
    assert spread(3000, categories.mean_similarity) > categories.similarity.std() / 2


def test_coverage_gap():
    gaps = coverage_gap(np.array([[0.5, 1.5], [0.5, 0.75]]), np.array([0, 1, 2]))
    assert gaps.tolist() == [0, 0.25]


@pytest.mark.parametrize("sampler", SAMPLERS.values())
def test_the_seed_drives_the_draws(sampler):
    first, again, other = (sampler(made_up(100), settings(seed=s, draws=50)) for s in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("count", [6, 7, 13, 45])
@pytest.mark.parametrize("family", SAMPLERS)
def test_few_categories_still_give_a_design(family, count):
    sets, _ = SAMPLERS[family](made_up(count), settings(draws=20))
    assert len({one.name for one in sets}) == len(sets) >= 3
    assert all(len(one.members) >= 2 and max(one.members) < count for one in sets)


def test_one_test_image_a_category_gives_the_nearest_sets_and_says_so():
    accuracy = (np.arange(1000) >= 30).astype(float)
    sets, notes = difficulty_sets(made_up(1000, accuracy), settings(profile="thesis", draws=5))
    assert len(sets) == 25 and set(range(30)) < set(sets[-1].members)
    assert "fewer than 50" in notes[0] and "nearest" in notes[1]


@pytest.mark.parametrize(
    ("family", "count", "changes", "message"),
    [
        ("difficulty", 5, {}, "at least 6 categories, and there are 5"),
        ("size", 200, {"sizes": [2, 256]}, "at least 256 categories.*lower sizes"),
        ("similarity", 200, {"windows": [3]}, "at least 9"),
        ("similarity", 200, {"anchors": 200, "repeats": 100}, "limit is 5,000"),
    ],
)
def test_impossible_designs_are_refused(family, count, changes, message):
    with pytest.raises(VizattnError, match=message):
        scale(family, count, settings(**changes))


def test_semantic_sets_overlap_the_published_six_as_documented(thesis_results):
    ids = [id for id, concept in concepts().items() if concept.in_imagenet]
    published = pd.read_csv(thesis_results / "networks.csv").query("family == 'semantic'")
    docs = (Path(__file__).parents[2] / "docs" / "method.md").read_text(encoding="utf-8")
    for ours, (_, theirs) in zip(semantic_sets(ids).sets, published.iterrows(), strict=True):
        both = {ids[member] for member in ours.members} & set(theirs.wnids.split())
        assert ours.name == theirs.label and len(both) > len(ours.members) * 2 / 3
        assert f"| {len(ours.members)} | {theirs['size']} | {len(both)} |" in docs
