"""The thesis on its own network, with the controls that a non-linear head calls for."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.controls.experiment import chosen_rates, pilot_sets, pilot_table
from vizattn_chapters.shared.effects import by_channel, by_position, variance_shares
from vizattn_chapters.shared.outcomes import resample, restricted, restricted_table
from vizattn_chapters.shared.recorded import Results
from vizattn_chapters.shared.settings import Vgg16Settings
from vizattn_core import CategorySet, Network, Study, load_settings, search
from vizattn_core.analysis.scores import frame
from vizattn_core.settings.loading import run_command
from vizattn_core.storage import Arrays, content_key, remember

if TYPE_CHECKING:
    from vizattn_core import Observer, Trials

# Each control, and the learning rate at which its search starts.
CONTROLS = {"equal": 0.1, "last_layer": 0.001, "channel": 0.1, "confined": 0.1, "neutral": 0.1}
SIDE_BY_SIDE = 6  # sets, whose controls are trained and stored together
ON_EVERY_SET = [
    ("attn_in", "base_in"),
    ("masked_in", "base_in"),
    ("attn_in", "masked_in"),
    ("attn_masked_in", "masked_in"),
]
ON_SOME_SETS = [
    ("attn_masked_in", "equal_masked_in"),
    ("equal_masked_in", "masked_in"),
    ("attn_in", "last_layer_in"),
    ("attn_in", "channel_in"),
    ("attn_masked_in", "channel_masked_in"),
    ("confined_masked_in", "masked_in"),
    ("neutral_masked_in", "masked_in"),
    ("confined_masked_in", "neutral_masked_in"),
]


def vgg16_results(settings: Vgg16Settings) -> Results:
    """Computed if the settings' backbone is a VGG16, and otherwise recorded.

    The table has the networks. Its parts hold the same for ``resnet18`` on the profile ``sample``,
    both models' ``controls``, ``leads`` and ``rates``, and z by ``positions`` and ``channels``.
    """
    if "vgg16" not in (settings.backbone or ""):
        return Results.read("vgg16")
    from vizattn_core.timing import machine

    studies = {
        "VGG16": Study(settings),
        "ResNet-18": Study(load_settings("sample", seed=settings.seed)),
    }
    networks = {name: study.train(study.thesis_sets()) for name, study in studies.items()}
    found = {name: with_controls(studies[name], networks[name], settings) for name in studies}
    parts = {
        part: pd.concat(
            {name: one[part] for name, one in found.items()}, names=["model"]
        ).reset_index("model")
        for part in ("controls", "leads", "rates")
    }
    study, zs = studies["VGG16"], np.array([network.z for network in networks["VGG16"]])
    parts["resnet18"] = restricted_table(studies["ResNet-18"], networks["ResNet-18"])
    facts: dict = study.describe() | {"precision": study.precision, "notes": study.notes}
    facts |= {"command": run_command(settings), "machine": machine(settings.device)}
    facts |= {"learning_rate": settings.learning_rate}
    if zs.ndim == 4:
        activity = (
            study.observer().activations(study.photo_trials(), "val", pooled=True).mean((0, 1, 2))
        )
        parts |= {
            "positions": by_position(zs),
            "channels": by_channel(zs).assign(activity=activity),
        }
        facts["variance"] = variance_shares(zs)
    return Results(restricted_table(study, networks["VGG16"]), parts, facts)


def with_controls(
    study: Study, networks: Sequence[Network], settings: Vgg16Settings
) -> dict[str, pd.DataFrame]:
    """The controls, on sets that are spread evenly over the three experiments."""
    drawn = [one for one in networks if one.category_set.family != "semantic"]
    drawn = [one for one in drawn if len(one.category_set.members) > 1]  # one leaves no choice
    picked = np.unique(np.linspace(0, len(drawn) - 1, settings.control_sets).round().astype(int))
    some = resample(study, [drawn[number] for number in picked], settings.resamples)
    sets, rates = [drawn[number].category_set for number in picked], learning_rates(study)
    for control in tqdm(CONTROLS, "Training the controls", delay=3, mininterval=1):
        rate, batches = chosen_rates(rates)[control], range(0, len(sets), SIDE_BY_SIDE)
        found = [trained(study, control, sets[n : n + SIDE_BY_SIDE], rate) for n in batches]
        for kind, suffix in {"free": "_in", "masked": "_masked_in"}.items():
            some.add(control + suffix, np.concatenate([one[kind] for one in found]))
    every = resample(study, networks, settings.resamples)
    leads = [
        frame(scores.differences(pairs), "ahead", "behind").assign(sets=len(scores.table))
        for scores, pairs in [(every, ON_EVERY_SET), (some, ON_SOME_SETS)]
    ]
    return {
        "controls": some.table.drop(columns="categories"),
        "leads": pd.concat(leads),
        "rates": rates,
    }


def learning_rates(study: Study) -> pd.DataFrame:
    """One search for attention and for each control, on a few random sets' validation photos."""

    def loss(control: str, rate: float) -> float:
        if control != "attention":
            return float(trained(study, control, pilot_sets(study), rate)["val_loss"].mean())
        networks = study.with_settings(learning_rate=rate).train(pilot_sets(study))
        return float(np.mean([one.weights.best_val_loss for one in networks]))

    searches = {
        c: search(partial(loss, c), rate) for c, rate in ({"attention": 0.1} | CONTROLS).items()
    }
    return pilot_table(
        (name, *trial) for name, one in searches.items() for trial in one.tried.items()
    )


