"""From a result to a paper: the methods paragraph, and the numbers behind a figure."""

import numpy as np
import pytest
from pybtex.database import parse_string

from vizattn_chapters.competition.figures import lines
from vizattn_chapters.shared.figures import forest
from vizattn_core import Observer, Trials, VizattnError, load_settings, methods
from vizattn_core.measures import Estimate
from vizattn_core.report import style
from vizattn_core.report.paper import for_print, table_behind


def test_an_observers_methods_tell_how_it_was_fitted_and_cite_only_what_they_name(small, tmp_path):
    trials = Trials.from_folder(small["data"])
    settings = load_settings(**small | {"learning_rate": 0.02, "seed": 7, "batch_size": 16})
    observer = Observer(settings, "channel")
    assert "Nothing was trained" in methods(observer, trials).text
    assert "kingma2015" not in methods(observer, trials).bibtex

    later = observer.fit(trials).with_settings(learning_rate=0.5, seed=1)
    found = methods(later, trials)
    for words in (
        *("test_resnet", "random weights", observer.layers[0], "64×64 pixels", "for each channel"),
        *("48 training and 24 test trials", "on 40 trials, with 8 for validation"),
        *("rate of 0.02", "batches of 16", "the seed 7", "Adam (Kingma and Ba 2015)", "timm"),
        f"It ran for {len(observer.learned.loss)} epochs",
    ):
        assert words in found.text
    assert "[" not in found.text and "{" not in found.text
    cited = set(parse_string(found.bibtex, "bibtex").entries)
    assert cited == {"kingma2015", "paszke2019", "wightman2019", "vizattn"}
    found.save(tmp_path / "paper")
    assert (tmp_path / "paper/methods.bib").read_text("utf-8") == found.bibtex


def test_a_studys_methods_follow_its_networks(make_study):
    study = make_study(attention="channel", learning_rate=0.02)
    sets = [study.category_set(["tabby", "goldfish"]), study.category_set(["teapot"])]
    networks = study.train(sets, restrict=True)
    text = methods(study.with_settings(learning_rate=1), networks).text
    for words in ("8 categories: 40 for training, 8 for validation and 24", "2 sets of 1 to 2"):
        assert words in text
    assert "rate of 0.02" in text and "over its own outputs" in text
    with pytest.raises(VizattnError, match="differ in restricted"):
        methods(study, [*networks, *study.train(sets)])
    with pytest.raises(VizattnError, match="a study and its networks"):
        methods(study, study.photo_trials())


def test_the_table_behind_a_figure_has_its_points_intervals_and_names():
    rows = {"a <b>": Estimate(1, 0.5, 3), "c": Estimate(2, 1, 2.5)}
    table = table_behind(style.as_json(forest(rows, "Points", "attention")))
    assert table[["series", "x", "x_low", "x_high"]].to_numpy().tolist() == [
        ["a <b>", 1, 0.5, 3],
        ["c", 2, 1, 2.5],
    ]
    steps = {"none": {1: rows["c"], 9: rows["c"]}, "location": {1: rows["c"], 9: rows["c"]}}
    assert list(table_behind(style.as_json(lines(steps, "Items", "y"))).x) == ["1", "9"] * 2
    packed = style.figure().add_heatmap(z=np.arange(6.0).reshape(2, 3))
    cells = table_behind(style.as_json(packed.add_scatter(x0=1, y=np.array([4, 5]))))
    assert cells.iloc[5][["x", "y", "z"]].tolist() == [2, 1, 5]
    assert cells.iloc[-1][["x", "y"]].tolist() == [2, 5]


def test_a_printed_figure_has_its_width_and_leaves_the_original_alone():
    figure = style.as_json(style.figure("x", "y"))
    assert for_print(figure, 25.4)["layout"]["width"] == 96
    assert figure == style.as_json(style.figure("x", "y"))
