"""Attention at several depths, on arrays, blends and noise. Each step is stored as it ends."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cache, cached_property, partial

import numpy as np
import torch
from torch import nn

from vizattn_core.attention.scores import through
from vizattn_core.competition import mechanisms
from vizattn_core.competition.contest import Contest, in_precision, passed, quarters
from vizattn_core.competition.design import Pool, Scenes, Search, random_sets
from vizattn_core.competition.field import run_field
from vizattn_core.competition.outcomes import Outcome, outcome_of, score
from vizattn_core.competition.pixels import Pixels
from vizattn_core.data.head import Head, MeanPool
from vizattn_core.errors import NotApplicableError, VizattnError
from vizattn_core.settings.competition import DepthSettings
from vizattn_core.stimuli import Array, Blend, Noise, Stimulus
from vizattn_core.storage import Arrays, Stored, content_key, remember
from vizattn_core.study import Study

ITEMS, ACROSS = 4, 2
ALL = "all"
VALIDATION_SHARE = 0.2


class Depth:
    """The experiment, on the photos that `settings` name."""

    def __init__(self, settings: DepthSettings) -> None:
        self.settings = settings
        self.study = study = Study(settings).with_settings(
            layer=settings.depths,
            attention="channel",
            preprocessing="squash",  # a crop would cut the outer items
            train_images=settings.depth_train_images,
            test_images=settings.depth_test_images,
            validation_share=VALIDATION_SHARE,
            batch_size=settings.depth_batch_size,
            max_epochs=settings.depth_epochs,
        )
        try:
            self.layers, self.shapes = study.source.layers, study.source.shapes
        except VizattnError as error:
            if "depths" in settings.model_dump(exclude_defaults=True):
                raise
            raise NotApplicableError(f"{error} Name this model's layers with depths.") from None
        if any(len(shape) != 3 or min(shape[:2]) < ACROSS for shape in self.shapes):
            raise NotApplicableError(
                "It needs a grid of at least 2×2 positions at each of depths. Name other layers."
            )
        self.sets = random_sets(len(study.source.photos.categories), settings.depth_sets, self.seed)
        self.pixels = Pixels(study)

    @property
    def seed(self) -> int:
        return self.settings.seed

    def steps(self) -> Iterator[Outcome]:
        """The most telling come first, so that an unfinished run can be read."""
        rates: dict[str, dict[str, float]] = {}
        yield from self._on("array", Array(ITEMS, seed=self.seed), rates)
        yield from self._check()
        yield from self._on("blend", Blend(seed=self.seed), rates)
        for sd in sorted(self.settings.noise, reverse=True):
            yield from self._on(f"noise {sd:g}", Noise(sd, seed=self.seed), rates)

    def _on(
        self, name: str, stimulus: Stimulus, rates: dict[str, dict[str, float]]
    ) -> Iterator[Outcome]:
        """Each depth's learning rates are chosen on the first stimulus, and kept in `rates`."""

        @cache
        def searches(place: int) -> list[Search]:
            if place:
                onward = partial(self._onward, self._head.stages()[place - 1])
                return [search.changed(onward) for search in searches(place - 1)]
            extractor = self.study.source.extractor
            return [self.pixels.real(chosen, stimulus, extractor) for chosen in self.sets]

        def compute(mechanism: str, layer: str) -> Stored:
            contest = self._contest(layer, searches)
            if mechanism == "channel":
                entry = mechanisms.channel(contest, rates.get(layer))
            elif mechanism == "tuning":
                places = self.layers if layer == ALL else [layer]
                entry = mechanisms.tuning(contest, list(map(self._tuned_on, places)), neutral=True)
            elif mechanism == "location":
                entry = mechanisms.place_gain(contest, ITEMS)
            else:
                entry = mechanisms.none(contest)
            return score(entry, contest.searches, skip=["invalid"])

        def step(mechanism: str, layer: str, *also: object) -> Outcome:
            key = (self._key, repr(stimulus), layer, *also)
            return outcome_of(mechanism, key, partial(compute, mechanism, layer))

        yield step("none", self.layers[-1]).marked(stimulus=name, layer="")
        for layer in [*reversed(self.layers), ALL]:
            found = [step("tuning", layer), trained := step("channel", layer, rates.get(layer))]
            rates.setdefault(layer, trained.chosen)
            found += [step("location", layer)] if isinstance(stimulus, Array) else []
            yield from (one.marked(stimulus=name, layer=layer) for one in found)

    def _contest(self, layer: str, searches: Callable[[int], list[Search]]) -> Contest:
        place = 0 if layer == ALL else self.layers.index(layer)
        head = self._head if layer == ALL else self._head_after(place)
        shapes = self.shapes if layer == ALL else [self.shapes[place]]
        return Contest(searches(place), head, shapes, self.study.recipe, self.seed)

    def _head_after(self, place: int) -> Head:
        """With attention at that one place."""
        rest, last = list(self._head.neck.children())[place:], self._head.last
        return Head(rest[0] if len(rest) == 1 else nn.Sequential(*rest), last.weight, last.bias)

    def _check(self) -> Iterator[Outcome]:
        """The quick chapter's mechanisms, on real arrays and on the same photos composed.

        The arrays are twice as wide as a photo, so that each item is as large as when it is alone.
        """
        study, last, array = self.study, self.layers[-1], Array(ITEMS, seed=self.seed)
        if not (head := self._head_after(-1)).pools:
            return
        own = self.settings
        recipe = replace(study.recipe, max_epochs=own.max_epochs, batch_size=own.batch_size)
        recipe = replace(recipe, precision="float32")

        def real() -> list[Search]:
            size = ACROSS * study.source.cut.backbone.image_size
            wide = study.with_settings(image_size=size, layer=last, attention="element")
            extractor = wide.source.extractor
            whole = (self.pixels.real(one, array, extractor) for one in self.sets)
            return [one.changed(lambda scenes: scenes.holding(quarters(scenes.h))) for one in whole]

        def composed() -> list[Search]:
            pools = {split: self._clean(split, last) for split in ("train", "test")}
            return [self.pixels.composed(one, array, pools) for one in self.sets]

        def prepare(searches: Callable[[], list[Search]]) -> tuple[Contest, Pool]:
            contest = Contest(searches(), head, self.shapes[-1:], recipe, self.seed)
            return contest, self._tuned_on(last)

        for name, searches in {"real": real, "composed": composed}.items():
            found = run_field((self._key, asdict(recipe), name), partial(prepare, searches))
            yield from (one.marked(stimulus=name, layer="") for one in found.values())

    @cached_property
    def _key(self) -> str:
        members, study = [chosen.members for chosen in self.sets], self.study
        recipe = asdict(study.recipe) | {"learning_rate": None}
        return content_key(study.selection.key, self.layers, members, recipe, self.seed)

    @cached_property
    def _head(self) -> Head:
        return self.study.frozen.head.to(memory_format=self.study.source.cut.memory_format)  # type: ignore

    def _onward(self, stage: nn.Module, scenes: Scenes) -> Scenes:
        source = self.study.source
        h = passed(stage, scenes, source.device, source.precision)
        return scenes.holding(h.astype(np.float16))

    def _tuned_on(self, layer: str) -> Pool:
        return self._clean("train", layer).only(~self.study.selection.validation)

    def _clean(self, split: str, layer: str) -> Pool:
        """Each photo alone: its mean h after this layer."""
        study, source = self.study, self.study.source

        def means(h: torch.Tensor) -> torch.Tensor:
            found = [MeanPool()(h)]
            for stage in self._head.stages()[:-1]:
                found.append(MeanPool()(h := stage(h)).float())
            return torch.cat(found, 1)

        def compute() -> Arrays:
            with in_precision(source.device, source.precision):
                found = through(study.frozen.head, study.frozen.images(split), means)
            parts = found.split([shape[-1] for shape in self.shapes], 1)
            return {name: part.numpy() for name, part in zip(self.layers, parts, strict=True)}

        key = content_key(study.selection.key, self.layers, source.precision, split)
        h = remember("competition", key, compute)[layer]
        return Pool(h, getattr(study.selection, f"{split}_labels"))
