"""The frozen model that some settings describe. It is loaded and cut on first use."""

import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vizattn_core.data.bank import Bank, open_bank
from vizattn_core.errors import VizattnError
from vizattn_core.limits import usable_cores
from vizattn_core.settings.schema import DEFAULT_BACKBONE, Settings
from vizattn_core.storage import Arrays, Stored, as_json, content_key, remember_with_meta

if TYPE_CHECKING:
    import torch

    from vizattn_core.data.backbone import Backbone
    from vizattn_core.data.cut import Cut
    from vizattn_core.data.frames import Size, Transform
    from vizattn_core.data.outline import Outline
    from vizattn_core.data.own_model import OwnModel
    from vizattn_core.engine.model import Head

GIVE_PHOTOS = (
    "Give photos with --data DIR (in Python or a notebook, data=), or use the profile "
    "tiny-imagenet, which downloads them."
)
SETTINGS = {"backbone", "weights", "layer", "image_size", "preprocessing", "device", "bank", "data"}


class Model:
    """`own` is a user's module, in place of the setting `backbone`, and `transform` their own.

    Where the settings name a bank and no photos, it is the model that made the bank. With
    `for_displays`, it sees the whole of each image, unless the settings ask for something else.
    """

    def __init__(
        self,
        settings: Settings,
        own: "OwnModel | None" = None,
        transform: "Transform | None" = None,
        for_displays: bool = False,
    ) -> None:
        self.settings, self.own, self.for_displays = settings, own, for_displays
        self.own_transform = own.transform if own else transform
        self.follows_bank = bool(settings.bank and not settings.data)
        self._answers: tuple[tuple[str, ...], Arrays | None] | None = None
        self._rounds = False
        self._shapes: dict[Size, list[tuple[int, ...]]] = {}
        if transform and self.follows_bank:
            raise VizattnError(f"A transform needs photos, and a bank has none. {GIVE_PHOTOS}")
        if settings.device not in ("auto", "cpu"):
            _ = self.device  # refuse a missing GPU even when all the work is cached

    @classmethod
    def of(
        cls,
        settings: Settings,
        module: Any,
        transform: Any,
        output_ids: Any,
        for_displays: bool = False,
    ) -> "Model":
        """From the arguments of `Study` and `Observer`."""
        if module is None:
            if output_ids is not None:
                raise VizattnError("output_ids describes a model. Give that with model=.")
            return cls(settings, None, transform, for_displays)
        from vizattn_core.data.own_model import OwnModel

        return cls(settings, OwnModel.of(module, transform, output_ids), None, for_displays)

    def changed(self, settings: Settings) -> "Model":
        """The model under other settings: this very one, if they describe the same."""
        names = {
            name for name in SETTINGS if getattr(settings, name) != getattr(self.settings, name)
        }
        if not names and not (self._rounds and settings.precision == "float32"):
            return self
        own = None if "backbone" in names else self.own
        if own and "weights" in names:
            raise VizattnError("Your own model brings its weights. Load others into it first.")
        other = Model(settings, own, None if self.own else self.own_transform, self.for_displays)
        other._answers = None if names & {"backbone", "weights"} else self._answers
        return other

    def sees_as(self, other: "Model") -> bool:
        """Whether the two give every display the same h, and answer it alike, on any device."""
        if self is other:
            return True
        names = SETTINGS - {"device", "data", "bank"}
        if any(getattr(self.settings, name) != getattr(other.settings, name) for name in names):
            return False
        return self.follows_bank == other.follows_bank and self.source == other.source

    @cached_property
    def device(self) -> "torch.device":
        import torch

        from vizattn_core.engine.devices import choose_device

        # torch counts the host's cores, even in a container that may use two of them.
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
        return choose_device(self.settings.device)

    @cached_property
    def bank(self) -> Bank:
        return open_bank(Path(str(self.settings.bank)))

    @cached_property
    def cut(self) -> "Cut":
        from vizattn_core.data.cut import cut_backbone

        if not self.follows_bank:
            return cut_backbone(self._backbone(self.settings.model_dump()), self.settings.layers)
        made = self.bank.source
        self.refuse_conflicts()
        if "code_key" in made and not self.own:
            raise VizattnError(
                f"The bank was made with a model of your own, a {made['backbone']}. Give it, as in "
                "Study(settings, model=module)."
            )
        backbone = self._backbone(made)
        if backbone.weights_key != made["weights_key"]:
            fix = "It fits only that model" if self.own else "Give those with -p weights FILE"
            raise VizattnError(
                f"The bank {self.bank.path} was made with other weights, of "
                f"{made['backbone']}. {fix}, or extract again. {GIVE_PHOTOS}"
            )
        cut = cut_backbone(backbone, self.settings.layers or made["layer"])
        if cut.layer != made["layer"]:
            raise _conflict("layer", made["layer"], cut.layer)
        return cut

    def refuse_conflicts(self) -> None:
        """Refuse settings that contradict the bank, without loading the model."""
        made, layers = self.bank.source, self.settings.layers
        for name in ("backbone", "image_size", "preprocessing"):
            wanted = getattr(self.settings, name)
            given = str(as_json(wanted)).removeprefix("timm/")
            if wanted and not self.own and given != str(made[name]):
                raise _conflict(name, made[name], wanted)
        if layers and made["layer"] not in layers:
            raise _conflict("layer", made["layer"], layers[0])

    def _backbone(self, chosen: dict[str, Any]) -> "Backbone":
        from vizattn_core.data.backbone import load_backbone
        from vizattn_core.data.frames import as_size
        from vizattn_core.data.own_model import with_transform

        size, squash = _size(chosen["image_size"]), self.preprocessing != "model"
        if self.own:
            backbone = self.own.backbone(size, squash)
        else:
            name = chosen["backbone"] or DEFAULT_BACKBONE
            backbone = load_backbone(name, self.settings.weights, size, squash)
            if self.own_transform:
                return with_transform(backbone, self.own_transform)
        if self.preprocessing == "whole":
            return backbone.framed(as_size(backbone.image_size), "whole")
        return backbone

    @property
    def preprocessing(self) -> str:
        if self.follows_bank:
            return str(self.bank.source["preprocessing"])
        usual = "whole" if self.for_displays and not self.own_transform else "model"
        return self.settings.preprocessing or usual

    @cached_property
    def outline(self) -> "Outline":
        """All that training needs of the model. For a pooled bank, it is stored in the cache."""
        from vizattn_core.data.outline import Outline, stored_outline

        def from_cut() -> Outline:
            cut = self.cut
            return Outline(
                cut.layers, cut.examples, cut.head, cut.backbone.output_ids, self._source()
            )

        is_plain = not (self.own or self.settings.weights or len(self.settings.layers) > 1)
        if not (self.follows_bank and is_plain and self.bank.source["pooled"]):
            return from_cut()
        self.refuse_conflicts()
        return stored_outline(self.bank.source, from_cut)

    @property
    def source(self) -> dict[str, Any]:
        """All that decides an image's h."""
        return dict(self.outline.source)

    def _source(self) -> dict[str, Any]:
        backbone = self.cut.backbone
        # Release 1.1.0 misread these models, so what it stored for them must not match.
        unusual = {"code_key": backbone.code_key, "reread": backbone.reread or self.cut.reread}
        return {
            "backbone": backbone.name.removeprefix("timm/"),
            "layer": self.cut.layer,
            "weights_key": backbone.weights_key,
            "image_size": as_json(backbone.image_size),
            "preprocessing": self.preprocessing,
        } | {name: value for name, value in unusual.items() if value}

    # Inputs of other sizes

    @property
    def frame(self) -> "Size":
        """The width and height of its usual input."""
        return self.cut.pixel_shape[2], self.cut.pixel_shape[1]

    @property
    def shows_whole(self) -> bool:
        """Whether we put each display into a frame ourselves, whole and undistorted."""
        return self.preprocessing == "whole" and not self.own_transform

    @property
    def adapts(self) -> bool:
        """Whether each display gets a frame of its own shape, as far as the model can take that."""
        is_free = self.for_displays and self.shows_whole and not self.follows_bank
        return is_free and not isinstance(self.settings.image_size, tuple)

    def frame_for(self, display: "Size") -> "Size":
        from vizattn_core.data.frames import own_frame

        frame = own_frame(display, self.frame[0]) if self.adapts else self.frame
        return frame if self.shapes_at(frame) else self.frame

    def shapes_at(self, frame: "Size") -> list[tuple[int, ...]]:
        """Of h at each place of attention. Empty for a frame that the model cannot take."""
        if frame == self.frame:
            return [tuple(example.shape[1:]) for example in self.cut.examples]
        if frame not in self._shapes:
            key = content_key(self.source, self.cut.layers, frame)
            found = remember_with_meta(
                "frame", key, lambda: Stored({}, {"shapes": self.cut.shapes_at(*frame)})
            )
            self._shapes[frame] = list(map(tuple, found.meta["shapes"]))
        return self._shapes[frame]

    def transform_at(self, frame: "Size | None") -> "Transform":
        return self.framed(frame).cut.backbone.transform

    def framed(self, frame: "Size | None") -> "Model":
        """The same model, with an input of this size."""
        if frame is None or frame == self.frame:
            return self
        import torch

        examples = tuple(torch.zeros(2, *shape) for shape in self.shapes_at(frame))
        other = copy.copy(self)
        other.cut = replace(
            self.cut,
            backbone=self.cut.backbone.framed(frame, "whole"),
            examples=examples,
            pixel_shape=(self.cut.pixel_shape[0], frame[1], frame[0]),
        )
        source = self.source | {"image_size": list(frame)}
        other.outline = self.outline._replace(examples=examples, source=source)
        return other

    # The outputs

    def answering(
        self, ids: tuple[str, ...], readout: Arrays | None = None, rounds: bool = False
    ) -> "Model":
        """The same model with only these outputs, or with this last layer for them.

        With `rounds`, large dense layers compute in bfloat16, as the front did for the bank.
        """
        _ = self.outline  # so that the copy shares it
        other = copy.copy(self)
        other._answers, other._rounds = (ids, readout), rounds or self._rounds
        for name in ("head", "key"):
            vars(other).pop(name, None)
        return other

    @property
    def output_ids(self) -> tuple[str, ...]:
        """The category of each output. It is empty for a model that does not say."""
        return self._answers[0] if self._answers else self.outline.output_ids

    @cached_property
    def key(self) -> str:
        """A name for all that decides its logits."""
        return content_key(self.source, self.outline.layers, self._answers, self._rounds)

    @cached_property
    def head(self) -> "Head":
        """From h to a logit for each of `output_ids`, on the device."""
        from vizattn_core.engine.model import Head
        from vizattn_core.engine.sparse import SkipZeros

        head = self.outline.head
        if self._rounds and isinstance(head.neck, SkipZeros):
            head = Head(SkipZeros(head.neck.module, rounds=True), head.last.weight, head.last.bias)
        if self._answers:
            ids, readout = self._answers
            index = {id: number for number, id in enumerate(self.outline.output_ids)}
            head = (
                head.with_last(readout) if readout else head.with_outputs([index[i] for i in ids])
            )
        return head.to(self.device)


def _size(stored: Any) -> "int | Size | None":
    return (stored[0], stored[1]) if isinstance(stored, list) else stored


def _conflict(name: str, stored: object, wanted: object) -> VizattnError:
    return VizattnError(f"The bank was made with {name} {stored}, not {wanted}. {GIVE_PHOTOS}")
