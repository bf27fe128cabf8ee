"""From a command's options to the notebooks to execute, each with its parameters."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.settings import Settings, load_settings
from vizattn_core.settings.loading import DEFAULT_PROFILE, load_as, profile_names
from vizattn_core.settings.notebooks import (
    Needs,
    contents,
    declared_parameters,
    import_from,
    needs_of,
    notebooks_of,
    shipped_book,
)


@dataclass(frozen=True)
class Plan:
    book: Path
    out: Path
    settings: Settings
    parameters: dict[str, str]  # as typed
    chapters: dict[str, dict[str, str]]  # each notebook's share of them
    needs: dict[str, Needs]  # what each says of itself
    studies: list[str]  # the notebooks that study the profile's images

    def notebook(self, name: str) -> Path:
        return self.book / "notebooks" / f"{name}.ipynb"

    def knows(self, name: str) -> bool:
        """Whether a notebook has a turn, and so may be skipped or run beside others."""
        return self.needs[name].turn is not None


def collect(pairs: Sequence[tuple[str, str]], **options: str | Path | None) -> dict[str, str]:
    """Join `-p NAME VALUE` pairs and options such as --data, which are parameters too."""
    given: dict[str, str] = {}
    for name, value in [*pairs, *((k, str(v)) for k, v in options.items() if v is not None)]:
        if given.setdefault(name, value) != value:
            raise VizattnError(f"{name} is given twice, as {given[name]} and {value}. Keep one.")
    return {"profile": DEFAULT_PROFILE} | {k: v for k, v in given.items() if v != "None"}


def make_plan(book: Path, given: dict[str, str], only: Sequence[str] = ()) -> Plan:
    """Every notebook gets every setting. Any other parameter goes to those that declare it."""
    paths = notebooks_of(book)
    declared = {name: set(declared_parameters(path)) for name, path in paths.items()}
    needs = {name: needs_of(path) for name, path in paths.items()}
    models = {name: import_from(book, one.settings) for name, one in needs.items()}
    for name, model in models.items():
        if model.own_names:
            declared[name] |= model.names()
    settings_and_out = {*Settings.model_fields, "out"}
    known = settings_and_out.union(*declared.values())
    for name in given.keys() - known:
        raise VizattnError(f"No notebook has a parameter {name!r}.{did_you_mean(name, known, 1)}")

    settings = load_settings(**{k: v for k, v in given.items() if k in Settings.model_fields})
    names = [Path(name).name.removesuffix(".ipynb") for name in only or settings.chapters]
    if not only:
        shipped = notebooks_of(shipped_book())
        # A copy may have dropped chapters, and a book of the user's own has none of the profile's.
        names = [name for name in names if name in paths or name not in shipped] or list(paths)
        if "chapters" not in given and given["profile"] in profile_names():
            # No built-in profile can know the notebooks that the user added to the contents.
            added = paths.keys() - shipped.keys()
            names += [name for _, part in contents(book) for name in part if name in added]
    for name in names:
        if name not in paths:
            raise VizattnError(f"There is no notebook {name!r}.{did_you_mean(name, paths, 1)}")
    needs = {name: needs[name] for name in names}
    chapters = {}
    for name in names:
        wanted = settings_and_out | declared[name]
        if any(one.reads_bank for one in needs.values()):
            wanted -= models[name].own_names.keys()  # beside a study, these are the study's
        chapters[name] = {key: value for key, value in given.items() if key in wanted}
        own = (wanted & models[name].names()) - {"profile"}
        typed = {key: value for key, value in given.items() if key in own}
        load_as(models[name], given["profile"], typed, known)  # a bad value shows before any work
    for name in sorted(given.keys() - set().union(*chapters.values())):
        print(f"Note: {name} has no effect on the notebooks of this run.", file=sys.stderr)
    out = Path(given.get("out") or Path("runs") / settings.profile).expanduser()
    studies = [name for name in chapters if "profile" in declared[name] and needs[name].reads_bank]
    return Plan(book, out, settings, given, chapters, needs, studies)
