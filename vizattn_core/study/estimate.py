"""Rough times for a run, from timing a few steps of it on this machine."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from vizattn_core.engine.activations import Activations
from vizattn_core.engine.devices import images_that_fit
from vizattn_core.engine.fast import fit_many
from vizattn_core.engine.fit import Job
from vizattn_core.engine.recipe import Recipe
from vizattn_core.engine.tasks import Classify
from vizattn_core.engine.trials import EncodedTrials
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
    extractor, left = source.extractor, source.plan.images_left()
    batch = torch.rand(max(1, min(left, extractor.batch_size)), *source.cut.pixel_shape)
    forward = seconds_a_call(lambda: extractor.activations(batch), extractor.device) / len(batch)
    photos = source.photos.train[:: max(1, len(source.photos.train) // 16)]

    loading = seconds_a_call(lambda: [extractor.load(one, "train") for one in photos]) / len(photos)
    workers = extractor.loader_workers(left)
    return left * (max(forward, loading / workers) if workers else forward + loading)


def training(source: Source, families: Sequence[str]) -> tuple[float, str]:
    """Seconds for these families' networks, and the disk that they take."""
    settings, device = source.settings, source.model.device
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

    head = source.model.head
    if settings.outputs == "present" and count < head.last.out_features:
        head = head.with_outputs(range(count))
    shapes = [shape] if source.is_fast else source.shapes  # which would extract the bank
    network = source.mechanism.network(head, shapes)
    a_category = min(len(holder.train) / count, settings.train_images or math.inf)
    image_steps = sum(sizes) * a_category * epochs(settings)
    disk = len(sizes) * (network.learned().z.nbytes + 8 * len(holder.test))

    most = 2048 if device.type == "cuda" else 256 if head.pools else 32
    images = images_that_fit(network, torch.zeros(1, *shapes[0]).to(device), most)
    h = np.random.default_rng(0).random((images, *shapes[0]), np.float32)
    labels = {"target": np.zeros(images, int)}
    trials = EncodedTrials(Activations(h.__getitem__, images, device), np.arange(images), labels)
    recipe = Recipe(
        batch_size=min(images, settings.batch_size), max_epochs=1, precision=source.precision
    )
    job = Job(network, Classify(), trials, trials.only(np.arange(1)), recipe)
    seconds = seconds_a_call(lambda: list(fit_many([job])), device)
    return image_steps * seconds / images, size_text(disk)
