import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from vizattn_chapters.caption_maps import figures as report
from vizattn_chapters.caption_maps import nouns
from vizattn_chapters.caption_maps.maps import caption_map, weigh
from vizattn_chapters.caption_maps.settings import CaptionMapSettings
from vizattn_chapters.captioner.agreement import agreement, summarise
from vizattn_core import VizattnError


@pytest.fixture
def compare(coco, monkeypatch, run_cells):
    """The chapter's cells, with vectors in which "sunshine" is a poor match for "cat"."""
    pytest.importorskip("HanTa")
    known = {"person": [1, 0, 0, 0], "cat": [0, 1, 0, 0], "dog": [0, 0, 1, 0]}
    monkeypatch.setattr(
        nouns, "embed", lambda words, _: np.array([known.get(w, [0, 0.6, 0, 0.8]) for w in words])
    )
    return lambda **changes: run_cells("caption_maps", "results", **coco | changes)["results"]


def test_equation_one_by_hand(defined_in):
    masks = {"dog": np.array([[1, 1, 0, 0, 0]]), "ball": np.array([[0, 1, 0, 0, 0]])}
    masks["bench"] = np.array([[0, 0, 1, 1, 0]])
    rows = [(1, "dog", True), (1, "bench", False), (1, "ball", True)]
    rows += [(2, "cat", True), (2, "bench", True)]
    table = pd.DataFrame(rows, columns=["caption", "category", "matched"])
    weighed = weigh(table, masks, defined_in("caption_maps")["weight"])
    # dog 2/5 · 3/1; an unmatched noun; ball 1/5 · 3/3; no cat in the image; bench 2/5 · 2/2
    assert weighed["weight"].tolist() == pytest.approx([1.2, 0, 0.2, 0, 0.4])
    assert caption_map(weighed, masks)[0] == pytest.approx(np.array([1.2, 1.4, 0.4, 0.4, 0]) / 1.4)


def test_agreement_by_hand():
    scores = agreement(np.array([0, 1, 3]), np.array([2, 6, 0]))
    assert scores == pytest.approx({"cc": -0.5, "sim": 0.25, "spearman": -0.5})
    assert agreement(np.ones(2), np.array([0, 1])) == {"cc": 0, "sim": 0.5, "spearman": 0}


def test_leads_are_paired_t_intervals():
    a, b = np.random.default_rng(0).random((2, 9))
    scores = pd.DataFrame({"image_id": [*range(9)] * 2, "map": ["a"] * 9 + ["b"] * 9})
    scores[["cc", "sim", "spearman"]] = np.r_[a, b][:, None].repeat(3, 1)
    row = summarise(scores, "a").iloc[1]
    assert (row.lead_low, row.lead_high) == pytest.approx(
        stats.ttest_rel(a, b).confidence_interval()
    )


def test_tagger_tells_nouns_from_verbs(tmp_path, monkeypatch):
    pytest.importorskip("HanTa")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "morphmodel_en.pgz").write_text("a file that must not be opened")
    nouns._tagger.cache_clear()
    assert nouns.find_nouns("Two MEN ride horses past a girl’s dog.") == [
        "man",
        "horse",
        "girl",
        "dog",
    ]
    assert nouns.find_nouns(" ") == []


@pytest.mark.slow
def test_real_vectors_match_nouns_to_categories(tmp_path):
    pytest.importorskip("sentence_transformers")
    words, categories = ["man", "puppy", "sofa", "sunshine"], ["person", "dog", "couch", "kite"]
    found = nouns.nearest_categories(words, categories, CaptionMapSettings().vectors)
    assert found["category"].tolist()[:3] == categories[:3]
    assert found["similarity"].idxmin() == 3
    with pytest.raises(VizattnError, match="-p vectors FOLDER"):
        nouns.embed(words, str(tmp_path))


