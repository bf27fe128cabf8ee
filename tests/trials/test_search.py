"""A search study: its design, its cues, a sweep, and worlds whose answers are known."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from vizattn_core import (
    Attention,
    Detect,
    FeatureCue,
    Observer,
    PlaceCue,
    Trials,
    VizattnError,
    load_settings,
    measures,
    methods,
    priority_maps,
    sweep,
)
from vizattn_core.experiments.cueing import cued
from vizattn_core.experiments.search import search_trials
from vizattn_core.experiments.shapes import CLASSIC, Shape, Shapes
from vizattn_core.observer import fitting
from vizattn_core.report import plots, style
from vizattn_core.report.paper import table_behind

SMALL = {"backbone": "test_resnet", "weights": "random", "image_size": 64, "max_epochs": 2}


@pytest.fixture
def small_observer():
    return Observer(load_settings("photos", device="cpu", **SMALL), "place", Detect())


@pytest.fixture
def bars():
    return cued(search_trials("colour", [2, 4], size=64))


def test_a_search_of_photos_is_crossed_balanced_and_keeps_the_splits_apart(photos):
    trials = search_trials(photos, items=[1, 4], seed=3, size=64)
    table, known = trials.table, photos.table.set_index("file")
    assert table.groupby(["split", "items", "target"]).present.mean().eq(0.5).all()
    assert len(table) == 4 * len(photos) and trials.overlap() == 0
    places = table.groupby(["split", "items", "present"]).place.value_counts().unstack()
    assert list(places) == [0, 1, 2, 3] and np.ptp(places, axis=1).max() <= 1
    for row in table.itertuples():
        shown = known.loc[[row.photo, *filter(None, row.distractors.split("; "))]]
        assert len(shown) == row.items and set(shown.split) == {row.split}
        assert (shown.target == row.target).tolist() == [row.present] + [False] * (row.items - 1)
    first = trials.query("present and items == 4")
    top, left = (32 * one for one in divmod(first.table.place[0], 2))
    cues, numbers = first.displays(of_cues=True)
    assert first.image(0).crop((left, top, left + 32, top + 32)) == cues.picture(numbers[0]).open()
    assert search_trials(photos, [1, 4], 3, size=64).table.equals(table)
    assert len(search_trials(photos, [4], repeats=2).query("present").table.file.unique()) == 72


@pytest.mark.parametrize("name", CLASSIC)
def test_drawn_displays_hold_their_items_on_any_canvas(name):
    trials = search_trials(name, [3, 8], size=(320, 180), background="navy", repeats=1)
    table, (across, down) = trials.table, trials.grids[0]
    assert table.groupby(["split", "items", "present", "place"]).size().eq(1).all()
    assert table.place.nunique() == across * down and across > down and trials.overlap() == 0
    for row in range(0, len(trials), 5):
        is_inked = (np.asarray(trials.image(row)) != (0, 0, 128)).any(2)
        cells = [
            c.any() for r in np.array_split(is_inked, down) for c in np.array_split(r, across, 1)
        ]
        assert is_inked.shape == (180, 320) and sum(cells) == table["items"][row]
        assert cells[table.place[row]]


def test_only_a_present_display_holds_the_target_and_at_its_place():
    shapes = Shapes(Shape("T", "red"), [Shape("L", "blue"), Shape("bar", "blue", 30)])
    trials = search_trials(shapes, [4], repeats=1)
    for row, trial in trials.table.iterrows():
        rows, columns = np.nonzero((np.asarray(trials.image(row)) == (255, 0, 0)).all(2))
        assert set(rows // 96 * 2 + columns // 96) == ({trial.place} if trial.present else set())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"photos": "shapes"}, "colour, orientation"),
        ({"items": [0, 4]}, "whole numbers"),
        ({"items": [5], "grid": (2, 2)}, "5 items do not fit"),
        ({"size": 16}, "larger size"),
        ({"background": "gruy"}, "no colour"),
    ],
)
def test_a_design_that_cannot_be_is_refused(arguments, words):
    with pytest.raises(VizattnError, match=words):
        search_trials(**{"photos": "colour"} | arguments)


def test_cues_are_what_they_say(bars, photos):
    table = bars.table
    assert table.query("split == 'test'").groupby("file").cue.nunique().eq(3).all()
    assert ((table.cue_place == table.place) == (table.cue == "valid")).all()
    assert ((table.cue_place == -1) == (table.cue == "neutral")).all()
    searched = search_trials(photos, [2], size=64)
    shows = dict(zip(searched.table.cue_image, searched.table.target, strict=True))
    table = cued(searched, "feature").table
    assert ((table.cue_image.map(shows) == table.target) == (table.cue == "valid")).all()
    assert ((table.cue_image == "none") == (table.cue == "neutral")).all()


def test_a_neutral_cue_is_spelt_plainly_and_changes_nothing(bars, small_observer, tmp_path):
    some = bars[:4].assign(cue_place=[0, "None", 3, " neutral"])
    some = some.assign(cue_image=[some.table.cue_image[0], "none"] * 2)
    again = Trials.read(some.export(tmp_path / "out"))
    frozen = small_observer.with_settings(attention=None).logits(some, None)
    for mechanism in (PlaceCue(gain=2), FeatureCue(gain=2)):
        for trials in (some, again):
            logits = small_observer.with_settings(attention=mechanism).logits(trials, None)
            assert np.isclose(logits, frozen, atol=1e-5).all(1).tolist() == [False, True] * 2


class Shows(Attention):
    """Answers with the cue's own h, in the corner of a grid of zeros."""

    cue_at_display_scale = True

    def forward(self, h, cue):
        rows, columns = cue["image"].shape[1:3]
        shown = torch.zeros_like(h)
        shown[:, :rows, :columns] = cue["image"]
        return shown


