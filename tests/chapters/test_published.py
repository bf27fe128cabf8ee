import numpy as np
import pandas as pd
import pytest

from vizattn_chapters.shared import published
from vizattn_core import VizattnError, regress
from vizattn_core.report import plots

CLEAN = (
    "set,family,repeat,label,size,similarity,base_in,base_out,attn_in,attn_out,epochs,wnids\n"
    "s0,size,0,,2,,0.5,0.6,0.9,0.2,7,n02123045 n02123159\n"
)


def load(folder, text):
    (folder / "networks.csv").write_bytes(text.encode())
    return published.load_published(folder)


def test_adjacent_share():
    assert published.adjacent_share([3, 4, 9, 11]) == 0.5


def test_recorded_cluster_is_the_captions_three_runs():
    cluster = published.odd_cluster()
    assert cluster[["first", "last"]].to_numpy().tolist() == [[389, 395], [417, 423], [451, 457]]
    pd.testing.assert_frame_equal(cluster, published.recorded("odd_cluster"))


def test_recorded_shares_come_from_the_authors_table(thesis_results):
    listed = published.load_published(thesis_results).query("categories != ''")
    shares = published.index_neighbours(listed).set_index("set")
    recorded = published.recorded("index_neighbours").set_index("set").loc[shares.index]
    assert len(shares) == 3
    pd.testing.assert_frame_equal(shares, recorded, atol=1e-6)


@pytest.mark.parametrize("name", published.PROPERTIES)
def test_printed_line_and_span_fit_the_authors_table(name, thesis_results):
    table = published.load_published(thesis_results).query("family == @name")
    x = np.log2(table[name]) if name == "size" else table[name]
    fit, printed = regress(x, table.delta_in), published.TABLE_3.loc[name]
    intercept, slope, span = plots.PRINTED[name]
    assert (intercept, slope) == (printed.intercept, printed.slope)
    assert [getattr(fit, key) for key in printed.index] == pytest.approx(list(printed), abs=0.015)
    assert (table[name].min(), table[name].max()) == pytest.approx(span, abs=0.005)


def test_a_spreadsheets_copy_reads_the_same(tmp_path):
    clean = load(tmp_path, CLEAN)
    assert clean.delta_in[0] == pytest.approx(0.4)
    saved = "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n") + ";;;\r\n"
    pd.testing.assert_frame_equal(load(tmp_path, saved), clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "networks.csv"),
        (CLEAN.replace("wnids", "ids"), "wnids"),
        (CLEAN.replace("0.9", "high"), "high"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, cause):
    with pytest.raises(VizattnError, match=cause):
        load(tmp_path, text)


def test_a_wrong_folder_is_refused(tmp_path):
    with pytest.raises(VizattnError, match=r"networks\.csv"):
        published.load_published(tmp_path)
