"""From a command's options to the notebooks to execute, each with its parameters."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from vizattn_core.errors import VizattnError, did_you_mean
from vizattn_core.settings import Settings, load_settings
from vizattn_core.settings.loading import DEFAULT_PROFILE, load_as, profile_names
from vizattn_core.settings.notebooks import (
    Needs,
    declared_parameters,
    shipped_book,
    shipped_chapters,
)


@dataclass(frozen=True)
class Plan:
    book: Path
    out: Path
    settings: Settings
    parameters: dict[str, str]  # as typed
    chapters: dict[str, dict[str, str]]  # each notebook's share of them
    studies: list[str]  # the notebooks that study the profile's images

    def notebook(self, name: str) -> Path:
        return self.book / "notebooks" / f"{name}.ipynb"


def parse_settings(given: dict[str, str]) -> Settings:
    """The settings among `given`. The rest are single notebooks' own, which check them."""
    return load_settings(**{k: v for k, v in given.items() if k in Settings.model_fields})


def collect(pairs: Sequence[tuple[str, str]], **options: str | Path | None) -> dict[str, str]:
    """Join `-p NAME VALUE` pairs and options such as --data, which are parameters too."""
    given: dict[str, str] = {}
    for name, value in [*pairs, *((k, str(v)) for k, v in options.items() if v is not None)]:
        if given.setdefault(name, value) != value:
            raise VizattnError(f"{name} is given twice, as {given[name]} and {value}. Keep one.")
    return {"profile": DEFAULT_PROFILE} | {k: v for k, v in given.items() if v != "None"}


def _own_chapters(book: Path) -> list[str]:
    """The notebooks that the user added to the table of contents, which no profile can know."""
    toc = book / "_toc.yml"
    text = toc.read_text("utf-8") if toc.exists() else ""
    listed = re.findall(r"^[- ]*file: *notebooks/(.+?)(?:\.ipynb)? *$", text, re.MULTILINE)
    return [name for name in listed if not (shipped_book() / f"notebooks/{name}.ipynb").exists()]


def make_plan(book: Path, given: dict[str, str], only: Sequence[str] = ()) -> Plan:
    """Every notebook gets every setting. Any other parameter goes to those that declare it."""
    paths = book.glob("notebooks/[!.]*.ipynb")
    declared = {path.stem: set(declared_parameters(path)) for path in paths}
    needs = {name: shipped_chapters().get(name, Needs()) for name in declared}
    models = {name: resolve_name(one.settings) for name, one in needs.items()}
    for name, model in models.items():
        declared[name] |= {*model.model_fields, *model.parameters()} if model.own_names else set()
    settings_and_out = {*Settings.model_fields, "out"}
    known = settings_and_out.union(*declared.values())
    for name in given.keys() - known:
        raise VizattnError(f"No notebook has a parameter {name!r}.{did_you_mean(name, known, 1)}")

    settings = parse_settings(given)
    names = [Path(name).name.removesuffix(".ipynb") for name in only or settings.chapters]
    if not only:  # a copy of an earlier book lacks the chapters that came later
        names = [name for name in names if name in declared or name not in shipped_chapters()]
        names = names or sorted(declared)  # a book of the user's own has none of the profile's
        if "chapters" not in given and given["profile"] in profile_names():
            names += [name for name in _own_chapters(book) if name in declared.keys() - set(names)]
    for name in names:
        if name not in declared:
            raise VizattnError(f"There is no notebook {name!r}.{did_you_mean(name, declared, 1)}")
    chapters = {
        name: {k: v for k, v in given.items() if k in settings_and_out | declared[name]}
        for name in names
    }
    for name, parameters in chapters.items():
        if any(needs[other].reads_bank for other in chapters):
            for shared in models[name].own_names:  # beside a study, these are the study's
                parameters.pop(shared, None)
        own = {*models[name].model_fields, *models[name].parameters()} - {"profile"}
        typed = {key: value for key, value in parameters.items() if key in own}
        load_as(models[name], given["profile"], typed, known)  # a bad value shows before any work
    for name in sorted(given.keys() - set().union(*chapters.values())):
        print(f"Note: {name} has no effect on the notebooks of this run.", file=sys.stderr)
    out = Path(given.get("out") or Path("runs") / settings.profile).expanduser()
    studies = [name for name in chapters if "profile" in declared[name] and needs[name].reads_bank]
    return Plan(book, out, settings, given, chapters, studies)