def test_a_cue_image_goes_through_the_model_at_its_displays_scale(photos, plain):
    photo = photos.image(0)
    images = {
        "wide": photo.resize((512, 256)),
        "a": photo.resize((256, 256)),
        "b": photo.resize((128, 64)),
    }
    trials = Trials(pd.DataFrame({"file": "wide", "cue_image": ["a", "b"]}), images=images)
    observer = Observer(load_settings("photos", image_size=128, device="cpu"), Shows)
    h = observer.activations(trials)
    assert np.allclose(h[0, :, :4], plain.h([images["a"]])[0], atol=0.02) and not h[0, :, 4:].any()
    assert h[1].any(2).sum() == 2  # 64 by 32 pixels
    assert np.array_equal(observer.activations(trials[1])[0], h[1])
    with pytest.raises(VizattnError, match="sees it whole"):
        observer.with_settings(preprocessing="squash").logits(trials)


def test_a_cue_to_features_finds_the_place_of_its_target(photos):
    trials = search_trials(photos, [4], size=192).query("present and split == 'test'")
    observer = Observer(load_settings("photos", image_size=192, layer="layer3"), FeatureCue(gain=1))
    weights = priority_maps(observer, trials).reshape(-1, 2, 6, 2, 6).sum((2, 4)).reshape(-1, 4)
    assert (weights.argmax(1) == trials.table.place).mean() > 0.9


def test_a_priority_map_is_the_weights_that_attention_gave(bars, small_observer):
    observer = small_observer.with_settings(attention=PlaceCue(gain=np.log(5)))
    found = priority_maps(observer, bars[:2].assign(cue_place=[1, "none"]))
    assert found.reshape(2, 4) == pytest.approx(np.array([[1, 5, 1, 1], [2, 2, 2, 2]]) / 8)
    wide = search_trials("colour", [2], size=(128, 64)).assign(cue="valid", cue_place=0)
    with pytest.raises(VizattnError, match="differ in shape"):
        priority_maps(observer, Trials.concat([bars[:1], wide[:1]]))


def test_a_sweep_is_its_observers_in_one_table_and_one_paragraph(bars, small_observer, monkeypatch):
    values = {"layer": ["layer3", "layer4"], "attention": [None, "place"], "seed": [0, 5]}
    results = sweep(small_observer, bars, **values)
    assert list(results)[:4] == [*values, "file"] and len(results) == 8 * sum(bars.splits == "test")
    own = results.query("layer == 'layer3' and attention == 'place' and seed == 5")
    alone = small_observer.with_settings(layer="layer3", seed=5).fit(bars).run(bars)
    assert own.evidence.tolist() == alone.evidence.tolist()
    text = methods(results).text
    assert text.startswith("We ran 8 observers, one for each combination of layer (layer3, layer4)")
    for words in ("the seed 0 or 5", "With attention none, the network had no", "items=2 or 4"):
        assert text.count(words) == 1
    assert "With layer layer3 and attention place, attention acted on the output of layer3" in text
    assert text.count("The software was") == text.count("We used the network") == 1

    monkeypatch.setattr(fitting, "fit_many", None)  # a second sweep must train nothing
    assert sweep(small_observer, bars, **values).equals(results)
    with pytest.raises(VizattnError, match="column items, which the list has"):
        sweep(small_observer, bars, items=[1])


