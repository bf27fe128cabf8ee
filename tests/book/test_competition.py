"""Part three's picture and tables, as a reader meets them."""

import pytest

pytestmark = pytest.mark.book


def test_the_table_has_every_mechanism_and_cue(results):
    table = results("competition").fillna({"cue": ""})
    assert list(table) == ["set", "items", "mechanism", "cue", "accuracy", "auc"]
    assert table.groupby("mechanism").cue.agg(set).to_dict() == {
        "channel": {"valid", "neutral", "invalid"},
        **{name: {"valid", "invalid"} for name in ["tuning", "guided"]},
        **{name: {""} for name in ["none", "location", "last_layer", "late_selection"]},
    }
    assert table.groupby(["items", "mechanism", "cue"]).size().tolist() == [20] * 4 * 11


def test_the_opening_answer_holds_the_tables_benefit(visit, results):
    cues = results("competition").query("items == 4 and mechanism == 'channel'")
    means = cues.groupby("cue").accuracy.mean()
    benefit = f"{100 * (means['valid'] - means['neutral']):+.1f} points".replace("-", "−")
    assert f"own z gains {benefit}" in visit("index").locator(".va-answer").inner_text()


def test_a_cue_moves_the_weights_and_the_answer(visit):
    widget = visit("notebooks/competition").locator("[data-widget=cue]")
    weights, best = widget.locator(".va-place"), widget.locator("tbody tr").first
    assert weights.all_inner_texts() == ["25%"] * 4 and "espresso" in best.inner_text()
    widget.get_by_label("Cue", exact=True).select_option(label="Look at the bottom left")
    assert weights.all_inner_texts() == ["0%", "0%", "100%", "0%"]
    assert "Egyptian cat" in best.inner_text()


def test_depth_says_that_it_was_recorded(visit):
    source = visit("notebooks/depth").locator(".va-source").inner_text()
    assert "Recorded earlier" in source and "--only depth" in source
