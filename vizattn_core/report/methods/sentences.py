"""The sentences that an observer's methods and a study's have in common. [key] cites a work."""

import re
from collections.abc import Mapping
from typing import Any

from vizattn_core.engine.stopping import MIN_IMPROVEMENT
from vizattn_core.report import prose

ARCHITECTURES = {r"resnet-?\d": "he2016", r"vgg\d": "simonyan2015", r"vit[_-]": "dosovitskiy2021"}
MECHANISMS = {
    "element": "a non-negative weight for each position and channel [bickfordsmith2019]",
    "channel": "a non-negative weight for each channel",
    "spatial": "a non-negative weight for each position",
    "additive": "an additive shift of each channel",
    "place": "a gain on the cued place, with the mean weight over positions held at 1",
    "feature": "a gain on each position that grew with its likeness to the cue image's features",
}


def mechanism(name: str) -> str:
    if (cue := re.fullmatch(r"(place|feature)\(gain=(.*)\)", name)) is not None:
        return f"{MECHANISMS[cue[1]]} (the gain began at {cue[2]})"
    return MECHANISMS.get(name, f"our mechanism {name}")


def model(about: Mapping[str, Any]) -> list[str]:
    """The network, what it was shown, and where attention acted."""
    name, weights = about["backbone"], about["weights"]
    if about["own_model"]:
        network = f"our own network {name}, frozen, with its weights"
    else:
        family = name.rpartition("/")[2]
        paper = "".join(f" [{k}]" for start, k in ARCHITECTURES.items() if re.match(start, family))
        usual = {None: "its published weights", "random": "random weights"}
        network = f"the network {name}{paper}, frozen, with "
        network += usual.get(weights, f"the weights in {weights}")
    sentences = [
        f"We used {network} (checksum {about['weights_key'][:8]}).",
        f"Displays were {about['shown']}.",
    ]
    if about["precision"] != "float32":
        sentences.append(f"Their features were computed with {about['precision']} arithmetic.")
    if about["features"]:
        sentences.append(f"We worked from {about['features']}.")
    if about["attention"] == "none":
        return [*sentences, "The network had no attention mechanism."]
    layers, attention = prose.listing(about["layers"]), mechanism(about["attention"])
    return [*sentences, f"Attention acted on the output of {layers}, as {attention}."]


def new_readout(chosen_by: str) -> str:
    return (
        "A new last layer was first fitted by penalised logistic regression, with the penalty that"
        f" gave the lowest {chosen_by}."
    )


def training(recipe: Mapping[str, Any], stopped_by: str) -> list[str]:
    return [
        f"The optimiser was Adam [kingma2015], with a learning rate of {recipe['learning_rate']:g},"
        f" batches of {recipe['batch_size']}, {recipe['precision'] or 'float32'} arithmetic and the"
        f" seed {recipe['seed']}.",
        f"Training stopped after {prose.count(recipe['patience'], 'epoch')} in which the"
        f" {stopped_by} did not improve by {MIN_IMPROVEMENT:.1%}, or at"
        f" {prose.count(recipe['max_epochs'], 'epoch')}, and the best weights were kept.",
    ]


def software(used: Mapping[str, str], about: Mapping[str, Any]) -> str:
    from_timm = not about["own_model"] and not about["backbone"].startswith(("hf/", "torchvision/"))
    timm = f" timm {used['timm']} [wightman2019]," * from_timm
    return (
        f"The software was vizattn {used['vizattn']} [vizattn], PyTorch {used['torch']}"
        f" [paszke2019],{timm}"
        f" NumPy {used['numpy']} and Python {used['python']}."
    )
