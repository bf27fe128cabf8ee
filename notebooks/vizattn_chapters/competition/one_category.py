"""Two published tasks, each of which asks whether one category is among four objects."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from vizattn_chapters.competition.design import composed_trials
from vizattn_core import CategorySet, Study, Trials, measures
from vizattn_core.storage import Stored, content_key, remember_with_meta

CATEGORIES, ITEMS = 20, 4  # as in both papers
NOISE = (0, 1, 2, 3, 4.5, 6)  # on each item, in standard deviations of each channel
BETAS = (0.1, 0.2, 0.35, 0.6, 1, 2)  # strengths of tuning
REDRAWS = 8  # displays of each validation photo


class OneCategory:
    """Composed 2×2 displays, half of which hold the category that is asked about."""

    def __init__(self, study: Study) -> None:
        self.study, self.seed, ids = study, study.settings.seed, study.categories.ids
        drawn = np.random.default_rng([self.seed, 8]).permutation(len(ids))[:CATEGORIES]
        self.categories = [CategorySet.of(ids[one], "one", [one]) for one in drawn]

    def place_cue(self) -> pd.DataFrame:
        """The task of Fox, Birman and Gardner: each category's d′ with a place cue and without.

        Noise on each item makes the task harder, as a brief display does for people.
        """
        return self._stored("place cue", self._place_cue)

    def feature_cue(self) -> pd.DataFrame:
        """The task of Lindsay and Miller: a detector that was trained on clean photos meets arrays.

        It does so as it is, with a z from the channels' `tuning`, or with only a lower `threshold`.
        """
        return self._stored("feature cue", self._feature_cue)

    def _stored(self, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        key = content_key(name, self.study.key, self.seed, CATEGORIES, NOISE, BETAS, REDRAWS)

        def columns() -> Stored:
            return Stored({}, {str(name): one.tolist() for name, one in compute().items()})

        stored = remember_with_meta("competition", key, columns)
        return pd.DataFrame(stored.meta)

    def _displays(self, chosen: CategorySet, items: int) -> Trials:
        photos, ids = self.study.photo_trials(), self.study.categories.ids
        absent = ("test", "val", "train")
        return composed_trials(photos, ids, chosen, items, self.seed, None, REDRAWS, absent)

    @cached_property
    def _arrays(self) -> list[Trials]:
        return [self._displays(one, ITEMS).query("split != 'train'") for one in self.categories]

    def _place_cue(self) -> pd.DataFrame:
        from vizattn_chapters.competition.mechanisms import NoisyItems
        from vizattn_core import Detect

        frozen = self.study.observer().with_settings(task=Detect())
        spread = frozen.activations(self.study.photo_trials(), "val", pooled=True).std(0).ravel()
        trials, found = Trials.concat(self._arrays), []
        trials = trials.assign(cue_place=trials.table.place)
        for noise in NOISE:
            for cue in ("none", "valid"):
                mechanism = NoisyItems(noise * spread, cued=cue == "valid")
                results = frozen.with_settings(attention=mechanism).run(trials)
                found.append(measures.detection(results, "target").assign(noise=noise, cue=cue))
        return pd.concat(found)[["target", "noise", "cue", "trials", "auc"]]

    def _feature_cue(self) -> pd.DataFrame:
        from vizattn_chapters.competition.mechanisms import FixedGain, category_preferences
        from vizattn_core import Detect

        frozen, rows = self.study.observer().with_settings(task=Detect()), []
        preferences = category_preferences(frozen, self.study.photo_trials())
        for chosen, arrays in zip(self.categories, self._arrays, strict=True):
            # A name that the model does not know gets its own read-out, as their detectors did.
            arrays = arrays.assign(target="it")
            detector = frozen.with_settings().fit(self._displays(chosen, 1).assign(target="it"))
            gains = np.maximum(0, 1 + np.outer(BETAS, preferences(chosen.members)[0]))
            tuned = [detector.with_settings(attention=FixedGain(z)) for z in gains]
            # Each category gets the β, or the threshold, that does best on its validation arrays.
            seen, lowered = detector.run(arrays, "val"), Detect()
            lowered.calibrate(*[{name: seen[name].to_numpy() for name in seen}] * 2)
            ways = {
                "none": detector,
                "tuning": max(tuned, key=lambda one: one.run(arrays, "val").correct.mean()),
                "threshold": detector.with_settings(task=lowered),
            }
            for way, observer in ways.items():
                results = observer.run(arrays)
                about = {
                    "target": chosen.name,
                    "mechanism": way,
                    "accuracy": results.correct.mean(),
                }
                detected = measures.detection(results).drop(
                    columns=["auc_trials", "missed", "unit"]
                )
                rows.append(about | detected.iloc[0].to_dict())
        return pd.DataFrame(rows)
