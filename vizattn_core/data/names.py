"""From what people type for a category to its id."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from vizattn_core.data.wordnet import category_name, concepts, in_wordnet
from vizattn_core.errors import VizattnError, did_you_mean, first_few


def plain(name: str) -> str:
    """The same for any letter case, for spaces or underscores, and for either apostrophe."""
    text = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("’", "'")
    return " ".join(text.split())


class Names:
    """Knows a bank's categories and, if they are ImageNet's, the rest of ImageNet's too."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.names: Sequence[str] = tuple(map(category_name, ids))
        self.index = {id: index for index, id in enumerate(ids)}
        imagenet = [id for id, concept in concepts().items() if concept.in_imagenet]
        first, other = defaultdict(set), defaultdict(set)
        for id in {*ids, *(imagenet if in_wordnet(ids) else ())}:
            lemmas = concepts()[id].lemmas if id in concepts() else (id,)
            for name in (id, lemmas[0]):
                first[plain(name)].add(id)
            for name in (*lemmas[1:], ", ".join(lemmas)):
                other[plain(name)].add(id)
        self._meanings = other | first  # a category's main name wins over another's synonym

    def id_of(self, name: str) -> str:
        if name in self.index:
            return name
        meanings = sorted(self._meanings.get(plain(name), ()))
        if not meanings:
            hint = did_you_mean(plain(name), self._meanings)
            raise VizattnError(f"There is no category {name!r}.{hint}")
        if len(meanings) > 1:
            options = " and ".join(map(_described, meanings))
            raise VizattnError(f"{name!r} names {options}. Give the id that you mean.")
        return meanings[0]

    def find(self, name: object) -> int | None:
        """The place of this category among the ids, if it has one."""
        known = str(name) in self.index or plain(str(name)) in self._meanings
        return self.index.get(self.id_of(str(name))) if known else None

    def indices(self, names: Iterable[str]) -> list[int]:
        """Of these categories in the bank, which must have them all."""
        ids = [self.id_of(name) for name in ([names] if isinstance(names, str) else names)]
        if absent := self.absent(ids):
            raise VizattnError(absent)
        return [self.index[id] for id in ids]

    def absent(self, ids: Iterable[str]) -> str:
        """A sentence on those of `ids` that the bank lacks, or nothing."""
        missing = [id for id in dict.fromkeys(ids) if id not in self.index]
        listed = first_few([f"{category_name(id)} ({id})" for id in missing])
        return f"The bank lacks {len(missing)} of the categories: {listed}." if missing else ""


@lru_cache(maxsize=8)
def names_of(ids: tuple[str, ...]) -> Names:
    return Names(ids)


def senses(targets: Iterable[object], ids: Sequence[str]) -> dict[str, str]:
    """What each target was taken to mean, such as "computer mouse (n03793489)" for mouse.

    WordNet cannot say which words are ambiguous in plain English. So only those are left out that
    leave no doubt: an id, a main name of several words, and a name that is not WordNet's.
    """
    names = names_of(tuple(ids))
    found = {}
    for target in dict.fromkeys(map(str, targets)):
        place = names.find(target)
        if place is None or ids[place] not in concepts() or plain(target) == plain(ids[place]):
            continue
        id = ids[place]
        lemmas = concepts()[ids[place]].lemmas
        if plain(target) != plain(lemmas[0]) or " " not in plain(target):
            found[target] = _sense(id, plain(target))
    return found


def is_doubtful(target: object, ids: Sequence[str]) -> bool:
    """Whether a target is a lesser synonym, or is short for a name such as computer mouse."""
    typed = plain(str(target))
    place = names_of(tuple(ids)).find(target)
    lemmas = [plain(lemma) for lemma in concepts()[ids[place or 0]].lemmas]
    return typed != lemmas[0] or any(lemma.endswith(f" {typed}") for lemma in lemmas)


def _sense(id: str, typed: str) -> str:
    """Another name for the category, which if it can holds the typed one, or else its kind."""
    others = [lemma.replace("_", " ") for lemma in concepts()[id].lemmas if plain(lemma) != typed]
    fuller = [name for name in others if typed in plain(name).split()]
    if fuller or others:
        return f"{(fuller or others)[0]} ({id})"
    parents = concepts()[id].parents
    return f"a kind of {category_name(parents[0])} ({id})" if parents else id


def _described(id: str) -> str:
    parents = concepts()[id].parents if id in concepts() else ()
    return f"{id} (a kind of {category_name(parents[0])})" if parents else repr(id)
