"""Fetching a public data set into the cache."""

import shutil
import zipfile
import zlib
from pathlib import Path

from vizattn_core.errors import VizattnError
from vizattn_core.storage import cache_dir, locked

DATA_SETS: dict[str, tuple[str, str | None]] = {
    "tiny-imagenet": (
        "http://cs231n.stanford.edu/tiny-imagenet-200.zip",
        "md5:90528d7ca1a48142e341f4ef8d21d0de",
    ),
}


def download_folder(name: str) -> Path:
    return cache_dir() / "download" / name


def download(name: str, url: str | None = None, checksum: str | None = None) -> Path:
    """Fetch and unpack the archive at ``url`` once, and give its folder in the cache.

    The folder is called ``name``, and exists only once it is whole. ``checksum`` is the archive's,
    such as ``"sha256:..."``. The name ``tiny-imagenet`` needs neither.
    """
    import pooch

    if url is None:
        url, checksum = DATA_SETS[name]
    folder = download_folder(name)
    with locked(folder):
        if not folder.exists():
            partial = folder.with_name(f".{name}.partial")
            try:
                archive = pooch.retrieve(url, checksum, "data.zip", partial, progressbar=True)
                shutil.unpack_archive(archive, partial / "unpacked")
            except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                # Without a checksum, pooch would take the bad archive for a finished download.
                shutil.rmtree(partial, ignore_errors=True)
                cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
                raise VizattnError(
                    f"Could not download and unpack {url} ({cause}). Check the connection and the "
                    "free space, or give your own copy with --data DIR."
                ) from error
            (partial / "unpacked").rename(folder)
            shutil.rmtree(partial)
    return folder
