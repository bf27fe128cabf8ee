"""Training in the page, against the package on the same data."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from plotly.offline import get_plotlyjs

from vizattn_chapters.playground import reduced
from vizattn_chapters.playground.page import page_form
from vizattn_core import Study
from vizattn_core.chapter import Chapter
from vizattn_core.engine.activations import Activations
from vizattn_core.engine.attention import Channel
from vizattn_core.engine.fit import Job, fit
from vizattn_core.engine.model import AttentionNetwork
from vizattn_core.engine.recipe import Recipe
from vizattn_core.engine.tasks import Classify
from vizattn_core.engine.trials import EncodedTrials
from vizattn_core.report.sphinx.downloads import write_twin
from vizattn_core.storage import load_arrays

pytestmark = pytest.mark.book

PAGE_FILE = "playground_features.safetensors"
RECIPE = {"batch_size": 5, "learning_rate": 0.05, "max_epochs": 6}


@pytest.fixture
def finished(traces):
    """finished(page) waits for the result, and gives the figures' numbers."""

    def finished(page):
        page.get_by_text("Attention gains").wait_for()
        names = ("loss", "z", "difficulty", "size", "similarity")
        drawn = {name: traces(page.locator(f"[data-name=playground-{name}]")) for name in names}
        loss, val_loss = (curve["y"] for curve in drawn.pop("loss"))
        z = drawn.pop("z")[0]["y"][1::3]
        points = {name: [one["x"] + one["y"] for one in own[-2:]] for name, own in drawn.items()}
        return {"loss": loss, "val_loss": val_loss, "z": z, **points}

    return finished


def test_the_page_trains_what_the_package_does(visit, built, finished, download):
    page = visit("notebooks/playground", width=390, theme="dark")
    page.get_by_role("button", name="Train", exact=True).press("Enter")
    page.get_by_text("Name at least one category").wait_for()
    page.get_by_label("Or take a branch").select_option("feline (5)")
    for name in ("cougar", "lion"):
        page.get_by_label(f"Remove {name}").press("Enter")
    page.get_by_label("Add a category").press_sequentially("GOLDFISH")
    page.keyboard.press("Enter")
    with page.expect_worker():  # the page's own thread stays free
        page.get_by_role("button", name="Train", exact=True).press("Enter")
    shown = finished(page)

    # Four categories fit in one batch, so the order of their images does not matter.
    study = Study()
    chosen = study.category_set(["tabby", "Persian cat", "Egyptian cat", "goldfish"])
    (network,) = study.train([chosen])
    row = study.table([network]).iloc[0]
    for name in ("loss", "val_loss", "z"):
        assert shown[name] == pytest.approx(getattr(network, name), abs=2e-3), name
    members, inside = np.array(chosen.members), np.isin(study.test_labels, chosen.members)
    restricted = members[study.baseline_logits[inside][:, members].argmax(1)]
    restriction = (restricted == study.test_labels[inside]).mean()
    for name in ("difficulty", "size", "similarity"):
        expected = [[row[name], restriction - row.base_in], [row[name], row.delta_in]]
        assert np.array(shown[name]) == pytest.approx(np.array(expected), abs=1e-5)
    table = pd.read_csv(download(page.get_by_label("Download playground.csv")), index_col=0)
    expected = [row.base_in, row.base_out, row.attn_in, row.attn_out, restriction, 0]
    assert table.to_numpy().ravel() == pytest.approx(expected, abs=3e-4)
    assert page.get_by_text("22,000 of the run's 22,000 images").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.reload()
    assert finished(page) == shown
    page.get_by_label("Remove tabby").press("Enter")  # the result was another set's
    assert page.locator("[data-name=playground]").count() == 0

    pages = (built / "html").glob("notebooks/*.html")
    assert [one.stem for one in pages if PAGE_FILE in one.read_text("utf-8")] == ["playground"]
    assert (built / "html" / "notebooks" / f"{PAGE_FILE}.js").stat().st_size < 10_000_000


def test_the_buttons_forgive_a_double_press_a_stop_and_a_failed_download(visit, traces):
    page = visit("notebooks/playground", "?rate=0.0003")
    train, stop = (page.get_by_role("button", name=one, exact=True) for one in ("Train", "Stop"))
    page.evaluate(
        """() => {
            window.isDown = true;
            const append = document.head.append.bind(document.head);
            document.head.append = (one) => (isDown ? setTimeout(one.onerror) : append(one));
        }"""
    )
    page.get_by_label("Add a category").fill("GOLDFISH")
    page.keyboard.press("Enter")
    page.get_by_label("Or take a branch").select_option("feline (5)")
    assert "Your set (6)" in page.locator(".va-chosen").inner_text()
    train.click()
    page.get_by_text("Press Train to try again").wait_for()

    page.evaluate("window.isDown = false")
    page.get_by_role("button", name="Select all").click()
    train.dblclick()
    page.get_by_text("Training: epoch").wait_for()
    stop.click()
    epochs = int(page.get_by_text("Stopped after").inner_text().split()[2])
    assert len(traces(page.locator("[data-name=playground-loss]"))[0]["y"]) == epochs > 0


