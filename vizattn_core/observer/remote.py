"""The engine's jobs, done by Dask's workers. Those read h from the cache that they share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import torch
from torch import nn

from vizattn_core import cluster
from vizattn_core.engine.devices import choose_device
from vizattn_core.engine.fit import Job
from vizattn_core.engine.state import copy_of
from vizattn_core.settings import Settings

JOBS_A_GPU_TASK = 32
Work = Callable[[Sequence[Job]], Iterable[tuple[int, Any]]]  # gives each job's index and result


def carry_out(work: Work, jobs: Sequence[Job], settings: Settings) -> Iterator[tuple[int, Any]]:
    """`work(jobs)`, on the settings' `scheduler` if they name one."""
    if not (settings.scheduler and jobs):
        yield from work(jobs)
        return
    # They share a head, so they are copied together.
    networks: list = list(copy_of(nn.ModuleList(job.network for job in jobs)).cpu())
    sent = [
        job._replace(network=network, train=replace(job.train), validation=replace(job.validation))
        for job, network in zip(jobs, networks, strict=True)
    ]
    with cluster.connect(settings.scheduler, settings.device) as client:
        gpus = client.run(torch.cuda.is_available).values() if settings.device != "cpu" else []
        tasks = len(jobs)
        # A GPU's fast path needs company for each network; otherwise least is lost with one.
        if any(gpus) and jobs[0].network.is_built_in:
            tasks = min(tasks, max(len(gpus), ceil(tasks / JOBS_A_GPU_TASK)))
        longest_first = sorted(range(len(jobs)), key=lambda index: -len(jobs[index].train))
        shares = [longest_first[start::tasks] for start in range(tasks)]
        prepare = partial(_placed, sent, settings.device)
        for found in cluster.results(client, prepare, partial(_do, work), shares):
            yield from found


def _placed(jobs: list[Job], device_name: str) -> list[Job]:
    device = choose_device(device_name)
    for job in jobs:
        job.network.to(device)
    parts = (
        part for job in jobs for part in (*job.train.parts_held(), *job.validation.parts_held())
    )
    for activations in set(parts):
        activations.place(device)
    return jobs


def _do(work: Work, jobs: list[Job], indices: list[int]) -> list[tuple[int, Any]]:
    # Training changes a mechanism, and a worker may be given one task again.
    own = [jobs[index]._replace(network=jobs[index].network.fresh_copy()) for index in indices]
    return [(indices[number], result) for number, result in work(own)]
