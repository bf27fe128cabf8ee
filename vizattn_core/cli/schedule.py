"""Which chapters run at once, and in what order."""

import math
from collections.abc import Collection, Sequence
from itertools import takewhile

import psutil

from vizattn_core.cli.plan import Plan
from vizattn_core.limits import usable_cores
from vizattn_core.settings.loading import read_profile

MOST_JOBS = 4  # beyond that, the last long chapter would wait on its small share of the cores
KERNEL_BYTES = 2e9  # with torch, the model and a batch
BANK_COPIES = 3  # stored, as float32, and scaled by z


def runs_alone(plan: Plan) -> set[str]:
    """Notebooks without a turn, and recorded chapters that have data to work through."""
    given = read_profile(plan.parameters["profile"]) | plan.parameters
    return {
        name
        for name in plan.chapters
        if not plan.knows(name) or any(map(given.get, plan.needs[name].recomputed_by))
    }


def next_chapter(
    plan: Plan, waiting: Sequence[str], running: Collection[str], alone: Collection[str]
) -> str | None:
    """The chapter to start beside those that are running, if any may."""
    if not waiting or any(name in alone for name in running):
        return None
    if waiting[0] in alone:
        return None if running else waiting[0]
    free = list(takewhile(lambda name: name not in alone, waiting))
    ready = [name for name in free if {*free, *running}.isdisjoint(plan.needs[name].after)]
    if not ready:  # chapters that wait for each other must not wait for ever
        return None if running else waiting[0]
    return min(ready, key=lambda name: plan.needs[name].turn or 0)


def share_machine(plan: Plan, jobs: int | None) -> tuple[int, int | None]:
    """How many chapters run at once, and each one's threads. Call it once the bank is made."""
    if jobs == 1 or not plan.studies:
        return 1, None
    import torch

    from vizattn_core.study.source import Source

    cores = min(torch.get_num_threads(), usable_cores())  # the first follows OMP_NUM_THREADS
    if not jobs:
        source = Source(plan.settings)
        if cores == 1 or plan.settings.scheduler or source.model.device.type != "cpu":
            return 1, None
        bank = source.bank
        bank_bytes = 4 * (len(bank.train) + len(bank.test)) * math.prod(bank.shape)
        fit = int(psutil.virtual_memory().available / (KERNEL_BYTES + BANK_COPIES * bank_bytes))
        jobs = max(1, min(cores, fit, MOST_JOBS))
    return jobs, max(1, cores // jobs)
