"""From a caption to its nouns, and from a noun to the nearest of COCO's categories."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from vizattn_core import VizattnError

NOUN_TAGS = {"NN", "NN0", "NN1", "NN2", "NP0"}  # the British National Corpus's


@cache
def _tagger() -> Any:
    from HanTa.HanoverTagger import HanoverTagger

    # By its full path: given a bare name, HanTa unpickles any such file in the working folder.
    return HanoverTagger(str(files("HanTa") / "morphmodel_en.pgz"))


def find_nouns(caption: str) -> list[str]:
    """A caption's nouns in their order, each in its dictionary form."""
    # Lower case throughout, since COCO's writers capitalise freely.
    words = re.findall(r"'s\b|\w+(?:-\w+)*|[.,;:!?]", caption.lower().replace("’", "'"))
    tagged = _tagger().tag_sent(words, casesensitive=False) if words else []
    return [lemma.lower() for _, lemma, tag in tagged if tag in NOUN_TAGS]


def embed(words: Sequence[str], vectors: str) -> np.ndarray:
    """A unit vector for each word, from a sentence-transformers model or folder."""
    from sentence_transformers import SentenceTransformer

    try:
        model = SentenceTransformer(vectors, device="cpu")
    except Exception as error:  # the hub's client has errors of its own
        raise VizattnError(
            f"Could not load the word vectors {vectors} ({type(error).__name__}). Check the name "
            "and the connection, or give a local folder with -p vectors FOLDER."
        ) from error
    # The article tells a sentence model that this is a noun: bare "man" is far from "person".
    phrases = [f"a {word}" for word in words]
    return model.encode(phrases, normalize_embeddings=True, show_progress_bar=False)


def nearest_categories(nouns: Iterable[str], names: Sequence[str], vectors: str) -> pd.DataFrame:
    """Each distinct noun, its nearest `category` and their cosine `similarity`."""
    words = sorted(set(nouns))
    units = embed([*words, *names], vectors)
    cosines = units[: len(words)] @ units[len(words) :].T  # (nouns, categories)
    nearest = np.array(names)[cosines.argmax(1)]
    similarity = cosines.max(1).astype(float).round(4)
    return pd.DataFrame({"noun": words, "category": nearest, "similarity": similarity})


def calibrate(similarity: np.ndarray, present: np.ndarray) -> pd.DataFrame:
    """How well each threshold tells nouns whose category is `present` in the image from the rest.

    The best has the greatest `youden`, which is `hits` less `false_alarms`.
    """
    if present.all() or not present.any():
        raise VizattnError(
            "Too few images lack a human map to calibrate the threshold on. Give annotations of "
            "more images, or set it with -p threshold NUMBER."
        )
    thresholds = np.arange(100) / 100
    kept = similarity > thresholds[:, None]  # (thresholds, nouns)
    hits, false_alarms = kept[:, present].mean(1), kept[:, ~present].mean(1)
    curve = pd.DataFrame({"threshold": thresholds, "hits": hits, "false_alarms": false_alarms})
    kept_count = pd.Series(kept.sum(1))
    return curve.assign(
        youden=hits - false_alarms,
        kept=kept_count / len(present),
        precision=kept[:, present].sum(1) / kept_count,
    )