def test_from_files_to_scores(compare):
    results = compare()
    assert list(results.table) == ["image_id", "cc", "sim", "spearman"]
    assert results.table["image_id"].tolist() == [1, 2]
    counts = {"threshold": 0.6, "unmatched": 1, "absent": 1, "calibration_images": 4}
    assert counts.items() <= results.facts.items()
    first = results.parts["nouns"].query("image_id == 1")
    assert first["weight"].tolist() == pytest.approx([120 / 1200 * 3, 0, 60 / 1200])
    cc = results.parts["controls"].groupby("map")["cc"].mean()
    assert cc["caption"] > cc["objects"] > 0 > cc["other_caption"]
    assert results.originals[1]["captions"] == ["A dog runs in the sunshine near a person."]
    assert "runs" not in "".join(table.to_csv() for table in results.parts.values())
    assert "On 2 images" in report.finding(results)
    report.show_calibration(results)
    report.show_verdicts(results)


def test_the_scores_follow_an_edit_and_are_stored_without_one(compare, own_cache):
    usual = compare().table
    (stored,) = own_cache.glob("stored/*.safetensors")
    written = stored.stat().st_mtime_ns
    pd.testing.assert_frame_equal(compare().table, usual)
    assert list(own_cache.glob("stored/*.safetensors")) == [stored]
    assert stored.stat().st_mtime_ns == written

    edited = compare(edit=("return share * n / i", "return i"))
    assert edited.parts["nouns"].query("image_id == 1")["weight"].tolist() == [1, 0, 3]
    assert (edited.table["cc"] < usual["cc"]).all()


def test_a_map_that_a_reader_adds_is_scored_and_drawn(compare):
    results = compare(edit=('"centre": ', '"dogs": masks["dog"], "centre": '))
    assert results.parts["controls"].query("map == 'dogs'")["cc"].tolist() == pytest.approx([1, 1])
    assert "dogs" in report.score_figures(results)[0].data[0].y
    assert report.explorer(results).data["names"]["dogs"] == "dogs"


def test_compressed_masks_and_a_byte_order_mark_change_nothing(compare, coco):
    rle, clean = pytest.importorskip("pycocotools.mask"), compare().table
    content = json.loads(coco["coco_instances"].read_text())
    for note in content["annotations"][1::2]:
        packed = rle.frPyObjects(note["segmentation"], 30, 40)
        note["segmentation"]["counts"] = packed["counts"].decode()
    content["annotations"][0]["segmentation"].append([1, 1, 2, 2])  # a polygon with no area
    coco["coco_instances"].write_text(json.dumps(content), encoding="utf-8-sig")
    (coco["human_maps"] / "._COCO_train2014_000000000001.png").write_text("litter")
    pd.testing.assert_frame_equal(compare().table, clean)


def test_a_changed_map_is_scored_again(compare, coco):
    before, path = compare().table["cc"][0], min(coco["human_maps"].rglob("*.png"))
    Image.open(path).rotate(180).save(path)
    assert compare().table["cc"][0] < 0 < before


def test_an_unreadable_map_is_named_or_skipped(compare, coco):
    path = min(coco["human_maps"].rglob("*.png"))
    path.with_name("COCO_train2014_000000000005.png").write_bytes(b"")
    with pytest.raises(VizattnError, match=r"000005\.png is empty"):
        compare()
    assert compare(skip_unreadable=True).facts["unreadable"] == 1


def test_wrong_files_are_refused(compare, coco, tmp_path):
    with pytest.raises(VizattnError, match="not a COCO captions file"):
        compare(coco_captions=coco["coco_instances"])
    with pytest.raises(VizattnError, match="not a COCO instances file"):
        compare(coco_instances=coco["coco_captions"])
    (tmp_path / "cut.json").write_text(coco["coco_captions"].read_text()[:99])
    with pytest.raises(VizattnError, match="cut short"):
        compare(coco_captions=tmp_path / "cut.json")
    (tmp_path / "none").mkdir()
    with pytest.raises(VizattnError, match="maps for 0 of the annotated images"):
        compare(human_maps=tmp_path / "none")
    for colour, cause in [("red", "is this a photo"), ("black", "is blank")]:
        Image.new("RGB", (40, 30), colour).save(min(coco["human_maps"].rglob("*.png")))
        with pytest.raises(VizattnError, match=cause):
            compare()


def test_with_no_images_to_calibrate_on_a_threshold_is_needed(compare, coco):
    for image in range(5, 9):
        Image.linear_gradient("L").save(coco["human_maps"] / f"{image}.png")
    with pytest.raises(VizattnError, match="-p threshold"):
        compare()
    results = compare(threshold="0.7")
    assert len(results.table) == 6
    report.show_calibration(results)
