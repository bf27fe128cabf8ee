"""Training at VGG16's shapes."""

import statistics
from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from vizattn_core.data.backbone import RANDOM, load_backbone
from vizattn_core.data.cut import Cut, cut_backbone
from vizattn_core.engine.activations import Activations
from vizattn_core.engine.attention import Element
from vizattn_core.engine.devices import CPU
from vizattn_core.engine.fast import fit_many
from vizattn_core.engine.fit import Job
from vizattn_core.engine.model import AttentionNetwork, Head
from vizattn_core.engine.products import dense
from vizattn_core.engine.recipe import Recipe
from vizattn_core.engine.tasks import Classify
from vizattn_core.engine.trials import EncodedTrials
from vizattn_core.timing import machine, seconds, seconds_a_call

BATCH = 256
GFLOP_AN_IMAGE = 0.494  # through VGG16's dense layers, forward and back to h


@cache
def vgg16() -> Cut:
    return cut_backbone(load_backbone("torchvision/vgg16", RANDOM))


def made_up_job(
    head: Head, activations: Activations, count: int, recipe: Recipe, seed: int = 0
) -> Job:
    """An element-wise z, with random labels."""
    labels = np.random.default_rng(0).integers(head.last.out_features, size=count)
    trials = EncodedTrials(activations, np.arange(count), {"target": labels})
    network = AttentionNetwork([Element(activations.shape).to(activations.device)], head)
    return Job(network, Classify(), trials, trials.only(np.arange(1)), recipe, seed)


def image_steps_a_second(
    device: torch.device, networks: int, batches: int, epochs: int, precision: str
) -> float:
    """The real trainer, from stored h to finished z. Only training images count as steps."""
    cut = vgg16()
    rng = np.random.default_rng(0)
    count = batches * BATCH
    h = rng.random((BATCH, *cut.shape), np.float32).astype(np.float16)
    activations = Activations(lambda rows: h[rows % BATCH], count, device)
    recipe = Recipe(max_epochs=epochs, patience=epochs, precision=precision)
    jobs = [
        made_up_job(cut.head.to(device), activations, count, recipe, n) for n in range(networks)
    ]
    taken = seconds(lambda: list(fit_many(jobs)), device)
    cut.head.to(CPU)
    return networks * epochs * count / taken


def matmul_gflops(size: int = 4096) -> float:
    matrix = torch.rand(size, size)
    return 2 * size**3 / 1e9 / seconds_a_call(lambda: dense(matrix, matrix))


def whole_network_rate() -> float:
    """The thesis's way: one step of a batch, from its pixels."""
    cut = vgg16()
    network = AttentionNetwork([Element(cut.shape)], cut.head)
    optimizer = torch.optim.Adam(network.mechanisms.parameters())
    images = torch.rand(BATCH, 3, 224, 224)
    labels = torch.zeros(BATCH, dtype=torch.long)

    def step() -> None:
        with torch.no_grad():  # in pieces, as a whole batch's first maps would take 7 GB
            h = torch.cat([cut.front(piece) for piece in images.split(16)])
        cross_entropy(network(h), labels).backward()
        optimizer.step()

    return BATCH / seconds(step)


def on_cpu() -> Iterator[str]:
    # Alternated, so that a machine whose speed drifts slows both alike.
    rounds = [(image_steps_a_second(CPU, 1, 6, 1, "float32"), matmul_gflops()) for _ in range(3)]
    ours, gflops = map(statistics.median, zip(*rounds, strict=True))
    limit = gflops / GFLOP_AN_IMAGE
    yield f"From the bank, batch {BATCH}: {ours:,.0f} image-steps/s"
    yield f"Matmul, {gflops:,.0f} GFLOP/s, allows {limit:,.0f}: {ours / limit:.0%} (target 80%)"
    whole = whole_network_rate()
    yield f"The whole network on every step: {whole:,.2f}: {ours / whole:.0f} times (target 65)"


def on_gpu() -> Iterator[str]:
    if not torch.cuda.is_available():
        yield "Not measured: there is no GPU."
        return
    device = torch.device("cuda")
    yield machine("cuda")
    for precision, batches in [("bfloat16", 64), ("float32", 8)]:
        image_steps_a_second(device, 41, 2, 1, precision)  # warms up
        alone = image_steps_a_second(device, 1, batches, 2, precision)
        together = image_steps_a_second(device, 82, batches, 2, precision)
        yield (
            f"{precision}: {together:,.0f} image-steps/s, {together / alone:.1f} times one network "
            f"alone{' (target on an H100: 800,000)' if precision == 'bfloat16' else ''}"
        )
