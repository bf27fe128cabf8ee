"""From sets to networks: trained here or on Dask, or found in the cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from vizattn_core.attention.tasks import Order, Recipe, Trained, Weights
from vizattn_core.sets import CategorySet
from vizattn_core.storage import Arrays
from vizattn_core.study.mechanism import Mechanism, Shape
from vizattn_core.study.networks import Network
from vizattn_core.study.setup import Setup
from vizattn_core.study.store import NetworkStore, Regime


def train_networks(
    setup: Setup,
    sets: Sequence[CategorySet],
    recipe: Recipe,
    regime: Regime,
    on_epoch: Callable[[list[float], list[float]], object] | None = None,
) -> list[Network]:
    source = setup.source
    mechanism, shapes, layers = source.mechanism, source.shapes, source.layers

    def train(orders: list[Order]) -> Iterable[tuple[int, Trained, Arrays]]:
        if source.settings.scheduler and not on_epoch:
            from vizattn_core.study import remote

            return remote.train(setup, orders, recipe)
        return setup.frozen.train(setup.attending, orders, recipe, on_epoch)

    def score(weights: Weights, members: Sequence[int]) -> Arrays:
        return setup.frozen.answers(setup.attending, weights, members)

    store = NetworkStore(setup.selection, recipe, regime, source.mechanism_key)
    shared, networks = _about(setup, recipe, regime), []
    for one, (trained, answers) in zip(sets, store.fetch(sets, train, score), strict=True):
        if source.is_fast:
            own = {
                "parameters": [("z", recipe.z_shape)],
                "moved": float(np.abs(trained.z - 1).max()),
            }
        else:
            seed = regime.task(setup.selection, one).seed
            own = _about_modules(mechanism, shapes, layers, trained, seed)
        network = Network(
            one,
            trained.z,
            trained.loss,
            trained.val_loss,
            **answers,
            about=shared | own | {"set": [setup.bank.categories[i] for i in one.members]},
            buffers=trained.buffers,
            readout=setup.readout if setup.baseline.meta["own_head"] else {},
            attention=None if mechanism.is_built_in else mechanism.given,
        )
        networks.append(network)
    return networks


def _about(setup: Setup, recipe: Recipe, regime: Regime) -> dict[str, Any]:
    source, made, selection = setup.source, setup.bank.source, setup.selection
    return {
        "attention": source.mechanism.name,
        "layers": list(source.layers),
        "shapes": source.shapes,
        "pooled": made["pooled"] if source.is_fast else source.pooled,
        **{name: made[name] for name in ("backbone", "weights_key", "image_size", "preprocessing")},
        "stimuli": made.get("stimuli"),
        "categories": selection.categories,
        "training_images": len(selection.train_rows),
        "trained_on": selection.train_key,
        "scored_on": selection.key,
        **{name: value for name, value in asdict(recipe).items() if name != "z_shape"},
        "seed": regime.seed,
        "intensity": regime.intensity,
        "images": regime.images,
        "fine_tuned": regime.start is not None,
        "restricted": regime.outputs is not None,
    }


def _about_modules(
    mechanism: Mechanism,
    shapes: Sequence[Shape],
    layers: Sequence[str],
    trained: Trained,
    seed: int,
) -> dict[str, Any]:
    from vizattn_core.attention.method import AttentionNetwork

    untrained = AttentionNetwork(mechanism.build(shapes, seed), [])
    return {
        "parameters": mechanism.parameters(shapes, layers),
        "moved": float(np.abs(trained.z - untrained.weights().z).max()),
        "signature": None if mechanism.is_built_in else mechanism.signature(shapes),
    }
