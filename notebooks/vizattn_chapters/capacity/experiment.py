"""What a cue is worth when the way from attention to the decision can carry only so much."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from vizattn_chapters.competition.composed import USUAL_ITEMS, own_mechanisms
from vizattn_chapters.competition.design import composed_trials, invalid_cues, random_sets
from vizattn_chapters.controls.experiment import chosen_rates, pilot_table
from vizattn_core import Study, Trials, search
from vizattn_core.storage import Arrays, Stored, content_key, remember, remember_with_meta

if TYPE_CHECKING:
    from vizattn_core import Observer

VERSION = 1  # raise it when a change to the code alters results, to retire stored work
CUES = ("valid", "neutral", "invalid", "none")
TRAINING = {"batch_size": 512, "max_epochs": 20, "patience": 2, "precision": "float32"}
FIRST_RATES = {"attention": 0.1, "readout": 0.003}
GROUPS = 8  # of channels, by how much they tell about a set's categories


class Findings(NamedTuple):
    """``answers`` has an array ``correct`` for each set, number of items, noise and cue.

    ``controls`` has the same for each ``variant`` of the channel. ``power`` says which channels get
    the power, and ``rates`` has every learning rate that was tried.
    """

    answers: pd.DataFrame
    controls: pd.DataFrame
    power: pd.DataFrame
    rates: pd.DataFrame


class Capacity:
    """Composed displays from a study's bank, seen through a noisy channel of fixed power.

    ``attention`` is your own mechanism, in place of a weight for each channel. By default it is the
    study's, if that has one of its own.
    """

    def __init__(
        self,
        study: Study,
        sets: int = 10,
        items: Sequence[int] = (1, 2, 4, 9),
        noise: Sequence[float] = (0, 1, 2, 4),
        attention: Any = None,
    ) -> None:
        self.study, self.seed = study, study.settings.seed
        self.sets = random_sets(len(study.categories), sets, self.seed)
        self.items, self.noise = sorted(set(items)), sorted(set(map(float, noise)))
        self.attention = attention or next(iter(own_mechanisms(study, None).values()), None)
        # Claims are made here, and learning rates are chosen here.
        self.usual_items = USUAL_ITEMS if USUAL_ITEMS in items else max(items)
        self.usual_noise = min(filter(None, self.noise), key=lambda one: abs(one - 2), default=0.0)
        self.trials = cache(self._trials)

    def run(self) -> Findings:
        cells = [(items, noise, "") for items in self.items for noise in self.noise]
        cells += [(self.usual_items, self.usual_noise, one) for one in ("before", "unlimited")]
        answers, power = [], []
        for items, noise, variant in tqdm(cells, "Limiting capacity", delay=3, mininterval=1):
            key = content_key(self._key, items, noise, variant, self._rates)
            found = remember("capacity", key, partial(self._cell, items, noise, variant))
            cell = {"items": items, "noise": noise, "variant": variant}
            for cue in (one for one in CUES if one in found):
                by_set = zip(self.sets, np.split(found[cue], found["ends"][:-1]), strict=True)
                answers += [
                    {"set": one.name, **cell, "cue": cue, "correct": c} for one, c in by_set
                ]
                shares = enumerate(found.get(f"{cue}_power", ()), 1)
                power += [cell | {"cue": cue, "group": n, "share": float(one)} for n, one in shares]
        table = pd.DataFrame(answers)
        main, controls = (
            table[table.variant == ""].drop(columns="variant"),
            table[table.variant != ""],
        )
        return Findings(main, controls, pd.DataFrame(power).drop(columns="variant"), self.pilot)

    def _trials(self, items: int) -> Trials:
        """Every set's displays, each of which may be answered only within its set."""
        photos, ids, lists = self.study.photo_trials(), self.study.categories.ids, []
        for number, chosen in enumerate(self.sets):
            trials = composed_trials(photos, ids, chosen, items, self.seed, absent=())
            choices = [tuple(ids[member] for member in chosen.members)] * len(trials)
            lists.append(trials.assign(own=number, choices=choices))
        return Trials.concat(lists)

    def _cued(self, items: int, noise: float, cue: str) -> Trials:
        own = self.trials(items).table.own.to_numpy()
        sets = {"valid": own, "invalid": np.array(invalid_cues(self.sets))[own]}.get(cue, 0)
        return self.trials(items).assign(cue_noise=noise, cue_set=sets)

    def untrained(self, noise: float, variant: str = "") -> "Observer":
        """An observer whose every cue leaves h as it is."""
        from vizattn_chapters.capacity.bottleneck import Bottleneck, Gains, OneForEachCue
        from vizattn_core import Classify

        own = self.attention and partial(
            OneForEachCue, make=self.study.observer(self.attention).make
        )
        attend = partial(own or Gains, cues=len(self.sets))
        # Training starts from the model's own read-out, which noise would make overconfident.
        scale = self._scale / (2 + 7 * noise)
        mechanism = partial(Bottleneck, attend=attend, scale=scale, variant=variant)
        return self.study.observer(mechanism).with_settings(
            task=Classify(choices="choices"), **TRAINING
        )

    @cached_property
    def _scale(self) -> float:
        h = self.study.observer().activations(self.study.photo_trials(), "val", pooled=True)
        return round(float(np.sqrt(np.mean(h**2))), 4)

    def _cell(self, items: int, noise: float, variant: str) -> Arrays:
        """Each cue's z is trained, and then held while each arm gets a read-out of its own."""
        untrained, cued = self.untrained(noise, variant), partial(self._cued, items, noise)
        attending = {
            cue: untrained.with_settings(learning_rate=self._rates[cue]).fit(cued(cue))
            for cue in ("valid", "neutral")
        }
        attending |= {} if variant else {"invalid": attending["valid"], "none": untrained}
        found = {"ends": np.cumsum(np.bincount(cued("valid").query("split == 'test'").table.own))}
        for cue, observer in attending.items():
            reading = observer.with_settings(
                learns="readout", learning_rate=self._rates[f"readout {noise:g}"]
            )
            found[cue] = reading.fit(cued(cue), warm_start=True).run(cued(cue)).correct.to_numpy()
            if not variant:
                found[f"{cue}_power"] = self._power(observer, self._cued(items, 0, cue))
        return found

    def _power(self, observer: "Observer", trials: Trials) -> np.ndarray:
        """The share of the power that goes to each group of channels, averaged over the sets."""
        power = observer.activations(trials, "val", pooled=True)[:, 0, 0] ** 2
        own = trials.query("split == 'val'").table.own.to_numpy()
        groups = [
            [power[own == n][:, some].sum() for some in one] for n, one in enumerate(self._groups)
        ]
        return np.mean(groups / np.sum(groups, 1, keepdims=True), 0)

    @cached_property
    def _groups(self) -> list[list[np.ndarray]]:
        """For each set, the channels by how much of their power lies between its categories."""
        groups = []
        for chosen in self.sets:
            photos = self.study.photo_trials(chosen).query("split == 'train'")
            h = pd.DataFrame(
                self.study.observer()
                .activations(photos, None, pooled=True)
                .reshape(len(photos), -1)
            )
            between = h.groupby(photos.table.target).mean().var(ddof=0) / ((h**2).mean() + 1e-12)
            groups.append(np.array_split(np.argsort(between.to_numpy()), GROUPS))
        return groups

    @cached_property
    def pilot(self) -> pd.DataFrame:
        """Each z has its own search. The read-outs share one for each noise, made with no z."""

        def loss(learns: str, noise: float, cue: str, rate: float) -> float:
            observer = self.untrained(noise).with_settings(learns=learns, learning_rate=rate)
            return observer.fit(self._cued(self.usual_items, noise, cue)).best_val_loss

        def tried(learns: str, noise: float, cue: str) -> list:
            first = FIRST_RATES[learns] * (1 + 3 * noise * (learns == "readout"))

            def compute() -> Stored:
                found = search(partial(loss, learns, noise, cue), first)
                return Stored({}, {"tried": list(found.tried.items())})

            key = content_key(self._key, self.usual_items, learns, noise, cue)
            return remember_with_meta("capacity", key, compute).meta["tried"]

        searches = {cue: tried("attention", self.usual_noise, cue) for cue in ("valid", "neutral")}
        searches |= {f"readout {one:g}": tried("readout", one, "none") for one in self.noise}
        return pilot_table((name, *row) for name, rows in searches.items() for row in rows)

    @cached_property
    def _rates(self) -> dict[str, float]:
        return chosen_rates(self.pilot)

    @cached_property
    def _key(self) -> str:
        own = self.attention and self.untrained(1).key(self._cued(self.usual_items, 1, "valid"))
        return content_key(VERSION, self.study.key, self.seed, len(self.sets), TRAINING, own)
