"""Turns the runs of a sweep into the chapter's tables."""

import platform
from collections.abc import Mapping

import numpy as np
import pandas as pd
import torch

from vizattn_chapters.boosted.uncertainty import COUNTS, METRICS, intervals, leads
from vizattn_chapters.captioner.agreement import summarise
from vizattn_chapters.captioner.pictures import photo_uri
from vizattn_chapters.captioner.store import Arrays
from vizattn_chapters.captioner.task import EXAMPLES, CaptionTask
from vizattn_chapters.shared.recorded import Results
from vizattn_core import VizattnError

QUANTILES = (np.arange(200) + 0.5) / 200  # an even sample of a distribution
Runs = Mapping[tuple[float | None, int], Arrays]  # by ε and seed; None is no boost


def results_of(task: CaptionTask, runs: Runs, dev_losses: Mapping[float, float]) -> Results:
    """`dev_losses` has each scale that was tried, and the `runs` have the best one."""
    plain_seeds = [seed for epsilon, seed in runs if epsilon is None]
    if not plain_seeds:
        raise VizattnError("The arms need a run with no boost. Add one whose ε is None.")
    first_seed = min(plain_seeds)
    saliency = task.saliency()
    examples = task.splits["test"][:EXAMPLES]
    names = [image.photo.name for image in examples]
    scores = score_table(runs)
    images = image_scores(runs)
    parts = {
        "intervals": intervals(scores, images),
        "leads": leads(scores, images),
        "images": images,
        "training": _training(runs),
        "scales": pd.DataFrame(dev_losses.items(), columns=["scale", "dev_loss"]),
        "saliency": summarise(task.saliency_scores, "w_sal"),
        "quantiles": pd.DataFrame({"saliency": np.quantile(saliency, QUANTILES).round(5)}),
        "examples": pd.DataFrame(
            {"image": name, "saliency": _as_text(saliency[i])} for i, name in enumerate(names)
        ),
        "words": pd.DataFrame(
            {"image": name, "epsilon": epsilon, "word": word, "attention": _as_text(look)}
            for (epsilon, seed), run in runs.items()
            if seed == first_seed
            for name, words, looks in zip(names, run["words"], run["attention"], strict=False)
            for word, look in zip(task.vocabulary.decode(words).split(), looks, strict=False)
        ),
    }
    mismatched = task.mismatched(runs[None, first_seed])
    facts = {
        "images": {name: len(split) for name, split in task.splits.items()},
        "scale": min(dev_losses, key=dev_losses.__getitem__),
        "maps": len(task.maps),
        "held_out_maps": task.saliency_scores["image_id"].nunique(),
        "unreadable": task.skipped,
        "hardware": _hardware(task.device),
        "grid": saliency.shape[-1],
        "channels": task.w_sal.in_channels,
        "coverage": task.vocabulary.coverage,
        "mismatched": {metric: float(mismatched[metric]) for metric in METRICS},
    }
    originals = {
        image.photo.name: {"photo": photo_uri(image.photo), "captions": image.captions}
        for image in examples
    }
    return Results(scores, parts, facts, task.settings, originals=originals)


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{device}, {platform.machine()}, cores used: {torch.get_num_threads()}"


def score_table(runs: Runs) -> pd.DataFrame:
    rows = [
        [*key, *(run[metric].round(6).item() for metric in METRICS)] for key, run in runs.items()
    ]
    table = pd.DataFrame(rows, columns=["epsilon", "seed", *METRICS]).astype({"epsilon": float})
    return table.sort_values(["epsilon", "seed"], ignore_index=True)


def image_scores(runs: Runs) -> pd.DataFrame:
    """A row for each run and test image, which is numbered in the order of the file names."""
    tables = []
    for (epsilon, seed), run in runs.items():
        table = pd.DataFrame({"epsilon": epsilon, "seed": seed, "image": range(len(run["words"]))})
        for metric in METRICS[1:]:
            table[metric] = run[f"{metric}/images"].round(4)
        table[list(COUNTS)] = run["bleu4/images"].astype(int)  # BLEU is no mean over images
        tables.append(table.astype({"epsilon": float}))
    return pd.concat(tables, ignore_index=True)


def _training(runs: Runs) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "epsilon": epsilon,
            "seed": seed,
            "epoch": run["losses"][:, 1].argmin() + 1,
            "dev_loss": run["losses"][:, 1].min(),
            "distinct_captions": len(np.unique(run["words"], axis=0)),
            "epochs": len(run["losses"]),
        }
        for (epsilon, seed), run in runs.items()
    ).astype({"epsilon": float})


def _as_text(grid: np.ndarray) -> str:
    """A grid's values in thousandths, row by row."""
    return " ".join(f"{1000 * value:.0f}" for value in grid.ravel())
