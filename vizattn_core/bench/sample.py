"""The networks of the `sample` profile, against the plain loop."""

from collections.abc import Iterator

from vizattn_core.engine.fast import fit_many
from vizattn_core.engine.fit import Job, fit
from vizattn_core.timing import seconds


def measure() -> Iterator[str]:
    from vizattn_core import Study, load_settings
    from vizattn_core.study.selection import Regime
    from vizattn_core.study.training import training_of

    study = Study(load_settings("sample", device="cpu"))
    sets = study.thesis_sets()

    def jobs() -> list[Job]:
        return [training_of(study._setup, study.settings, one, Regime(0)).job for one in sets]

    first, second = jobs(), jobs()
    plain = seconds(lambda: list(map(fit, first)))
    ours = seconds(lambda: list(fit_many(second)))
    yield f"{len(sets)} networks on the real bank: {ours:.1f} s"
    yield f"The plain loop, one after another: {plain:.1f} s: {plain / ours:.1f} times (aim 2)"
