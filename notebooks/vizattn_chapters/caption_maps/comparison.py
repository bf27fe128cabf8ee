"""From COCO's files to each image's nouns, and from its maps to their scores."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.caption_maps.coco import Coco, decode_masks
from vizattn_chapters.caption_maps.maps import SIZE, Maps, Weight, shrink, weigh
from vizattn_chapters.caption_maps.nouns import calibrate, find_nouns, nearest_categories
from vizattn_chapters.caption_maps.settings import CaptionMapSettings
from vizattn_chapters.captioner.agreement import MEASURES, agreement, summarise
from vizattn_chapters.captioner.pictures import is_readable, map_uri, photo_uri, read_map
from vizattn_chapters.shared.recorded import Results
from vizattn_core import VizattnError, stored

CALIBRATION_IMAGES = 2000  # at most
CHUNK = 200
MapsOf = Callable[[pd.DataFrame, Maps], Maps]  # from an image's weighed nouns and its masks


class Scene(NamedTuple):
    """All that decides one image's maps, as plain values."""

    image: int
    nouns: dict[Any, list]  # a table's columns
    shape: tuple[int, int]
    outlines: dict[str, list]
    human: Path


def compare_maps(
    settings: CaptionMapSettings, weight: Weight, maps_of: MapsOf, borrowed: Sequence[str]
) -> Results:
    """Score each of an image's maps, and those `borrowed` from another, against the human one."""
    assert settings.coco_captions and settings.coco_instances and settings.human_maps
    coco = Coco(settings.coco_captions, settings.coco_instances)
    random = np.random.default_rng(settings.seed)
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
    held_out = nouns[~nouns["image_id"].isin(humans)]
    parts = {}
    threshold = settings.threshold
    if threshold is None or held_out["present"].nunique() == 2:
        curve = calibrate(held_out["similarity"].to_numpy(), held_out["present"].to_numpy())
        parts["calibration"] = curve.round(4)
        if threshold is None:
            threshold = float(curve["threshold"][curve["youden"].idxmax()])
    nouns["matched"] = nouns["similarity"] > threshold

    matched = nouns[nouns["image_id"].isin(humans) & nouns["matched"]]
    ids = sorted(set(matched["image_id"][matched["present"]].tolist()))
    if len(ids) < 2:
        raise VizattnError(f"{len(ids)} images have a noun matched to an object. Lower threshold.")
    by_image = nouns.groupby("image_id")
    scenes = [
        Scene(i, by_image.get_group(i).to_dict("list"), coco.shapes[i], coco.outlines[i], humans[i])
        for i in ids
    ]
    shuffled = [scenes[place] for place in random.permutation(len(scenes))]
    scores = _score(shuffled, weight, maps_of, borrowed).sort_values("image_id", kind="stable")

    weighed, pictures, originals = [], [], {}
    for scene in scenes[: settings.examples]:
        its_nouns, maps = _maps(scene, weight, maps_of)
        uris = {name: map_uri(grid) for name, grid in maps.items() if name != "centre"}
        originals[scene.image] = {
            "captions": coco.captions[scene.image],
            "human": uris.pop("human"),
        }
        if scene.image in photos:
            originals[scene.image]["photo"] = photo_uri(photos[scene.image])
        weighed.append(its_nouns)
        pictures.append({"image_id": scene.image} | uris)
    common = nouns.groupby(["noun", "category", "similarity"], as_index=False)["present"]
    common = common.agg(mentions="size", present="mean").nlargest(150, "mentions")
    parts |= {
        "controls": scores,
        "summary": summarise(scores, "caption"),
        "words": common.round(4),
        "nouns": pd.concat(weighed).round(5),
        "pictures": pd.DataFrame(pictures),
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


def _maps(scene: Scene, weight: Weight, maps_of: MapsOf) -> tuple[pd.DataFrame, Maps]:
    """An image's weighed nouns, and its maps with the human one, all of one size."""
    masks = decode_masks(scene.image, scene.shape, scene.outlines)
    nouns = weigh(pd.DataFrame(scene.nouns), masks, weight)
    maps = {name: shrink(grid) for name, grid in maps_of(nouns, masks).items()}
    return nouns, maps | {"human": read_map(scene.human, SIZE)}


def _score(
    scenes: list[Scene], weight: Weight, maps_of: MapsOf, borrowed: Sequence[str]
) -> pd.DataFrame:
    """A row for each image and map. An image borrows from the one before it."""
    ring = [scenes[-1], *scenes]
    chunks = [
        _score_chunk(ring[start : start + CHUNK + 1], weight, maps_of, borrowed)
        for start in tqdm(range(0, len(scenes), CHUNK), "Comparing", disable=None)
    ]
    _, maps = _maps(scenes[0], weight, maps_of)
    names = [name for name in maps if name != "human"] + [f"other_{name}" for name in borrowed]
    images = [scene.image for scene in scenes]
    index = pd.MultiIndex.from_product([images, names], names=["image_id", "map"])
    values = np.concatenate([chunk["scores"] for chunk in chunks]).round(6)
    return pd.DataFrame(values, index, list(MEASURES)).reset_index()


@stored
def _score_chunk(
    scenes: list[Scene], weight: Weight, maps_of: MapsOf, borrowed: Sequence[str]
) -> dict[str, np.ndarray]:
    """The scores of all but the first scene, which only lends its maps."""
    rows = []
    for before, own in pairwise(_maps(scene, weight, maps_of)[1] for scene in scenes):
        guesses = [grid for name, grid in own.items() if name != "human"]
        guesses += [before[name] for name in borrowed]
        rows += [list(agreement(guess, own["human"]).values()) for guess in guesses]
    return {"scores": np.array(rows)}
