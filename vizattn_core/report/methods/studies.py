"""The methods of a study. The training is described as each network records it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from vizattn_core.data.folders import LEAK
from vizattn_core.errors import VizattnError
from vizattn_core.report import prose
from vizattn_core.report.methods import sentences
from vizattn_core.stamps import versions
from vizattn_core.study import Network, Study

RECIPE = ("learning_rate", "batch_size", "max_epochs", "patience")
SHARED = (  # by the networks that one paragraph describes
    *(*RECIPE, "precision", "intensity", "images", "fine_tuned", "restricted"),
    *("attention", "layers", "stimuli"),
)


def of_study(study: Study, networks: Iterable[Network]) -> list[str]:
    trained = [networks] if isinstance(networks, Network) else list(networks)
    way = _shared_way(trained)
    about = study.observer().describe(study.photo_trials()) | {
        "attention": way["attention"],
        "layers": way["layers"],
        "precision": study.bank.source.get("precision", "float32"),
    }
    loss, validation = _validation(study, trained)
    seeds = prose.listing(sorted({one.about["seed"] for one in trained}))
    return [
        *sentences.model(about),
        *_images(study, way["stimuli"]),
        *_design(study, trained, way),
        validation,
        *sentences.training(way | {"seed": seeds}, loss),
        f"It ran for {_span([one.epochs for one in trained], 'epoch', 'epochs')}.",
        sentences.software(versions(), about),
    ]


def _shared_way(networks: Sequence[Network]) -> dict[str, Any]:
    ways = [{name: one.about.get(name) for name in SHARED} for one in networks]
    if not ways or any(ways[0][name] is None for name in RECIPE):
        raise VizattnError("methods needs networks that a study has trained.")
    if mixed := [name for name in SHARED if any(one[name] != ways[0][name] for one in ways)]:
        raise VizattnError(
            f"These networks differ in {prose.listing(mixed)}. Describe each kind apart."
        )
    return ways[0]


def _images(study: Study, trained_as: str | None) -> list[str]:
    held = int(study.validating.sum())
    counts = {
        "training": len(study.train_labels) - held,
        "validation": held,
        "testing": len(study.test_labels),
    }
    uses = prose.listing(f"{count:,} for {use}" for use, count in counts.items() if count)
    told = [f"The images came from {len(study.categories):,} categories: {uses}."]
    if trained_as:
        told.append(f"Training images were shown as {trained_as}.")
    if tested_as := study.bank.source.get("stimuli"):
        told.append(f"Test images were shown as {tested_as}.")
    for note in study.bank.notes:
        if leak := re.match(rf"{LEAK}: ([\d,]+) of ([\d,]+)", note):
            told.append(f"Of the {leak[2]} test photos, {leak[1]} were also training photos.")
    if study.source.may_hold_tf32:
        told.append("Their features were stored earlier, and may have been computed in TF32.")
    return told


def _design(study: Study, networks: Sequence[Network], way: dict[str, Any]) -> list[str]:
    told = []
    if networks[0].readout:
        is_held = study.validating.any()
        told.append(sentences.new_readout("validation loss" if is_held else "training loss"))
    sizes = _span([len(one.category_set.members) for one in networks], "category", "categories")
    told.append(
        f"We trained attention separately for each of {prose.count(len(networks), 'set')} of"
        f" {sizes}, to minimise the cross-entropy over"
        f" {'its own' if way['restricted'] else 'all the'} outputs."
    )
    if way["images"]:
        told.append(f"Each set had only {prose.count(way['images'], 'image')} in all.")
    if way["fine_tuned"]:
        told.append("Each began from a network that had been trained before.")
    if way["intensity"] is not None:
        told.append(
            f"The set's images had {way['intensity']} of the loss, and all others the rest."
        )
    return told


def _validation(study: Study, networks: Sequence[Network]) -> tuple[str, str]:
    """The loss that stopped training, and a sentence on the sets that had no validation."""
    if any(one.about.get("trained_on") != study.selection.train_key for one in networks):
        return "loss", "The networks were trained in another study, whose images may differ."
    used = (
        study.selection.rows_for(
            one.category_set, one.about["seed"], one.about["intensity"], one.about["images"]
        )
        for one in networks
    )
    without = sum(not len(one.validation) for one in used)
    if not without:
        return "validation loss", ""
    if without == len(networks):
        return "training loss", "No set had an image to hold out."
    return "validation loss", (
        f"For {without:,} of the sets no image could be held out, and the training loss stood in."
    )


def _span(numbers: Sequence[int], one: str, many: str) -> str:
    most = prose.count(max(numbers), one, many)
    return most if min(numbers) == max(numbers) else f"{min(numbers):,} to {most}"
