import copy

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import cross_entropy

from vizattn_chapters.controls.experiment import control_table, restricted, retrained
from vizattn_chapters.generalisation import runs
from vizattn_chapters.intensity.experiment import Sweep
from vizattn_chapters.slopes.robustness import cross_fitted
from vizattn_core import load_settings, search
from vizattn_core.engine.stopping import Progress
from vizattn_core.errors import VizattnError
from vizattn_core.tables import to_csv


def test_restricting_is_the_thesiss_redistribution_of_probability():
    logits, members = torch.randn(300, 9, generator=torch.manual_seed(0)), [1, 4, 7]
    p, inside = logits.softmax(1).numpy(), np.isin(np.arange(9), members)
    moved = np.where(inside, p + p[:, ~inside].sum(1, keepdims=True) / 3, 0)
    assert (restricted(logits.numpy(), members) == moved.argmax(1)).all()


@pytest.mark.parametrize("kind", ["bias", "last_layer"])
def test_a_readout_trains_as_autograd_would_and_leaves_the_head_alone(make_study, kind):
    study = make_study(patience=9)
    pair, head = study.category_set(study.categories.ids[:2]), study.frozen.head
    before, rival = copy.deepcopy(head.last), retrained(study, pair, kind, 0.001)

    rows, plain = study.selection.task(pair, 0).train_rows, copy.deepcopy(head)
    h, labels = (
        torch.tensor(study.bank.train.take(rows)).float(),
        torch.tensor(study.train_labels[rows]),
    )
    trained = [plain.last.bias] + [plain.last.weight] * (kind == "last_layer")
    optimizer, losses = torch.optim.Adam([values.requires_grad_() for values in trained], 0.001), []
    for _ in range(3):
        optimizer.zero_grad()
        (loss := cross_entropy(plain(h), labels)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert rival.learned.loss == pytest.approx(losses, abs=1e-5) and losses[2] < losses[0] - 1e-4
    assert np.array_equal(rival.learned.readout["weight"], before.weight) == (kind == "bias")
    assert torch.equal(head.last.weight, before.weight) and torch.equal(head.last.bias, before.bias)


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
    table = control_table(study, networks)
    one, _, whole = table.itertuples()
    assert one.masked_in == one.attn_masked_in == one.everything_masked_in == 1
    assert whole.everything_in == whole.attn_in and np.isnan(whole.bias_out)
    assert (table.masked_in >= table.base_in).all()
    assert (table.attn_masked_in >= table.attn_in).all()

    monkeypatch.delattr(Progress, "record")  # all that follows is stored work
    pd.testing.assert_frame_equal(control_table(study, networks), table)


def test_each_intensity_meets_a_shift_with_its_false_alarms(make_study):
    study = make_study(max_epochs=10, learning_rate=0.3)
    sets = [study.category_set(study.categories.ids[:2], "pair")]
    table = Sweep(study, {a: study.train(sets, intensity=a) for a in (1, 0.5)}).table()
    assert table.intensity.tolist() == [0.25, 0.5, 1]
    assert table.shift_false_alarms.tolist() == table.false_alarms.tolist()
    assert table.accuracy_in.iloc[-1] == study.table(study.train(sets)).attn_in[0]


def test_one_test_image_a_category_cannot_be_halved(make_study):
    assert np.isnan(cross_fitted(make_study(test_images=1), 50)).all()


def test_the_recorded_runs_are_whole_and_match_their_profiles():
    recorded = {run.name: run for run in runs.recorded_runs()}
    assert len(recorded.pop("vgg16").networks) == 85 and len(recorded) >= 4
    assert set(recorded) == {profile.stem for profile in runs.RECORDED.glob("*.yml")}
    for name, run in recorded.items():
        settings = load_settings(runs.RECORDED / f"{name}.yml")
        assert run.about["model"].startswith(settings.backbone)
        assert run.about["reduced"] == settings.reduced == ("reduced" in run.label)
        assert (run.positions is not None) == (settings.attention == "element")
        assert set(run.networks.family) == {"difficulty", "size", "similarity"}


def test_a_finished_run_is_read_from_its_folder(tmp_path):
    with pytest.raises(VizattnError, match="no finished run"):
        runs.read_run(tmp_path)
    sizes = runs.recorded_runs()[0].networks.query("family == 'size'").reset_index(drop=True)
    (results := tmp_path / "results").mkdir()
    saved = to_csv(sizes.drop(columns=runs.RESTRICTED)).replace(",", ";").replace("\n", "\r\n")
    (results / "size.csv").write_text(saved, encoding="utf-8-sig")
    (results / "controls.csv").write_text(to_csv(sizes))
    pd.testing.assert_frame_equal(runs.read_run(results).networks[sizes.columns], sizes)
    (results / "size.csv").write_text("set,size\na,2\n")
    with pytest.raises(VizattnError, match=r"size\.csv should have"):
        runs.read_run(tmp_path)
