"""A vector for the name of each ImageNet category, from a sentence encoder.

`COMMAND` rebuilds the packaged file. It needs the `captions` extra, for sentence-transformers.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vizattn_chapters.shared import packaged
from vizattn_core import NotApplicableError
from vizattn_core.data.wordnet import concepts

FILE = Path(__file__).with_name("label-vectors.safetensors")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
COMMAND = "python -m vizattn_chapters.hierarchy.label_vectors"


def of(ids: Sequence[str]) -> np.ndarray:
    """(categories, features), for these WordNet ids."""
    arrays, about = packaged.read(FILE)
    if missing := [id for id in ids if id not in about["ids"]]:
        raise NotApplicableError(f"It needs ImageNet's categories, and {missing[0]} is not one.")
    return arrays["vectors"][[about["ids"].index(id) for id in ids]]


def rebuild() -> None:
    from sentence_transformers import SentenceTransformer

    known = [concept for concept in concepts().values() if concept.in_imagenet]
    # Synonyms tell apart many names that have two senses, such as "reel" and "chest".
    names = [", ".join(concept.lemmas) for concept in known]
    vectors = SentenceTransformer(MODEL, device="cpu").encode(names)
    # A cosine ignores length, so each vector can fill the range of a byte.
    codes = np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int8)
    packaged.write(FILE, {"vectors": codes}, ids=[concept.id for concept in known], model=MODEL)


if __name__ == "__main__":
    rebuild()
