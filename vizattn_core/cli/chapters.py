"""A run's chapters, side by side where they can be. The first failure stops them all."""

import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from vizattn_core.cli.execute import NotebookCrashError, execute, publish
from vizattn_core.cli.kernel import Kernel
from vizattn_core.cli.plan import Plan
from vizattn_core.cli.progress import say
from vizattn_core.cli.schedule import next_chapter, runs_alone, share_machine
from vizattn_core.cli.unchanged import Unchanged
from vizattn_core.ledger import OWN_FOLDER, Ledger
from vizattn_core.records import read_record
from vizattn_core.storage import scratch_folder


class Job(NamedTuple):
    kernel: Kernel
    reads: Future[set[str]]
    started: float


class Chapters:
    """Threads only wait on kernels. Everything in OUT is written by the thread that calls `run`."""

    def __init__(self, plan: Plan, ledger: Ledger, unchanged: Unchanged, preloaded: bool) -> None:
        self._plan, self._ledger, self._unchanged = plan, ledger, unchanged
        self._preloaded = preloaded
        self._stage: Path = plan.out.absolute() / OWN_FOLDER / ".stage"
        self._running: dict[str, Job] = {}

    def run(self, names: list[str], jobs: int | None) -> None:
        with scratch_folder(self._stage), ThreadPoolExecutor(len(names)) as self._pool:
            try:
                self._run(names, jobs)
            finally:
                for job in self._running.values():
                    job.kernel.kill()
                for job in self._running.values():
                    wait([job.reads])
                    job.kernel.close()

    def _run(self, names: list[str], wanted_jobs: int | None) -> None:
        waiting, alone = list(names), runs_alone(self._plan)
        # The first study has the whole machine, to make the bank and the baseline that all read.
        first = next((name for name in names if name in self._plan.studies), None)
        jobs, threads = 1, None
        while waiting or self._running:
            while waiting and len(self._running) < jobs:
                name: str | None = waiting[0]
                if jobs > 1:
                    name = next_chapter(self._plan, waiting, self._running, alone)
                if not name:
                    break
                waiting.remove(name)
                say(f"[{len(names) - len(waiting)}/{len(names)}] {name}")
                self._start(name, None if name in alone else threads)
            if self._finish_one() == first and len(waiting) > 1:
                jobs, threads = share_machine(self._plan, wanted_jobs)

    def _start(self, name: str, threads: int | None) -> None:
        # A user's notebook may set a library's options before importing it, so it starts afresh.
        preloaded = self._preloaded and self._plan.knows(name)
        kernel = Kernel(self._plan.notebook(name).absolute(), threads, preloaded)
        reads = self._pool.submit(execute, self._plan, name, self._stage / name, kernel)
        self._running[name] = Job(kernel, reads, time.time())

    def _finish_one(self) -> str:
        futures = {job.reads: name for name, job in self._running.items()}
        done: set[Future[set[str]]] = set()
        while not done:  # on Windows, Ctrl-C does not end a wait that has no timeout
            done, _ = wait(futures, timeout=1, return_when=FIRST_COMPLETED)
        name = futures[done.pop()]
        job, stage = self._running.pop(name), self._stage / name
        job.kernel.close()
        try:
            reads = job.reads.result()
        except NotebookCrashError:
            self._ledger.publish({f"failed/{name}.ipynb": stage / f"notebooks/{name}.ipynb"})
            raise
        reason = read_record(stage / f"results/{name}.json").get("skipped")
        outputs = publish(self._plan, name, stage, self._ledger)
        if self._plan.knows(name):
            self._unchanged.remember(name, reads, outputs, job.started)
        outcome = f"left out. {reason}" if reason else "done"
        say(f"    {name}: {outcome} ({time.time() - job.started:.0f} s)")
        return name
