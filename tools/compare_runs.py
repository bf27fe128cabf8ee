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
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(code), "VIZATTN_CACHE": str(folder / "cache")}
    for name in ("OMP_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"):
        environment.pop(name, None)
    command = [sys.executable, "-m", "vizattn_core", "run", *words]
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.monotonic() - started


def median_seconds(
    versions: dict[str, Path], work: Path, words: list[str], rounds: int
) -> list[float]:
    """For each version. They take turns, so that a machine whose speed drifts slows both alike.

    Each round starts from `work` as it is now, and the last one's results stay.
    """
    work.mkdir(exist_ok=True)
    times = []
    with TemporaryDirectory() as start:
        shutil.copytree(work, start, dirs_exist_ok=True)
        for _ in range(rounds):
            shutil.rmtree(work)
            shutil.copytree(start, work)
            times.append([run_seconds(code, work / name, words) for name, code in versions.items()])
    return [statistics.median(version) for version in zip(*times, strict=True)]


def main(commit: str = RELEASE) -> None:
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        versions = {"before": unpack(commit, root / "code"), "now": CHECKOUT}
        tweak = ["--only", "size", "-p", "seed", "7"]
        cases = [
            ("From an empty cache", [], 2),  # a single time would be noisy
            ("With nothing changed", [], 3),
            ("One chapter with a new seed, and the build", tweak, 3),
        ]
        for name, code in versions.items():  # fetch the weights and compile the modules, untimed
            run_seconds(code, root / f"warm-up-{name}", ["--only", "semantic"])
        print(f"Against {commit}", flush=True)
        for case, words, rounds in cases:
            before, now = median_seconds(versions, root / "work", words, rounds)
            times = f"{before:.1f} s before and {now:.1f} s now"
            print(f"{case}: {times}, a ratio of {now / before:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
