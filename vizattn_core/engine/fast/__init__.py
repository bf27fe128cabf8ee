"""An accelerator for a single z ⊙ h. Each network gets the result that `fit` would give it.

A batch cannot fill a GPU, so there a group of networks steps through the head together. On a CPU
each core takes a network, which makes its result the same to the last bit in any company.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from itertools import groupby

from torch import Tensor

from vizattn_core.engine.attention import Channel, Element
from vizattn_core.engine.devices import thread_for_each_core, true_float32
from vizattn_core.engine.fast.gradients import differentiator
from vizattn_core.engine.fast.group import Group, Learner
from vizattn_core.engine.fit import Job, OnEpoch, fit
from vizattn_core.engine.model import AttentionNetwork
from vizattn_core.engine.recipe import Learned
from vizattn_core.engine.tasks import Classify
from vizattn_core.engine.trials import Batch, MixedTrials

GPU_PASS_VALUES = 2**28  # of h in one pass: 41 networks at VGG16's shapes


def fit_many(jobs: Sequence[Job], on_epoch: OnEpoch | None = None) -> Iterator[tuple[int, Learned]]:
    """Train in the way that suits each job and the hardware. Each result comes with its index."""
    # The longest go first, so that none is left to run by itself at the end.
    order = sorted(range(len(jobs)), key=lambda index: -len(jobs[index].train))
    if not jobs or not all(map(_has_fast_path, jobs)):
        yield from ((index, fit(job, on_epoch)) for index, job in enumerate(jobs))
    elif jobs[0].train.activations.device.type == "cpu" and (
        len(jobs) > 1 or jobs[0].network.head.pools
    ):
        yield from _on_cores(jobs, order, on_epoch)
    else:  # from this thread alone, which Apple's GPU needs
        for _, alike in groupby(order, lambda index: _shared_parts(jobs[index])):
            indices = list(alike)
            some = [jobs[index] for index in indices]
            for number, learned in train_together(some, group_size(some[0]), on_epoch):
                yield indices[number], learned


def logits_of(network: AttentionNetwork) -> Callable[[Batch], Tensor]:
    """The quickest way from a batch to this network's logits."""
    if not _is_gain(network):
        return lambda batch: network(batch.h, batch.cue)
    head, z = differentiator(network.head, "float32", alone=True), next(network.parameters())
    return lambda batch: head.logits(z[None], batch.h[None])


def _is_gain(network: AttentionNetwork) -> bool:
    return [type(one) for one in network.mechanisms] in ([Element], [Channel])


def _has_fast_path(job: Job) -> bool:
    task, only_z = job.task, not job.network.head.last.bias.requires_grad
    is_plain = type(task) is Classify and not (task.groups or task.choices)
    has_one_shape = not isinstance(job.train, MixedTrials)
    return _is_gain(job.network) and only_z and is_plain and has_one_shape


def _shared_parts(job: Job) -> tuple:
    z = next(job.network.parameters())
    return job.network.head, job.train.activations, job.recipe, z.shape


def train_together(
    jobs: Sequence[Job], size: int = 1, on_epoch: OnEpoch | None = None
) -> Iterator[tuple[int, Learned]]:
    """`size` networks at a time. When one finishes it is yielded, and the next takes its place."""
    head, activations, recipe, _ = _shared_parts(jobs[0])
    shared = differentiator(head, recipe.precision, alone=size == 1)
    validation_size = activations.pass_size(head)
    waiting, learners = deque(enumerate(jobs)), list[Learner]()
    while waiting or learners:
        while waiting and len(learners) < size:
            learners.append(Learner(*waiting.popleft()))
        group = Group(learners)
        while len(learners) == len(group.learners):
            with true_float32(activations.device):
                ended = group.step(shared)
                for learner in ended:
                    learner.end_epoch(shared, validation_size)
            for learner in ended:
                if on_epoch:
                    on_epoch(list(learner.progress.loss), list(learner.progress.val_loss))
                if learner.progress.finished:
                    learners.remove(learner)
                    yield learner.index, learner.result()


def _on_cores(
    jobs: Sequence[Job], order: list[int], on_epoch: OnEpoch | None
) -> Iterator[tuple[int, Learned]]:
    abandoned = threading.Event()

    def after_epoch(loss: list[float], val_loss: list[float]) -> None:
        if abandoned.is_set():
            raise InterruptedError
        if on_epoch:
            on_epoch(loss, val_loss)

    def train_one(index: int) -> tuple[int, Learned]:
        ((_, learned),) = train_together([jobs[index]], 1, after_epoch)
        return index, learned

    with thread_for_each_core() as pool:
        try:
            if len(jobs) == 1:  # a notebook's widgets want their updates from the main thread
                yield train_one(0)
            else:
                futures = [pool.submit(train_one, index) for index in order]
                yield from (future.result() for future in as_completed(futures))
        finally:
            abandoned.set()


def group_size(job: Job) -> int:
    """On CUDA, as many networks as keep the card busy and fit in half its free memory."""
    activations = job.train.activations
    if activations.device.type != "cuda":
        return 1
    most = GPU_PASS_VALUES // math.prod(activations.shape)
    return max(1, activations.pass_size(job.network.head, most) // job.recipe.batch_size)
