"""Each fit is done once: here or on Dask, unless the cache has its record."""

from collections.abc import Iterator, Sequence

from tqdm import tqdm

from vizattn_core.engine.fast import fit_many
from vizattn_core.engine.fit import Job, OnEpoch
from vizattn_core.engine.recipe import Learned
from vizattn_core.observer import record, remote
from vizattn_core.observer.training import Training
from vizattn_core.storage import cache_path, recall, save_arrays

KIND = "network"


def fit_all(trainings: Sequence[Training], on_epoch: OnEpoch | None = None) -> list[Learned]:
    """Each record is stored as soon as it is made, so a stopped run loses little."""
    keys = [training.key() for training in trainings]
    done: dict[str, Learned] = {}
    missing: dict[str, Training] = {}
    for key, training in zip(keys, trainings, strict=True):
        if stored := recall(cache_path(KIND, key), KIND):
            done[key] = record.from_stored(stored)
        else:
            missing[key] = training
    for key, learned in _trained(missing, on_epoch):
        done[key] = missing[key].finish(learned)
        save_arrays(cache_path(KIND, key), KIND, *record.to_stored(done[key]))
    return [done[key] for key in keys]


def _trained(
    trainings: dict[str, Training], on_epoch: OnEpoch | None
) -> Iterator[tuple[str, Learned]]:
    jobs: dict[str, Job] = {}
    for key, training in trainings.items():
        network = training.job.network
        if any(parameter.requires_grad for parameter in network.parameters()):
            jobs[key] = training.job
        else:
            yield key, network.learned()
    if not jobs:
        return
    keys, settings = list(jobs), next(iter(trainings.values())).prepared.settings
    shown = {"desc": "Training", "delay": 2, "mininterval": 1, "leave": False}
    if on_epoch:  # it must be called in this process
        results = fit_many(list(jobs.values()), on_epoch)
    elif len(jobs) == 1 and not settings.scheduler:
        epochs = tqdm(unit="epoch", **shown)
        results = fit_many(list(jobs.values()), lambda *_: epochs.update())
    else:
        results = remote.carry_out(fit_many, list(jobs.values()), settings)
    for index, learned in tqdm(
        results, total=len(jobs), disable=len(jobs) == 1, unit="fit", **shown
    ):
        yield keys[index], learned
