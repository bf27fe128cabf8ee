"""Pages on paper."""

import pytest

pytestmark = pytest.mark.book

LIGHTEST = """(texts) => Math.max(...texts.map((text) => {
    const look = getComputedStyle(text);
    const ink = text instanceof SVGElement ? look.fill : look.color;
    return Math.min(...ink.match(/[\\d.]+/g).slice(0, 3));
}))"""


@pytest.fixture
def printed(visit, browser):
    """The page as wide as A4's text. A printer waits for no figure to be drawn again."""
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot make Firefox pretend to print.")

    def printed(name, *args, **view):
        page = visit(name, *args, **view)
        page.evaluate("if (window.Plotly) Plotly.react = () => new Promise(() => {}); 0")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 1000})
        return page

    return printed


def test_each_figure_is_whole(printed):
    page = printed("notebooks/difficulty")
    outside = """(plots) => plots.flatMap((plot) => [...plot.querySelectorAll('.point')].filter(
        (point) => point.getBoundingClientRect().right > plot.getBoundingClientRect().right
    )).length"""
    assert page.locator(".va-plot .point").count() > 100
    assert page.locator(".va-plot").evaluate_all(outside) == 0


def test_a_cue_keeps_its_dimming_and_its_bars_on_one_page(printed):
    widget = printed("notebooks/competition", "?cue=cats").locator("[data-widget=cue]")
    for part in (".va-place", ".va-chance div div"):
        look = widget.locator(part).first.evaluate("one => getComputedStyle(one).printColorAdjust")
        assert look == "exact"
    assert (
        widget.locator(".va-columns").evaluate("one => getComputedStyle(one).breakInside")
        == "avoid"
    )


@pytest.mark.parametrize(
    ("name", "texts"), [("book/method", ".va-diagram text"), ("book/index", ".va-plot text")]
)
def test_the_dark_theme_prints_dark_text(printed, name, texts):
    found = printed(name, theme="dark").locator(f"{texts}, article > section > p")
    assert found.count() > 10 and found.evaluate_all(LIGHTEST) < 130


def test_a_wide_table_says_what_it_leaves_out_and_shrinks_nothing(printed):
    page = printed("notebooks/controls")
    page.locator("details.va-table").evaluate_all("all => all.forEach((one) => (one.open = true))")
    wide = page.locator(".va-scroll:has([data-name=controls])")
    assert wide.locator("th").count() > 30 and wide.locator("th:visible").count() == 10
    assert "first 10 columns" in wide.evaluate("one => getComputedStyle(one, '::after').content")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
