"""A trial means the same in any company: in a part of its list, in a display, and in an export."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from vizattn_core import Trials, VizattnError
from vizattn_core.stimuli import Blend, Noise, Search, Shown, Stimulus

KINDS = ["tabby", "espresso", "missile"]
SPLITS = ["train"] * 4 + ["val"] * 2 + ["test"] * 2
SEARCH = Search(4, across=2, size=8)


@pytest.fixture
def photos(tmp_path):
    """Each photo is one colour: its red tells its category, and its green its number."""
    rows = []
    for red, kind in enumerate(KINDS):
        for green, split in enumerate(SPLITS):
            Image.new("RGB", (8, 8), (red, green, 0)).save(tmp_path / f"{kind}{green}.png")
            rows.append((f"{kind}{green}.png", kind, split))
    return Trials(pd.DataFrame(rows, columns=["file", "target", "split"]), tmp_path)


def held(trials, row):
    """The category and split of each photo in a display, from its pixels."""
    return [(KINDS[r], SPLITS[g]) for _, (r, g, _) in trials.image(row).getcolors()]


def pixels(trials):
    return [trials.image(row).tobytes() for row in range(len(trials))]


def with_absent(photos):
    following = dict(zip(KINDS, np.roll(KINDS, 1), strict=True))
    absent = photos.assign(target=lambda table: table.target.map(following), present=False)
    return Trials.concat([photos.assign(present=True), absent])


def test_a_part_inherits_the_targets(photos):
    part = photos.query("target == 'missile'")
    for one in (part, part.shown_as(Noise()), part.assign(target="tabby")):
        assert one.targets == tuple(KINDS)
    assert part.settled().targets == ("missile",)
    assert Trials.concat([part.assign(target="pug"), part]).targets == ("pug", *KINDS)


def test_a_part_inherits_the_words_of_a_cue(photos):
    cued = photos[:4].assign(cue_Side=["right", "top left", "Top  Left", "top left"], cue_n=1)
    assert cued.cue_values == {"side": ("right", "top left")}
    assert cued.table.cue_Side.tolist() == ["right", *["top left"] * 3]
    assert cued[1:].cue_values == cued.assign(cue_side="RIGHT").cue_values == cued.cue_values
    other = cued.assign(cue_Side="low")
    assert other.cue_values == {"side": ("low",)}
    assert Trials.concat([cued[:1], other]).cue_values == {"side": ("low", "right", "top left")}


def test_a_cue_of_numbers_is_never_a_word(photos):
    cued = photos[:3].assign(cue_xy=["[0.5, 0]", "(-1, 2)", [3, 4]], cue_n=["10", "9", "1"])
    assert cued.table.cue_xy.tolist() == [(0.5, 0), (-1, 2), (3, 4)] and not cued.cue_values
    assert cued.table.cue_n.tolist() == [10, 9, 1]
    for wrong in (
        ["[1, 2]", "[1]"],
        ["[1, 2]", "left"],
        ["[1, a]"] * 2,
        ["5%", "10%"],
        ["(2)"] * 2,
    ):
        with pytest.raises(VizattnError, match="cue_xy is not"):
            photos[:2].assign(cue_xy=wrong)


def test_ones_and_zeros_are_a_mask(photos):
    mask = (photos.table.target == "missile").astype(int)
    for form in (mask, mask.tolist(), mask.to_numpy(float), mask[::-1]):
        assert photos[form].table.target.tolist() == ["missile"] * 8
    assert photos[[1, 0]].table.file.tolist() == ["tabby1.png", "tabby0.png"]


def test_a_series_lines_up_with_a_part(photos):
    part, whole = photos.query("split == 'test'"), photos.table
    cut = whole.query("split == 'test'")
    for names in (whole.file, cut.file, cut.file[::-1], part.table.file, part.column("file")):
        assert part.assign(again=names).table.again.tolist() == cut.file.tolist()
    with pytest.raises(VizattnError, match="does not line up"):
        part.assign(again=whole.file[:9])


def test_a_display_holds_its_target_once_or_never_and_only_its_own_split(photos):
    shown = with_absent(photos).shown_as(SEARCH)
    for row, trial in shown.table.iterrows():
        kinds, splits = zip(*held(shown, row), strict=True)
        assert kinds.count(trial.target) == trial.present and splits == (trial.split,) * 4
    assert shown.overlap() == 0


def test_a_category_is_one_under_its_name_and_its_id(photos):
    ids = dict(zip(KINDS, ["n02123045", "n07920052", "n03773504"], strict=True))
    others = Trials(photos.table.replace({"target": ids}), photos.root)
    assert pixels(photos.shown_as(SEARCH, others)) == pixels(photos.shown_as(SEARCH))


def test_what_cannot_be_drawn_is_refused(photos):
    only_absent = Trials(with_absent(photos).table.query("~present"), photos.root)
    with pytest.raises(VizattnError, match="no known category"):
        only_absent.shown_as(SEARCH)
    with pytest.raises(VizattnError, match="has that label"):
        photos.assign(present=False).shown_as(SEARCH)
    with pytest.raises(VizattnError, match=r"needs 5 val photos.*there are 4"):
        photos.shown_as(Search(6, size=8))


def test_a_name_decides_what_a_display_shows(photos):
    whole = photos.shown_as(Noise()).shown_as(SEARCH)
    backwards = Trials(photos.table[::-1], photos.root).shown_as(Noise()).shown_as(SEARCH)[::-1]
    part = photos[:2].shown_as(Noise()).shown_as(SEARCH)
    assert backwards.table.equals(whole.table) and pixels(backwards) == pixels(whole)
    assert part.table.equals(whole[:2].table) and pixels(part) == pixels(whole[:2])
    unlike = [lambda one: one, lambda one: ImageOps.invert(one)]
    assert len({photos[:1].shown_as(one).table.file[0] for one in unlike}) == 2


def test_stimuli_apply_twice_and_to_images_in_memory(photos):
    images = {name: photos.image(row) for row, name in enumerate(photos.table.file)}
    search = Trials(photos.table, images=images).shown_as(SEARCH)
    noisy, kept = search.shown_as(Noise(0.15)), ["photo", "place", "distractors"]
    assert pixels(search) == pixels(photos.shown_as(SEARCH)) != pixels(noisy)
    assert noisy.table[kept].equals(search.table[kept])
    assert noisy.stimuli == ["Search(items=4, across=2, size=8) then Noise(sd=0.15)"]
    assert noisy.grids.tolist() == [[2, 2]] * 24 and not photos.grids.any()
    assert {len(one) for one in noisy.sources()} == {5}


def test_a_made_display_follows_an_edit_of_its_distractor(photos):
    shown = photos[:1].shown_as(Blend())
    picture = shown.displays()[0].picture(0)
    key, before = picture.key(), pixels(shown)
    Image.new("RGB", (9, 9), "white").save(photos.root / shown.table.distractors[0])
    assert picture.key() != key and pixels(shown) != before
    assert photos[:1].shown_as(Blend()).table.file[0] != shown.table.file[0]


def test_overlap_is_counted_by_any_route(photos):
    shutil.copy(photos.root / "tabby0.png", photos.root / "tabby7.png")
    assert photos.overlap() == 1
    shown = photos.shown_as(Search(2, across=2, size=8))
    assert shown.overlap() == 1 and not shown.table.distractors.str.contains("tabby[07]").any()
    learned = photos[8:10].compose([[0, 1]], target="espresso", split="train")
    tested = photos[8:11].compose([[1, 2]], target="espresso", split="test")
    assert Trials.concat([learned, tested]).overlap() == 1


def test_compose_makes_no_leak(photos):
    with pytest.raises(VizattnError, match="test or validation photo"):
        photos.compose([[0, 7]], split="train")
    with pytest.raises(VizattnError, match="test or validation photo"):
        photos.compose([[0, 1], [1, 7]], split=["train", "test"])
    row = photos.compose([[0, 1, 2]], split="train")
    assert row.grids.tolist() == [[3, 1]] and "composed" in row.stimuli[0]
    assert photos[::-1].settled().compose([[23, 22, 21]]).table.file[0] == row.table.file[0]


def test_an_exported_part_reads_back_as_the_same_trials(photos, tmp_path):
    whole = with_absent(photos).assign(cue_side=["left", "right"] * 24, cue_xy="(0.5, 0)")
    part = whole.shown_as(SEARCH).query("target == 'tabby' and cue_side == 'right'")
    part = part.assign(code="-45", **{"my note": " a"})
    read = Trials.read(file := part.export(tmp_path / "out"))
    pd.testing.assert_frame_equal(read.table, part.table, check_dtype=False)
    for name in ("targets", "cue_values", "stimuli"):
        assert getattr(read, name) == getattr(part, name)
    assert read.sources() == part.sources() and np.array_equal(read.grids, part.grids)
    assert pd.read_csv(file).cue_xy[0] == "[0.5, 0.0]"

    Image.new("RGB", (9, 9)).save(file.parent / read.table.file[0])
    file.write_text(file.read_text().replace('"right"', '"up"'))
    edited = Trials.read(file)
    assert edited.grids[:2].tolist() == [[0, 0], [2, 2]] and edited.cue_values["side"] == ("up",)


def test_exported_photos_keep_their_categories(photos, tmp_path):
    absent = with_absent(photos).query("~present")
    read = Trials.read(absent.export(tmp_path / "out"))
    assert pixels(read.shown_as(SEARCH)) == pixels(absent.shown_as(SEARCH))


def test_psychopy_reads_signs_unchanged_and_no_header_takes_anothers_place(photos, tmp_path):
    table = photos.table[:3].assign(prompt=["+", "->", "-45"])
    table.insert(0, "target #", [7, 8, 9])
    table["cue side"] = 1
    file = Trials(table, photos.root).export(tmp_path / "out")
    theirs = pd.read_csv(file)
    assert theirs.prompt.tolist() == ["+", "->", "-45"] and set(theirs.target) == {"tabby"}
    assert "cue_side" not in theirs and list(Trials.read(file).table) == list(table)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"turned": 6}])
def test_an_exported_photo_has_its_pixels_and_no_tags(tmp_path, options):
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "Secret", options.get("turned", 1)
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(24, 40, 3), dtype="u1"))
    tags = {"exif": exif, "comment": "Secret", "xmp": b"Secret", "icc_profile": b"Secret"}
    image.save(tmp_path / "a.jpg", **tags, **options)
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes() + b"Secret")
    trials = Trials({"file": ["a.jpg"]}, tmp_path)
    read = Trials.read(trials.export(tmp_path / "out"))
    file = read.root / read.table.file[0]
    assert file.suffix == (".png" if "turned" in options else ".jpg")
    assert pixels(read) == pixels(trials) and b"Secret" not in file.read_bytes()
    assert "icc_profile" not in Image.open(file).info


def test_an_export_names_no_folder_of_this_machine(photos, tmp_path):
    @dataclass(frozen=True)
    class Masked(Stimulus):
        mask: Path
        distractors = 1

        def show(self, target, others, rng):
            return Shown(target)

    far = Trials(photos.table.assign(file=f"{tmp_path}/" + photos.table.file))
    file = far.shown_as(Masked(tmp_path / "mask.png")).export(tmp_path / "out")
    assert tmp_path.name not in file.read_text() + file.with_suffix(".json").read_text()
    assert Trials.read(file).stimuli == ["Masked(mask='mask.png')"]


def test_a_failed_export_leaves_nothing(photos, tmp_path):
    (photos.root / "missile7.png").write_bytes(b"")
    with pytest.raises(VizattnError, match="missile7"):
        photos.export(tmp_path / "new/out")
    assert not (tmp_path / "new").exists()
