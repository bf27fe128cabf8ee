"""The chapter `generalisation`: other runs, and slopes on one scale."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from vizattn_chapters.generalisation import figures, runs
from vizattn_chapters.shared import published
from vizattn_chapters.shared.effects import by_position
from vizattn_core import VizattnError, load_settings, regress


def test_the_recorded_runs_are_whole_and_match_their_profiles():
    recorded = {run.name: run for run in runs.recorded_runs()}
    assert len(recorded.pop("vgg16").networks) == 85 and len(recorded) >= 4
    assert set(recorded) == {profile.stem for profile in runs.RECORDED.glob("*.yml")}
    for name, run in recorded.items():
        settings = load_settings(runs.RECORDED / f"{name}.yml")
        assert run.about["model"].startswith(settings.backbone)
        assert (
            run.about["reduced"]
            == settings.reduced
            == ("reduced" in next(iter(runs.labelled([run]))))
        )
        assert (run.positions is not None) == (settings.attention == "element")
        assert set(run.networks.family) == {"difficulty", "size", "similarity"}


def test_a_finished_run_is_read_from_its_folder(tmp_path):
    with pytest.raises(VizattnError, match="no finished run"):
        runs.read_run(tmp_path)
    sizes = runs.recorded_runs()[0].networks.query("family == 'size'").reset_index(drop=True)
    (results := tmp_path / "results").mkdir()
    saved = sizes.drop(columns=runs.RESTRICTED).to_csv(index=False, sep=";", lineterminator="\r\n")
    (results / "size.csv").write_text(saved, encoding="utf-8-sig")
    sizes.to_csv(results / "controls.csv", index=False)
    pd.testing.assert_frame_equal(runs.read_run(results).networks[sizes.columns], sizes)
    for wrong in (b"set,size\na,2\n", b"", b"\xff\xfe"):
        (results / "size.csv").write_bytes(wrong)
        with pytest.raises(VizattnError, match=r"size\.csv should have"):
            runs.read_run(tmp_path)


@pytest.mark.parametrize("slope", [0, 1])
def test_a_standardised_slope_is_pearsons_r(defined_in, slope):
    x, noise = np.random.default_rng(0).normal(size=(2, 40))
    y = slope * x + noise
    n, _, r, low, high = defined_in("generalisation")["standardised"](regress(x, y))
    truth = stats.pearsonr(x, y)
    assert (n, r, low, high) == pytest.approx((40, truth.statistic, *truth.confidence_interval()))
    assert (low > 0) == bool(slope)


def test_the_printed_slopes_standardise_as_the_published_networks_do(defined_in):
    standardised = defined_in("generalisation")["standardised"]
    networks = published.recorded("published_networks")
    for name, printed in published.TABLE_3.iterrows():
        rows = networks[networks.family == name]
        x = np.log2(rows["size"]) if name == "size" else rows[name]
        assert standardised(printed)[2] == pytest.approx(x.corr(rows.delta_in), abs=0.01)


def test_only_clear_slopes_of_other_runs_count_for_the_answer():
    rows = [
        ("now", "computed", "difficulty", 0.1, 0.2),
        ("a", "recorded", "difficulty", 0.1, 0.2),
        ("a", "recorded", "size", 0.1, 0.2),
        ("a", "recorded", "similarity", -0.1, 0.2),
    ]
    said = figures.agreement(
        pd.DataFrame(rows, columns=["run", "source", "property", "low", "high"])
    )
    assert (
        said == "In 1 recorded run, 1 of 3 slopes take the thesis's direction, and 1 the opposite."
    )


@pytest.mark.parametrize("attention", ["spatial", "additive"])
def test_the_cells_run_for_any_mechanism_beside_a_folder(run_cells, small, tmp_path, attention):
    (results := tmp_path / "mine/results").mkdir(parents=True)
    singles = runs.recorded_runs()[0].networks.query("family == 'difficulty'")
    singles.assign(similarity=np.nan).to_csv(results / "difficulty.csv")
    few = {"sizes": [2, 3], "repeats": 1, "windows": [3], "anchors": 2, "max_epochs": 1}
    found = run_cells("generalisation", runs=[results], attention=attention, **small | few)
    assert (found["this_run"].positions is not None) == (attention == "spatial")
    assert found["effects"].query("run == 'mine'").n.tolist() == [25]
    assert found["adjusted"].query("run == 'mine'").slope.isna().tolist() == [True]
    assert "mine" not in list(found["gains"].run)  # it has no restricted accuracies


def test_z_is_summed_up_at_the_right_position():
    zs = np.ones((5, 2, 3, 4))
    zs[:, 1, 2] = [0, 0, 4, 4]
    table = by_position(zs).set_index(["row", "column"])
    assert table.loc[1, 2].tolist() == [2, 0, 2, 0.5]
    assert (table.drop((1, 2)).mean_z == 1).all()
    assert by_position(np.ones((5, 7, 4))).column.tolist() == list(range(7))  # tokens
