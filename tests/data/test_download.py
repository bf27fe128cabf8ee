import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from vizattn_core import VizattnError
from vizattn_core.data.download import DATA_SETS, download, download_folder


@pytest.fixture
def archive(clean_photos, tmp_path, monkeypatch):
    """A small stand-in for Tiny ImageNet, on a local server."""
    shutil.copytree(clean_photos, tmp_path / "tiny-imagenet-200")
    file = Path(shutil.make_archive(tmp_path / "tiny", "zip", tmp_path, "tiny-imagenet-200"))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/tiny.zip"
    checksum = hashlib.md5(file.read_bytes()).hexdigest()
    monkeypatch.setitem(DATA_SETS, "tiny-imagenet", (url, f"md5:{checksum}"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield file
    server.shutdown()
    server.server_close()


def test_the_profile_downloads_its_photos_once(archive, make_study):
    bank = make_study(profile="tiny-imagenet", data=None).bank
    assert (len(bank.train), len(bank.test)) == (48, 24)
    archive.unlink()
    assert make_study(profile="tiny-imagenet", data=None).bank.key == bank.key


@pytest.mark.parametrize(("content", "cause"), [(b"cut", "checksum"), (None, "HTTPError")])
def test_a_failed_download_leaves_nothing_to_mistake_for_the_data(archive, content, cause):
    archive.write_bytes(content) if content else archive.unlink()
    with pytest.raises(VizattnError, match=f"{cause}.*--data DIR"):
        download("tiny-imagenet")
    assert not download_folder("tiny-imagenet").exists()


def test_a_bad_download_without_a_checksum_is_fetched_again(archive, monkeypatch):
    monkeypatch.setitem(DATA_SETS, "tiny-imagenet", (DATA_SETS["tiny-imagenet"][0], None))
    good = archive.read_bytes()
    archive.write_bytes(b"<html>Please log in</html>")
    with pytest.raises(VizattnError, match="Could not download"):
        download("tiny-imagenet")
    archive.write_bytes(good)
    assert (download("tiny-imagenet") / "tiny-imagenet-200/train").is_dir()
