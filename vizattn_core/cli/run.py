"""A whole run: the quick checks, the notebooks, the book."""

import sys
from pathlib import Path

from vizattn_core.cli.book import build_book
from vizattn_core.cli.check import quick_checks
from vizattn_core.cli.execute import execute_chapters
from vizattn_core.cli.plan import Plan
from vizattn_core.storage import locked
from vizattn_core.study.source import Source


def run_plan(plan: Plan, build: bool = True) -> Path:
    if plan.studies:
        for line in quick_checks(plan, Source(plan.settings)):
            print(line, file=sys.stderr)
    with locked(plan.out / "run"):
        execute_chapters(plan)
        return build_book(plan.book, plan.out) if build else plan.out / "results"
