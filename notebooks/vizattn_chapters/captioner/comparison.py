"""Caption maps and their controls, scored against where people looked."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import default_rng
from PIL import Image
from tqdm import tqdm

from vizattn_chapters.captioner.agreement import MEASURES, agreement, summarise
from vizattn_chapters.captioner.coco import Coco
from vizattn_chapters.captioner.datasets import is_readable, read_map
from vizattn_chapters.captioner.maps import caption_map, centre_bias, weigh
from vizattn_chapters.captioner.nouns import calibrate, find_nouns, nearest_categories
from vizattn_chapters.captioner.pictures import map_uri, photo_uri
from vizattn_chapters.captioner.settings import CaptionMapSettings
from vizattn_chapters.shared.recorded import Results
from vizattn_core.errors import VizattnError
from vizattn_core.storage import Arrays, content_key, file_key, remember

SIZE = (160, 120)  # at which maps are compared; SALICON's are blurred far more than this
MAPS = ("caption", "mentioned", "objects", "centre", "other_caption", "other_human")
CALIBRATION_IMAGES = 2000  # at most
CHUNK = 200


def compare_maps(settings: CaptionMapSettings) -> Results:
    assert settings.coco_captions and settings.coco_instances and settings.human_maps
    coco, random = Coco(settings.coco_captions, settings.coco_instances), default_rng(settings.seed)
    found = coco.find(settings.human_maps)
    photos = coco.find(settings.coco_images) if settings.coco_images else {}
    humans = {i: p for i, p in found.items() if not settings.skip_unreadable or is_readable(p)}
    if len(humans) < 2:
        raise VizattnError(
            f"{settings.human_maps} holds maps for {len(humans)} of the annotated images, and 2 "
            "are needed. It should hold pictures named like COCO_train2014_000000000009.png."
        )
    others = random.permutation([i for i in coco.ids if i not in found])[:CALIBRATION_IMAGES]

    nouns = _match_nouns(coco, sorted([*humans, *others.tolist()]), settings.vectors)
    held_out, parts = nouns[~nouns["image_id"].isin(humans)], {}
    threshold = settings.threshold
    if threshold is None or held_out["present"].nunique() == 2:
        curve = calibrate(held_out["similarity"].to_numpy(), held_out["present"].to_numpy())
        parts["calibration"] = curve.round(4)
        if threshold is None:
            threshold = float(curve["threshold"][curve["youden"].idxmax()])
    nouns["matched"] = nouns["similarity"] > threshold

    studied = nouns[nouns["image_id"].isin(humans)]
    matched = studied[studied["matched"]]
    ids = sorted(set(matched["image_id"][matched["present"]].tolist()))
    if len(ids) < 2:
        raise VizattnError(f"{len(ids)} images have a noun matched to an object. Lower threshold.")
    maker = MapMaker(coco, studied, humans)
    scores = maker.score(random.permutation(ids).tolist()).sort_values("image_id", kind="stable")

    shown = ids[: settings.examples]
    common = nouns.groupby(["noun", "category", "similarity"], as_index=False)["present"]
    common = common.agg(mentions="size", present="mean").nlargest(150, "mentions")
    parts |= {
        "controls": scores,
        "summary": summarise(scores, "caption"),
        "words": common.round(4),
        "nouns": pd.concat(maker.weighed(image) for image in shown).round(5),
        "pictures": pd.DataFrame(
            {"image_id": image} | {name: map_uri(maker.maps(image)[name]) for name in MAPS[:3]}
            for image in shown
        ),
    }
    facts = {
        "threshold": threshold,
        "categories": len(coco.categories),
        "with_maps": len(humans),
        "unreadable": len(found) - len(humans),
        "unmatched": len(humans) - matched["image_id"].nunique(),
        "absent": matched["image_id"].nunique() - len(ids),
        "calibration_images": len(others),
        "calibration_nouns": len(held_out),
    }
    originals = {
        image: {"captions": coco.captions[image], "human": map_uri(maker.maps(image)["human"])}
        | ({"photo": photo_uri(photos[image])} if image in photos else {})
        for image in shown
    }
    table = scores[scores["map"] == "caption"].drop(columns="map").reset_index(drop=True)
    return Results(table, parts, facts, settings, originals=originals)


def _match_nouns(coco: Coco, images: Sequence[int], vectors: str) -> pd.DataFrame:
    """A row for each noun: its nearest category, and whether that is `present` in the image."""
    rows = [
        (image, number, noun)
        for image in tqdm(images, "Tagging", disable=None)
        for number, caption in enumerate(coco.captions[image], 1)
        for noun in find_nouns(caption)
    ]
    nouns = pd.DataFrame(rows, columns=["image_id", "caption", "noun"])
    nouns = nouns.merge(nearest_categories(nouns["noun"], coco.categories, vectors), how="left")
    pairs = zip(nouns["image_id"], nouns["category"], strict=True)
    return nouns.assign(present=[name in coco.outlines[image] for image, name in pairs])


class MapMaker:
    """An image's maps, made on demand, since SALICON's 10,000 would crowd the memory."""

    def __init__(self, coco: Coco, nouns: pd.DataFrame, humans: dict[int, Path]) -> None:
        self.coco, self.nouns, self.humans = coco, nouns.groupby("image_id"), humans
        self.maps = lru_cache(64)(self._maps)

    def weighed(self, image: int) -> pd.DataFrame:
        return weigh(self.nouns.get_group(image), self.coco.masks(image))

    def _maps(self, image: int) -> dict[str, np.ndarray]:
        masks = self.coco.masks(image)
        nouns = weigh(self.nouns.get_group(image), masks)
        mentioned = set(nouns["category"][nouns["matched"]])
        full = {
            "caption": caption_map(nouns, masks),
            "mentioned": np.any([masks[name] for name in masks if name in mentioned], axis=0),
            "objects": np.any(list(masks.values()), axis=0),
        }
        small = {name: _shrink(grid) for name, grid in full.items()}
        return small | {"centre": centre_bias(*SIZE), "human": read_map(self.humans[image], SIZE)}

    def score(self, images: list[int]) -> pd.DataFrame:
        """A row for each image and map. The "other" image is the one before it in `images`."""
        pairs, chunks = list(zip(images, images[-1:] + images[:-1], strict=True)), []
        for start in tqdm(range(0, len(pairs), CHUNK), "Comparing", disable=None):
            chunk = pairs[start : start + CHUNK]
            key = content_key(SIZE, chunk, [self._key(i) for i in np.unique(chunk).tolist()])
            chunks.append(remember("map-scores", key, partial(self._score, chunk))["scores"])
        index = pd.MultiIndex.from_product([images, MAPS], names=["image_id", "map"])
        return pd.DataFrame(np.concatenate(chunks).round(6), index, list(MEASURES)).reset_index()

    def _key(self, image: int) -> list:
        nouns = self.nouns.get_group(image)[["caption", "category", "matched"]].to_dict("list")
        shape, outlines = self.coco.shapes[image], self.coco.outlines[image]
        return [nouns, shape, outlines, file_key(self.humans[image])]

    def _score(self, pairs: list[tuple[int, int]]) -> Arrays:
        rows = []
        for image, other in pairs:
            maps = {f"other_{name}": grid for name, grid in self.maps(other).items()}
            maps |= self.maps(image)
            rows += [list(agreement(maps[name], maps["human"]).values()) for name in MAPS]
        return {"scores": np.array(rows)}


def _shrink(grid: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(grid.astype(np.float32)).resize(SIZE, Image.Resampling.BOX))
