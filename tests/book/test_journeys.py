"""A reader's journeys through every page that has controls, whichever pages those are."""

import os
from pathlib import Path

import pytest

from vizattn_core.report.web import static_form

pytestmark = pytest.mark.book

HTML = Path(__file__).parents[2] / os.environ.get("VIZATTN_RUN", "runs/sample") / "html"
WITH_CONTROLS = [
    f"{path.parent.name}/{path.stem}"
    for path in sorted(HTML.glob("*/*.html"))
    if b'class="va-widget" data-widget' in path.read_bytes()
]
CONTROLS = ".va-widget :is(select, input)"
# What the controls say, and then all else that the widgets show: words, figures and pictures.
SEEN = """async () => {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const all = (selector) => [...document.querySelectorAll(`.va-widget ${selector}`)];
    const words = all('').map((widget) => {
        const copy = widget.cloneNode(true);
        copy.querySelectorAll('.va-field, .va-plot, [hidden]').forEach((node) => node.remove());
        return copy.textContent;
    });
    const plots = all('.va-plot').filter((plot) => plot.clientWidth);
    const numbers = plots.map((plot) => plot.data?.map(({x, y, z, name}) => [x, y, z, name]));
    const drawn = all('svg[role=img] > :is(g, polyline)').map((node) => node.outerHTML);
    return {
        controls: all(':is(select, input)').map((control) => control.value),
        view: JSON.stringify([words, numbers, drawn]),
    };
}"""


def operate(control):
    """Changes a control with the keyboard alone."""
    before = control.input_value()
    keys = ["a"] if control.get_attribute("type") == "search" else ["ArrowDown", "ArrowUp"]
    for key in keys:
        control.press(key)
        if control.input_value() != before:
            return


def test_the_pages_with_controls_are_found(built):
    assert {"book/method", "notebooks/browser", "notebooks/intensity"} <= set(WITH_CONTROLS)


@pytest.mark.parametrize("name", WITH_CONTROLS)
def test_a_page_agrees_with_its_address(name, visit):
    """On a dark phone, by keyboard: each control, then an anchor, another page, and Back twice."""
    page = visit(name, width=390, theme="dark")
    controls, start = page.locator(CONTROLS).all(), page.evaluate(SEEN)
    for control in controls:
        address, before = page.url, page.evaluate(SEEN)
        operate(control)
        label = control.get_attribute("aria-label")
        assert page.url != address, f"{label} is not in the address"
        assert page.evaluate(SEEN)["view"] != before["view"], f"{label} changes nothing"
        assert control.evaluate("control => control == document.activeElement")
    first_address, first = page.url, page.evaluate(SEEN)
    assert first != start
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.locator("h1 a.headerlink").evaluate("anchor => anchor.click()")
    for control in controls:
        operate(control)
    second = page.evaluate(SEEN)
    assert second != first

    page.goto("about:blank")
    page.go_back()
    assert page.evaluate(SEEN) == second  # drawn afresh, from the address alone
    page.go_back()
    assert page.url == first_address
    assert page.evaluate(SEEN) == first


def test_a_link_holds_the_whole_view(visit, results):
    page, names = visit("notebooks/browser"), list(results("size")["set"])
    page.get_by_label("Family").select_option("size")
    page.get_by_label("Search by category").fill("Size-0")
    page.get_by_label("Plot the gain against").select_option("similarity")
    page.get_by_label("Set", exact=True).select_option(names[1])
    page.get_by_label("Compare with").select_option(names[-1])
    seen = page.evaluate(SEEN)
    with page.expect_navigation():
        page.get_by_text("Link to this view").press("Enter")
    assert seen["controls"] == ["This run", "size", "Size-0", "similarity", names[1], names[-1]]
    assert page.evaluate(SEEN) == seen
    left, right = (panel.bounding_box() for panel in page.locator(".va-panel").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]


def test_a_warning_lasts_until_a_real_choice(visit, results):
    page = visit("notebooks/browser", "?set=<b>nope&other=kept")
    warning = page.locator(".va-widget .va-warning")
    assert "no set named “<b>nope”" in warning.inner_text()
    assert page.locator(".va-widget img").count() == 0  # no photos unless asked for
    name = results("size")["set"][0]
    page.get_by_label("Set", exact=True).select_option(name)
    assert warning.count() == 0
    assert page.url.endswith(f"?other=kept&set={name}")


def test_a_burst_of_changes_reaches_the_address(visit):
    """Chromium ignores a page that changes its address over 200 times in ten seconds."""
    page = visit("book/method")
    page.get_by_label("z for grass").evaluate(
        """slider => {
            window.Plotly.react = async () => {};
            for (const step of [...Array(250).keys()].map((n) => 11 + n % 2).concat(5)) {
                slider.value = step;
                slider.dispatchEvent(new Event('input'));
            }
        }"""
    )
    assert "In-set: 2 of 2" in page.locator("[data-widget=example]").inner_text()
    page.wait_for_function("location.search == '?grass=0.5'")


def test_a_script_written_for_1_0_0_still_works(open_file, tmp_path):
    script, path = tmp_path / "mine.js", tmp_path / "page.html"
    script.write_text(
        """function render(root, data, ui) {
            const shown = ui.h("output");
            const draw = (value) => shown.append(`${value};`);
            const menu = ui.select("Menu", ["a", "b"], draw);
            root.append(menu, ui.slider("Step", data, draw), ui.search("Find", draw), shown);
        }"""
    )
    path.write_text(static_form("mine", [5, 6], script), "utf-8-sig")
    page = open_file(path)
    for control in page.locator(CONTROLS).all():
        operate(control)
    assert page.locator("output").inner_text() == "b;1;a;"
