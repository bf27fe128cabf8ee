"""One observer over several values of its settings, as one table of trials."""

from itertools import groupby
from typing import Any

import pandas as pd
from tqdm import tqdm

from vizattn_core.data.model import SETTINGS as MODEL_SETTINGS
from vizattn_core.errors import VizattnError
from vizattn_core.observer import Observer, fit_together
from vizattn_core.report.methods.observers import of_observer
from vizattn_core.report.methods.sweeps import of_sweep
from vizattn_core.study import grid
from vizattn_core.trials import Trials


def sweep(observer: Observer, trials: Trials, /, **values: Any) -> pd.DataFrame:
    """Fit and run a copy of the observer for each combination of these values.

    Each name is one that ``with_settings`` takes, as in ``seed=[0, 1, 2]``, ``layer=["layer3",
    "layer4"]``, ``attention=[None, "place"]`` or ``backbone=[...]``. The result is one DataFrame of
    all their test trials, with a column for each name. ``methods(results)`` describes it all.

    Each fit is stored, so a sweep that was stopped goes on from there. With the setting
    ``scheduler``, the fits of each model train side by side on Dask. A list with no training
    trials is only run.
    """
    points = grid.points(values)
    if taken := [name for name in values if name in trials.table]:
        raise VizattnError(f"sweep adds the column {taken[0]}, which the list has. Rename it.")
    for point in points:  # a mistake in the last one shows before any training
        observer.with_settings(**_values(point))

    def model_of(index: int) -> list[int]:
        return [one.place for name, one in points[index].items() if name in MODEL_SETTINGS]

    tables, paragraphs = {}, {}
    with tqdm(desc="Sweeping", total=len(points), unit="observer", delay=3) as progress:
        for _, group in groupby(sorted(range(len(points)), key=model_of), model_of):
            indices = list(group)
            shared = observer.with_settings(**_values(points[indices[0]]))  # one model in memory
            observers = [shared.with_settings(**_values(points[index])) for index in indices]
            if "train" in trials.splits:
                fit_together(observers, [trials] * len(observers))
            for index, one in zip(indices, observers, strict=True):
                tables[index] = grid.labelled(one.run(trials), points[index])
                paragraphs[index] = of_observer(one, trials)
                progress.update()

    results = pd.concat([tables[index] for index in sorted(tables)], ignore_index=True)
    labels = [{name: one.label for name, one in point.items()} for point in points]
    results.attrs["methods"] = of_sweep(labels, [paragraphs[index] for index in sorted(tables)])
    return results


def _values(point: grid.Point) -> dict[str, Any]:
    return {name: one.value for name, one in point.items()}
