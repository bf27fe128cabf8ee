"""The profile `vgg16`, on its real weights and photos: a whole family of sets, and extraction."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch.nn.functional import cross_entropy, linear

from vizattn_core.bench.training import BATCH, GFLOP_AN_IMAGE, matmul_gflops
from vizattn_core.engine import run
from vizattn_core.engine.fast import fit_many
from vizattn_core.timing import seconds_a_call

PHOTOS, COMPARED = 64, 400


def measure(data: Path | None = None) -> Iterator[str]:
    from vizattn_core import Study, load_settings
    from vizattn_core.study.selection import Regime
    from vizattn_core.study.training import training_of

    study = Study(load_settings("vgg16", data=data, device="cpu"))
    source, sets, rates = study.source, study.semantic_sets(), {}
    right: dict[str, dict] = {}
    jobs = [training_of(study._setup, study.settings, one, Regime(0)).job for one in sets]
    tests = study.observer()._prepared(study.photo_trials(), "test").encoded(False)[0]
    # On a bank made in bfloat16 the study's head always rounds, so float32 needs another.
    exact = source.model.answering(tuple(study.categories.ids)).head
    for precision, head in ({"float32": exact} | {study.precision: jobs[0].network.head}).items():
        recipe = replace(jobs[0].recipe, precision=precision)
        own = [
            job._replace(network=source.mechanism.network(head, source.shapes), recipe=recipe)
            for job in jobs
        ]
        run.logits(own[0].network, tests.only(np.arange(BATCH)))  # warm up
        start, steps, passes, right[precision] = time.perf_counter(), 0, 0, {}
        for index, learned in fit_many(own):
            logits = run.logits(own[index].network.load(learned), tests)
            right[precision][index] = logits.argmax(1) == study.test_labels
            steps += len(learned.loss) * len(own[index].train)
            passes += len(learned.loss) * len(own[index].validation) + len(tests)
        taken = time.perf_counter() - start
        rates[precision] = (steps + passes / 2) / taken  # a pass forward is half a step
        yield f"Semantic sets, {precision}: {taken:.0f} s, {rates[precision]:,.0f} image-steps/s"
    ours, limit = rates["float32"], matmul_gflops() / GFLOP_AN_IMAGE
    yield f"Matmul allows {limit:,.0f} in float32: {ours / limit:.0%} (target 80%)"

    model: Any = timm.create_model("vgg16.tv_in1k", pretrained=True).eval().requires_grad_(False)
    h = jobs[0].train.activations.h(torch.arange(BATCH)).float().permute(0, 3, 1, 2).contiguous()
    z, labels = torch.ones(h.shape[1:], requires_grad=True), torch.zeros(BATCH, dtype=torch.long)
    hidden = [model.pre_logits.fc1, model.pre_logits.fc2]

    def plain_step() -> None:  # timm writes these layers as convolutions, which is far slower
        x = (z * h).flatten(1)
        for layer in hidden:
            x = linear(x, layer.weight.flatten(1), layer.bias).relu()
        cross_entropy(model.head.fc(x), labels).backward()

    plain = BATCH / seconds_a_call(plain_step)
    yield f"Plain PyTorch on full batches of cached h: {plain:,.0f}: {ours / plain:.1f} times"

    pixels = torch.stack(
        [source.extractor.load(p, "train").pixels for p in source.photos.train[:PHOTOS]]
    )
    extracted = {}
    for arithmetic in dict.fromkeys(["float32", source.extractor.arithmetic]):
        extractor = replace(source.extractor, arithmetic=arithmetic)
        extracted[arithmetic] = PHOTOS / seconds_a_call(lambda: extractor.activations(pixels))  # noqa: B023
        yield f"Extraction in {arithmetic}: {extracted[arithmetic]:.1f} images/s"
    if "bfloat16" in rates:
        inside = [np.isin(study.test_labels, one.members) for one in study.semantic_sets()]
        moves = [
            100 * (right["bfloat16"][n][own].mean() - right["float32"][n][own].mean())
            for n, own in enumerate(inside)
        ]
        yield f"A bfloat16 head moves gains by {min(moves):+.1f} to {max(moves):+.1f} points"
        yield _rounding_of_the_bank(study, model)
        training, extraction = (one["bfloat16"] / one["float32"] for one in (rates, extracted))
        yield f"bfloat16: {training:.1f} times in training, {extraction:.1f} extracting (aim 1.5)"


def _rounding_of_the_bank(study: Any, model: Any) -> str:
    """The baseline's answers, against those of timm's own forward pass in float32."""
    rows = np.linspace(0, len(study.test_labels) - 1, COMPARED).astype(int)
    ids, photos = (
        timm.data.ImageNetInfo().label_names(),
        study.photo_trials().query("split == 'test'"),
    )
    outputs = [ids.index(id) for id in study.categories.ids]
    batches = (
        torch.stack([study.transform(photos.image(row)) for row in some])
        for some in rows.reshape(-1, 20)
    )
    exact = torch.cat([model(batch)[:, outputs].argmax(1) for batch in batches]).numpy()
    ours, truth = study.baseline_predictions[rows], study.test_labels[rows]
    accuracies = f"{np.mean(ours == truth):.3f} against {np.mean(exact == truth):.3f}"
    return (
        f"bfloat16 changes {np.sum(ours != exact)} of {COMPARED} answers; accuracy is {accuracies}"
    )
