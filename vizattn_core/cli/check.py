"""What can be known before any training."""

import sys
from collections.abc import Iterator

from vizattn_core.cli.book import book_files
from vizattn_core.cli.plan import Plan
from vizattn_core.data.download import download_folder
from vizattn_core.data.images import SKIP_HELP, find_unreadable
from vizattn_core.errors import VizattnError
from vizattn_core.ledger import Ledger
from vizattn_core.sets.files import read_sets
from vizattn_core.sets.samplers import SAMPLERS, scale
from vizattn_core.study.source import Source


def families(plan: Plan) -> list[str]:
    """The drawn sets that the run needs."""
    needed = [plan.needs[name].families for name in plan.studies]
    return [family for family in SAMPLERS if any(one is None or family in one for one in needed)]


def quick_checks(plan: Plan, source: Source) -> Iterator[str]:
    """Refuse what would fail later, without reading a photo. Yields what it finds."""
    settings = plan.settings
    sys.path.append(str(plan.book / "notebooks"))  # `attention` may name a module that lies there
    if source.extracts:
        ids = source.photos.categories
        yield from source.photos.describe()
    else:
        selection, ids = source.selection(), source.bank.categories
        train, test = len(selection.train_rows), len(selection.test_rows)
        yield f"Found {len(ids):,} categories, with {train:,} training and {test:,} test images."
        yield from source.bank.notes
    for family in families(plan):
        scale(family, len(ids), settings)
    if settings.sets:
        sets, set_notes = read_sets(settings.sets, ids, settings.keep_present)
        yield from [f"Sets read from {settings.sets}: {len(sets)}.", *set_notes]
    if settings.published and not settings.published.is_dir():
        raise VizattnError(f"There is no folder at {settings.published}. Check published.")
    if source.extracts:
        yield source.plan.check_disk()
    for name, needs in plan.needs.items():
        if needs.recomputed_by == ("data",) and settings.data:
            yield f"{name} will be computed from your photos. On a CPU that can take hours."


def check_out(plan: Plan, ledger: Ledger, build: bool) -> None:
    """Refuse a folder in which the run would replace a file of the user's."""
    names = []
    for chapter in plan.chapters:
        names += [f"{folder}/{chapter}.ipynb" for folder in ("notebooks", "failed")]
        names += [f"results/{chapter}.json", f"results/{chapter}.csv"]
        # Until a chapter has run, any name of this form may be one of its tables.
        parts = (f"results/{path.name}" for path in plan.out.glob(f"results/{chapter}_*.csv"))
        names += ledger.tables(chapter) or parts
    ledger.refuse_clashes([*names, *book_files(plan.book)] if build else names)


def full_check(plan: Plan) -> Iterator[str]:
    from vizattn_core.study import estimate
    from vizattn_core.timing import machine

    settings, source = plan.settings, Source(plan.settings)
    yield f"Profile {settings.profile}. Chapters: {', '.join(plan.chapters)}."
    check_out(plan, Ledger(plan.out), build=True)
    yield f"Device: {machine(settings.device)}."
    wanted = source.extracts and not settings.data and settings.download
    if wanted and not download_folder(wanted).exists():
        yield f"vizattn run will first download {wanted}. To check your own copy, give --data DIR."
        return
    yield from quick_checks(plan, source)
    cut = source.cut
    yield f"Model: {cut.backbone.name}, cut after {cut.layer}; h has the shape {cut.shape}."
    if source.extracts:
        problems = find_unreadable(photo.path for photo in source.photos.train + source.photos.test)
        yield from [f"Unreadable images: {len(problems)}.", *problems]
        if problems and not settings.skip_unreadable:
            raise VizattnError(f"{problems[0]} {SKIP_HELP}")
        yield f"Time to extract: {_roughly(estimate.extraction(source))}."
    seconds, disk = estimate.training(source, families(plan))
    yield (
        f"Time to train the drawn sets: {_roughly(seconds)}, if none is stored "
        f"and each takes {estimate.epochs(settings)} epochs. They need {disk} of disk."
    )


def _roughly(seconds: float) -> str:
    return f"about {seconds / 60:,.1f} minutes" if seconds >= 60 else "under a minute"
