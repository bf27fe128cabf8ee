"""Rebuilds the packaged table of ImageNet's categories and their ancestors, from WordNet 3.0:

python tools/rebuild_wordnet.py DIR/data.noun
"""

import csv
import sys
from pathlib import Path

from timm.data import ImageNetInfo

from vizattn_core.data.wordnet import TABLE


def rebuild(data_noun: Path) -> None:
    entries = {}
    for line in data_noun.read_text(encoding="utf-8").splitlines():
        if not line.startswith(" "):  # the licence is indented
            words = line.partition("|")[0].split()
            lemmas = words[4 : 4 + 2 * int(words[3], 16) : 2]
            parents = [f"n{words[i + 1]}" for i, word in enumerate(words) if word in ("@", "@i")]
            entries[f"n{words[0]}"] = ("|".join(lemmas).replace("_", " "), parents)
    imagenet = set(ImageNetInfo().label_names())
    kept, level = set[str](), imagenet
    while level:
        kept |= level
        level = {parent for id in level for parent in entries[id][1]} - kept
    with TABLE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "lemmas", "parents", "in_imagenet"])
        for id in sorted(kept):
            writer.writerow([id, entries[id][0], " ".join(entries[id][1]), int(id in imagenet)])


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
