"""The chapter `controls`: its rivals, as its cells define them, and the browser's cheaper table."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn.functional import cross_entropy
from torchvision.transforms import CenterCrop, Compose, ToTensor

from vizattn_chapters.controls import figures, rivals
from vizattn_core import Attention, CategorySet, Study, load_settings, measures, search
from vizattn_core.engine.stopping import Progress

CATEGORIES, USEFUL, FEATURES = 24, 48, 192
FEW = {"sizes": [2, 3], "repeats": 1, "windows": [3], "anchors": 2, "max_epochs": 1}
ADD_A_RIVAL = (
    "contest = {",
    """
@rivals.each_set
def shift(study, chosen):
    return study.observer("additive", chosen), study.photo_trials(chosen)

contest = {
    "shift": (shift, 0.1),""",
)


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr("vizattn_core.engine.search.MOST_STEPS", 1)


@pytest.fixture
def contest(run_cells, small, monkeypatch):
    """The chapter's variables, once its rivals are scored on this study and these sets."""

    def run(study, sets):
        monkeypatch.setattr(Study, "thesis_sets", lambda _: sets)
        edit = "Study(chapter.settings)", "given"
        return run_cells("controls", "ladders", edit, given=study, resamples=100, **small)

    return run


def test_a_rival_that_is_added_in_the_cells_reaches_the_tables_and_figures(
    run_cells, small, short_search, tmp_path, monkeypatch
):
    warned = []
    monkeypatch.setattr("vizattn_core.report.prose.warn", lambda *notes: warned.extend(notes))
    found = run_cells("controls", edit=ADD_A_RIVAL, resamples=50, learning_rate=1e-3, **small | FEW)
    assert any("favours the rivals" in note for note in warned)  # as that rate is too low

    table, leads, rates = (
        pd.read_csv(tmp_path / f"out/results/controls{part}.csv")
        for part in ("", "_leads", "_rates")
    )
    study, chosen = found["study"], found["chosen_sets"][-1]
    rate = rates.query("control == 'shift' and chosen").learning_rate.item()
    observer = study.observer("additive", chosen).with_settings(learning_rate=rate)
    trials = study.photo_trials(chosen)
    assert table.shift_in.iloc[-1] == pytest.approx(observer.fit(trials).run(trials).correct.mean())
    assert (table.shift_masked_in >= table.shift_in).all()
    lead = leads.query("ahead == 'shift_in' and behind == 'attn_in'").estimate.item()
    assert lead == pytest.approx((table.shift_in - table.attn_in).mean())
    inside, outside = ({trace.name: trace.x[0] for trace in one.data} for one in found["ladders"])
    assert inside["shift"] == pytest.approx(100 * (table.shift_in - table.base_in).mean())
    assert "restricted shift" in inside and "shift" in outside


def test_restricting_is_the_thesiss_redistribution_of_probability(make_study):
    study = make_study()
    three = study.category_set(study.categories.ids[1::3])
    p = torch.tensor(study.baseline_logits).double().softmax(1).numpy()
    inside = np.isin(np.arange(p.shape[1]), three.members)
    moved = np.where(inside, p + p[:, ~inside].sum(1, keepdims=True) / 3, 0)
    expected = moved.argmax(1) == study.test_labels
    for outside in (True, False):
        _, (restricted,) = rivals.correct(study, [study.observer()], [three], outside)
        assert expected.any() and (restricted == expected).all()


@pytest.mark.parametrize("kind", ["bias", "last_layer"])
def test_a_readout_trains_as_autograd_would_and_leaves_the_head_alone(make_study, defined_in, kind):
    study = make_study(patience=9, learning_rate=0.001)
    pair, before = study.category_set(study.categories.ids[:2]), study.observer().head.last
    (rival,) = defined_in("controls")[kind](study, [pair])

    plain = study.observer().head
    h = torch.tensor(study.observer().activations(study.photo_trials(pair), "train")).float()
    used = np.isin(study.train_labels, pair.members) & ~study.validating
    labels = torch.tensor(study.train_labels[used])
    trained = [plain.last.bias] + [plain.last.weight] * (kind == "last_layer")
    optimizer, losses = torch.optim.Adam([values.requires_grad_() for values in trained], 0.001), []
    for _ in range(3):
        optimizer.zero_grad()
        (loss := cross_entropy(plain(h), labels)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert rival.learned.loss == pytest.approx(losses, abs=1e-5) and losses[2] < losses[0] - 1e-4
    assert np.array_equal(rival.learned.readout["weight"], before.weight) == (kind == "bias")
    after = study.observer().head.last
    assert torch.equal(after.weight, before.weight) and torch.equal(after.bias, before.bias)


@pytest.mark.parametrize("best", [1 / 27, 1, 9])
def test_the_search_brackets_the_best_rate(best):
    found, tried = search(lambda rate: np.log(rate / best) ** 2, 1)
    assert found == pytest.approx(best)
    assert min(tried) < best / 2 and max(tried) > best * 2


@pytest.mark.parametrize(
    "changes", [{}, {"attention": "element", "layer": "layer3", "outputs": "all"}]
)
def test_controls_agree_with_their_definitions(make_study, changes, monkeypatch):
    study = make_study(**changes)
    ids = study.categories.ids
    networks = study.train(study.category_set(some) for some in (ids[:1], ids[2:5], ids))
    table = rivals.control_table(study, networks)
    one, _, whole = table.itertuples()
    assert one.masked_in == one.attn_masked_in == one.everything_masked_in == 1
    assert whole.everything_in == whole.attn_in and np.isnan(whole.bias_out)
    assert (table.masked_in >= table.base_in).all()
    assert (table.attn_masked_in >= table.attn_in).all()

    monkeypatch.delattr(Progress, "record")  # all that follows is stored work
    pd.testing.assert_frame_equal(rivals.control_table(study, networks), table)


@pytest.fixture
def same_best_z(tmp_path):
    """A world in which the same features help every category, and the rest are noise to all."""
    rng, names = np.random.default_rng(0), [f"kind{n:02}" for n in range(CATEGORIES)]
    weights = rng.choice([-1, 1], (CATEGORIES, FEATURES))
    for name, weight in zip(names, weights, strict=True):
        for split, count in (("train", 10), ("val", 30)):
            (folder := tmp_path / split / name).mkdir(parents=True)
            for number in range(count):
                values = 0.3 * weight * (np.arange(FEATURES) < USEFUL) + rng.normal(size=FEATURES)
                pixels = (127.5 + 30 * values).round().clip(0, 255).astype("uint8")
                Image.fromarray(pixels.reshape(8, 8, 3)).save(folder / f"{number}.png")
    features, last = nn.Conv2d(3, FEATURES, 8), nn.Linear(FEATURES, CATEGORIES, bias=False)
    each_pixel = torch.eye(FEATURES).view(FEATURES, 8, 8, 3).permute(0, 3, 1, 2)
    features.weight.data, features.bias.data = 8.5 * each_pixel, torch.full((FEATURES,), -4.25)
    last.weight.data = 0.3 * torch.tensor(weights, dtype=torch.float32)
    small = {"attention": "channel", "layer": "0", "learning_rate": 0.1, "max_epochs": 20}
    settings = load_settings("photos", data=tmp_path, device="cpu", **small)
    model = nn.Sequential(features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), last)
    return Study(
        settings, model=model, transform=Compose([CenterCrop(8), ToTensor()]), output_ids=names
    )


def test_where_one_z_suits_all_only_more_images_give_a_lead(same_best_z, contest):
    sets = [CategorySet.of("set", "own", one) for one in np.arange(CATEGORIES).reshape(-1, 3)]
    scores = contest(same_best_z, sets)["scores"]
    others = ["masked_in", "equal_masked_in", "everything_masked_in"]
    leads = scores.differences(("attn_masked_in", other) for other in others)
    _, equal, more = leads.values()
    assert more.high < -0.02
    assert equal.low < 0 < equal.high and abs(equal.value) < 0.02
    leads |= scores.differences([("attn_in", "base_in"), ("masked_in", "base_in")])
    said = figures.conclusion(scores.table, leads)
    assert "cannot be told from attention tuned to everything" in said["finding"]
    assert "trails attention that was trained on all the photos" in said["prior"]


@pytest.mark.parametrize(
    ("gain", "prior", "words"),
    [(0.3, 0.2, "most of"), (0.3, 0.1, "no more than half"), (-0.1, 0.1, "no gain")],
)
def test_the_answer_follows_the_result(gain, prior, words):
    changes = {("attn_in", "base_in"): gain, ("masked_in", "base_in"): prior}
    leads = {pair: measures.Estimate(value, value, value) for pair, value in changes.items()}
    assert words in figures.prior_explains(leads)


def test_the_rivals_have_the_sets_images_and_a_tuned_rate(make_study, contest, short_search):
    study = make_study()
    sets = [study.category_set(study.categories.ids[:count]) for count in (2, 4)]
    found = contest(study, sets)
    trained = found["trained"]
    assert [one.about["images"] for one in trained["equal"]] == [12, 24]
    assert all(len(one.category_set.members) == 8 for one in trained["equal"])
    assert trained["fine_tuned"][0].about["fine_tuned"]
    for name in ("equal", "everything", "fine_tuned"):
        tried = found["searches"][name].tried
        assert trained[name][0].about["learning_rate"] == min(tried, key=tried.get)


class TwoParts(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gain, self.shift = nn.Parameter(torch.ones(shape[-1])), nn.Parameter(torch.zeros(1))

    def forward(self, h):
        return self.gain * h + self.shift


@pytest.mark.parametrize(
    ("attention", "layer"),
    [("spatial", None), ("additive", None), (TwoParts, ["layer3", "layer4"])],
)
def test_the_rivals_serve_any_mechanism_and_a_second_run_trains_nothing(
    make_study, contest, short_search, attention, layer, monkeypatch
):
    study = make_study(layer=layer, max_epochs=1).with_settings(attention=attention)
    ids = study.categories.ids
    sets = [study.category_set(some) for some in (ids[:1], ids[2:5])]
    table = contest(study, sets)["table"]
    assert table.filter(like="masked_in").iloc[0].eq(1).all()
    assert (table.equal_masked_in >= table.equal_in).all()

    monkeypatch.delattr(Progress, "record")  # all that follows is stored work
    pd.testing.assert_frame_equal(contest(study, sets)["table"], table)
