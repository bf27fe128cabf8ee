"""Trial lists as people save them."""

import numpy as np
import pandas as pd
import pytest
import torch
from openpyxl import Workbook
from PIL import Image

from vizattn_core import Attention, Classify, Observer, Trials, VizattnError
from vizattn_core.data.extract import Extractor
from vizattn_core.tables import to_csv

CLEAN = """file,target,present,split,cue_gain,id,note
in/a.png,tabby,1,train,0.5,007,NA
in/b.png,tabby,0,val,1.25,010,None
in/c.png,missile,1,test,-2,3,=1+1
"""
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
    "tabs": CLEAN.replace(",", "\t"),
    "blank rows and a title": "Study 1, pilot,,\n\n" + CLEAN.replace("\n", "\n,,,,,,\n"),
    "trailing cells": CLEAN.replace("\n", ",,\n"),
    "case and spaces": CLEAN.replace("file,target", " File , TARGET")
    .replace("cue_gain", "Cue_Gain")
    .replace("train", " Train "),
    "validation": CLEAN.replace("val", "Validation"),
    "backslashes": CLEAN.replace("/", "\\"),
    "true and false": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",FALSE,"),
    "yes and no": CLEAN.replace(",1,", ",yes,").replace(",0,", ",No,"),
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    for grey, name in enumerate("abcd"):
        Image.new("L", (8, 8), 60 * grey).save(tmp_path / f"in/{name}.png")

    def read(text, **options):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return Trials.read(tmp_path / "list.csv", **options)

    return read


@pytest.fixture
def no_long_work(monkeypatch):
    monkeypatch.delattr(Extractor, "write")


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_list_is_the_clean_one(read, form):
    pd.testing.assert_frame_equal(read(SAVED[form]).table, read(CLEAN).table)


def test_carried_text_is_unchanged_and_exports_as_text(read, tmp_path):
    trials = read(CLEAN.replace("note", "my note"))
    table = trials.table
    assert list(table.id) == ["007", "010", "3"] and list(table["my note"]) == [
        "NA",
        "None",
        "=1+1",
    ]
    assert list(table.cue_gain) == [0.5, 1.25, -2] and list(table.present) == [True, False, True]
    file = trials.export(tmp_path / "out")
    assert file.name == "trials.xlsx" and pd.read_excel(file).my_note[2] == "=1+1"
    pd.testing.assert_frame_equal(Trials.read(file).table, table)
    with pytest.raises(VizattnError, match="not empty"):
        trials.export(tmp_path)


@pytest.mark.parametrize(
    "columns", [{"image": "file", "corrAns": "target"}, {"file": "image", "target": "corrAns"}]
)
def test_own_names_are_mapped_by_one_argument(read, columns):
    theirs = CLEAN.replace("file,target", "image,corrAns")
    pd.testing.assert_frame_equal(read(theirs, columns=columns).table, read(CLEAN).table)
    with pytest.raises(VizattnError, match="image, corrAns, present"):
        read(theirs)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("in/b", "in/x", "missing file in 1 row: 'in/x.png' in row 3"),
        ("val", "dev", "split is unknown in 1 row: 'dev' in row 3"),
        ("1.25", "", "cue_gain is empty in 1 row"),
        ("1.25", "NA", "cue_gain is empty in 1 row"),
        ("1.25", "#DIV/0!", "cue_gain is not a number in 1 row: '#DIV/0!' in row 3"),
        ("1.25", "inf", "cue_gain is not a number in 1 row"),
        (",0,", ",2,", "present is neither"),
        ("1.25", "1,25", "Row 3 .* more cells"),
        ("id,", "Target,", "two columns target"),
    ],
)
def test_a_wrong_list_is_refused_by_row(read, old, new, message):
    with pytest.raises(VizattnError, match=message):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize("verb", ["fit", "run"])
def test_a_misspelt_target_is_refused_before_any_long_work(settings, trials, no_long_work, verb):
    slip = trials.assign(target=["taby", *trials.table.target[1:]])
    with pytest.raises(VizattnError, match=r"'taby' in row 2.*'tabby'"):
        getattr(Observer(settings), verb)(slip)


def test_an_unknown_group_is_refused(settings, trials, no_long_work):
    with pytest.raises(VizattnError, match="'espresso' is no group"):
        Observer(settings, task=Classify({"cat": ["tabby"], "rocket": ["missile"]})).run(trials)


def test_a_display_on_both_sides_is_counted(read):
    with pytest.warns(UserWarning, match="training and test trials: 1"):
        read(CLEAN.replace("in/c", "./in/a"))


def test_the_users_own_answer_is_kept(settings, trials):
    with pytest.warns(UserWarning, match="answer is now your_answer"):
        result = Observer(settings).run(trials.assign(answer="left"))
    assert set(result.your_answer) == {"left"} and "left" not in set(result.answer)


class ByWord(Attention):
    def __init__(self, shape):
        super().__init__()
        self.gains = torch.nn.Parameter(torch.tensor([1.0, 2.0, 3.0]))

    def forward(self, h, cue):
        return h * self.gains[cue["Word"]][:, None, None, None]


