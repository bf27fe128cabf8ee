"""Attention at several depths, on arrays, blends and noise. Each step is stored as it ends."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from vizattn_chapters.competition import mechanisms
from vizattn_chapters.competition.composed import MECHANISMS, compare, own_mechanisms
from vizattn_chapters.competition.design import random_sets, require_validation, target_first
from vizattn_chapters.competition.outcomes import Outcome, outcome_of
from vizattn_chapters.competition.search import SearchTask
from vizattn_chapters.competition.settings import DepthSettings
from vizattn_core import NotApplicableError, Observer, Study, Trials, VizattnError
from vizattn_core.stimuli import Array, Blend, Noise, Stimulus
from vizattn_core.storage import content_key

ITEMS, ACROSS = 4, 2
ALL = "all"
VALIDATION_SHARE = 0.2


class Depth:
    """The experiment, on the photos that `settings` name. `own` holds a user's mechanisms."""

    def __init__(self, settings: DepthSettings, own: Mapping[str, Any] | None = None) -> None:
        self.settings, self.seed, given = settings, settings.seed, Study(settings)
        self.own = own_mechanisms(given, own)
        self.study = given.with_settings(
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
            self.layers = self.study.layers
        except VizattnError as error:
            if "depths" in settings.model_dump(exclude_defaults=True):
                raise
            raise NotApplicableError(f"{error} Name this model's layers with depths.") from None
        if any(
            len(one) != 3 or min(one[:2]) < ACROSS for one in Observer(self.study.settings).shapes
        ):
            raise NotApplicableError(
                "It needs a grid of at least 2×2 positions at each of depths. Name other layers."
            )
        self.sets = random_sets(len(self.study.categories), settings.depth_sets, self.seed)
        self.trials = cache(self._trials)
        self._frozen, self._preferences = cache(self._observer_at), cache(self._preferences_at)

    def steps(self) -> Iterator[Outcome]:
        """The most telling come first, so that an unfinished run can be read."""
        rates: dict[tuple[str, str], dict[str, float]] = {}
        yield from self._on("array", Array(ITEMS, seed=self.seed), rates)
        yield from self._check()
        yield from self._on("blend", Blend(seed=self.seed), rates)
        for sd in sorted(self.settings.noise, reverse=True):
            yield from self._on(f"noise {sd:g}", Noise(sd, seed=self.seed), rates)

    def _trials(self, stimulus: Stimulus) -> list[Trials]:
        """Each set's displays. A distractor is never of the target's set."""
        ids, photos, lists = self.study.categories.ids, self.study.photo_trials(), []
        for chosen in self.sets:
            outside = [id for number, id in enumerate(ids) if number not in chosen.members]
            require_validation(own := self.study.photo_trials(chosen))
            shown = own.shown_as(replace(stimulus, among=tuple(outside)), others=photos)
            lists.append(shown if stimulus.distractors else shown.assign(place=0))
        return lists

    def _observer_at(self, layer: str) -> Observer:
        return self.study.observer().with_settings(layer=self.layers if layer == ALL else layer)

    def _preferences_at(self, layer: str) -> Callable:
        if layer == ALL:
            return mechanisms.category_preferences(self._frozen(ALL), self.study.photo_trials())
        return lambda members: [self._preferences(ALL)(members)[self.layers.index(layer)]]

    def _on(self, name: str, stimulus: Stimulus, rates: dict) -> Iterator[Outcome]:
        """Each depth's learning rates are chosen on the first stimulus, and kept in `rates`."""
        is_array = isinstance(stimulus, Array)

        @cache
        def task(layer: str) -> SearchTask:
            items = ITEMS if is_array else 1
            return SearchTask(self._frozen(layer), self.sets, self.trials(stimulus), items)

        def make_ready(mechanism: str, layer: str) -> mechanisms.Ready:
            if mechanism == "none":
                return mechanisms.none(task(layer))
            if mechanism == "location":
                return mechanisms.place_gain(task(layer))
            if mechanism == "tuning":
                return mechanisms.tuning(task(layer), self._preferences(layer))
            attention = self.own.get(mechanism, mechanism)
            return mechanisms.trained(task(layer), attention, rates.get((mechanism, layer)))

        def step(mechanism: str, layer: str, *also: object) -> Outcome:
            code = [task(layer).key_of(self.own[mechanism])] if mechanism in self.own else []
            key, ready = (
                (self._key, repr(stimulus), layer, *also, *code),
                partial(make_ready, mechanism, layer),
            )
            found = outcome_of(mechanism, key, partial(task, layer), ready, skip=["invalid"])
            return found.marked(stimulus=name, layer=layer if mechanism != "none" else "")

        yield step("none", self.layers[-1])
        for layer in [*reversed(self.layers), ALL]:
            yield step("tuning", layer)
            for mechanism in ["channel", *self.own]:
                yield (trained := step(mechanism, layer, rates.get((mechanism, layer))))
                rates.setdefault((mechanism, layer), trained.chosen)
            if is_array:
                yield step("location", layer)

    def _check(self) -> Iterator[Outcome]:
        """The quick chapter's mechanisms, on real arrays and on the same photos composed.

        The arrays are twice as wide as a photo, so that each item is as large as when it is alone.
        """
        last, array = self.layers[-1], Array(ITEMS, seed=self.seed)
        if not self._frozen(last).averages:
            return
        usual = self.settings.model_dump(include={"max_epochs", "batch_size"}) | {
            "precision": "float32"
        }
        frozen = self._frozen(last).with_settings(**usual)

        def real() -> SearchTask:
            wide = frozen.with_settings(image_size=ACROSS * self.study.bank.source["image_size"])
            return SearchTask(wide, self.sets, self.trials(array), ITEMS)

        def composed() -> SearchTask:
            return SearchTask(
                frozen, self.sets, list(map(self.composed, self.trials(array))), ITEMS
            )

        for name, task in {"real": real, "composed": composed}.items():
            key = self._key, self.study.training | usual, name
            found = compare(key, task, self._preferences(last), MECHANISMS, own={})
            yield from (one.marked(stimulus=name, layer="") for one in found.values())

    def composed(self, arrays: Trials) -> Trials:
        """The very photos of these arrays, each as it is seen alone."""
        photos, table = self.study.photo_trials(), arrays.table
        row_of = {name: row for row, name in enumerate(photos.table["file"])}
        names = (table["photo"] + "; " + table["distractors"]).str.split("; ")
        rows = np.array([[row_of[name] for name in display] for display in names])
        items = target_first(rows, table["place"].to_numpy())
        return photos.compose(items, **table[["target", "place", "split"]])

    @cached_property
    def _key(self) -> str:
        members, training = [one.members for one in self.sets], self.study.training
        return content_key(
            self.study.key, self.layers, members, training | {"learning_rate": None}, self.seed
        )