def trained(study: Study, control: str, sets: Sequence[CategorySet], rate: float) -> Arrays:
    """Each set's `val_loss`, and which test photos are right, `free` and `masked` to the set."""

    def compute() -> Arrays:
        from vizattn_core import fit_together

        observers, lists = zip(*(untrained(study, control, one) for one in sets), strict=True)
        fitted = fit_together([one.with_settings(learning_rate=rate) for one in observers], lists)
        free, masked = np.zeros((2, len(sets), len(study.test_labels)), bool)
        for row, (chosen, observer) in enumerate(zip(sets, fitted, strict=True)):
            logits, inside = (
                observer.logits(study.photo_trials(chosen)),
                np.isin(study.test_labels, chosen.members),
            )
            free[row, inside] = logits.argmax(1) == study.test_labels[inside]
            masked[row, inside] = restricted(logits, chosen.members) == study.test_labels[inside]
        return {
            "val_loss": np.array([one.best_val_loss for one in fitted]),
            "free": free,
            "masked": masked,
        }

    training = study.training | {"learning_rate": rate}, study.settings.seed, study.mechanism_key
    return remember(
        "controls",
        content_key(study.key, training, control, [one.members for one in sets]),
        compute,
    )


def untrained(study: Study, control: str, chosen: CategorySet) -> "tuple[Observer, Trials]":
    """A control's observer, and the trials that it learns from."""
    from vizattn_core import Classify

    attention = {"last_layer": None, "channel": "channel"}.get(control, study.mechanism)
    observer, own = study.observer(attention, chosen), study.photo_trials(chosen)
    if control == "last_layer":
        return observer.with_settings(learns="readout"), own
    if control in ("channel", "confined"):
        return (observer.with_settings(task=Classify()) if control == "confined" else observer), own
    rng, ids = np.random.default_rng(observer.settings.seed), study.categories.ids
    photos = as_many(study.photo_trials(), own, rng)
    if control == "equal":
        return observer, photos
    # The neutral z has the confined z's task, on sets of the same size that are not this one.
    others = np.array_split(rng.permutation(ids), max(1, len(ids) // len(chosen.members)))
    choices = {id: tuple(group.tolist()) for group in others for id in group.tolist()}
    task = Classify(among=ids, choices="choices")
    return observer.with_settings(task=task), photos.assign(
        choices=photos.table.target.map(choices)
    )


def as_many(photos: "Trials", like: "Trials", rng: np.random.Generator) -> "Trials":
    """As many training and validation photos as `like` has, drawn evenly from all categories."""
    shuffled = photos.table.sample(frac=1, random_state=rng)
    turns = shuffled.assign(turn=shuffled.groupby(["split", "target"]).cumcount()).sort_values(
        "turn", kind="stable"
    )
    rows = [
        turns.index[turns.split == split][: (like.splits == split).sum()]
        for split in ("train", "val")
    ]
    return photos[np.sort(np.concatenate(rows))]
