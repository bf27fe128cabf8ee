"""The parameters of the chapter `generalisation`."""

from pathlib import Path

from vizattn_core import Settings


class GeneralisationSettings(Settings):
    """The study's settings, and the `--out` folders of other finished `runs`."""

    runs: tuple[Path, ...] = ()
