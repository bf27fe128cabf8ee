import pytest

from vizattn_core import VizattnError, limits, open_bank
from vizattn_core.data.wordnet import concepts
from vizattn_core.sets.files import read_sets
from vizattn_core.settings import load_settings

IMAGENET = [id for id, concept in concepts().items() if concept.in_imagenet]
TABBY, PERSIAN, GOLDFISH, BUS = "n02123045", "n02123394", "n01443537", "n04146614"


@pytest.fixture
def read(tmp_path):
    def read(text, ids=IMAGENET, encoding="utf-8", **options):
        (tmp_path / "pets.csv").write_bytes(text.encode(encoding))
        sets, read.notes = read_sets(tmp_path / "pets.csv", ids, **options)
        return {one.name: {ids[member] for member in one.members} for one in sets}

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{TABBY},{PERSIAN}\n{GOLDFISH}\n",
        f"\ufeff{TABBY};{PERSIAN};;\r\n;;;\r\n\r\n{GOLDFISH};;;\r\n",
        f"{TABBY}\t{PERSIAN}\r{GOLDFISH}",
        f'sep=;\n"{TABBY}";"{PERSIAN}"\n{GOLDFISH}',
        f"{TABBY} {PERSIAN.upper()}\n{GOLDFISH}",
        "TABBY, persian_cat, tabby cat\n Goldfish\u00a0\n",
        '"tabby, tabby cat",Persian  cat\ngoldfish',
    ],
)
def test_a_set_a_row(read, text):
    assert read(text) == {"pets_1": {TABBY, PERSIAN}, "pets_2": {GOLDFISH}}


@pytest.mark.parametrize(
    "text",
    [
        f"idx,wnid,accuracy\n281,{TABBY},0.5\n283,{PERSIAN},0.7\n",
        f"\ufeffCats, all;;\r\n;;\r\nidx;WNID ;accuracy;\r\n1;{TABBY};0,5;\r\n2;{PERSIAN};0,7;\r\n",
        f"Cats, dogs, and so on\n\nwnid\n{TABBY}\nPersian cat\n{TABBY}\n",
        f"Cats\nwnid,note\n{TABBY},a; b\n{PERSIAN},c; d\n",
        f",wnid\n,{TABBY}\n,wnid\n,{PERSIAN}\n",
    ],
)
def test_a_category_a_row(read, text):
    assert read(text) == {"pets": {TABBY, PERSIAN}}


def test_a_set_column_names_the_sets(read):
    sets = read("Set,wnid\n=1+1,tabby\n<script>,school bus\n#1,tabby\n=1+1,goldfish\n007,tabby")
    assert sets == {"=1+1": {TABBY, GOLDFISH}, "<script>": {BUS}, "#1": {TABBY}, "007": {TABBY}}


def test_a_sets_name_typed_two_ways_is_one_set(read):
    assert read("set,wnid\nCafé,tabby\ncafe\u0301.,goldfish") == {"Café": {TABBY, GOLDFISH}}


def test_own_categories_by_folder_name(read):
    assert read("Red_Oak,café\n", ["cafe\u0301", "elm", "red oak"]) == {
        "pets_1": {"cafe\u0301", "red oak"}
    }


def test_a_bare_column_is_read_as_sets_of_one_with_a_note(read):
    assert len(read("tabby\ngoldfish\n")) == 2
    assert "put wnid above" in read.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("crane", "n02012849.*n03126707"),
        ("tabby\nMaillot", "row 2.*n03710637.*n03710721"),
        ("goldfsh", "Did you mean 'goldfish'"),
        ("", "cannot be empty"),
        ("wnid\n", "cannot be empty"),
        ("set,wnid\ncats,tabby\ndogs,\n", "row 3.*'dogs'"),
        ("set,wnid\ncats,tabby\n,lion\n", "row 3, has an empty set cell"),
        ("wnid,wnid\ntabby,lion", "more than one wnid"),
        ("set,wnid\ncats,tabby,lion", "more cells than the header"),
        ("name,id\ntabby,1", "under a header with a wnid column"),
        ("set,wnid\nsize-01,tabby", "belongs to a drawn set"),
        ("tabby\n" * (limits.SETS + 1), "limit is 5,000"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(read, text, message):
    with pytest.raises(VizattnError, match=message):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(VizattnError, match="not UTF-8"):
        read("tabby", encoding="utf-16")


def test_absent_categories_are_never_dropped_silently(read):
    with pytest.raises(VizattnError, match=r"lacks 2 .*Persian cat.*keep_present"):
        read("tabby,Persian cat\nschool bus", [TABBY, GOLDFISH])
    kept = read("tabby,Persian cat\nschool bus", [TABBY, GOLDFISH], keep_present=True)
    assert kept == {"pets_1": {TABBY}}
    assert "lacks 2" in read.notes[0] and "pets_2" in read.notes[1]


def test_files_in_the_authors_two_forms(tmp_path):
    rows, cats = tmp_path / "size_wnids.csv", tmp_path / "imagenet_cats.csv"
    rows.write_text("".join(",".join(IMAGENET[:size]) + "\n" for size in (1, 2, 256)))
    felines = "".join(f"{i},cat,{IMAGENET[i]},0.5\n" for i in range(281, 294))
    cats.write_text("idx,description,wnid,base_accuracy\n" + felines)
    assert [len(one.members) for one in read_sets(rows, IMAGENET).sets] == [1, 2, 256]
    (one,) = read_sets(cats, IMAGENET).sets
    assert (one.name, one.members) == ("imagenet_cats", tuple(range(281, 294)))
    for file in (rows, cats):
        with pytest.raises(VizattnError, match="The bank lacks"):
            read_sets(file, open_bank(load_settings().bank).categories)
