"""Participants' data files, in the forms that PsychoPy and jsPsych write."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from vizattn_core import Trials, VizattnError, measures, read_answers

KEYS = {"f": True, "j": False}
PSYCHOPY = """\ufeffimage,block,key_resp.keys,key_resp.rt,intro.keys,participant,trials.thisN,
,,,,space,007,,
pics\\b.png,practice,j,0.9,,007,0,
pics\\a.png,main,f,0.512,,007,1,
pics\\b.png,main,None,,,007,2,
pics\\c d.png,main,['j'],[0.7],,007,3,
pics\\a.png,main,J,0.4,,007,4,
"""
JSPSYCH = """"rt","stimulus","response","trial_type","trial_index","time_elapsed","block"
"2100","<p>Press ""f"" for yes,
or j.</p><img src='pics/a.png'>"," ","html-keyboard-response","0","2100",""
"900","https://example.org/run/pics/b.png","j","image-keyboard-response","1","3000","practice"
"null","+","null","html-keyboard-response","2","3500",""
"512","https://example.org/run/pics/a.png?v=2","f","image-keyboard-response","3","4000","main"
"null","https://example.org/run/pics/b.png","null","image-keyboard-response","4","6000","main"
"700","https://example.org/run/pics/c%20d.png","j","image-keyboard-response","5","7000","main"
"400","a.png","j","image-keyboard-response","6","8000","main"
"""
SPREADSHEET = PSYCHOPY.replace(",", ";").replace("0.", "0,").replace("\n", "\r\n")


def listed(**columns):
    table = pd.DataFrame({"file": ["pics/a.png", "pics/b.png", "pics/c d.png"], **columns})
    images = {name: Image.new("RGB", (8, 8), (n, 0, 0)) for n, name in enumerate(table.file)}
    return Trials(table, images=images)


@pytest.fixture
def search():
    return listed(target="bar", present=[1, 0, 0], items=[2, 4, 9])


@pytest.fixture
def saved(tmp_path):
    def save(text, name="007.csv"):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / name).write_bytes(text.encode())
        return tmp_path / "data"

    return save


@pytest.mark.parametrize("practice", [1, "block == 'practice'"])
@pytest.mark.parametrize("text", [PSYCHOPY, JSPSYCH, SPREADSHEET], ids=["psychopy", "js", "sheet"])
def test_both_tools_give_the_same_trials(saved, search, text, practice):
    people = read_answers(saved(text), search, keys=KEYS, practice=practice)
    assert list(people) == [*search.table, "participant", "answer", "correct", "rt", "missed"]
    assert people["items"].tolist() == [2, 4, 9, 2] and set(people.participant) == {"007"}
    assert people.answer.tolist() == [True, pd.NA, False, False]
    assert people.correct.tolist() == [True, False, True, False]
    assert people.missed.tolist() == [False, True, False, False]
    assert people.rt.tolist() == pytest.approx([0.512, np.nan, 0.7, 0.4], nan_ok=True)
    assert measures.accuracy(people).accuracy[0] == measures.detection(people).hits[0] == 0.5


def test_columns_are_named_and_others_kept_on_request(saved, search):
    folder = saved(PSYCHOPY.replace("image", "picture").replace("key_resp", "look"))
    with pytest.raises(VizattnError, match=r"No file has a column for the display.*picture"):
        read_answers(folder, search, keys=KEYS)
    with pytest.raises(VizattnError, match=r"007\.csv has no column for the answer"):
        read_answers(folder, search, {"picture": "file"}, KEYS)
    columns = {"picture": "file", "look.keys": "answer", "look.rt": "rt", "block": "block"}
    people = read_answers(folder, search, columns, KEYS, practice="`trials.thisN` < 1")
    assert people.block.tolist() == ["main"] * 4 and people.rt[0] == 0.512
    with pytest.raises(VizattnError, match=r"No file has a column look\.time"):
        read_answers(folder, search, columns | {"look.time": "rt"}, KEYS)


def test_those_who_stopped_early_are_counted_and_kept(saved, search):
    saved(PSYCHOPY), saved(PSYCHOPY.replace("007", "8"), "8.csv"), saved("", "false start.csv")
    saved("\0", "._8.csv")
    folder = saved("".join(PSYCHOPY.replace("007", "").splitlines(True)[:4]), "9.csv")
    with pytest.warns(UserWarning, match=r"2 of 4 participants .* usual 5: 9 \(2\)"):
        people = read_answers(folder, search, keys=KEYS)
    assert people.attrs["stopped_early"] == {"9": 2, "false start": 0} and len(people) == 12


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PSYCHOPY.replace(",J,", ",k,"), r"lacks the key in 1 row: 'k' \(data/007.csv, row 7\)"),
        (PSYCHOPY.replace("b.png", "z.png"), r"lacks the display in 2 rows: .*z.png"),
        (PSYCHOPY.replace("b.png", "b"), "lacks the display in 2 rows"),
        (JSPSYCH.replace("run/pics/b", "other/b"), "lacks the display in 2 rows"),
        (PSYCHOPY.replace("0.512", "fast"), "not one number in 1 row: 'fast'"),
        (PSYCHOPY.replace("0.", "10"), 'rt_unit="ms"'),
    ],
)
def test_nothing_is_dropped_or_guessed_silently(saved, search, text, words):
    with pytest.raises(VizattnError, match=words):
        read_answers(saved(text), search, keys=KEYS)


def test_keys_must_be_given_where_they_mean_nothing_by_themselves(saved, search):
    with pytest.raises(VizattnError, match="Say what each key means"):
        read_answers(saved(PSYCHOPY), search)


def test_no_key_can_be_an_answer(saved, search):
    text = JSPSYCH.replace('"f","image', '" ","image').replace('"j","image', '"null","image')
    people = read_answers(saved(text), search, keys={"space": True, None: False}, practice=1)
    assert people.correct.tolist() == [True, True, True, False] and not people.missed.any()


def test_numeric_answers_survive_a_missing_one(saved):
    folder = saved("file,answer\npics/a.png,1.0\npics/b.png,\npics/c d.png,1.0\n")
    people = read_answers(folder, listed(target=[1, 2, 3], rt="mine"))
    assert people.answer.dropna().tolist() == [1, 1] and people.missed[1]
    assert people.correct.tolist() == [True, False, False]
    assert set(people.your_rt) == {"mine"}
    named = read_answers(folder, listed(target=["cat", "dog", "dog"]), keys={1: "Cat", 2: "dog"})
    assert named.answer.dropna().tolist() == ["cat", "cat"] and named.correct.sum() == 1


def test_an_export_comes_back_as_its_own_trials(saved, search, tmp_path):
    trials = Trials.concat(
        [search.assign(cue="valid", cue_place=1), search.assign(cue="neutral", cue_place=-1)]
    )
    exported = pd.read_csv(trials.export(tmp_path / "out"))
    script = (tmp_path / "out/trials.js").read_text("utf-8")
    rows = pd.DataFrame(json.loads(script.removeprefix("const trials = ").removesuffix(";\n")))
    assert rows.astype({"present": int}).equals(exported)
    data = exported.assign(response=np.where(exported.present, "f", "j"))[::-1]
    people = read_answers(saved(data.to_csv(index=False)), trials, keys=KEYS)
    assert people.correct.all() and people.cue.tolist() == trials.table.cue.tolist()[::-1]
    with pytest.raises(VizattnError, match="differ in cue, cue_place"):
        read_answers(saved(data[["file", "response"]].to_csv(index=False)), trials, keys=KEYS)


TWO_KEYBOARDS = """file,key_resp.keys,key_resp.rt,key_resp_2.keys,key_resp_2.rt
a.png,f,.5,,
b.png,,,j,.6
"""


def test_the_keyboards_of_two_blocks_are_joined_and_never_taken_for_misses(saved, search):
    with pytest.raises(VizattnError, match=r"a key only in key_resp_2\.keys"):
        read_answers(saved(TWO_KEYBOARDS), search, keys=KEYS)
    both = {"key_resp.keys": "answer", "key_resp_2.keys": "answer"}
    people = read_answers(saved(TWO_KEYBOARDS), search, both, KEYS)
    assert people.correct.tolist() == [True, True] and people.rt.tolist() == [0.5, 0.6]


@pytest.mark.parametrize("stimulus", ["a.png", "<img src='pics/a.png' width=90>"])
def test_a_fixation_that_names_the_display_is_no_trial(saved, search, stimulus):
    text = f"""trial_type,trial_index,stimulus,response,rt,file
