"""Where releases 1.0.0 to 1.2.0 kept a study's networks and read-outs. These are only read."""

from vizattn_core.engine.recipe import Learned, Recipe
from vizattn_core.storage import Arrays, cache_path, content_key, recall, under
from vizattn_core.study.selection import Regime, Selection

STEPS = ("learning_rate", "batch_size", "max_epochs", "patience", "precision")


def network(
    selection: Selection,
    recipe: Recipe,
    regime: Regime,
    mechanism_key: str,
    z_shape: tuple[int, ...],
    members: tuple[int, ...],
) -> Learned | None:
    steps = {name: getattr(recipe, name) for name in STEPS} | {"z_shape": z_shape}
    unusual = {"images": regime.images, "restricted": regime.outputs}
    about = steps | {"seed": regime.seed, "intensity": regime.intensity}
    about |= {name: value for name, value in unusual.items() if value}
    start = regime.start and (regime.start.z, dict(regime.start.buffers))
    keys = [content_key(selection.train_key, mechanism_key, about, start)]
    if z_shape and not (regime.images or regime.start or regime.outputs):  # all that 1.0.0 had
        keys.append(content_key(selection.key, steps, regime.seed, regime.intensity))
    if not (arrays := _first("network", [content_key(key, members) for key in keys])):
        return None
    return Learned(arrays["z"], arrays["loss"], arrays["val_loss"], under("buffer.", arrays))


def readout(selection: Selection) -> Arrays | None:
    return _first("head", [selection.train_key, selection.key])


def _first(kind: str, keys: list[str]) -> Arrays | None:
    found = (recall(cache_path(kind, key), kind) for key in keys)
    return next((stored.arrays for stored in found if stored), None)
