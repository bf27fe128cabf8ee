"""All that an observer learned is one `Learned`. These functions read it, check it and store it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vizattn_core.data.frames import Size, as_size, transform_signature
from vizattn_core.data.mechanism import Shape
from vizattn_core.data.model import Model
from vizattn_core.engine.model import Head
from vizattn_core.engine.recipe import Learned
from vizattn_core.engine.tasks import Task
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.observer.encoding import CueWords
from vizattn_core.storage import (
    Stored,
    as_json,
    content_key,
    load_arrays,
    prefixed,
    recall,
    save_arrays,
    under,
)

SHOWN = ("image_size", "preprocessing")


def has_attention(learned: Learned | None) -> bool:
    """False where there is no record, or where its mechanism was put in after the last fit."""
    return bool(learned and learned.about["parameters"] is not None)


def frame(learned: Learned | None) -> Size | None:
    stored = learned and learned.about.get("frame")
    return as_size(stored) if stored else None


def cue_words(learned: Learned | None) -> CueWords | None:
    if not learned or learned.about.get("cues") is None:
        return None
    return CueWords(learned.about["cues"], learned.about.get("cues_seen", learned.about["cues"]))


def output_ids(learned: Learned | None, model: Model) -> tuple[str, ...]:
    return tuple(learned.about["categories"]) if learned and learned.readout else model.output_ids


def head(learned: Learned | None, model: Model) -> Head:
    return model.head.with_last(learned.readout) if learned and learned.readout else model.head


def task_numbers(task: Task) -> dict[str, dict]:
    """What `calibrate` may have set, such as a threshold."""
    numbers = {n: v for n, v in vars(task).items() if isinstance(v, int | float | np.number)}
    return {type(task).__name__: as_json(numbers)}


def of_model(model: Model) -> dict[str, Any]:
    """The model, and how it was shown its displays."""
    signature = model.own_transform and transform_signature(model.own_transform)
    return model.source | {"layers": list(model.outline.layers), "transform": signature}


def as_stored(about: dict[str, Any]) -> dict[str, Any]:
    """As it comes back from a file, so that a loaded record equals the one that was saved."""
    return json.loads(json.dumps(as_json(about), default=str))


def behind(learned: Learned, attention: str) -> Learned | None:
    """What still holds behind another, untrained mechanism.

    That is a read-out, or whatever the frozen model learned without attention.
    """
    if not learned.readout and learned.about["attention"] != "none":
        return None
    untrained = {"attention": attention, "parameters": None, "cues": None, "frame": None}
    about = dict(learned.about) | untrained
    return Learned(np.empty(0), readout=learned.readout, about=about, sources=learned.sources)


def in_order(learned: Learned, parameters: Sequence[tuple[str, Shape]]) -> Learned:
    """The record, with its parameters matched to a mechanism's by their names."""
    require_names(learned, parameters)
    state = learned.state
    for name, shape in parameters:
        if state[name].shape != tuple(shape):
            raise VizattnError(
                f"What was learned does not fit h here: the parameter {name} is "
                f"{state[name].shape}, and would have to be {tuple(shape)}. Use the kind of "
                "display that it was fitted with."
            )
    pieces = [state[name].ravel() for name, _ in parameters]
    return replace(learned, z=np.concatenate(pieces)) if pieces else learned


def require_names(learned: Learned, parameters: Sequence[tuple[str, Shape]]) -> None:
    theirs, mine = sorted(learned.state), sorted(name for name, _ in parameters)
    if theirs != mine:
        raise VizattnError(
            f"That was learned with the parameters {first_few(theirs) or 'none'}, and this "
            f"mechanism has {first_few(mine) or 'none'}. Use the class that it was fitted with."
        )


def require_same(learned: Learned, model: Model, attention: str) -> None:
    """Refuse a record of another model or mechanism, or one that saw its displays otherwise."""
    about, mine = learned.about, of_model(model) | {"attention": attention}
    for name in ("weights_key", "layers", "attention"):
        if about[name] != mine[name]:
            raise VizattnError(
                f"That was learned with the {name} {about[name]}, and this observer has "
                f"{mine[name]}. Make it with the model {about['backbone']} and the same mechanism."
            )
    for name in SHOWN:
        if about[name] != mine[name]:
            raise VizattnError(
                f"That was learned with {name} {about[name]}, and this observer has {mine[name]}. "
                f"Make it with the same {name}, or leave that setting out."
            )
    then, now = about.get("transform", mine["transform"]) or [], mine["transform"] or []
    if len(then) != len(now) or not np.allclose(then, now, atol=0.02):
        raise VizattnError(
            "That was learned with another transform than this observer has. Give it the same one."
        )


def key(learned: Learned) -> str:
    """A name for all that a further fit would take over."""
    names = ("parameters", "frame", "cues", "cues_seen", "fits", "from_study")
    return content_key(to_stored(learned).arrays, [learned.about.get(name) for name in names])


def to_stored(learned: Learned) -> Stored:
    arrays = {name: getattr(learned, name) for name in ("z", "loss", "val_loss", "sources")}
    arrays |= prefixed("buffer.", learned.buffers) | prefixed("readout.", learned.readout)
    return Stored(arrays, dict(learned.about))


def from_stored(stored: Stored) -> Learned:
    arrays, about = stored
    plain = {name: array for name, array in arrays.items() if "." not in name}
    buffers, readout = under("buffer.", arrays), under("readout.", arrays)
    return Learned(**plain, buffers=buffers, readout=readout, about=about)


def save(learned: Learned, path: Path) -> None:
    if path.is_file() and path.stat().st_size and not recall(path, "observer"):
        raise VizattnError(f"{path} exists, and is no saved observer. Choose another name.")
    save_arrays(path, "observer", *to_stored(learned))


def read(source: Any) -> Learned:
    """From a file, a `Learned` or a study's `Network`."""
    if isinstance(source, str | Path):
        source = from_stored(load_arrays(Path(source).expanduser(), "observer"))
    learned = getattr(source, "weights", source)
    if not isinstance(learned, Learned) or "weights_key" not in learned.about:
        raise VizattnError("load takes a file from save, a Learned, or a study's trained Network.")
    return replace(learned, about=_with_fits(learned))


def _with_fits(learned: Learned) -> dict[str, Any]:
    """Release 1.2.0 stored only the last fit, as `fitted`, and a study's network has none."""
    about = dict(learned.about)
    if fitted := about.pop("fitted", None):
        trained = [part for part in fitted["learns"] if part != "attention" or learned.z.size]
        more = {"epochs": len(learned.loss), "attention": about["attention"], "trained": trained}
        about["fits"] = [fitted | more]
    return {"fits": [], "calibrated": True, "from_study": "trained_on" in about} | about
