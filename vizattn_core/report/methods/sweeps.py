"""The methods of several observers in one paragraph. What they share is said once."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from vizattn_core.report import prose

Labels = Mapping[str, Any]  # an observer's value of each setting that was swept
# A number that stands by itself, and is no part of a name, a version, a size or a checksum.
NUMBER = re.compile(r"(?<=[ ])(?<!checksum )(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?)(?=[ ,]|\.$)")


def of_sweep(labels: Sequence[Labels], paragraphs: Sequence[Sequence[str]]) -> str:
    """Sentences that differ only in their numbers become one, which gives those numbers."""
    order: list[tuple] = []
    numbers: dict[tuple, dict[int, list[str]]] = {}  # by a sentence's words, and by observer
    for observer, sentences in enumerate(paragraphs):
        place, met = 0, Counter[tuple]()
        for sentence in filter(None, sentences):
            pieces = NUMBER.split(sentence)
            words = tuple(pieces[::2])
            met[words] += 1
            key = words, met[words]
            if key not in numbers:
                order.insert(place, key)
            place = order.index(key) + 1
            numbers.setdefault(key, {})[observer] = pieces[1::2]

    told = [_opening(labels)] if len(labels) > 1 else []
    for key in order:
        merged = [_merged(values) for values in zip(*numbers[key].values(), strict=True)]
        sentence = "".join(word + one for word, one in zip(key[0], [*merged, ""], strict=True))
        if len(numbers[key]) < len(labels):
            whose = _whose([labels[observer] for observer in numbers[key]], labels)
            sentence = f"With {whose}, {sentence[0].lower()}{sentence[1:]}"
        told.append(sentence)
    return " ".join(told)


def _values(labels: Sequence[Labels]) -> dict[str, list[str]]:
    return {name: list(dict.fromkeys(str(one[name]) for one in labels)) for name in labels[0]}


def _opening(labels: Sequence[Labels]) -> str:
    swept = [f"{name} ({', '.join(values)})" for name, values in _values(labels).items()]
    each = "each" if len(swept) == 1 else "each combination of"
    return f"We ran {len(labels)} observers, one for {each} {prose.listing(swept)}."


def _merged(values: Sequence[str]) -> str:
    distinct = sorted(set(values), key=lambda text: float(text.replace(",", "")))
    if len(distinct) <= 3:
        return prose.listing(distinct, "or")
    return f"{distinct[0]} to {distinct[-1]}"


def _whose(some: Sequence[Labels], labels: Sequence[Labels]) -> str:
    """The settings that set `some` observers apart from the others."""
    own, every = _values(some), _values(labels)
    if prod(map(len, own.values())) > len(some):
        return ", or with ".join(_whose([one], labels) for one in some)
    apart = [name for name in own if own[name] != every[name]]
    return prose.listing(f"{name} {prose.listing(own[name], 'or')}" for name in apart)
