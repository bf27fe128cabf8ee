"""The installed vizattn as a wheel, which a user's book can install on another machine."""

import base64
import csv
import hashlib
import io
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from vizattn_core.settings.notebooks import BOOK_CODE, PACKAGE, PARTS, shipped_book, shipped_code

WHEEL = "Wheel-Version: 1.0\nGenerator: vizattn\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
LITTER = {"__pycache__", ".ipynb_checkpoints", ".DS_Store", ".vizattn", "results", BOOK_CODE}


def wheel_name() -> str:
    return f"vizattn-{distribution('vizattn').version}-py3-none-any.whl"


def write_wheel(path: Path) -> None:
    """No build tool can do this, since only an editable install keeps its pyproject.toml."""
    ours = distribution("vizattn")
    info = f"vizattn-{ours.version}.dist-info"
    files = dict(_files(PACKAGE, "vizattn_core"))
    files.update(_files(shipped_code(), BOOK_CODE))
    for part in PARTS:
        files.update(_files(shipped_book() / part, f"vizattn_core/source/{part}"))
    licences = [f"licenses/{name}" for name in ours.metadata.get_all("License-File", [])]
    for name in ["METADATA", "entry_points.txt", *licences]:
        files[f"{info}/{name}"] = (ours.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = WHEEL.encode()

    rows = [(name, _digest(content), str(len(content))) for name, content in files.items()]
    record = io.StringIO()
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    files[f"{info}/RECORD"] = record.getvalue().encode()
    with ZipFile(path, "x", ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)


def _files(top: Path, name: str) -> Iterator[tuple[str, bytes]]:
    """The file `top`, or those under that folder, with `name` in its place."""
    for path in [top, *sorted(top.rglob("*"))]:
        within = path.relative_to(top)
        if path.is_file() and LITTER.isdisjoint(within.parts):
            yield (name / within).as_posix(), path.read_bytes()


def _digest(content: bytes) -> str:
    encoded = base64.urlsafe_b64encode(hashlib.sha256(content).digest())
    return f"sha256={encoded.decode().rstrip('=')}"
