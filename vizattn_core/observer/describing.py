"""How an observer is shown its displays, in words for a methods paragraph."""

from vizattn_core.data.frames import Size, as_size
from vizattn_core.data.model import Model
from vizattn_core.engine.devices import fastest_precision
from vizattn_core.engine.places import BOX
from vizattn_core.engine.recipe import Learned
from vizattn_core.observer import record
from vizattn_core.observer.prepared import PreparedTrials


def how_shown(
    model: Model, precision: str, learned: Learned | None, prepared: PreparedTrials | None
) -> dict[str, str | None]:
    """`shown` completes "Displays were". `features` and `precision` say how their h was made."""
    bank = prepared and prepared.trials.displays()[0].bank_in(prepared.view(prepared.pooled))
    rounds = precision == "auto" and model.device.type == "cpu"
    arithmetic = fastest_precision(model.device) if rounds else "float32"
    return {
        "shown": _shown(model, record.frame(learned), prepared),
        "features": "the 4-bit features of a packed bank"
        if bank and bank.reader.bank.path.is_file()
        else None,
        "precision": bank.source.get("precision", "float32") if bank else arithmetic,
    }


def _shown(model: Model, frame: Size | None, prepared: PreparedTrials | None) -> str:
    if model.own_transform:
        return f"prepared by our own transform, which gave {_pixels(model.frame)}"
    frame = frame or as_size(model.source["image_size"])
    if model.preprocessing == "squash":
        return f"resized to {_pixels(frame)}, with no crop and whatever their aspect ratio"
    if model.preprocessing == "model":
        return f"resized and cropped to their central {_pixels(frame)}, as is usual for the model"
    if not (prepared and prepared.frames):
        size = f"padded with grey to {_pixels(frame)}"
        if model.adapts:
            size = f"with the shorter side at {min(frame)} pixels if possible, and otherwise {size}"
        return f"shown whole and undistorted, {size}"
    frames, is_padded = set(prepared.frames), (prepared.layout[BOX] != [0, 0, 1, 1]).any()
    if len(frames) > 1:
        size = f"each at its own aspect ratio, with the shorter side at {min(frame)} pixels"
    else:
        size = f"at {_pixels(frames.pop())}"
    return f"shown whole and undistorted, {size}{', padded with grey' if is_padded else ''}"


def _pixels(frame: Size) -> str:
    return f"{frame[0]}×{frame[1]} pixels"
