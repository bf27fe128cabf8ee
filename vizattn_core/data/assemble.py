"""Planning a bank's shards, doing those that are missing, and closing it with a manifest."""

import math
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from vizattn_core.data.bank import MANIFEST, SPLITS, Bank, open_bank
from vizattn_core.data.extract import Extractor, Shard
from vizattn_core.data.folders import Photo, Photos, require_images
from vizattn_core.data.images import SKIP_HELP
from vizattn_core.data.shards import is_free_of_tf32
from vizattn_core.errors import VizattnError, first_few
from vizattn_core.storage import (
    cache_dir,
    cache_path,
    content_key,
    load_arrays,
    locked,
    recall,
    save_arrays,
    size_text,
)

WriteShards = Callable[[Sequence[Shard]], Iterable[int]]


class BankPlan:
    """The bank that these photos and this network make, whether or not it exists yet."""

    def __init__(
        self, photos: Photos, extractor: Extractor, model: dict[str, Any], test_only: bool = False
    ) -> None:
        self.photos = photos
        self.extractor = extractor
        backbone, displays = extractor.cut.backbone, extractor.displays
        self.source = model | {"pooled": extractor.pooled}
        self.input_notes = [*photos.notes, *backbone.notes]
        if extractor.arithmetic == "bfloat16":
            self.source["precision"] = "bfloat16"
        if displays:
            self.source |= {"stimuli": displays.name, "stimuli_key": displays.key}
        self.image_bytes = 2 * math.prod(extractor.shape)
        place = [self.source, photos.root.resolve(), photos.selection]
        if test_only:
            place.append("test")
        self.folder = cache_path("bank", content_key(*place), suffix="")
        self.splits = {
            "train": self._shards([] if test_only else photos.train, "train"),
            "test": self._shards(photos.test, "test"),
        }
        self.shards = [shard for name in SPLITS for shard in self.splits[name]]
        self.key = content_key(photos.categories, [shard.path.name for shard in self.shards])

    def _shards(self, photos: list[Photo], split: str) -> list[Shard]:
        """Shards are named by content, so mending a photo keeps the shards before it."""
        displays = self.extractor.displays
        pool = [displays.pool_key(split)] if displays else []

        def path(some: list[Photo]) -> Path:
            key = content_key(self.source, list(map(self.photos.stamp, some)), *pool)
            return self.folder / f"{key}.safetensors"

        return self.extractor.shards(photos, path, split)

    def images_left(self) -> int:
        return sum(len(shard.photos) for shard in self.shards if not shard.path.exists())

    def check_disk(self) -> str:
        """Say what disk space is needed, and refuse where it is not there."""
        if not (needed := self.images_left() * self.image_bytes):
            return "The bank is already extracted, and needs no more disk space."
        free = shutil.disk_usage(next(filter(Path.exists, self.folder.parents))).free
        summary = f"The bank needs {size_text(needed)} more in {cache_dir()}, which has "
        summary += f"{size_text(free)} free."
        if needed > free:
            raise VizattnError(f"{summary} Free some space, or set VIZATTN_CACHE to a larger disk.")
        return summary

    def build(self, write: WriteShards | None = None, recheck: bool = False) -> Bank:
        """Extract what is missing. `recheck` also reads every shard of a finished bank."""
        manifest = self.folder / MANIFEST
        # A second run waits here, and then finds the work done.
        with locked(self.folder):
            finished = recall(manifest, "bank")
            meta = finished.meta if finished else {}
            stands = (meta.get("key"), meta.get("input_notes", [])) == (self.key, self.input_notes)
            if recheck or not stands or self.images_left():
                self._extract(write or self.extractor.write)
                self._close()
        bank = open_bank(self.folder)
        if bank.skipped and not self.extractor.skip_unreadable:
            raise VizattnError(f"Cannot read {first_few(sorted(bank.skipped))}. {SKIP_HELP}")
        return bank

    def _extract(self, write: WriteShards) -> None:
        for shard in self.shards:
            stored = recall(shard.path, "shard")
            if not stored or stored.meta["name"] != shard.path.name:
                shard.path.unlink(missing_ok=True)
        missing = [shard for shard in self.shards if not shard.path.exists()]
        if not missing:
            return
        tqdm.write(self.check_disk(), file=sys.stderr)
        total = sum(len(shard.photos) for shard in self.shards)
        done = total - self.images_left()
        with tqdm(desc="Extracting", total=total, initial=done, unit="image", mininterval=1) as bar:
            for images in write(missing):
                bar.update(images)

    def _close(self) -> None:
        """Write the manifest from the labels that the shards themselves hold."""
        arrays = {}
        kept = {}
        skipped = list[str]()
        negative = False
        free_of_tf32 = True
        displays: dict[str, list] = {split: [] for split in SPLITS}
        for split, shards in self.splits.items():
            labels = [np.empty(0)]
            kept[split] = list[str]()
            for shard in shards:
                stored, about = load_arrays(shard.path, "shard")
                displays[split] += about.get("displays", [])
                free_of_tf32 &= is_free_of_tf32(about)
                labels.append(stored["labels"])
                negative |= bool((stored["h"].view(np.uint16) > 0x8000).any())  # the sign bit
                for photo, readable in zip(shard.photos, stored["readable"], strict=True):
                    (kept[split] if readable else skipped).append(self.photos.name(photo))
            arrays[f"{split}_labels"] = np.concatenate(labels).astype(np.int32)
        categories = self.photos.categories
        for split, called in zip(SPLITS, ("readable training", "readable test"), strict=True):
            if self.splits[split]:
                counts = Counter(categories[label] for label in arrays[f"{split}_labels"])
                require_images(categories, {called: counts})

        notes = list(self.input_notes)
        if skipped:
            notes.append(f"Unreadable images skipped: {len(skipped)} ({first_few(skipped)}).")
        if negative:
            notes.append(
                f"Activations after {self.source['layer']} can be negative, unlike the thesis's. "
                "There, a larger z makes a feature's value more extreme, not simply larger."
            )
        meta: dict[str, Any] = {
            "key": self.key,
            "categories": categories,
            "shape": self.extractor.shape,
            "source": self.source,
            "notes": notes,
            "input_notes": self.input_notes,
            "skipped": skipped,
            "test_files": kept["test"],
            "shards": {s: [shard.path.name for shard in self.splits[s]] for s in SPLITS},
        }
        if free_of_tf32:
            meta["tf32"] = False
        if displays["test"]:
            meta["test_displays"] = displays["test"]
        save_arrays(self.folder / MANIFEST, "bank", arrays, meta)
        current = {shard.path.name for shard in self.shards} | {MANIFEST}
        for path in self.folder.iterdir():  # shards of photos that have since changed
            if path.name not in current:
                path.unlink()
