"""From settings to a bank: one given, or one extracted from photos."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from vizattn_core.data.bank import Bank, open_bank
from vizattn_core.data.download import download
from vizattn_core.data.folders import Photos, find_photos
from vizattn_core.errors import VizattnError
from vizattn_core.settings import Settings
from vizattn_core.settings.schema import DEFAULT_BACKBONE

if TYPE_CHECKING:
    import torch

    from vizattn_core.data.assemble import BankPlan
    from vizattn_core.data.cut import Cut
    from vizattn_core.data.extract import Extractor

NETWORK_SETTINGS = ("backbone", "layer", "image_size", "preprocessing")


class Source:
    """The photos, the cut network and the bank that some settings describe, each made on demand."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.extracts = bool(settings.data or not settings.bank)
        if not (settings.data or settings.bank or settings.download):
            raise VizattnError(
                f"The profile {settings.profile} needs photos. Give their folder with --data DIR "
                "(in a notebook, the parameter data)."
            )
        if settings.device not in ("auto", "cpu"):
            _ = self.device  # refuse a missing GPU even when all the work is cached

    @cached_property
    def device(self) -> "torch.device":
        from vizattn_core.attention.images import choose_device

        return choose_device(self.settings.device)

    @property
    def precision(self) -> str:
        if self.settings.precision != "auto":
            return self.settings.precision
        return "bfloat16" if self.device.type == "cuda" else "float32"

    @cached_property
    def photos(self) -> Photos:
        settings = self.settings
        root = settings.data or download(str(settings.download))
        return find_photos(
            root,
            train_images=settings.train_images,
            test_images=settings.test_images,
            test_share=settings.test_share,
            train_folder=settings.train_folder,
            test_folder=settings.test_folder,
        )

    @cached_property
    def cut(self) -> "Cut":
        from vizattn_core.data.backbone import load_backbone
        from vizattn_core.data.cut import cut_backbone

        chosen = self.settings.model_dump() if self.extracts else self.bank.source
        name, squash = chosen["backbone"] or DEFAULT_BACKBONE, chosen["preprocessing"] == "squash"
        backbone = load_backbone(name, self.settings.weights, chosen["image_size"], squash)
        if not self.extracts and backbone.weights_key != chosen["weights_key"]:
            raise VizattnError(
                f"The bank {self.bank.path} was made with other weights of {name}. Give those "
                "with -p weights FILE, or extract again from photos with --data DIR."
            )
        return cut_backbone(backbone, chosen["layer"])

    @property
    def pooled(self) -> bool:
        """Whether the mean of h will do: a head that averages cannot tell z ⊙ h from z ⊙ mean."""
        return self.settings.attention == "channel" and self.cut.head.pools

    @cached_property
    def extractor(self) -> "Extractor":
        from vizattn_core.data.extract import Extractor

        settings = self.settings
        return Extractor(
            self.cut, self.pooled, self.device, settings.skip_unreadable, settings.workers
        )

    @cached_property
    def plan(self) -> "BankPlan":
        from vizattn_core.data.assemble import BankPlan

        return BankPlan(self.photos, self.extractor, self.settings.preprocessing or "model")

    @cached_property
    def bank(self) -> Bank:
        if self.extracts:
            return self.extract()
        bank = open_bank(Path(str(self.settings.bank)))
        self._refuse_conflicts(bank)
        return bank

    def extract(self, recheck: bool = False) -> Bank:
        if not self.settings.scheduler:
            return self.plan.build(recheck=recheck)
        from vizattn_core.study.cluster import write_shards

        write = partial(write_shards, self.settings, self.cut.backbone.weights_key)
        return self.plan.build(write, recheck)

    def _refuse_conflicts(self, bank: Bank) -> None:
        fix = "To change that, give the photos with --data DIR."
        for name in NETWORK_SETTINGS:
            wanted, stored = getattr(self.settings, name), bank.source[name]
            if wanted is not None and str(wanted).removeprefix("timm/") != str(stored):
                raise VizattnError(f"The bank was made with {name} {stored}, not {wanted}. {fix}")
        if bank.source["pooled"] and self.settings.attention == "element":
            raise VizattnError(
                f"The bank holds h averaged over positions, so attention must be channel. {fix}"
            )
