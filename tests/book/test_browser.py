"""The category-set browser's controls, against the results tables."""

import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

from vizattn_chapters.browser.widget import SetBrowser
from vizattn_chapters.controls.rivals import CONTROLS
from vizattn_chapters.shared.recorded import Results
from vizattn_core.data.wordnet import category_name

pytestmark = pytest.mark.book


def panel(page, role="set"):
    return page.locator(f"[data-panel={role}]")


def listed(page):
    return page.get_by_label("Set", exact=True).locator("option").all_inner_texts()


def test_filters_narrow_the_list(visit, results):
    page, sets = visit("notebooks/browser"), results("browser")
    assert listed(page) == list(sets["set"])
    page.get_by_label("Family").select_option("size")
    assert listed(page) == list(results("size")["set"])

    page.get_by_label("Family").select_option("all")
    name = category_name(results("size").categories[0].split()[0])
    page.get_by_label("Search by category").fill(name.upper())
    members = results("browser_members")
    holding = members[members.name.str.contains(name, case=False, regex=False)]
    assert listed(page) == list(holding["set"].unique())
    assert name.lower() in panel(page).locator("mark").first.inner_text().lower()

    page.get_by_label("Search by category").fill("no such thing")
    assert "No set" in page.locator(".va-widget").get_by_role("status").inner_text()


def test_a_click_opens_a_set(visit, results, click_point, traces, download):
    page, sets = visit("notebooks/browser"), results("browser")
    row = sets.loc[sets.delta_in.idxmax()]
    click_point(page.locator(".va-figure[data-name=sets]"), row.difficulty, row.delta_in)
    assert panel(page).locator("h3").inner_text() == row["set"]
    assert f"{row.base_in:.3f} → {row.attn_in:.3f}" in panel(page).locator("dl").inner_text()

    shown = pd.read_csv(download(panel(page).get_by_label("Download set-members.csv")))
    assert sorted(shown.Member) == sorted(map(category_name, row.categories.split()))
    assert shown.After.mean() == pytest.approx(row.attn_in, abs=1e-3)
    assert shown.Before.mean() == pytest.approx(row.base_in, abs=1e-3)
    assert len(traces(page.locator("[data-name=set-loss]"))[1]["y"]) == row.epochs


def test_controls_are_those_of_the_controls_chapter(visit, results, traces):
    row, tuned = results("browser").iloc[-1], results("controls").iloc[-1]
    same = [name for name in CONTROLS if "everything" not in name]  # whose rate only one tunes
    assert list(row[same]) == pytest.approx(list(tuned[same]))
    page = visit("notebooks/browser", f"?set={row['set']}")
    (bars,) = traces(page.locator("[data-name=set-accuracy]"))
    assert [label.replace("<br>", " ") for label in bars["y"]] == list(CONTROLS.values())
    assert bars["x"] == pytest.approx(list(row[list(CONTROLS)]), abs=1e-4)


def test_the_recorded_vgg16_networks_open_too(visit, traces):
    page, sets = visit("notebooks/browser"), Results.read("vgg16").table
    page.get_by_label("Model").select_option(index=1)
    assert listed(page) == [f"VGG16 {name}" for name in sets["set"]]
    row = sets.iloc[0]
    assert f"{row.base_in:.3f} → {row.attn_in:.3f}" in panel(page).locator("dl").inner_text()
    members = panel(page).locator("tbody tr td:first-child").all_inner_texts()
    assert sorted(members) == sorted(map(category_name, row.categories.split()))
    assert len(traces(page.locator("[data-name=set-z-by-position]"))[0]["z"]) == 7


def test_own_categories_with_photos_and_positions(
    make_study, make_photos, open_file, traces, tmp_path, monkeypatch
):
    monkeypatch.setenv("VIZATTN_CACHE", str(tmp_path / "cache"))
    names = ["<img src=x>", "=1+1", "my cat", *"abcde"]
    photos = make_photos(tmp_path / "own", names)
    study = make_study(data=photos, attention="element", learning_rate=0.3, max_epochs=10)
    sets = [study.category_set(names[:1], "</script>one"), study.category_set(names, "all")]
    networks = study.train(sets)
    assert (
        "data:image"
        not in SetBrowser(study, networks, study.table(networks).assign(family="own"))
        .widget()
        .static_html()
    )

    widget = SetBrowser(
        study.with_settings(photos=True), networks, study.table(networks).assign(family="own")
    ).widget()
    path = tmp_path / "page.html"
    path.write_text(f"<script>{get_plotlyjs()}</script>{widget.static_html()}", "utf-8-sig")
    page = open_file(path, "?compare=all")
    assert page.locator("h3").all_inner_texts() == ["</script>one", "all"]
    assert panel(page).locator("td").first.inner_text() == names[0]
    assert "Similarity\n–" in panel(page).locator("dl").inner_text()
    assert "Out-of-set\n–" in panel(page, "compare").locator("dl").inner_text()

    z = networks[0].z
    (heat,) = traces(page.locator("[data-name=set-z-by-position]"))
    assert heat["z"] == pytest.approx(z.mean(-1), abs=1e-3)
    (dots,) = traces(page.locator("[data-name=set-z-by-channel]"))
    assert dots["y"] == pytest.approx(z.mean((0, 1)), abs=float(z.max()) / 255)

    right = study.test_labels == study.baseline_predictions
    broken = (right & (networks[0].predictions != study.test_labels)).sum()
    shown = panel(page).locator("[data-kind=broke] img")
    assert shown.count() == min(broken, 3) > 0
    assert shown.first.evaluate("photo => photo.naturalWidth") == 64


def test_vgg16s_chapter_leads_to_its_own_networks_and_a_set_follows_its_model(visit):
    page = visit("notebooks/vgg16")
    page.set_viewport_size({"width": 390, "height": 800})
    with page.expect_navigation():
        page.get_by_role("link", name="the set browser").press("Enter")
    title = page.locator(".va-panel h3").first
    assert title.inner_text().startswith("VGG16 ")
    members = page.locator(".va-panel .va-scroll").first
    assert members.evaluate("box => box.scrollWidth - box.clientWidth") <= 1
    page.get_by_label("Search by category").fill("no such thing")
    page.get_by_label("Model").select_option("This run")
    assert not title.inner_text().startswith("VGG16 ")
