"""The built book in a browser. VIZATTN_RUN names the run. docs/book.md has the other variables."""

import os
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
FIREFOX = os.environ.get("VIZATTN_FIREFOX")
# The first has no windows or tabs of its own to draw, and so takes a quarter less time.
CHROMIUMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
# A new process for each page would compile Plotly afresh, which nearly doubles a page's time.
ONE_RENDERER = ["--process-per-site", "--renderer-process-limit=1"]
ALL_DRAWN = """() => [...document.querySelectorAll('.va-plot')]
    .every((plot) => !plot.clientWidth || plot.querySelector('.main-svg'))"""


@pytest.fixture(scope="session")
def chromium():
    names = [os.environ.get("VIZATTN_CHROMIUM"), *CHROMIUMS]
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if not program:
        pytest.skip("Chromium is not on PATH. Install it, or name it in VIZATTN_CHROMIUM.")
    return program


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def browser(request, downloads):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        if FIREFOX:
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=FIREFOX,
                firefox_user_prefs={
                    "browser.download.dir": str(downloads),
                    "browser.download.folderList": 2,
                    "browser.download.alwaysOpenPanel": False,
                    "browser.download.viewableInternally.enabledTypes": "",
                    "browser.sessionhistory.max_total_viewers": 0,  # so that Back loads afresh
                },
            )
        else:
            program = request.getfixturevalue("chromium")
            yield playwright.chromium.launch(
                executable_path=program, args=["--disable-gpu", *ONE_RENDERER]
            )


@pytest.fixture(scope="session")
def built():
    """The folder of the run."""
    folder = ROOT / os.environ.get("VIZATTN_RUN", "runs/sample")
    if not (folder / "html" / "index.html").exists():
        pytest.skip(f"There is no built book in {folder}. Run make book, or set VIZATTN_RUN.")
    return folder


@pytest.fixture(scope="session")
def results(built):
    """results("size") is the run's results/size.csv."""
    return lambda name: pd.read_csv(built / "results" / f"{name}.csv")


@pytest.fixture(scope="session")
def read(built):
    """read("notebooks/size") is that page's HTML, for checks that need no script to have run."""
    return lambda name: BeautifulSoup(
        (built / f"html/{name}.html").read_text("utf-8"), "html.parser"
    )


@pytest.fixture(scope="session")
def offline(browser):
    """One window for all the tests, since opening one costs more than most pages do."""
    context = browser.new_context(offline=True, reduced_motion="reduce")
    context.set_default_timeout(60_000)
    context.new_page()  # or the window would close with each test's last tab
    return context


@pytest.fixture
def open_file(offline):
    """Opens a file with no network. A console error or a request for the network fails the test."""
    pages, problems = [], []

    def open_file(path, query="", width=1280, height=800, theme="light"):
        pages.append(page := offline.new_page())
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=theme)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("request", lambda to: to.url.startswith("http") and problems.append(to.url))
        page.goto(path.as_uri() + query)
        page.wait_for_function(ALL_DRAWN)
        return page

    yield open_file
    for page in pages:
        page.close()
    assert problems == []


@pytest.fixture
def visit(open_file, built):
    """visit("notebooks/size") is that page of the book, with its figures drawn."""
    return lambda name, *args, **view: open_file(built / "html" / f"{name}.html", *args, **view)


@pytest.fixture(scope="session")
def traces():
    """traces(locator) is the data of the first figure within it."""
    return lambda within: within.locator(".va-plot").first.evaluate("plot => plot.data")


@pytest.fixture(scope="session")
def download(downloads):
    """download(control) presses it from the keyboard, and returns the saved file."""

    def download(control):
        with control.page.expect_download() as saved:
            control.press("Enter")
        return Path(saved.value.path())

    def download_in_firefox(control):  # whose downloads Playwright does not see
        before = set(downloads.iterdir())
        control.press("Enter")
        for _ in range(60):
            time.sleep(1)
            new = set(downloads.iterdir()) - before
            if len(new) == 1 and (saved := new.pop()).stat().st_size:
                return saved
        pytest.fail("Nothing was saved.")

    return download_in_firefox if FIREFOX else download


@pytest.fixture(scope="session")
def click_point():
    """click_point(figure, x, y) clicks where the figure has drawn that point."""

    def click_point(figure, x, y):
        plot = figure.locator(".va-plot")
        left, top = plot.evaluate(
            """({_fullLayout: {xaxis, yaxis}}, [x, y]) =>
                [xaxis._offset + xaxis.d2p(x), yaxis._offset + yaxis.d2p(y)]""",
            [float(x), float(y)],
        )
        plot.hover(position={"x": left, "y": top})
        plot.locator(".hovertext").wait_for()
        plot.click(position={"x": left, "y": top})

    return click_point