def test_a_sweep_that_was_stopped_goes_on(bars, small_observer, monkeypatch):
    trained, real = [], fitting.fit_many

    def stopping(jobs, *more):
        for index, learned in real(jobs, *more):
            trained.append(jobs[index].seed)
            yield index, learned
            if len(trained) == 1:
                raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "fit_many", stopping)
    with pytest.raises(KeyboardInterrupt):
        sweep(small_observer, bars, seed=[0, 1, 2])
    assert sweep(small_observer, bars, seed=[0, 1, 2]).seed.nunique() == 3
    assert sorted(trained) == [0, 1, 2]


@pytest.mark.slow
def test_a_sweep_runs_on_dask(bars, small_observer, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    observer, trials = small_observer.with_settings(attention="feature"), bars
    here = sweep(observer, trials, seed=[0, 1])
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "other"))
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        there = sweep(
            observer.with_settings(scheduler=cluster.scheduler_address), trials, seed=[0, 1]
        )
        assert cluster.scheduler.n_tasks >= 2
    assert np.allclose(here.evidence, there.evidence, atol=1e-3)


@pytest.fixture
def resnet():
    return Observer(load_settings("photos", image_size=96, learning_rate=0.1), task=Detect())


def test_a_colour_singleton_is_found_as_well_among_many(resnet):
    trials = search_trials("colour", [4, 16], size=96)
    results = resnet.fit(trials).run(trials)
    assert measures.detection(results, "items").auc.min() > 0.97
    assert measures.compare(results, "accuracy", "items", baseline=4).high[0] >= 0


def test_a_cue_gains_only_if_it_tells_something(resnet):
    trials = search_trials("conjunction", [9], size=96, repeats=6)
    observer, rng = resnet.with_settings(attention="place"), np.random.default_rng(0)

    def gain(trials):
        found = measures.compare(observer.fit(trials).run(trials), "auc", "cue", "neutral")
        return found.set_index("cue").loc["valid"]

    assert gain(cued(trials, validity=1)).low > 0
    useless = gain(cued(trials.assign(place=rng.permutation(trials.table.place)), validity=1))
    assert useless.low <= 0 <= useless.high


def test_one_plot_holds_people_and_a_model_and_reads_in_grey(bars, small_observer):
    model = small_observer.fit(bars).run(bars)
    people = pd.concat([model.assign(participant=n, answer=model.index % n == 0) for n in (2, 3)])
    both = pd.concat(
        [model.assign(who="<b>"), people.drop(columns="evidence").assign(who="people")]
    )
    figure = plots.lines(both, "d_prime", over="items", by="who")
    assert len({(one.line.dash, one.marker.symbol) for one in figure.data}) == 2
    drawn, table = table_behind(style.as_json(figure)), measures.detection(both, ["who", "items"])
    assert drawn.series.tolist() == table.who.tolist() and drawn.x.tolist() == [2, 4] * 2
    assert np.allclose(drawn.y_low.astype(float), table.d_prime_low)
    assert table.unit.tolist() == ["file", "file", "participant", "participant"]
    by_cue = table_behind(style.as_json(plots.lines(model, "accuracy", over="cue")))
    assert by_cue.x.tolist() == ["invalid", "neutral", "valid"]


def test_a_function_draws_its_display_when_that_is_needed():
    trials = Trials(pd.DataFrame({"file": ["a"]}), images={"a": lambda: Image.new("L", (9, 7), 50)})
    assert trials.image(0).getpixel((8, 6)) == (50, 50, 50)


def test_joined_searches_keep_their_own_cue_images():
    lists = [search_trials("colour", [2], background=colour) for colour in ("black", "white")]
    valid = cued(Trials.concat(lists), to="feature").query("cue == 'valid' and split == 'test'")
    assert valid.table.cue_image.nunique() == 2
