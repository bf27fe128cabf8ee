"""Runs a sweep, and turns it into the tables of its chapter."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.captioner.agreement import summarise
from vizattn_chapters.captioner.pictures import photo_uri
from vizattn_chapters.captioner.settings import SweepSettings
from vizattn_chapters.captioner.sweep import EXAMPLES, Sweep, design
from vizattn_chapters.captioner.uncertainty import COUNTS, METRICS, intervals, leads
from vizattn_chapters.shared.recorded import Results
from vizattn_core.storage import Arrays
from vizattn_core.timing import machine

QUANTILES = (np.arange(200) + 0.5) / 200  # an even sample of a distribution
Runs = Mapping[tuple[float | None, int], Arrays]  # by ε and seed; None is no boost


def run_sweep(settings: SweepSettings, on_run: Callable[[pd.DataFrame], object]) -> Results:
    sweep, runs = Sweep(settings), {}
    for epsilon, seed in tqdm(design(settings), "Captioners"):
        runs[epsilon, seed] = sweep.run(epsilon, seed)
        on_run(_scores(runs))

    saliency, examples = sweep.saliency(), sweep.splits["test"][:EXAMPLES]
    names = [image.photo.name for image in examples]
    scores, images = _scores(runs), image_scores(runs)
    parts = {
        "intervals": intervals(scores, images),
        "leads": leads(scores, images),
        "images": images,
        "training": _training(runs),
        "saliency": summarise(sweep.saliency_scores, "w_sal"),
        "quantiles": pd.DataFrame({"saliency": np.quantile(saliency, QUANTILES).round(5)}),
        "examples": pd.DataFrame(
            {"image": name, "saliency": _as_text(saliency[i])} for i, name in enumerate(names)
        ),
        "words": pd.DataFrame(
            {"image": name, "epsilon": epsilon, "word": word, "attention": _as_text(look)}
            for (epsilon, seed), run in runs.items()
            if seed == settings.seed
            for name, words, looks in zip(names, run["words"], run["attention"], strict=False)
            for word, look in zip(sweep.vocabulary.decode(words).split(), looks, strict=False)
        ),
    }
    mismatched = sweep.mismatched(runs[None, settings.seed])
    facts = {
        "images": {name: len(split) for name, split in sweep.splits.items()},
        "maps": len(sweep.maps),
        "held_out_maps": sweep.saliency_scores["image_id"].nunique(),
        "unreadable": sweep.skipped,
        "hardware": machine(str(sweep.device)),
        "grid": saliency.shape[-1],
        "channels": sweep.w_sal.in_channels,
        "coverage": sweep.vocabulary.coverage,
        "mismatched": {metric: float(mismatched[metric]) for metric in METRICS},
    }
    originals = {
        image.photo.name: {"photo": photo_uri(image.photo), "captions": image.captions}
        for image in examples
    }
    return Results(scores, parts, facts, settings, originals=originals)


def _scores(runs: Runs) -> pd.DataFrame:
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
        }
        for (epsilon, seed), run in runs.items()
    ).astype({"epsilon": float})


def _as_text(grid: np.ndarray) -> str:
    """A grid's values in thousandths, row by row."""
    return " ".join(f"{1000 * value:.0f}" for value in grid.ravel())
