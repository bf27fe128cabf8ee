"""Rough times for a run, from timing a few steps of it on this machine."""

import math
from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from vizattn_core.attention.gradients import differentiator
from vizattn_core.attention.method import AttentionNetwork
from vizattn_core.data.head import Head
from vizattn_core.devices import images_that_fit, in_passes
from vizattn_core.sets.samplers import scale, set_count
from vizattn_core.settings import Settings
from vizattn_core.storage import size_text
from vizattn_core.study.source import Source
from vizattn_core.timing import seconds_a_call

TYPICAL_EPOCHS = 60


def epochs(settings: Settings) -> int:
    return min(TYPICAL_EPOCHS, settings.max_epochs)


def extraction(source: Source) -> float:
    """Seconds for the images that are not yet in the bank."""
    extractor = source.extractor
    batch = torch.rand(extractor.batch_size, *source.cut.pixel_shape)
    forward = seconds_a_call(lambda: extractor.activations(batch), source.device) / len(batch)
    photos = source.photos.train[:: max(1, len(source.photos.train) // 16)]

    loading = seconds_a_call(lambda: [extractor.load(one, "train") for one in photos]) / len(photos)
    left = source.plan.images_left()
    workers = extractor.loader_workers(left)
    return left * (max(forward, loading / workers) if workers else forward + loading)


def training(source: Source, families: Sequence[str]) -> tuple[float, str]:
    """Seconds for these families' networks, and the disk that they take."""
    settings, device = source.settings, source.device
    holder = source.photos if source.extracts else source.bank
    count, shape = (
        len(holder.categories),
        (source.extractor if source.extracts else source.bank).shape,
    )
    sizes: list[int] = []
    for family in families:
        constants = scale(family, count, settings)
        ladder = list(constants.sizes) * settings.repeats
        equal = [constants.set_size] * set_count(family, constants, settings)
        sizes += ladder if family == "size" else equal

    head = source.cut.head.to(device)
    if settings.outputs == "present" and count < head.last.out_features:
        head = head.with_outputs(list(range(count)))
    shapes = [shape] if source.is_fast else source.shapes  # which would extract the bank
    mechanisms, shape = source.mechanism.build(shapes), shapes[0]
    network = AttentionNetwork(mechanisms, head.stages()).to(device)
    a_category = min(len(holder.train) / count, settings.train_images or math.inf)
    image_steps = sum(sizes) * a_category * epochs(settings)
    disk = len(sizes) * (network.weights().z.nbytes + 8 * len(holder.test))
    return image_steps * _seconds_an_image(source, head, network, shape), size_text(disk)


def _seconds_an_image(
    source: Source, head: Head, network: AttentionNetwork, shape: tuple[int, ...]
) -> float:
    """In a training step, of no more images than fit."""
    device, on_gpu = source.device, source.device.type == "cuda"
    most = 2048 if on_gpu and source.is_fast else 256 if on_gpu or head.pools else 32
    count = images_that_fit(network, torch.zeros(1, *shape).to(device), most)
    h, labels = (
        torch.rand(count, *shape).to(device),
        torch.zeros(count, dtype=torch.long).to(device),
    )
    fast = differentiator(head, source.precision, alone=not on_gpu)

    def step(some: slice) -> None:
        if source.is_fast:
            z, y = next(network.parameters())[None], labels[None, some]
            fast.gradient(z.detach(), h[None, some], y, y + 1.0)
        else:
            cross_entropy(network(h[some]), labels[some]).backward()

    return seconds_a_call(lambda: list(in_passes(step, count, count)), device) / count
