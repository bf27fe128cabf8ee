"""The book's sources: finding them, copying them out, and building them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from vizattn_core.errors import VizattnError, first_few
from vizattn_core.settings.notebooks import PARTS, shipped_book
from vizattn_core.storage import scratch_folder


def copy_book(folder: Path) -> None:
    if taken := [part for part in PARTS if (folder / part).exists()]:
        raise VizattnError(f"{folder} already has {first_few(taken)}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    litter = shutil.ignore_patterns(".*", "__pycache__", "results")
    for part in (shipped_book() / name for name in PARTS):
        if part.is_dir():
            shutil.copytree(part, folder / part.name, ignore=litter)
        else:
            shutil.copy(part, folder)


def build_book(source: Path, out: Path) -> Path:
    """Build OUT/html from the executed notebooks. It is replaced only by a clean build."""
    if not any(out.glob("results/*.json")):
        raise VizattnError(f"{out} holds no executed notebooks. Make some with vizattn run.")
    print("Building the book", file=sys.stderr)
    with scratch_folder(out / ".build") as scratch:
        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
        command += [str(source), "--path-output", str(scratch), "-W", "-n", "--keep-going", "--all"]
        environment = os.environ | {"VIZATTN_RUN": str(out.absolute()), "NO_COLOR": "1"}
        done = subprocess.run([*command, "-q"], env=environment, capture_output=True, text=True)
        if done.returncode:
            (out / "build.log").write_text(done.stdout + done.stderr, encoding="utf-8")
            lines = done.stderr.splitlines()
            causes = [line for line in lines if re.search("WARNING|ERROR|exception:", line)]
            raise VizattnError(
                f"The book did not build: {first_few(causes or lines[-1:], 3)} "
                f"The log is {out / 'build.log'}."
            )
        (out / "build.log").unlink(missing_ok=True)
        if (out / "html").exists():
            (out / "html").rename(scratch / "previous")
        (scratch / "_build" / "html").rename(out / "html")
    return out / "html" / "index.html"
