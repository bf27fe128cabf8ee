"""From settings to a bank: one that is given, or one extracted from photos."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vizattn_core import cluster, limits
from vizattn_core.data.bank import Bank
from vizattn_core.data.download import download
from vizattn_core.data.folders import Photos, find_photos
from vizattn_core.data.mechanism import Mechanism, Shape, shapes_of
from vizattn_core.data.model import GIVE_PHOTOS, Model
from vizattn_core.errors import VizattnError
from vizattn_core.settings import Settings
from vizattn_core.storage import file_key
from vizattn_core.study.selection import Selection

if TYPE_CHECKING:
    from vizattn_core.data.assemble import BankPlan
    from vizattn_core.data.cut import Cut
    from vizattn_core.data.extract import Extractor, Shard

CHOOSE_PHOTOS = {"train_images", "test_images", "test_share", "train_folder", "test_folder"}


class Source:
    """The photos, the mechanism and the bank that a study describes, each made on demand."""

    def __init__(
        self,
        settings: Settings,
        mechanism: Mechanism | None = None,
        model: Model | None = None,
        stimuli: Any = None,
        test_only: bool = False,
        photos: Callable[[], Photos] | None = None,
    ) -> None:
        if not (settings.data or settings.bank or settings.download):
            raise VizattnError(
                f"The profile {settings.profile} needs photos. Give their folder with --data DIR "
                "(in a notebook, the parameter data)."
            )
        self.settings, self.model = settings, model or Model(settings)
        self.mechanism = mechanism or Mechanism(settings.attention)
        self.stimuli, self.test_only, self.extracts = (
            stimuli,
            test_only,
            not self.model.follows_bank,
        )
        self._photos = photos or cache(partial(_find_photos, settings))
        if hasattr(self.mechanism.given, "_parameters"):
            raise VizattnError(
                f"attention takes a class, not an instance of {self.mechanism.name}: each network "
                "makes its own. For options, give functools.partial(Class, option=value)."
            )
        if stimuli is not None and not self.extracts:
            raise VizattnError(f"Stimuli are made from photos, and a bank has none. {GIVE_PHOTOS}")

    def varied(self, **changes: Any) -> "Source":
        """The same photos and model, with another `mechanism` or `stimuli`, or `test_only`."""
        same = {"mechanism": self.mechanism, "stimuli": self.stimuli}
        return Source(self.settings, model=self.model, photos=self._photos, **same | changes)

    @property
    def photos(self) -> Photos:
        return self._photos()

    @property
    def cut(self) -> "Cut":
        return self.model.cut

    @property
    def layers(self) -> tuple[str, ...]:
        """The places of attention. One is known without loading the model."""
        return self.cut.layers if len(self.settings.layers) > 1 else (self.bank.source["layer"],)

    @property
    def precision(self) -> str:
        """On a CPU, `auto` trains in the precision of the bank, so that stored work is kept."""
        if self.settings.precision != "auto":
            return self.settings.precision
        from vizattn_core.engine.devices import fastest_precision

        fastest = fastest_precision(self.model.device)
        if fastest == "float32" or self.model.device.type != "cpu":
            return fastest
        made = self.plan.source if self.extracts else self.model.bank.source
        return str(made.get("precision", "float32"))

    # The mechanism

    @cached_property
    def pooled(self) -> bool:
        """Whether the mean of h will do. Refuses a mechanism that a study could not train."""
        mechanism, cut = self.mechanism, self.model.outline
        if not mechanism.is_gain and not any(
            p.requires_grad for p in mechanism.make(cut.shape).parameters()
        ):
            raise VizattnError(
                f"{mechanism.name} has nothing to train. Wrap its tensors in nn.Parameter, or run "
                "it with an Observer."
            )
        return mechanism.takes_mean(cut.head, cut.examples)

    @property
    def is_fast(self) -> bool:
        return self.mechanism.is_gain and len(self.settings.layers) < 2

    @property
    def shapes(self) -> list[Shape]:
        """Of the h that the mechanism gets at each place."""
        return (
            [self.bank.shape]
            if self.is_fast
            else shapes_of(self.model.outline.examples, self.pooled)
        )

    @property
    def z_shape(self) -> Shape:
        """Of a single z ⊙ h, and otherwise empty."""
        return self.mechanism.parameters(self.shapes, self.layers)[0][1] if self.is_fast else ()

    def key_of(self, mechanism: Mechanism, shapes: Sequence[Shape]) -> str:
        """A name for a mechanism, which is tried on a few images of this bank."""

        def example() -> tuple:
            import torch

            from vizattn_core.engine.model import mean_over_positions

            split = self.bank.test if self.test_only else self.bank.train
            h = torch.tensor(split.take(np.linspace(0, len(split) - 1, 3).astype(int))).float()
            return h if tuple(h.shape[1:]) == tuple(shapes[0]) else mean_over_positions(h), {}

        return mechanism.key(shapes, self.layers, example)

    @property
    def mechanism_key(self) -> str:
        return self.key_of(self.mechanism, self.shapes)

    # The bank

    @cached_property
    def extractor(self) -> "Extractor":
        from vizattn_core.data.displays import Displays
        from vizattn_core.data.extract import Extractor

        plain = Extractor(
            self.cut,
            self.pooled,
            self.model.device,
            skip_unreadable=self.settings.skip_unreadable,
            workers=self.settings.workers,
            displays=None if self.stimuli is None else Displays(self.stimuli, self.photos),
        )
        if self.settings.precision != "auto":
            return plain
        # A bank that was begun in float32 is finished in it, and never made again.
        return plain.fastest(may_round=not self._plan_for(plain).folder.exists())

    @cached_property
    def plan(self) -> "BankPlan":
        return self._plan_for(self.extractor)

    def _plan_for(self, extractor: "Extractor") -> "BankPlan":
        from vizattn_core.data.assemble import BankPlan

        return BankPlan(self.photos, extractor, self.made_by, self.test_only)

    @cached_property
    def made_by(self) -> dict[str, Any]:
        """`Model.source`. A user's own model is also tried on a few of the photos."""
        made = self.model.source
        if "code_key" in made and self.extracts:
            from vizattn_core.data.own_model import verified_code

            made["code_key"] = verified_code(self.cut, self.photos.train)
        return made

    @cached_property
    def bank(self) -> Bank:
        if self.extracts:
            return self.extract()
        self.model.refuse_conflicts()
        if self.model.own or len(self.settings.layers) > 1:
            _ = self.cut  # which compares itself with the bank
        # Asking `pooled` loads the model, which the usual case is spared.
        if (
            self.model.bank.source["pooled"]
            and self.mechanism.given != "channel"
            and not self.pooled
        ):
            declare = " Or let it act on that average: give its class needs_positions = False."
            raise VizattnError(
                f"The mechanism {self.mechanism.name} needs positions, and the bank holds h "
                "averaged over them, so attention must be channel or of its kind. "
                f"{GIVE_PHOTOS}{'' if self.mechanism.is_built_in else declare}"
            )
        return self.model.bank

    @property
    def may_hold_tf32(self) -> bool:
        """Whether an earlier release made the bank, perhaps on this card, which would round."""
        if not self.extracts or self.bank.free_of_tf32:
            return False
        from vizattn_core.engine.devices import has_tf32

        return has_tf32(self.model.device)

    def extract(self, recheck: bool = False) -> Bank:
        return self.plan.build(self._write_on_dask if self.settings.scheduler else None, recheck)

    def repaired(self) -> Bank:
        """The bank, with any damaged shards extracted again."""
        self.bank = self.extract(recheck=True)
        return self.bank

    def selection(self, *also: str) -> Selection:
        """`also` is anything more that the results depend on."""
        settings, weights = self.settings, self.settings.weights
        model: object = weights
        if self.model.own:
            model = [self.made_by["code_key"], self.model.own.output_ids]
        elif weights and weights != Path("random"):
            limits.check_file(weights, limits.WEIGHTS_BYTES, "weights file")
            model = file_key(weights)
        return Selection(
            self.bank,
            train_images=settings.train_images,
            test_images=settings.test_images,
            validation_share=settings.validation_share,
            head=(model, settings.outputs, *also),
        )

    # On Dask

    def _write_on_dask(self, shards: "Sequence[Shard]") -> Iterator[int]:
        values = self.settings.model_dump(include=set(Settings.model_fields))
        if (weights := self.settings.weights) and weights != Path("random"):
            values["weights"] = weights.absolute()
        settings = Settings.parse(values | {"scheduler": None, "data": self.photos.root})
        model = self.model
        given = (settings, self.mechanism.given, model.own, model.own_transform, self.stimuli)
        # The names of the shards hold the photos' stamps, so a changed photo is a new preparation.
        prepare = partial(_extractor, *given, self.cut.backbone.weights_key, self.plan.key)
        with cluster.connect(str(self.settings.scheduler), settings.device) as client:
            yield from cluster.results(client, prepare, _write_shard, shards)


def _find_photos(settings: Settings) -> Photos:
    folder = settings.data or download(str(settings.download))
    return find_photos(folder, **settings.model_dump(include=CHOOSE_PHOTOS))


def _extractor(
    settings: Settings,
    attention: Any,
    own: Any,
    transform: Any,
    stimuli: Any,
    weights_key: str,
    _plan_key: str,
) -> "Extractor":
    source = Source(settings, Mechanism(attention), Model(settings, own, transform), stimuli)
    cluster.require_same(source.cut.backbone.weights_key, weights_key)
    return source.extractor


def _write_shard(extractor: "Extractor", shard: "Shard") -> int:
    return sum(extractor.write([shard]))
