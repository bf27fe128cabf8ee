"""`vizattn run` against an earlier commit, each with its own whole book. Run it in a checkout:

python tools/compare_runs.py [COMMIT]
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).parents[1]
RELEASE = "d927cfb"  # 1.2.0


def unpack(commit: str, folder: Path) -> Path:
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "--output", archive, commit], cwd=CHECKOUT, check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def run_seconds(code: Path, folder: Path, words: list[str]) -> float:
    """The wall time of `vizattn run` from `code`, on all cores, with its cache in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(code), "VIZATTN_CACHE": str(folder / "cache")}
    for name in ("OMP_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"):
        environment.pop(name, None)
    command = [sys.executable, "-m", "vizattn_core", "run", *words]
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.monotonic() - started


def compare(case: str, versions: dict[str, Path], rounds: list[tuple[Path, list[str]]]) -> None:
    """The versions take turns, so that a machine whose speed drifts slows both alike."""
    times = [
        [run_seconds(code, work / name, words) for name, code in versions.items()]
        for work, words in rounds
    ]
    before, now = map(statistics.median, zip(*times, strict=True))
    print(f"{case}: {before:.1f} s before, {now:.1f} s now, a ratio of {now / before:.2f}")


def main(commit: str = RELEASE) -> None:
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        versions = {"before": unpack(commit, root / "code"), "now": CHECKOUT}
        for name, code in versions.items():  # fetch the weights and compile the modules, untimed
            run_seconds(code, root / "warm-up" / name, ["--only", "semantic"])
        print(f"Against {commit}", flush=True)
        work = root / "work"
        compare("From an empty cache", versions, [(root / "first", []), (work, [])])
        compare("With nothing changed", versions, [(work, [])] * 3)
        tweaks = [(work, ["--only", "size", "-p", "seed", seed]) for seed in ("7", "8", "9")]
        compare("One chapter with a new seed, and the build", versions, tweaks)


if __name__ == "__main__":
    main(*sys.argv[1:])
