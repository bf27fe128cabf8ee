"""Limits on input, all far above real use, so that a wrong file is refused quickly."""

from pathlib import Path

from vizattn_core.errors import VizattnError

MB = 10**6
IMAGE_PIXELS = 80_000_000
IMAGE_BYTES = 200 * MB
IMAGE_ASPECT = 200  # resizing makes the short side 256 or so, and the long side grows with it
PROFILE_BYTES = 1 * MB
SET_FILE_BYTES = 20 * MB
LABEL_FILE_BYTES = 200 * MB
WEIGHTS_BYTES = 20_000 * MB
STORED_FILE_BYTES = 8_000 * MB
SETS = 5_000


def check_file(path: Path, limit: int, what: str) -> None:
    """Refuse a file that is missing, or larger than `limit` bytes, without reading it."""
    if not path.is_file():
        raise VizattnError(f"There is no {what} at {path}. Check the path.")
    if (size := path.stat().st_size) > limit:
        raise VizattnError(
            f"{path} is {size / MB:,.1f} MB, and the limit for a {what} is {limit // MB:,} MB."
        )


def usable_cores() -> int:
    """Those that this job may use, which on a shared node are fewer than the machine's."""
    from joblib import cpu_count  # it reads the affinity mask and a container's quota

    return cpu_count()
