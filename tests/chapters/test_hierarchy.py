import numpy as np
import pandas as pd
import pytest

from vizattn_chapters.hierarchy import figures, label_vectors
from vizattn_chapters.hierarchy.subtrees import subtrees
from vizattn_chapters.shared import other_measures
from vizattn_core import Categories, NotApplicableError, Study, measures
from vizattn_core.data.wordnet import ancestors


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
    ids = (tabby, bus, persian)
    similarity = Categories(ids, np.ones(3), label_vectors.of(ids)).similarity
    assert similarity.diagonal() == pytest.approx(1)
    assert similarity[0, 2] > similarity[0, 1] + 0.2
    with pytest.raises(NotApplicableError, match="apples"):
        label_vectors.of([tabby, "apples"])


def test_algorithm_3_follows_the_measure_that_it_is_given(make_study):
    study = make_study(set_size=2, windows=[1], anchors=4, repeats=1)
    twins = np.eye(4).repeat(2, 0)  # unrelated to what the model sees
    other = Categories(study.categories.ids, study.categories.accuracy, twins)
    table = other_measures.experiment(study, other, "twins", "twinned", 50).table
    assert list(table.twinned) == [1] * 4 and table["set"][0] == "twins-01"
    nearest = other_measures.neighbours(study.categories, other)
    assert list(nearest["nearest, by this one"][:2]) == list(nearest.category[1::-1])


@pytest.mark.parametrize("lead", [0, 0.5])
def test_only_a_real_lead_makes_a_concept_the_winner(lead):
    labels, sets, winners = np.repeat(np.arange(60), 10), np.arange(60).reshape(12, 5), []
    for seed in range(10):
        table = pd.DataFrame({"set": list("abcdefghijkl"), "size": 5, "expected": np.nan})
        scores, rng = measures.Scores(table, labels, sets, 100), np.random.default_rng(seed)
        scores.add("delta_in", rng.random(len(labels)) < 0.3 + lead * (labels < 5))
        text = figures.finding(scores.table, *scores.leads("delta_in", by="set"))
        winners.append("none clearly gains most" not in text)
        assert "too few, or too alike" in text
    assert np.mean(winners) >= 0.8 if lead else not any(winners)
