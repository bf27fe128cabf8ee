"""What a researcher can do with trials, each checked against plain PyTorch."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.special import ndtri
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch.nn.functional import cross_entropy

from vizattn_core import (
    Attention,
    Classify,
    Detect,
    Observer,
    Task,
    Trials,
    VizattnError,
    change_map,
    channel_examples,
    measures,
    overlay,
    region,
)
from vizattn_core.data.extract import Extractor
from vizattn_core.stimuli import Search

NAMES = ["tabby", "espresso", "missile"]


def near(expected, tolerance=5e-3):
    """h is stored in half precision."""
    return pytest.approx(
        np.asarray(expected.detach() if torch.is_tensor(expected) else expected), abs=tolerance
    )


def labels(rows):
    return torch.tensor([NAMES.index(name) for name in rows.target])


def quarter(places):
    mask = torch.zeros(len(places), 4, 4, 1)
    for one, place in zip(mask, places, strict=True):
        one[2 * (place // 2) :][:2, 2 * (place % 2) :][:, :2] = 1
    return mask


class Spotlight(Attention):
    def __init__(self, shape=(), gain=0.0):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(gain))

    def forward(self, h, cue):
        return h * (1 + self.gain * region(cue["place"], h))


def test_a_frozen_model_answers_beside_the_users_columns(settings, trials, plain):
    result, (rows, h) = Observer(settings).run(trials), plain.of(trials)
    chances = plain.logits(h, NAMES).softmax(1)
    assert list(result) == [*rows, "answer", "correct", "probability"]
    pd.testing.assert_frame_equal(result[list(rows)], rows.reset_index(drop=True))
    assert list(result.answer) == [NAMES[best] for best in chances.argmax(1)]
    assert list(result.correct) == list(result.answer == result.target)
    assert result.probability.to_numpy() == near(chances[range(len(h)), labels(rows)])


def test_a_spotlight_is_fitted_and_a_valid_cue_beats_an_invalid_one(settings, trials, plain):
    observer, gain = Observer(settings, Spotlight).fit(trials), torch.zeros((), requires_grad=True)
    rows, h = plain.of(trials, "train")

    def loss():
        attended = h * (1 + gain * quarter(rows.cue_place))
        return cross_entropy(plain.logits(attended, NAMES), labels(rows))

    assert observer.learned.loss == near(plain.train([gain], loss))
    assert observer.learned.state["gain"] == near(gain) and gain > 0.2
    invalid = trials.assign(cue_place=3 - trials.table.cue_place)
    assert observer.run(trials).probability.mean() > observer.run(invalid).probability.mean()


def test_a_cue_image_comes_as_its_h(settings, trials, plain):
    def template(h, shown):
        return h * (1 + shown.mean((1, 2), keepdim=True))

    class Template(Attention):
        def forward(self, h, cue):
            return template(h, cue["image"])

    cued = trials.assign(cue_image=trials.table.alone[::-1].to_numpy())
    expected = plain.logits(template(plain.of(cued)[1], plain.of(cued, column="cue_image")[1]))
    assert Observer(settings, Template).logits(cued) == near(expected, 0.02)


def test_detection_has_its_evidence_threshold_and_measures(settings, trials, plain):
    asked = Trials.concat(trials.assign(target=n, present=trials.table.target == n) for n in NAMES)

    def evidence(split):
        rows, h = plain.of(asked, split)
        p = (
            plain.logits(h)
            .double()
            .softmax(1)[range(len(h)), rows.target.map(plain.index).tolist()]
        )
        return rows.present.to_numpy(), (p / (1 - p)).log().numpy()

    unfitted, (present, expected) = Observer(settings, task=Detect()), evidence("test")
    assert unfitted.run(asked).evidence.to_numpy() == near(expected)
    assert list(unfitted.run(asked).answer) == list(expected > 0)
    fitted, (known, seen) = Observer(settings, task=Detect()).fit(asked), evidence("train")
    best = max(((seen > cut) == known).mean() for cut in seen)
    assert ((seen > fitted.task.threshold) == known).mean() == best and fitted.task.threshold < 0

    result = fitted.run(asked)
    hits, alarms = result.answer[present].mean(), result.answer[~present].mean()
    z = ndtri([np.clip(hits, 1 / 24, 23 / 24), np.clip(alarms, 1 / 48, 47 / 48)])
    row = measures.detection(result).iloc[0]
    assert [row.hits, row.false_alarms, row.d_prime, row.criterion] == near(
        [hits, alarms, z[0] - z[1], -z.mean()]
    )
    assert row.auc == near(roc_auc_score(present, result.evidence), 1e-9)
    assert list(measures.detection(result, by="target").target) == sorted(NAMES)


def test_groups_answer_by_their_members_mean_probability(settings, trials, plain):
    groups = {"cat": ["tabby", "Persian cat", "Egyptian cat"], "thing": ["espresso", "missile"]}
    result, (rows, h) = Observer(settings, task=Classify(groups)).run(trials), plain.of(trials)
    chances = plain.logits(h).softmax(1)
    means = torch.stack(
        [chances[:, [plain.index[n] for n in g]].mean(1) for g in groups.values()], 1
    )
    own = means[range(len(h)), (rows.target != "tabby").astype(int).tolist()]
    assert result.probability.to_numpy() == near(own / means.sum(1))
    assert list(result.answer) == [list(groups)[best] for best in means.argmax(1)]


def test_a_mechanism_set_by_hand_or_without_parameters(settings, trials, plain):
    class Squared(Attention):
        def forward(self, h):
            return h**2 / 10

    rows, h = plain.of(trials)
    by_hand = Observer(settings, Spotlight(gain=2.0))
    assert by_hand.logits(trials) == near(plain.logits(h * (1 + 2 * quarter(rows.cue_place))), 0.02)
    assert Observer(settings, Squared).fit(trials).logits(trials) == near(
        plain.logits(h**2 / 10), 0.02
    )


def test_a_penalty_and_a_task_of_ones_own(settings, trials, plain):
    class Costly(Spotlight):
        def penalty(self):
            return 3 * self.gain**2

    class Margin(Task):
        def loss(self, logits, trial):
            return trial["stake"] * (logits.amax(1) - logits[range(len(logits)), trial["target"]])

        def answer(self, logits, trial):
            return {
                "answer": [self.names[best] for best in logits.argmax(1)],
                "top": logits.amax(1),
            }

    staked = trials.assign(stake=np.linspace(0.5, 2, len(trials)))
    observer, gain = (
        Observer(settings, Costly, Margin()).fit(staked),
        torch.zeros((), requires_grad=True),
    )
    rows, h = plain.of(staked, "train")

    def loss():
        logits = plain.logits(h * (1 + gain * quarter(rows.cue_place)))
        own = logits[range(len(h)), rows.target.map(plain.index).tolist()]
        return (torch.tensor(rows.stake.tolist()) * (logits.amax(1) - own)).mean() + 3 * gain**2

    assert observer.learned.loss == near(plain.train([gain], loss))
    assert list(observer.run(staked))[-2:] == ["answer", "top"]


def test_search_displays_keep_their_size_and_export_as_the_model_saw_them(
    settings, photos, plain, tmp_path
):
    tested = photos.query("split == 'test'")
    shown = Trials.concat(tested.shown_as(Search(n, size=40)).assign(items=n) for n in (1, 5))
    for row, trial in shown.table.iterrows():
        top, left = (40 * one for one in divmod(trial.place, 3))
        item = shown.image(row).crop((left, top, left + 40, top + 40))
        assert item.tobytes() == Image.open(photos.root / trial.photo).resize((40, 40)).tobytes()
        assert trial.photo[:3] not in trial.distractors
    result, again = Observer(settings).run(shown), Trials.read(shown.export(tmp_path / "out"))
    pd.testing.assert_frame_equal(
        Observer(settings).run(again), result, atol=1e-5, check_dtype=False
    )
    assert Observer(settings).logits(shown) == near(plain.logits(plain.of(again)[1]), 0.02)

    person = result[["file", "answer", "correct"]][::-1].assign(correct=np.arange(24) % 3 > 0)
    mine, theirs = result.correct.to_numpy(), person.correct.to_numpy()[::-1]
    chance = mine.mean() * theirs.mean() + (1 - mine.mean()) * (1 - theirs.mean())
    assert measures.agreement(result, person).kappa[0] == near(
        ((mine == theirs).mean() - chance) / (1 - chance), 1e-9
    )


def test_what_was_learned_can_be_seen(settings, trials, plain):
    observer = Observer(settings, "channel").fit(trials)
    z, (rows, h) = observer.learned.z, plain.of(trials)
    tested = trials.query("split == 'test'")
    found = channel_examples(observer, tested, channels=2, images=1)
    live = z[h.amax((0, 1, 2)) > 0]
    assert list(found.gain) == near([*np.sort(live)[::-1][:2], *np.sort(live)[:2]], 1e-4)
    assert list(found.file) == [
        rows.file.iloc[int(h[..., c].mean((1, 2)).argmax())] for c in found.channel
    ]

    change = change_map(Observer(settings, Spotlight(gain=1.0)), tested, 1)
    assert change == near((h[1] * quarter([1])[0]).mean(-1) / h[1].mean())
    tinted = np.asarray(overlay(tested.image(1), change)).astype(int)
    assert np.ptp(tinted[60:], axis=-1).max() == 0 < np.ptp(tinted[:40, 56:], axis=-1).min()


def test_unknown_names_get_a_readout_that_is_logistic_regression(
    settings, photos, plain, monkeypatch
):
    monkeypatch.setattr("vizattn_core.engine.readout.STRENGTHS", (0.1,))
    renamed = photos.assign(target=photos.table.target.map(dict(zip(NAMES, "abc", strict=True))))
    with pytest.raises(VizattnError, match=r"not know the target in 36 rows.*call fit"):
        Observer(settings).run(renamed)
    x = {s: plain.of(renamed, s)[1].mean((1, 2)).numpy() for s in ("train", "val", "test")}
    seen = np.vstack([x["train"], x["val"]])
    train, test = ((x[s] - seen.mean(0)) / seen.std(0).mean() for s in ("train", "test"))
    expected = LogisticRegression(C=0.1).fit(train, np.repeat(range(3), 6)).predict_proba(test)
    result = Observer(settings).fit(renamed).run(renamed)
    assert result.probability.to_numpy() == near(expected[range(12), np.repeat(range(3), 4)])


def test_what_was_learned_is_saved_and_loaded(settings, trials, plain, tmp_path):
    asked = trials.assign(present=np.arange(len(trials)) % 2, target="mine")
    observer = Observer(settings, Spotlight, Detect()).fit(asked)
    observer.save(tmp_path / "one.safetensors")
    loaded = Observer(settings, Spotlight, Detect()).load(tmp_path / "one.safetensors")
    pd.testing.assert_frame_equal(loaded.run(asked), observer.run(asked))
    with pytest.raises(VizattnError, match="attention Spotlight"):
        Observer(settings, "channel").load(tmp_path / "one.safetensors")
    pixels = torch.stack([loaded.transform(asked.image(row)) for row in range(3)])
    whole = loaded.to_torch(asked)(pixels, {"place": torch.arange(3)})
    assert loaded.logits(asked[:3], None) == near(whole, 0.02)


def test_many_trials_extract_each_image_once_and_hold_its_h_once(settings, trials, monkeypatch):
    seen, extract = [], Extractor.activations
    monkeypatch.setattr(Extractor, "activations", lambda *a: seen.append(len(a[1])) or extract(*a))
    many = Trials(trials.table.sample(5000, replace=True, random_state=0), trials.root)
    observer = Observer(settings.changed(max_epochs=1), Spotlight).fit(many)
    assert len(observer.run(many)) == (many.splits == "test").sum()
    Observer(settings).run(trials, None)
    assert sum(seen) == len(trials)
    assert len(observer._prepared(many, None).encoded(False)[0].activations._held) == len(trials)


def test_a_changed_picture_or_a_damaged_store_is_extracted_again(
    settings, trials, tmp_path, own_cache
):
    mine = Trials.read(trials[:3].export(tmp_path / "mine"))
    before = Observer(settings).logits(mine, None)
    for shard in own_cache.glob("pictures/*/*.safetensors"):
        shard.write_bytes(shard.read_bytes()[:-9] + bytes(range(9)))
    assert np.array_equal(Observer(settings).logits(mine, None), before)
    mine.image(1).save(mine.root / mine.table.file[0])
    assert Observer(settings).logits(mine, None) == near(before[[1, 1, 2]])


def test_composed_displays_hold_each_photos_mean_at_its_place(settings, photos, plain):
    tested = photos.query("split == 'test'")
    composed = tested.compose([[0, 5, 9, 2], [3, 3, 1, 7]], target=["tabby", "missile"])
    means = plain.of(tested)[1].mean((1, 2))
    assert Observer(settings).activations(composed) == near(
        means[[0, 5, 9, 2, 3, 3, 1, 7]].view(2, 2, 2, -1)
    )
    assert composed.image(0).size == (256, 256)