html-keyboard-response,0,+,null,null,a.png
image-keyboard-response,1,{stimulus},f,500,a.png
"""
    assert read_answers(saved(text), search, keys=KEYS).correct.tolist() == [True]
    with pytest.raises(VizattnError, match="several steps"):
        read_answers(saved(text.replace("stimulus", "other")), search, keys=KEYS)


def test_files_of_one_name_in_two_folders_are_two_participants(tmp_path, search):
    for name in ("s1", "s2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data.csv").write_text("file,response\na.png,f\n")
    assert read_answers(tmp_path, search, keys=KEYS).participant.tolist() == ["s1/data", "s2/data"]


def test_the_lists_own_answer_is_not_the_participants(saved):
    trials = listed(target="bar", present=[1, 0, 0], answer=["f", "j", "j"])
    folder = saved("file,answer,resp.keys,resp.rt\na.png,f,j,.5\n")
    with pytest.raises(VizattnError, match="no column for the answer"):
        read_answers(folder, trials, keys=KEYS)
    people = read_answers(folder, trials, {"resp.keys": "answer"}, KEYS)
    assert people.correct.tolist() == [False] and people.rt.tolist() == [0.5]


def test_practice_is_counted_for_each_person_and_never_takes_real_trials(saved, search):
    text = "file,response,subject\na.png,f,1\nb.png,j,1\na.png,f,2\nb.png,j,2\n"
    people = read_answers(saved(text), search, keys=KEYS, practice=1)
    assert people.file.tolist() == ["pics/b.png"] * 2
    with pytest.raises(VizattnError, match="pictures in the column warm_up"):
        read_answers(saved("warm_up,file,response\nx.png,,f\n,a.png,f\n"), search, practice=1)


def test_keys_that_mean_nothing_are_refused_without_targets_too(saved):
    with pytest.raises(VizattnError, match="Say what each key means"):
        read_answers(saved("file,response\na.png,f\n"), listed(present=[1, 0, 0]))
