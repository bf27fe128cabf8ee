"""A vector for the name of each ImageNet category, from a sentence encoder.

`python -m vizattn_chapters.hierarchy.label_vectors` rebuilds the packaged file. It needs the `captions`
extra, for sentence-transformers.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vizattn_core.data.wordnet import concepts
from vizattn_core.errors import NotApplicableError, first_few
from vizattn_core.storage import load_arrays, save_arrays

FILE = Path(__file__).with_name("label-vectors.safetensors")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
COMMAND = "python -m vizattn_chapters.hierarchy.label_vectors"


def label_similarity(ids: Sequence[str]) -> np.ndarray:
    """The cosine between the names of each pair of categories."""
    arrays, meta = load_arrays(FILE, "label vectors")
    row = {id: index for index, id in enumerate(meta["ids"])}
    if missing := [id for id in ids if id not in row]:
        raise NotApplicableError(
            f"It needs ImageNet's categories, and these are not: {first_few(missing)}."
        )
    vectors = arrays["vectors"][[row[id] for id in ids]].astype(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


def rebuild() -> None:
    from sentence_transformers import SentenceTransformer

    known = [concept for concept in concepts().values() if concept.in_imagenet]
    # Synonyms tell apart many names that have two senses, such as "reel" and "chest".
    names = [", ".join(concept.lemmas) for concept in known]
    vectors = SentenceTransformer(MODEL, device="cpu").encode(names)
    # A cosine ignores length, so each vector can fill the range of a byte.
    codes = np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int8)
    meta = {"ids": [concept.id for concept in known], "model": MODEL}
    save_arrays(FILE, "label vectors", {"vectors": codes}, meta)


if __name__ == "__main__":
    rebuild()
