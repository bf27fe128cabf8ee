"""Jobs on Dask. Workers must see the photos and the cache at the same paths."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from vizattn_core.errors import VizattnError
from vizattn_core.limits import usable_cores

CONNECT_SECONDS = 10
THREADS = "VIZATTN_WORKER_THREADS"  # Dask overrules OMP_NUM_THREADS
_CLIENTS: dict[tuple[str, str], Any] = {}


@contextmanager
def connect(scheduler: str, device: str = "auto") -> Iterator[Any]:
    """A client of the scheduler at this address or, for "local", of a cluster on this machine.

    A notebook fits many times, so a cluster that was started is kept until Python exits.
    """
    with _script_hidden():  # a worker that dies is started again
        client = _CLIENTS.get((scheduler, device))
        if not client or client.status != "running":
            client = _CLIENTS[scheduler, device] = _open(scheduler, device)
        yield client


def _open(scheduler: str, device: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise VizattnError("scheduler needs Dask: install vizattn with its extra [dask].") from None
    cluster = _local_cluster(device) if scheduler == "local" else scheduler
    try:
        client = Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise VizattnError(
            f"No Dask scheduler with a worker answers at {scheduler!r}. Give an address such "
            "as tcp://HOST:8786, or local."
        ) from error
    return client


@contextmanager
def _script_hidden() -> Iterator[None]:
    """A spawned worker runs the user's script again, unless it cannot tell where that is."""
    main = vars(sys.modules["__main__"])
    hidden: dict[str, Any] = {name: main[name] for name in ("__file__", "__spec__") if name in main}
    main.update(dict.fromkeys(hidden))
    try:
        yield
    finally:
        main.update(hidden)


def local_workers(device: str) -> list[dict[str, str]]:
    """Each worker's environment: one for each GPU or, on the CPU, for every second core."""
    import torch

    kind, _, index = device.lower().partition(":")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    gpus = [visible[i] if visible[0] else str(i) for i in range(torch.cuda.device_count())]
    cores = usable_cores()
    if kind in ("auto", "cuda") and gpus:
        shown = [",".join(gpus)] if index else gpus  # so that cuda:1 means the same card there
    else:
        shown = [""] * (max(2, cores // 2) if kind in ("auto", "cpu") else 1)
    return [
        {"CUDA_VISIBLE_DEVICES": one, THREADS: str(max(1, cores // len(shown)))} for one in shown
    ]


def _local_cluster(device: str) -> Any:
    from distributed import Nanny, Scheduler, SpecCluster

    # The system's cache of a bank's files may count toward a worker's memory, so there is no limit.
    options = {"nthreads": 1, "memory_limit": 0, "host": "127.0.0.1", "silence_logs": logging.WARN}
    workers = {
        number: {"cls": Nanny, "options": options | {"env": environment}}
        for number, environment in enumerate(local_workers(device))
    }
    private = {
        "host": "127.0.0.1",
        "port": 0,
        "dashboard": False,
        "dashboard_address": "127.0.0.1:0",
    }
    return SpecCluster(workers, {"cls": Scheduler, "options": private})


def results(
    client: Any, prepare: Callable[[], Any], work: Callable[[Any, Any], Any], jobs: Sequence[Any]
) -> Iterator[Any]:
    """`work(prepare(), job)` for each job, as they finish. A worker prepares once."""
    import cloudpickle  # it sends a notebook's classes and functions by value
    from distributed import KilledWorker, as_completed

    try:
        packed = cloudpickle.dumps(prepare)
    except Exception as error:  # pickling runs users' code
        raise VizattnError(
            f"Your mechanism, model or stimuli cannot be sent to Dask ({error}). Define them in a "
            "module that the workers can import, or unset scheduler."
        ) from error
    with warnings.catch_warnings(action="ignore"):  # of its size. Scattered data could be lost
        sent = client.submit(bytes, packed)  # once, and not with every job
    futures = [client.submit(_run, sent, work, job, pure=False) for job in jobs]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except KilledWorker as error:
        raise VizattnError(
            "A task killed several Dask workers in turn, as when memory runs out. See their logs; "
            "finished work is kept."
        ) from error
    finally:
        client.cancel(futures)


def _run(packed: bytes, work: Callable[[Any, Any], Any], job: Any) -> Any:
    import torch

    if threads := os.environ.get(THREADS):
        torch.set_num_threads(int(threads))
    return work(_prepared(packed), job)


# A worker outlives a run, so `prepare` holds the keys of the content that it expects.
@lru_cache(maxsize=1)
def _prepared(packed: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(packed)()


def require_same(found: object, expected: object) -> None:
    if found != expected:
        raise VizattnError(
            "A Dask worker sees other weights, images or code than this machine does. Share the "
            "cache folder, and install the same vizattn on each."
        )
