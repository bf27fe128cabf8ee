"""Which chapters run at once, and in what order."""

import math
from collections.abc import Collection, Sequence

import psutil

from vizattn_core.cli.plan import Plan
from vizattn_core.settings.loading import read_profile

THESIS = ("semantic", "difficulty", "size", "similarity")
# The book's chapters, longest chain first, each with those whose stored work it would do again.
# Nothing is known of any other notebook, so it always runs, alone and in its place.
AFTER: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("size", "competition", "joint", "difficulty", "similarity", "semantic"), ()),
    **dict.fromkeys(("controls", "slopes"), THESIS),
    "own_study": ("difficulty",),
    **dict.fromkeys(("hierarchy", "intensity", "factors", "tsne", "playground"), THESIS),
    "generalisation": THESIS,
    "browser": (*THESIS, "controls"),
    "summary": THESIS,
    "scratch": (),
    "depth": (),
    "caption_maps": (),
    "boosted": (),
}
RECOMPUTED_BY = {"depth": "data", "caption_maps": "coco_captions", "boosted": "caption_data"}
MOST_JOBS = 4  # beyond that, the last long chapter would wait on its small share of the cores
KERNEL_BYTES = 2e9  # with torch, the model and a batch
BANK_COPIES = 3  # stored, as float32, and scaled by z


def runs_alone(plan: Plan) -> set[str]:
    """Notebooks of the user's own, and recorded chapters that have data to work through."""
    given = read_profile(plan.parameters["profile"]) | plan.parameters
    recomputed = {name for name, parameter in RECOMPUTED_BY.items() if given.get(parameter)}
    return recomputed | (plan.chapters.keys() - AFTER.keys())


def next_chapter(
    waiting: Sequence[str], running: Collection[str], alone: Collection[str]
) -> str | None:
    """The chapter to start beside those that are running, if any may."""
    if not waiting or any(name in alone for name in running):
        return None
    if waiting[0] in alone:
        return None if running else waiting[0]
    turn = next((i for i, name in enumerate(waiting) if name in alone), len(waiting))
    unfinished = {*waiting[:turn], *running}
    ready = (name for name in AFTER if name in waiting[:turn])
    return next((name for name in ready if unfinished.isdisjoint(AFTER[name])), None)


def share_machine(plan: Plan, jobs: int | None) -> tuple[int, int | None]:
    """How many chapters run at once, and each one's threads. Call it once the bank is made."""
    if jobs == 1 or not plan.studies:
        return 1, None
    import torch

    from vizattn_core.study.source import Source

    cores = torch.get_num_threads()  # this follows OMP_NUM_THREADS and a job's allowance
    if not jobs:
        source = Source(plan.settings)
        if cores == 1 or plan.settings.scheduler or source.device.type != "cpu":
            return 1, None
        bank = source.bank
        bank_bytes = 4 * (len(bank.train) + len(bank.test)) * math.prod(bank.shape)
        fit = int(psutil.virtual_memory().available / (KERNEL_BYTES + BANK_COPIES * bank_bytes))
        jobs = max(1, min(cores, fit, MOST_JOBS))
    return jobs, max(1, cores // jobs)
