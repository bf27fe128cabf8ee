"""The photos, their features and W_sal, on which every captioner is trained and scored."""

from collections.abc import Iterator
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from vizattn_chapters.captioner import captioner, extra, layer, training, vocabulary
from vizattn_chapters.captioner.datasets import read_captioned, read_saliency
from vizattn_chapters.captioner.features import Encoder
from vizattn_chapters.captioner.layer import BoostedAttention, Formula, equation_two
from vizattn_chapters.captioner.pictures import is_readable
from vizattn_chapters.captioner.saliency import fit_saliency
from vizattn_chapters.captioner.settings import Recipe, SweepSettings
from vizattn_chapters.captioner.store import Arrays, edits, once
from vizattn_core import VizattnError
from vizattn_core.storage import cache_path, content_key

EDITS = edits(__file__) + captioner.EDITS + layer.EDITS + training.EDITS + vocabulary.EDITS
EXAMPLES = 12  # the first test images, whose attention is kept


class CaptionTask:
    """Checks the inputs, fills the feature bank and fits W_sal. `run` then trains a captioner."""

    def __init__(self, settings: SweepSettings) -> None:
        if not (settings.caption_data and settings.saliency_data):
            raise VizattnError("To recompute this chapter, give caption_data and saliency_data.")
        extra.require("pycocoevalcap")
        extra.require_java()
        self.settings = settings
        self.splits = read_captioned(settings.caption_data, settings.caption_images)
        self.maps = read_saliency(settings.saliency_data)
        self.skipped = self._drop_unreadable() if settings.skip_unreadable else 0

        encoder = Encoder(settings)
        self.device = encoder.device
        photos = [photo for photo, _ in self.maps]
        humans = [human for _, human in self.maps]
        self.w_sal, self.saliency_scores = fit_saliency(encoder(photos), humans)
        self.features = {
            name: encoder([image.photo for image in split]) for name, split in self.splits.items()
        }
        self.texts = {name: [i.captions for i in split] for name, split in self.splits.items()}
        words = (caption for captions in self.texts["train"] for caption in captions)
        self.vocabulary = vocabulary.Vocabulary(words, settings.vocabulary_size)
        self.key = content_key(
            [features.key for features in self.features.values()],
            self.texts,
            [parameter.numpy() for parameter in self.w_sal.parameters()],
            settings.model_dump(include=set(Recipe.model_fields)),
            *EDITS,
        )

    def _drop_unreadable(self) -> int:
        before = len(self.maps) + sum(map(len, self.splits.values()))
        self.maps = [pair for pair in self.maps if all(map(is_readable, pair))]
        for name, split in self.splits.items():
            self.splits[name] = [image for image in split if is_readable(image.photo)]
            if len(self.splits[name]) < 2:
                raise VizattnError(f"Under 2 photos of the {name} split can be read.")
        return before - len(self.maps) - sum(map(len, self.splits.values()))

    def train(
        self, formula: Formula, epsilon: float | None, seed: int
    ) -> tuple[captioner.Captioner, np.ndarray]:
        """A trained captioner, and its train and dev loss by epoch."""
        recipe = self.settings
        checkpoint = cache_path(training.KIND, content_key(*self._inputs(formula, epsilon, seed)))
        torch.manual_seed(seed)  # every ε starts from the same weights
        boost = BoostedAttention(self.w_sal.in_channels, recipe.width, self.w_sal, epsilon, formula)
        model = captioner.Captioner(boost, len(self.vocabulary), recipe.hidden, recipe.dropout)
        with FileLock(checkpoint.with_name(f".{checkpoint.name}.lock")):
            losses = training.train(model.to(self.device), *self._encoded, recipe, seed, checkpoint)
        return model, losses

    def run(self, formula: Formula, epsilon: float | None, seed: int) -> Arrays:
        """Train a captioner with this boost, or with none if ε is None, and score its captions."""

        def compute() -> Arrays:
            model, losses = self.train(formula, epsilon, seed)
            words, attention = self.describe(model)
            found = self.scorer([self.vocabulary.decode(row) for row in words])
            return found | {"losses": losses, "words": words, "attention": attention}

        key = content_key(*self._inputs(formula, epsilon, seed), *_scores().EDITS)
        return once("caption-run", key, compute)

    def _inputs(self, formula: Formula, epsilon: float | None, seed: int) -> list[object]:
        """All that decides a run. A formula other than Eq. 2 is known by what it gives."""
        inputs: list[object] = [self.key, epsilon, seed]
        if epsilon is None:
            return inputs
        real = self.w_sal.cpu()(next(self._batches("dev")))  # (B, 1, H, W)
        every_value = torch.linspace(0, 1, real.numel()).view(real.shape)
        saliency = torch.cat([real, every_value])
        torch.manual_seed(0)
        encoded = torch.randn(len(saliency), self.settings.width, *saliency.shape[2:]).relu() ** 3
        usual = equation_two(encoded, saliency, epsilon)
        boosted = formula(encoded, saliency, epsilon)
        return inputs if boosted.equal(usual) else [*inputs, boosted.numpy()]

    def mismatched(self, run: Arrays) -> Arrays:
        """The scores of a run's captions, shuffled among the images: what fluency alone earns."""
        words = np.random.default_rng(0).permutation(run["words"])
        captions = [self.vocabulary.decode(row) for row in words]
        key = content_key(self.texts["test"], captions, *_scores().EDITS)
        return once("caption-run", key, lambda: self.scorer(captions))

    def describe(self, model: captioner.Captioner) -> tuple[np.ndarray, np.ndarray]:
        """Test captions as word numbers (N, T), and the first ones' attention (EXAMPLES, T, R)."""
        beams, length = self.settings.beams, self.settings.max_words
        found = [model.beam_search(batch, beams, length) for batch in self._batches("test")]
        words = torch.cat([words for words, _ in found])
        return words.cpu().numpy(), found[0][1][:EXAMPLES].cpu().numpy()

    def saliency(self) -> np.ndarray:
        """W_sal·I of the test images, (N, H, W)."""
        w_sal = self.w_sal.cpu()
        return torch.cat([w_sal(batch)[:, 0] for batch in self._batches("test")]).numpy()

    def _batches(self, split: str) -> Iterator[torch.Tensor]:
        features = self.features[split]
        return (features[rows] for rows in torch.arange(len(features)).split(50))

    @cached_property
    def _encoded(self) -> tuple[training.Split, training.Split]:
        def encode(name: str) -> training.Split:
            numbers = self.vocabulary.encode(self.texts[name], self.settings.max_words)
            return training.Split(self.features[name], torch.from_numpy(numbers))

        return encode("train"), encode("dev")

    @cached_property
    def scorer(self) -> Any:
        return _scores().Scorer(self.texts["test"])


def _scores() -> ModuleType:
    from vizattn_chapters.captioner import scores  # it needs the extra, which is checked first

    return scores
