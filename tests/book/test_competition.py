"""Part three's picture and tables, as a reader meets them."""

import pytest

pytestmark = pytest.mark.book


def test_the_table_has_every_mechanism_and_cue(results):
    table = results("competition").fillna({"cue": ""})
    assert list(table) == ["set", "items", "mechanism", "cue", "accuracy", "auc"]
    assert table.groupby("mechanism").cue.agg(set).to_dict() == {
        **{name: {"valid", "neutral", "invalid"} for name in ["channel", "tuning", "guided"]},
        **{name: {""} for name in ["none", "location", "last_layer", "late_selection", "late_max"]},
    }
    assert table.groupby(["items", "mechanism", "cue"]).size().tolist() == [20] * 4 * 14


def test_the_answer_holds_the_tables_benefit(read, results):
    cues = results("competition").query("items == 4 and mechanism == 'channel'")
    means = cues.groupby("cue").accuracy.mean()
    benefit = f"by {100 * abs(means['valid'] - means['neutral']):.1f} points"
    assert benefit in read("notebooks/competition").select_one(".va-answer").text


def test_the_capacity_sliders_show_each_cell_and_no_noise_gives_no_benefit(visit, results, traces):
    table = results("capacity")
    assert list(table) == ["set", "items", "noise", "cue", "accuracy"]
    means = table.pivot_table("accuracy", ["noise", "items"], "cue")
    assert (means.valid - means.neutral)[0].abs().max() < 0.015
    widget = visit("notebooks/capacity").locator("[data-widget=capacity]")
    widget.get_by_label("Noise", exact=True).press("End")
    widget.get_by_label("Items in the display").press("Home")
    expected = means.loc[(4, 1), ["valid", "neutral", "invalid", "none"]]
    assert traces(widget)[0]["y"] == pytest.approx(list(expected), abs=1e-6)
    for shares in traces(widget.locator("[data-name=capacity-power]")):
        assert sum(shares["y"]) == pytest.approx(1)


def test_the_boundarys_sliders_show_the_tables_codes(visit, results, traces):
    table = results("capacity_boundary")
    assert list(table) == ["set", "width", "tasks", "accuracy"]
    means = table.pivot_table("accuracy", "width", "tasks")
    widget = visit("notebooks/capacity").locator("[data-widget=boundary]")
    widget.get_by_label("Tasks for one code").press("Home")
    widget.get_by_label("Width", exact=True).press("Home")
    cued, shared, _ = traces(widget)
    assert cued["y"] + shared["y"] == pytest.approx([*means[1], *means[5]], abs=1e-6)
    assert (
        f"{100 * (means[1] - means[5])[2]:+.1f} points" in widget.get_by_role("status").inner_text()
    )


def test_a_stronger_cue_changes_the_map_and_shortens_the_search(visit):
    widget = visit("notebooks/gaze").locator("[data-widget=gaze]")

    def fixations_and_map(key):
        widget.get_by_label("Cue", exact=True).press(key)
        widget.get_by_label("Another path").press("Home")
        count = 0
        for _ in range(8):
            count += widget.locator("circle").count()
            widget.get_by_label("Another path").press("ArrowRight")
        return count, widget.locator("g").inner_html()

    (many, without), (few, with_cue) = map(fixations_and_map, ["Home", "End"])
    assert few < many / 2 and without != with_cue


def test_a_cue_moves_the_weights_and_the_answer(visit):
    widget = visit("notebooks/competition").locator("[data-widget=cue]")
    weights, best = widget.locator(".va-place"), widget.locator("tbody tr").first
    assert weights.all_inner_texts() == ["25%"] * 4 and "espresso" in best.inner_text()
    widget.get_by_label("Cue", exact=True).select_option(label="Look at the bottom left")
    assert weights.all_inner_texts() == ["0%", "0%", "100%", "0%"]
    assert "Egyptian cat" in best.inner_text()


@pytest.mark.parametrize("name", ["depth", "people", "gaze"])
def test_a_recorded_chapter_says_so(name, read):
    source = read(f"notebooks/{name}").select_one(".va-source").text
    assert "Recorded earlier" in source and f"--only {name}" in source
