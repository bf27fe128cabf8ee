"""Captions to word numbers and back."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

import numpy as np

from vizattn_chapters.captioner.store import edits

EDITS = edits(__file__)
PAD, START, END, UNKNOWN = range(4)


def split_words(caption: str) -> list[str]:
    return re.findall(r"\w+(?:[-']\w+)*", caption.lower())


class Vocabulary:
    """The `size` commonest words of the training captions, after the four special ones."""

    def __init__(self, captions: Iterable[str], size: int) -> None:
        counts = Counter(word for caption in captions for word in split_words(caption))
        common = sorted(counts, key=lambda word: (-counts[word], word))[:size]
        self.words = ["<pad>", "<start>", "<end>", "<unknown>", *common]
        self.numbers = {word: number for number, word in enumerate(self.words)}
        self.coverage = sum(counts[word] for word in common) / counts.total()

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, captions: Sequence[Sequence[str]], max_words: int) -> np.ndarray:
        """Each image's captions as (images, most captions, max_words + 2), padded with PAD."""
        encoded = np.full((len(captions), max(map(len, captions)), max_words + 2), PAD)
        for image, texts in enumerate(captions):
            for place, text in enumerate(texts):
                numbers = [self.numbers.get(word, UNKNOWN) for word in split_words(text)]
                row = [START, *numbers, END][: max_words + 2]  # a cut caption teaches no END
                encoded[image, place, : len(row)] = row
        return encoded

    def decode(self, numbers: Iterable[int]) -> str:
        return " ".join(self.words[n] for n in takewhile(lambda n: n != END, numbers))
