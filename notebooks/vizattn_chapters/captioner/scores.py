"""Caption scores from pycocoevalcap, with each image's part in them, for resampling."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer import ptbtokenizer

from vizattn_chapters.captioner.store import Arrays, edits

EDITS = edits(__file__)


class Scorer:
    """Scores one caption an image against that image's references. Starts Java."""

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        self.references = _tokenise(references)
        self.metrics = {"meteor": Meteor(), "rouge_l": Rouge(), "cider": Cider()}

    def __call__(self, captions: Sequence[str]) -> Arrays:
        """Each metric's score under its name, and its rows for the images under NAME/images."""
        guesses = _tokenise([[caption] for caption in captions])
        bleu = BleuScorer(n=4)
        for image, references in self.references.items():
            bleu += (guesses[image][0], references)
        counts = [
            [*c["correct"], *c["guess"], c["testlen"], _closest(c["reflen"], c["testlen"])]
            for c in bleu.ctest
        ]
        scores = {"bleu4": bleu.compute_score("closest")[0][3], "bleu4/images": counts}
        for name, metric in self.metrics.items():
            scores[name], scores[f"{name}/images"] = metric.compute_score(self.references, guesses)
        return {name: np.asarray(value, float) for name, value in scores.items()}


def _closest(lengths: Sequence[int], length: int) -> int:
    return min(sorted(lengths), key=lambda other: abs(other - length))


def _tokenise(captions: Sequence[Sequence[str]]) -> dict[int, list[str]]:
    """As pycocoevalcap does, but through a pipe: it writes a file into its own folder."""
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    command = ["java", "-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer"]
    # "|||" separates the fields that METEOR is sent.
    texts = [" ".join(text.replace("|", " ").split()) for image in captions for text in image]
    done = subprocess.run(
        [*command, "-preserveLines", "-lowerCase"],
        input="".join(f"{text}\n" for text in texts),
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    lines = (
        " ".join(word for word in line.rstrip().split(" ") if word not in ptbtokenizer.PUNCTUATIONS)
        for line in done.stdout.split("\n")
    )
    return {number: [next(lines) for _ in image] for number, image in enumerate(captions)}
