"""Part two's sliders and tree, against the tables that the run wrote."""

import re

import pandas as pd
import pytest

from vizattn_chapters.joint.prediction import GainModel
from vizattn_core.report import prose

pytestmark = pytest.mark.book


def numbers(text):
    return [float(n.replace("−", "-")) for n in re.findall(r"[−+]?\d+\.\d+", text)]


def test_the_intensity_slider_moves_along_the_curve(visit, results, traces):
    widget = visit("notebooks/intensity").locator("[data-widget=intensity]")
    table = results("intensity")
    name = table["set"].iloc[-1]
    widget.get_by_label("Set", exact=True).select_option(label=name)
    slider = widget.get_by_role("slider")
    slider.press("Home")
    for row in table[table["set"] == name].itertuples():
        shown = numbers(widget.locator("tbody tr").first.inner_text())
        expected = [row.hits, row.false_alarms, row.d_prime, row.criterion]
        assert shown[:4] == pytest.approx(expected, abs=0.006)
        dot = next(trace for trace in traces(widget) if trace["name"] == "chosen")
        assert dot["x"] + dot["y"] == pytest.approx([row.false_alarms, row.hits], abs=1e-4)
        slider.press("ArrowRight")


def test_the_joint_sliders_give_the_models_prediction(visit, results):
    widget = visit("notebooks/joint").locator("[data-widget=joint]")
    model = GainModel(results("joint"), "(difficulty + np.log2(size) + similarity) ** 2")
    status = widget.locator("p[role=status]")
    names = ("size", "difficulty", "similarity")
    sliders = {name: widget.get_by_role("slider", name=name) for name in names}
    assert "extrapolation" not in status.inner_text()
    for name in names:
        sliders[name].press("End")
        chosen = {key: [float(one.get_attribute("aria-valuetext"))] for key, one in sliders.items()}
        expected = 100 * model.predict(pd.DataFrame(chosen)).iloc[0]
        assert numbers(status.inner_text()) == pytest.approx(expected.tolist(), abs=0.06)
    assert "extrapolation" in status.inner_text()
    for name in ("size", "difficulty", "similarity"):
        sliders[name].press("Home")
    assert "passes that ceiling" in status.inner_text()
    low, high = widget.locator(".va-plot").evaluate("plot => plot.layout.yaxis.range")
    assert low < numbers(status.inner_text())[0] / 100 < high


def test_the_tree_zooms_in_and_out_from_the_keyboard(visit, results):
    page, table = visit("notebooks/hierarchy"), results("hierarchy").set_index("set")
    widget = page.locator("[data-widget=hierarchy]")
    boxes, title = widget.locator(".va-tree button"), widget.locator("h4")
    animal = table.loc["animal"]
    widget.locator(f"[data-concept={animal.concept}]").press("Enter")
    assert title.inner_text() == f"animal: {animal['size']} categories"
    assert numbers(boxes.first.inner_text()) == pytest.approx([100 * animal.delta_in], abs=0.06)
    widget.get_by_label("Colour").select_option("surprise")
    assert numbers(boxes.first.inner_text()) == pytest.approx([100 * animal.surprise], abs=0.06)
    boxes.first.click()
    assert boxes.first.get_attribute("data-concept") == animal.parent
    widget.get_by_label("Concept", exact=True).select_option(label="dog")
    assert "animal" in widget.locator("nav button").all_inner_texts()
    widget.locator("nav button").first.click()
    assert title.inner_text().startswith(table.index[0])


def test_the_opening_page_quotes_the_controls_table(read, results):
    table, text = results("controls"), read("book/index").article.text
    prior = (table.masked_in - table.base_in).mean()
    assert prose.points(prior) in text and "depending on the family" in text
    assert f"mends {prose.percent(prior / table.difficulty.mean())}" in text


def test_the_forest_plot_has_every_run_and_the_thesis(visit, results, traces):
    figure = visit("notebooks/generalisation").locator(".va-figure").first
    table = results("generalisation").query("property == 'difficulty'")
    drawn = {trace["name"]: trace["x"][0] for trace in traces(figure)}
    marked = table.run + table.source.map({"recorded": ", recorded"}).fillna("")
    assert drawn == pytest.approx(dict(zip(marked, table.standardised, strict=True)))
    assert "resnet18-channel" not in list(table.run)  # it is this very run
    assert {"computed", "recorded", "published"} <= set(table.source)
    assert [name for name in drawn if "(reduced)" in name] == marked[table.reduced].tolist()
