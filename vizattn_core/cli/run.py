"""A whole run: the quick checks, the notebooks, the book."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

from vizattn_core.chapter import LAST_RUN
from vizattn_core.cli import kernel
from vizattn_core.cli.book import Builder
from vizattn_core.cli.check import check_out, quick_checks
from vizattn_core.cli.plan import Plan
from vizattn_core.cli.unchanged import Unchanged
from vizattn_core.ledger import Ledger
from vizattn_core.records import write_record
from vizattn_core.storage import locked
from vizattn_core.study.source import Source


def run_plan(plan: Plan, build: bool = True, force: bool = False, jobs: int | None = None) -> Path:
    started = time.monotonic()
    if plan.studies:
        for line in quick_checks(plan, Source(plan.settings)):
            print(line, file=sys.stderr)
    with locked(plan.out / "run"), ExitStack() as stack:
        ledger = Ledger(plan.out)
        check_out(plan, ledger, build)
        unchanged = Unchanged(plan, ledger)
        standing = [name for name in plan.chapters if not force and unchanged.stands(name)]
        if standing:
            print(f"Unchanged: {', '.join(standing)}. --force runs them again.", file=sys.stderr)
        pending = [name for name in plan.chapters if name not in standing]
        studies = [name for name in pending if name in plan.studies and plan.knows(name)]
        if preloaded := kernel.CAN_PRELOAD and len(studies) > 1 and kernel.preload():
            import torch  # noqa: F401 (it counts the cores, and this process would only wait)
        builder = stack.enter_context(Builder(plan.book, ledger, force)) if build else None
        if pending:
            from vizattn_core.cli.chapters import Chapters  # papermill is slow to import

            Chapters(plan, ledger, unchanged, preloaded).run(pending, jobs)
            waited = {"chapters": len(pending), "seconds": time.monotonic() - started}
            write_record(plan.out / LAST_RUN, waited)
        return builder.build() if builder else plan.out / "results"
