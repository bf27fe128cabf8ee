"""The sweep over ε: photos to features, W_sal, and one scored captioner for each ε and seed."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch

from vizattn_chapters.captioner import extra
from vizattn_chapters.captioner.captioner import Captioner
from vizattn_chapters.captioner.datasets import is_readable, read_captioned, read_saliency
from vizattn_chapters.captioner.features import Encoder
from vizattn_chapters.captioner.layer import BoostedAttention
from vizattn_chapters.captioner.saliency import fit_saliency
from vizattn_chapters.captioner.settings import Recipe, SweepSettings
from vizattn_chapters.captioner.training import KIND, Split, train
from vizattn_chapters.captioner.vocabulary import Vocabulary
from vizattn_core.engine.devices import choose_device
from vizattn_core.engine.randomness import seeded
from vizattn_core.errors import VizattnError
from vizattn_core.storage import Arrays, cache_path, content_key, locked, remember

if TYPE_CHECKING:
    from vizattn_chapters.captioner.scores import Scorer

EXAMPLES = 12  # the first test images, whose attention is kept


def design(settings: SweepSettings) -> list[tuple[float | None, int]]:
    """Each run's ε and seed; None is no boost. Every ε has a run before any has a second."""
    epsilons = {math.e if math.isclose(e, math.e, rel_tol=2e-4) else e for e in settings.epsilons}
    runs = [
        (epsilon, settings.seed + repeat)
        for epsilon in (None, *sorted(epsilons))
        for repeat in range(settings.seeds if epsilon in (None, math.e) else settings.other_seeds)
    ]
    return sorted(runs, key=lambda run: run[1])


class Sweep:
    """Checks the inputs, fills the feature bank and fits W_sal. `run` then trains a captioner."""

    def __init__(self, settings: SweepSettings) -> None:
        if not (settings.caption_data and settings.saliency_data):
            raise VizattnError("To recompute this chapter, give caption_data and saliency_data.")
        extra.require("pycocoevalcap")
        extra.require_java()
        self.settings, self.device = settings, choose_device(settings.device)
        self.splits = read_captioned(settings.caption_data, settings.caption_images)
        self.maps = read_saliency(settings.saliency_data)
        self.skipped = self._drop_unreadable() if settings.skip_unreadable else 0

        encoder = Encoder(settings.backbone, settings.weights, settings.image_size, self.device)
        photos, maps = zip(*self.maps, strict=True) if self.maps else ((), ())
        self.w_sal, self.saliency_scores = fit_saliency(encoder(photos), maps)
        self.features = {
            name: encoder([image.photo for image in split]) for name, split in self.splits.items()
        }
        self.texts = {name: [i.captions for i in split] for name, split in self.splits.items()}
        words = (caption for captions in self.texts["train"] for caption in captions)
        self.vocabulary = Vocabulary(words, settings.vocabulary_size)
        self.key = content_key(
            [features.key for features in self.features.values()],
            self.texts,
            [parameter.numpy() for parameter in self.w_sal.parameters()],
            settings.model_dump(include=set(Recipe.model_fields)),
        )

    def _drop_unreadable(self) -> int:
        before = len(self.maps) + sum(map(len, self.splits.values()))
        self.maps = [pair for pair in self.maps if all(map(is_readable, pair))]
        for name, split in self.splits.items():
            self.splits[name] = [image for image in split if is_readable(image.photo)]
            if len(self.splits[name]) < 2:
                raise VizattnError(f"Under 2 photos of the {name} split can be read.")
        return before - len(self.maps) - sum(map(len, self.splits.values()))

    def captioner(self, epsilon: float | None, seed: int) -> tuple[Captioner, np.ndarray]:
        """A trained captioner, and its train and dev loss by epoch."""
        recipe = self.settings
        with seeded(seed):  # every ε starts from the same weights
            boost = BoostedAttention(self.w_sal.in_channels, recipe.width, self.w_sal, epsilon)
            model = Captioner(boost, len(self.vocabulary), recipe.hidden, recipe.dropout)
        checkpoint = cache_path(KIND, content_key(self.key, epsilon, seed))
        with locked(checkpoint):
            losses = train(model.to(self.device), *self._encoded, recipe, seed, checkpoint)
        return model, losses

    def run(self, epsilon: float | None, seed: int) -> Arrays:
        """A captioner's test captions and scores, computed once."""

        def compute() -> Arrays:
            model, losses = self.captioner(epsilon, seed)
            words, attention = self.describe(model, "test")
            scores = self.scorer([self.vocabulary.decode(row) for row in words])
            return scores | {"losses": losses, "words": words, "attention": attention}

        return remember("caption-run", content_key(self.key, epsilon, seed), compute)

    def mismatched(self, run: Arrays) -> Arrays:
        """The scores of a run's captions, shuffled among the images: what fluency alone earns."""
        words = np.random.default_rng(0).permutation(run["words"])
        captions = [self.vocabulary.decode(row) for row in words]
        key = content_key(self.texts["test"], captions)
        return remember("caption-run", key, lambda: self.scorer(captions))

    def describe(self, model: Captioner, split: str) -> tuple[np.ndarray, np.ndarray]:
        """Captions as word numbers (N, T), and the first images' attention (EXAMPLES, T, R)."""
        beams, length = self.settings.beams, self.settings.max_words
        found = [model.beam_search(batch, beams, length) for batch in self._batches(split)]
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
    def _encoded(self) -> tuple[Split, Split]:
        def encode(name: str) -> Split:
            numbers = self.vocabulary.encode(self.texts[name], self.settings.max_words)
            return Split(self.features[name], torch.from_numpy(numbers))

        return encode("train"), encode("dev")

    @cached_property
    def scorer(self) -> "Scorer":
        from vizattn_chapters.captioner.scores import Scorer

        return Scorer(self.texts["test"])
