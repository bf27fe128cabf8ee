"""The playground and the live widgets, in a real JupyterLab on the sample profile."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from vizattn_core.experiments.cueing import example_list
from vizattn_core.study import Study

pytestmark = pytest.mark.book

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
PATIENCE = 120_000  # ms; a cold cache trains the whole study first


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    """lab("playground") is that notebook in JupyterLab, after Run All Cells."""
    folder = tmp_path_factory.mktemp("lab")
    private = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    environment = os.environ | {name: str(folder / name) for name in private}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--ServerApp.log_level=ERROR",
        "--LanguageServerManager.autodetect=False",  # its search starts Node several times
    ]
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", *options, *offline]
    server = subprocess.Popen(command, cwd=folder, env=environment)
    # Tall, since JupyterLab draws only the cells in view.
    context = browser.new_context(viewport={"width": 1280, "height": 4000})

    def run_all(name):
        if not (folder / f"{name}.ipynb").exists():
            shutil.copy(NOTEBOOKS / f"{name}.ipynb", folder)
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.goto(f"{info['url']}doc/tree/{name}.ipynb?token={info['token']}")
        # The toolbar says "idle" before there is a kernel, when Run All would do nothing.
        page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu [data-command='runmenu:run-all']").click(timeout=20_000)
        return page

    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not list(folder.glob("*/jpserver-*-open.html")):  # written after the .json
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        info = json.loads(next(folder.glob("*/jpserver-*.json")).read_bytes())
        run_all.folder = folder
        yield run_all
    finally:
        context.close()
        server.terminate()
        server.wait()


def test_playground_trains_what_was_picked(lab):
    page = lab("playground")
    train = page.get_by_role("button", name="Train", exact=True)
    train.click()
    page.get_by_text("Name at least one category").wait_for()

    page.get_by_label("Add category").press_sequentially("beer BOTTLE", delay=30)  # and not "bee"
    page.keyboard.press("Enter")
    page.locator(".jupyter-widget-tag", has_text="beer bottle").wait_for()
    page.get_by_label("Or a branch").select_option("feline (5)")
    page.locator(".jupyter-widget-tag", has_text="tabby").wait_for()
    page.get_by_label("Epoch cap").fill("7")
    page.keyboard.press("Tab")
    train.dblclick()
    status = page.get_by_text("yours-1: in-set accuracy").inner_text()

    study = Study().with_settings(max_epochs=7)
    names = ["tabby", "Persian cat", "Egyptian cat", "cougar", "lion", "beer bottle"]
    (network,) = study.train([study.category_set(names)])
    row = study.table([network]).iloc[0]
    assert f"{row.base_in:.3f} → {row.attn_in:.3f}" in status
    plot = "document.querySelector('[data-widget={}] .va-plot').data"
    page.wait_for_function(f"{plot.format('placement')}?.at(-1).y.length == 1")
    assert page.evaluate(plot.format("placement"))[-1]["y"] == pytest.approx([row.delta_in])
    assert page.evaluate(plot.format("loss"))[1]["y"] == pytest.approx(list(network.val_loss))
    page.get_by_role("button", name="Clear", exact=True).click()
    page.locator(".jupyter-widget-tag", has_text="tabby").wait_for(state="detached")
    assert page.get_by_text("yours-2").count() == 0


@pytest.mark.parametrize(
    ("notebook", "control", "shown"),
    [("browser", "Set", ".va-panel h3"), ("tsne", "Light up a set", "[role=status]")],
)
def test_widget_is_live(notebook, control, shown, lab):
    widget = lab(notebook).locator(".lm-Widget .va-widget:has(.main-svg)")
    widget.get_by_label(control, exact=True).select_option("size-03")
    assert "size-03" in widget.locator(shown).first.inner_text()
    menu = widget.get_by_label(control, exact=True)
    menu.press("ArrowDown")
    assert menu.input_value() == "size-04" and menu.evaluate("one => one == document.activeElement")
    assert "{cite" not in widget.page.locator(".jp-Notebook").inner_text()
    # The form for the book would have its data beside it.
    assert widget.locator("xpath=..").locator("script").count() == 0


def test_a_blank_books_second_chapter_keeps_its_own_results(lab):
    book = lab.folder / "mine"
    shutil.copytree(NOTEBOOKS.parent / "vizattn_core/cli/blank", book)
    shutil.copy(NOTEBOOKS.parent / "_config.yml", book)
    example_list(book / "my trials")
    text = (book / "notebooks/study.ipynb").read_text("utf-8")
    text = text.replace("trials = None", "trials = 'my trials/trials.csv'")
    (book / "notebooks/second.ipynb").write_text(
        text.replace("by = None", "by = 'target'"), "utf-8"
    )
    lab("mine/notebooks/second").get_by_text("The software was vizattn").wait_for()
    assert "target" in pd.read_csv(book / "results/second_accuracy.csv")
    assert not list(book.glob("results/study*"))