def pages_order(seed):
    """Stands in for NumPy's generator, and shuffles as trainer.js does."""
    state = seed + 1

    def permutation(count):
        nonlocal state
        return np.argsort([state := state * 48271 % 2147483647 for _ in range(count)])

    return SimpleNamespace(permutation=permutation)


@pytest.fixture
def own_form(make_study, make_photos, tmp_path, monkeypatch):
    """own_form(**settings) is a study of the user's own categories, and its page's HTML."""
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "cache"))
    photos = make_photos(tmp_path / "own", ["<b>a", "b, c", "d&e"], train=14, test=6)

    def own_form(**settings):
        study = make_study(data=photos, attention="channel").with_settings(**settings)
        return study, page_form(study, [], Chapter("playground", {"out": tmp_path}))

    return own_form


def test_reduced_data_in_small_batches(own_form, open_file, finished, tmp_path, monkeypatch):
    study, _ = own_form()
    channels = study.observer().head.last.in_features
    fixed = 4 * (3 * channels + 3 + 16 * channels)
    monkeypatch.setattr(reduced, "MAX_BYTES", fixed + 3 * 12 * (channels // 2 + 5))
    study, form = own_form(**RECIPE)
    write_twin(tmp_path / "results" / PAGE_FILE, tmp_path)
    path = tmp_path / "page.html"
    path.write_text(f"<script>{get_plotlyjs()}</script>{form}", "utf-8-sig")
    page = open_file(path, "?category=<b>a&category=d%26e&trained=yes")
    shown = finished(page)
    assert page.locator(".va-chosen button").all_inner_texts() == [
        "× <b>a",
        "× d&e",
        "Clear",
        "Select all",
    ]
    assert "36 of the run's 60 images" in page.locator(".va-widget").inner_text()

    arrays = load_arrays(tmp_path / "results" / PAGE_FILE, "page").arrays
    codes, labels = (
        np.concatenate([arrays[f"train_{part}"], arrays[f"validation_{part}"]])
        for part in ("codes", "labels")
    )
    codes = np.stack([codes >> 4, codes & 15], -1).reshape(len(codes), -1)
    h = arrays["levels"][np.arange(channels), codes]
    seen = study.photo_trials().query("split != 'test'")
    real = study.observer().activations(seen, None, pooled=True).reshape(-1, channels)
    # Each image is one of the study's own, to within half of the widest step.
    assert (abs(h[:, None] - real) <= real.max(0) / 14).all(-1).any(-1).all()

    rows = np.flatnonzero(labels != 1)
    monkeypatch.setattr(np.random, "default_rng", pages_order)
    trials = EncodedTrials(
        Activations(lambda some: h[some, None], len(h)),
        np.arange(len(h)),
        {"target": labels.astype(int)},
    )
    network = AttentionNetwork([Channel((1, channels))], study.observer().head)
    parts = trials.only(rows[rows < 18]), trials.only(rows[rows >= 18])
    recipe = Recipe(**RECIPE, patience=study.settings.patience)
    trained = fit(Job(network, Classify(), *parts, recipe))
    assert np.ptp(trained.z) > 0.1
    for name in ("loss", "val_loss", "z"):
        assert shown[name] == pytest.approx(getattr(trained, name), abs=2e-3), name


class Shift(torch.nn.Module):
    """A user's own mechanism, which leaves the setting `attention` as it was."""

    def __init__(self, shape):
        super().__init__()
        self.shift = torch.nn.Parameter(torch.zeros(shape[-1]))

    def forward(self, h):
        return h + self.shift


@pytest.mark.parametrize(
    ("settings", "limits", "reason"),
    [
        ({"attention": "element"}, {}, "not one weight a channel"),
        ({"attention": Shift}, {}, "not one weight a channel"),
        ({"layer": "layer3"}, {}, "more than an average"),
        ({}, {"MAX_WEIGHTS": 10}, "head is too large"),
        ({}, {"MAX_BYTES": 100}, "features are too large"),
    ],
)
def test_a_run_that_the_page_cannot_train_says_why(
    settings, limits, reason, own_form, tmp_path, monkeypatch
):
    for name, value in limits.items():
        monkeypatch.setattr(reduced, name, value)
    _, form = own_form(**settings)
    assert reason in form and "JupyterLab" in form and "<script" not in form
    assert not (tmp_path / "results" / PAGE_FILE).exists()


def test_only_a_whole_name_is_added_and_branches_add_up(visit):
    page = visit("notebooks/playground")
    box, chosen = page.get_by_label("Add a category"), page.get_by_role("group", name="Your set")
    for _ in range(2):
        box.fill("bee")
        box.press("Enter")
    assert "(1)" in chosen.inner_text() and "beer" not in chosen.inner_text()
    for branch in ("feline (5)", "canine (6)"):
        page.get_by_label("Or take a branch").select_option(branch)
    box.fill("gold")
    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_text("No category is named “gold”").wait_for()
    box.fill("Goldfish")
    page.get_by_role("button", name="Train", exact=True).click()
    assert "Your set (13)" in chosen.inner_text()