def test_text_cues_keep_the_indices_of_the_fit(settings, trials):
    cued = trials.assign(cue_word=["soft", "loud", "mid"] * 12)
    observer = Observer(settings.changed(learning_rate=1e-9), ByWord).fit(cued)
    soft = cued.query("cue_word == 'soft'")
    plain = Observer(settings).activations(soft)
    np.testing.assert_allclose(observer.activations(soft), 3 * plain, rtol=1e-5)
    with pytest.raises(VizattnError, match="never saw the cue_word in 12 rows: 'new'"):
        observer.run(cued.assign(cue_word="new"))


def test_validation_is_drawn_by_display(settings, trials):
    from vizattn_core.observer.encoding import validating

    twice = Trials.concat([trials, trials]).assign(split="train")
    held = validating(twice, 0.25)
    assert held.sum() == 18 and np.array_equal(held[:36], held[36:])
    assert twice.table[held].target.value_counts().tolist() == [6, 6, 6]


def numbers(read, delimiter, *cells, name="cue_soa"):
    rows = [f"in/{file}.png{delimiter}{cell}" for file, cell in zip("abcd", cells, strict=False)]
    return read("\n".join([f"file{delimiter}{name}", *rows])).table[name].tolist()


@pytest.mark.parametrize("name", ["cue_soa", "soa"])
def test_a_number_is_what_its_column_implies_or_is_refused(read, name):
    assert numbers(read, ";", "0,5", "1.250,5", name=name) == [0.5, 1250.5]
    assert numbers(read, "\t", "0.5", "1,000", "−2", name=name) == [0.5, 1000, -2]
    assert numbers(read, ";", "0,5", "1,250", "2 000", name=name) == [0.5, 1.25, 2000]
    assert numbers(read, ",", "500", "1.250", name=name) == [500, 1.25]
    for delimiter, cell in [("\t", "1,000"), (";", "1.000"), (",", '"1,000"')]:
        with pytest.raises(VizattnError, match="soa can be read as thousands or as decimals"):
            numbers(read, delimiter, "500", cell, name=name)


def test_other_columns_show_the_decimal_mark(read):
    assert read('file,gain,cue_soa\nin/a.png,0.5,"1,250"').table.cue_soa[0] == 1250
    assert read("file;gain;cue_soa\nin/a.png;0,5;1,250").table.cue_soa[0] == 1.25
    with pytest.raises(VizattnError, match="thousands or as decimals"):
        read('file,gain,cue_soa\nin/a.png,"1.000,5",1.250')


def test_two_values_in_a_cell_are_carried_as_text_and_refused_as_a_cue(read):
    assert numbers(read, ",", '"1,2"', '"3,4"', name="keys") == ["1,2", "3,4"]
    with pytest.raises(VizattnError, match="cue_soa is not a plain number"):
        numbers(read, ",", '"1,2"', '"3,4"')


def test_an_open_quote_swallows_no_trials(read):
    with pytest.raises(VizattnError, match=r"Row 2 .* never closed"):
        read(CLEAN.replace(",NA", ',"NA'))


def test_a_file_in_another_letter_case_is_named(read, tmp_path):
    if (tmp_path / "IN").exists():
        pytest.skip("This disk ignores letter case.")
    with pytest.raises(VizattnError, match=r"There is .*in/b\.png"):
        read(CLEAN.replace("in/b.png", "In/B.PNG"))


def test_a_workbook_is_read_as_the_csv_is(read, tmp_path):
    clean, book, file = read(CLEAN.replace("=1+1", "x")).table, Workbook(), tmp_path / "list.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("trials")
    for row in [["Pilot"], list(clean), *clean.to_numpy().tolist()]:
        sheet.append(row)
    sheet["F3"], sheet["F3"].number_format = 7, "000"
    sheet["C40"].number_format = "0.00"
    sheet.merge_cells("B3:B4")
    book.save(file)
    pd.testing.assert_frame_equal(Trials.read(file).table, clean)

    sheet["G3"] = "=1+1"
    book.save(file)
    with pytest.raises(VizattnError, match="formula in G3"):
        Trials.read(file)
    book.copy_worksheet(sheet)
    book.save(file)
    with pytest.raises(VizattnError, match="on the sheets trials, trials Copy"):
        Trials.read(file)


def test_cells_and_headers_of_results_stay_text():
    assert to_csv(pd.DataFrame({"=1+1": ["@a"], "n": [-1]})) == "'=1+1,n\n'@a,-1\n"


def test_a_white_shape_is_refused_beside_black_ones_and_white_in_a_cut_out_is_not():
    image = Image.new("RGBA", (64, 64))
    image.paste("black", (0, 0, 30, 30))
    image.paste("white", (20, 0, 40, 30))
    image.putpixel((60, 60), (255, 255, 255, 255))
    assert Trials({"file": ["a"]}, images={"a": image}).image(0).getpixel((0, 0)) == (0, 0, 0)
    image.paste("white", (10, 40, 13, 60))
    with pytest.raises(VizattnError, match="white shape on a transparent background"):
        Trials({"file": ["a"]}, images={"a": image})
