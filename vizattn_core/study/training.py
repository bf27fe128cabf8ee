"""From sets to networks. Each set is an observer, who is fitted on that set's photos."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from vizattn_core.engine.recipe import Learned, Recipe
from vizattn_core.sets import CategorySet
from vizattn_core.settings import Settings
from vizattn_core.study import earlier
from vizattn_core.study.networks import Network
from vizattn_core.study.selection import Regime, seed_of
from vizattn_core.study.setup import Setup

if TYPE_CHECKING:
    from vizattn_core.engine.fit import OnEpoch
    from vizattn_core.observer.training import Training


def train_networks(
    setup: Setup,
    settings: Settings,
    sets: Sequence[CategorySet],
    regime: Regime,
    on_epoch: "OnEpoch | None" = None,
) -> list[Network]:
    """They have no answers yet."""
    from vizattn_core.observer.fitting import fit_all

    source, recipe = setup.source, Recipe.of(settings, setup.source.precision)
    way = setup.selection, recipe, regime, source.mechanism_key, source.z_shape
    found = {one: earlier.network(*way, one.members) for one in sets}
    trainings = {one: training_of(setup, settings, one, regime) for one in sets if not found[one]}
    found |= dict(zip(trainings, fit_all(list(trainings.values()), on_epoch), strict=True))
    about = asdict(recipe) | {
        "stimuli": setup.bank.source.get("stimuli"),
        "training_images": len(setup.selection.train_rows),
        "trained_on": setup.selection.train_key,
        "seed": regime.seed,
        "intensity": regime.intensity,
        "images": regime.images,
        "fine_tuned": regime.start is not None,
        "restricted": regime.outputs is not None,
    }

    def network(chosen: CategorySet, learned: Learned) -> Network:
        moved = np.abs(learned.z - _untrained_z(setup, seed_of(chosen, regime.seed))).max()
        own = {"set": list(chosen.ids), "moved": float(moved)}
        curves, no_answers = (learned.loss, learned.val_loss), np.empty(0, np.int32)
        bare = Network(chosen, learned.z, *curves, no_answers, no_answers, buffers=learned.buffers)
        return setup.placed(bare, about | own)

    return [network(one, found[one]) for one in sets]  # type: ignore


def training_of(
    setup: Setup, settings: Settings, chosen: CategorySet, regime: Regime
) -> "Training":
    from vizattn_core.engine.tasks import Classify

    rows = setup.selection.rows_for(chosen, regime.seed, regime.intensity, regime.images)
    trials = setup.photo_trials[np.union1d(rows.train, rows.validation)]
    weights, among = rows.weights, chosen.ids if regime.outputs else "all"
    if len(among) == 1:  # a softmax over one answer has no loss, so z stays as it began
        weights, among = np.zeros(len(trials)), "all"
    if weights is not None:
        trials = trials.assign(weight=weights)
    task = Classify(among=among, weight=None if weights is None else "weight")
    mechanism = setup.source.mechanism.acting_on(setup.source.pooled)
    seed = seed_of(chosen, regime.seed)
    observer = setup.observer(settings, mechanism, seed, task, learned=regime.start)
    return observer._training(trials, warm_start=True, name=chosen.name)


def _untrained_z(setup: Setup, seed: int) -> np.ndarray | float:
    source = setup.source
    if source.is_fast:
        return 1
    return source.mechanism.network(source.model.outline.head, source.shapes, seed).learned().z
