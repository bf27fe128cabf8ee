import math
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from vizattn_chapters.boosted.uncertainty import intervals, leads
from vizattn_chapters.captioner.settings import Recipe, SweepSettings
from vizattn_core import VizattnError

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
WITHOUT_THE_EXTRA = """
import json, sys
sys.modules.update(dict.fromkeys(
    ["torch", "timm", "HanTa", "pycocotools", "pycocoevalcap", "sentence_transformers"]
))
for path in sys.argv[1:]:
    cells = json.load(open(path, encoding="utf-8"))["cells"]
    exec("\\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code"), {})
"""


@pytest.fixture
def shown(run_cells):
    return lambda chapter, **given: run_cells(chapter, until="results", **given)["results"]


def test_notebooks_write_the_recorded_tables_without_data_torch_or_the_extra(tmp_path):
    paths = [NOTEBOOKS / f"{name}.ipynb" for name in ("caption_maps", "boosted")]
    subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA, *paths], cwd=tmp_path, check=True)
    for name in ("caption_maps", "boosted"):
        recorded = NOTEBOOKS / "vizattn_chapters" / name / "recorded" / f"{name}.csv"
        assert (tmp_path / "results" / recorded.name).read_text() == recorded.read_text()


def test_the_recorded_sweep_is_the_default_one(shown):
    results = shown("boosted")
    runs = results.table["epsilon"].fillna(0).value_counts()
    assert set(runs.index) == {0, *SweepSettings().epsilons} and runs[0] == runs[math.e] == 3
    assert Recipe().model_dump().items() <= results.settings.model_dump().items()
    assert (results.parts["training"].epochs < results.settings.epochs).all()


def test_the_recorded_intervals_follow_from_the_recorded_scores(shown):
    results = shown("boosted")
    runs, images = results.table, results.parts["images"]
    means = images.groupby(["epsilon", "seed"], dropna=False)["cider"].mean()
    assert means.tolist() == pytest.approx(runs["cider"].tolist(), abs=1e-5)
    for compute in (intervals, leads):
        recorded = results.parts[compute.__name__].query("metric == 'cider'")
        again = compute(runs, images, ["cider"])
        pd.testing.assert_frame_equal(again, recorded.reset_index(drop=True))


def test_recorded_results_hold_none_of_the_data(shown):
    results = shown("caption_maps")
    assert list(results.parts["pictures"]) == ["image_id", "caption", "mentioned", "objects"]
    assert not results.originals and not shown("boosted").originals


def test_settings_never_pass_for_having_changed_recorded_results(shown):
    with pytest.raises(VizattnError, match="give caption_data and saliency_data"):
        shown("boosted", caption_data="flickr8k")
    with pytest.raises(VizattnError, match="threshold alone"):
        shown("caption_maps", threshold=0.2)
    assert shown("boosted", seed=1).ignored == ["seed"]
