import shutil

import pytest

from vizattn_core import open_bank


def test_check_reports_and_trains_nothing(vizattn, options, own_cache, photo_folder):
    (photo_folder / "train/n01443537/notes.pdf").write_text("no photo")
    report = vizattn("check", *options)
    for expected in [
        "8 categories, with 48 training and 24 test images",
        *("Categories: n01443537", "test photos from val/", ".pdf"),
        *(
            "Device: cpu",
            "needs 13.8kB",
            "Unreadable images: 0",
            "Time to extract",
            "Time to train",
        ),
    ]:
        assert expected in report
    assert {path.parent.name for path in own_cache.rglob("*.safetensors")} <= {"survey"}
    assert "can take hours" not in report
    assert "can take hours" in vizattn("check", *options, "--only", "depth")


def test_check_names_every_unreadable_file(vizattn, options, photo_folder, capfd):
    bad = sorted(photo_folder.rglob("*.png"))[::40]
    for path in bad:
        path.write_bytes(b"")
    with pytest.raises(SystemExit, match="skip_unreadable"):
        vizattn("check", *options)
    report = capfd.readouterr().out
    assert all(path.name in report for path in bad) and "Unreadable images: 2" in report


def test_too_few_categories_are_refused_before_extraction(
    vizattn, options, photo_folder, own_cache
):
    for folder in photo_folder.glob("*/n04*"):
        shutil.rmtree(folder)
    with pytest.raises(SystemExit, match="at least 6 categories, and there are 5"):
        vizattn("run", *options)
    assert not (own_cache / "bank").exists()


def test_extract_then_list_and_remove(vizattn, options, own_cache, tmp_path):
    vizattn("extract", *options, "--pack", "packed.safetensors")
    assert len(open_bank(tmp_path / "packed.safetensors").train) == 48
    (bank,) = own_cache.glob("bank/*/")
    (line,) = (line for line in vizattn("cache").splitlines() if bank.name in line)
    assert "kB" in line and "test_resnet" in line and "72 images" in line
    for names in (["bank", "bnak"], [".."], [str(tmp_path)]):
        with pytest.raises(SystemExit, match="nothing was removed"):
            vizattn("cache", "remove", *names)
    assert bank.exists()
    vizattn("cache", "remove", f"bank/{bank.name}")
    assert not bank.exists() and bank.name not in vizattn("cache")


def test_bench_refuses_an_unknown_name(vizattn):
    with pytest.raises(SystemExit, match="Did you mean 'training'"):
        vizattn("bench", "--only", "trainig")


def test_a_packed_bank_replaces_no_file_of_the_users(vizattn, options, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match="is no bank"):
        vizattn("extract", *options, "--pack", "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"
