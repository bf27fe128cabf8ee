"""The commands and their options. Each imports what it needs, so that --help is quick."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Any

import click  # not Typer, which has no repeatable option with two values

from vizattn_core.errors import VizattnError

PATH = click.Path(path_type=Path)
profile = click.option(
    "--profile",
    metavar="NAME|FILE",
    help="sample (the default), tiny-imagenet, vgg16, thesis, photos, or a YAML file.",
)
data = click.option("--data", metavar="DIR", help="A folder of photos.")
out = click.option("--out", metavar="DIR", help="Where results go; runs/PROFILE by default.")
only = click.option("--only", metavar="NOTEBOOK", multiple=True, help="Run only this; repeatable.")
pairs = click.option(
    "-p", "pairs", metavar="NAME VALUE", nargs=2, multiple=True, help="A parameter; repeatable."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vizattn")
def vizattn() -> None:
    """When is visual attention useful? Run the study and build its book."""


@vizattn.command()
@profile
@data
@out
@only
@pairs
@click.option("--no-build", is_flag=True, help="Write the results, and build no book.")
@click.option("--force", is_flag=True, help="Execute and build even what has not changed.")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Chapters to run at once; by default, what cores and memory allow.",
)
def run(only: tuple[str, ...], no_build: bool, force: bool, jobs: int | None, **given: Any) -> None:
    """Execute the notebooks, then build the book."""
    from vizattn_core.cli.book import find_book
    from vizattn_core.cli.plan import collect, make_plan
    from vizattn_core.cli.run import run_plan

    plan = make_plan(find_book(), collect(**given), only)
    print(run_plan(plan, build=not no_build, force=force, jobs=jobs))


@vizattn.command()
@profile
@data
@out
@only
@pairs
def check(only: tuple[str, ...], **given: Any) -> None:
    """Report on a run's images, device, disk and time."""
    from vizattn_core.cli.book import find_book
    from vizattn_core.cli.check import full_check
    from vizattn_core.cli.plan import collect, make_plan

    for line in full_check(make_plan(find_book(), collect(**given), only)):
        print(line, flush=True)


@vizattn.command()
@click.argument("out", type=PATH)
def build(out: Path) -> None:
    """Rebuild the pages from the executed notebooks in OUT."""
    from vizattn_core.cli.book import Builder, find_book, refuse_edited
    from vizattn_core.ledger import Ledger
    from vizattn_core.storage import locked

    if not out.is_dir():
        raise VizattnError(f"There is no run at {out}. Make one with vizattn run.")
    book = find_book()
    if book == Path.cwd():  # the shipped book changes with an upgrade, and its pages then say so
        refuse_edited(book, out)
    with locked(out / "run"), Builder(book, Ledger(out)) as builder:
        print(builder.build())


@vizattn.command()
@click.argument("out", type=PATH)
@click.option("--to", type=PATH, metavar="DIR", help="Where they go; OUT/figures by default.")
@click.option(
    "--width", type=click.FloatRange(40, 300), default=85, metavar="MM", help="85 by default."
)
@click.option("--only", metavar="NOTEBOOK", multiple=True, help="Export only this; repeatable.")
def figures(out: Path, to: Path | None, width: float, only: tuple[str, ...]) -> None:
    """Export the figures of the run in OUT as PDF and SVG, each with its table."""
    from vizattn_core.cli.figures import export_figures

    print(export_figures(out, to or out / "figures", width, only))


@vizattn.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--blank", is_flag=True, help="Start a book of one chapter, for your own study.")
def init(folder: Path, blank: bool) -> None:
    """Copy out the book and its notebooks for editing."""
    from vizattn_core.cli.book import blank_book, copy_book

    (blank_book if blank else copy_book)(folder)
    print(f"Copied to {folder}. There, vizattn run uses your copy.")


@vizattn.command()
@profile
@data
@pairs
@click.option("--pack", type=PATH, metavar="FILE", help="Also write it as one 4-bit file.")
def extract(pack: Path | None, **given: Any) -> None:
    """Build the bank of a folder of photos, and print its path."""
    from vizattn_core.cli.plan import collect
    from vizattn_core.data.bank import open_bank, pack_bank
    from vizattn_core.settings import load_settings
    from vizattn_core.study.source import Source

    if pack and pack.exists():
        try:
            open_bank(pack)  # its checksum shows that it is as vizattn wrote it
        except VizattnError:
            raise VizattnError(f"{pack} exists, and is no bank. Choose another name.") from None
    source = Source(load_settings(**collect(**given)))
    if not source.extracts:
        raise VizattnError("There is nothing to extract. Give a folder of photos with --data DIR.")
    bank = source.extract(recheck=True)
    for note in bank.notes:
        print(note, file=sys.stderr)
    if pack:
        pack_bank(bank, pack)
    print(pack or bank.path)


@vizattn.command()
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="training, extraction, sample, answers, gpu; memory and vgg16 if named. Repeatable.",
)
@data
def bench(only: tuple[str, ...], data: Path | None) -> None:
    """Measure speed as ratios, side by side in one run."""
    from vizattn_core.bench import report

    report(only, data)


@vizattn.group(invoke_without_command=True)
@click.pass_context
def cache(context: click.Context) -> None:
    """List what is stored, with sizes."""
    from vizattn_core.cli.cache import listing

    if not context.invoked_subcommand:
        print(*listing(), sep="\n")


@cache.command()
@click.argument("names", nargs=-1, required=True)
def remove(names: tuple[str, ...]) -> None:
    """Remove stored work, named as vizattn cache lists it."""
    from vizattn_core.cli import cache

    print(*cache.remove(names), sep="\n")


def start_quickly() -> None:
    """For a process of the command's own. Each line saves about a second."""
    # jsonschema would import an optional checker of URLs, which no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    atexit.register(gc.freeze)  # or Python would walk every library's objects as it leaves


def main() -> None:
    start_quickly()
    try:
        vizattn()
    except (VizattnError, OSError) as error:
        sys.exit(f"Error: {error}")
