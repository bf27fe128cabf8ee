"""What the chapter `vgg16` keeps of a run, so that a later build can show it without the photos."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from vizattn_chapters.browser.widget import SetBrowser
from vizattn_chapters.shared.effects import by_position
from vizattn_chapters.shared.recorded import Results
from vizattn_core import Study


def gather(study: Study, by_model: Mapping[str, Mapping[str, pd.DataFrame]]) -> Results:
    """`study` is VGG16's, and `by_model` has the tables of each model's experiment.

    The parts are `resnet18`'s networks, both models' `controls`, `leads` and `rates`, and an
    element-wise z by `positions` and `channels`.
    """
    table, networks = by_model["VGG16"]["networks"], study.train(study.thesis_sets())
    parts = {}
    for part in ("controls", "leads", "rates"):
        tables = {model: found[part] for model, found in by_model.items()}
        parts[part] = pd.concat(tables, names=["model"]).reset_index("model")
    parts["resnet18"] = by_model["ResNet-18"]["networks"]
    facts = {
        **study.describe(),
        "precision": study.precision,
        "notes": study.notes,
        "learning_rate": study.settings.learning_rate,
        "browser": SetBrowser(study, networks, table).json(),
    }
    if networks[0].z.ndim == 3:
        zs = np.array([network.z for network in networks])
        parts["positions"], parts["channels"] = by_position(zs), by_channel(study, zs)
        facts["variance"] = variance_shares(zs)
    return Results(table, parts, facts)


def by_channel(study: Study, zs: np.ndarray) -> pd.DataFrame:
    """z, as (networks, rows, columns, channels), summed up in each channel beside its activity."""
    means = zs.mean((1, 2))
    h = study.observer().activations(study.photo_trials(), "val", pooled=True)
    found = {
        "mean_z": means.mean(0),
        "sd_between_networks": means.std(0),
        "activity": h.mean((0, 1, 2)),
    }
    return pd.DataFrame(found).rename_axis("channel").reset_index()


def variance_shares(zs: np.ndarray) -> dict[str, float]:
    """The share of a network's variance in z that lies between channels, and between positions."""
    zs = zs.reshape(len(zs), -1, zs.shape[-1]).astype(float)
    between = {"channel": zs.mean(1).var(1), "position": zs.mean(2).var(1)}
    return {name: float(np.mean(one / zs.var((1, 2)))) for name, one in between.items()}
