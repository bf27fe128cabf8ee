"""The playground in the built book, where the page itself trains."""

from collections.abc import Sequence
from pathlib import Path

from vizattn_chapters.playground.choices import branches, labels, placement
from vizattn_chapters.playground.reduced import Reduced, reduce_study
from vizattn_core.chapter import Chapter
from vizattn_core.engine.stopping import MIN_IMPROVEMENT
from vizattn_core.errors import NotApplicableError
from vizattn_core.report import prose, style
from vizattn_core.report.plots import AXES
from vizattn_core.report.web import static_form
from vizattn_core.storage import save_arrays
from vizattn_core.study import Network, Study

HERE = Path(__file__).parent

PAGE_FILE = "playground_features.safetensors"
RATES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


def page_form(study: Study, studied: Sequence[Network], chapter: Chapter) -> str:
    """HTML that trains with no kernel, on features that this writes to the chapter's results."""
    try:
        reduced = reduce_study(study)
    except NotApplicableError as reason:
        advice = "To train a set of your own, open this notebook in JupyterLab, as described below."
        return prose.warning_html(f"{reason} {advice}", "This page cannot train")
    save_arrays(chapter.results / PAGE_FILE, "page", reduced.arrays)
    chapter.record(page_files=[PAGE_FILE])
    categories, settings = study.categories, study.settings
    index = {id: i for i, id in enumerate(categories.ids)}
    recipe = {"learning_rate", "batch_size", "max_epochs", "patience", "seed"}
    figures = map(style.as_json, placement(study, studied, study.table([])))
    data = {
        "file": PAGE_FILE,
        "names": list(labels(categories).values()),
        "branches": [
            [name, [index[id] for id in ids]] for name, ids in branches(categories).items()
        ],
        "channels": len(reduced.arrays["weight"]),
        "recipe": settings.model_dump(include=recipe) | {"min_improvement": MIN_IMPROVEMENT},
        "rates": sorted({*RATES, settings.learning_rate}),
        "figures": dict(zip(AXES, figures, strict=True)),
        "caption": "Your set with attention (★) and with restriction (━), among the study's"
        " networks. Each line is the regression on the experiment that varied that property, whose"
        " points are coloured.",
        "reduction": _reduction(reduced),
    }
    files = ("trainer.js", "playground.js", "playground.css")
    return static_form("playground", data, *(HERE / name for name in files))


def _reduction(reduced: Reduced) -> str:
    """What the page trains on, and how that falls short of the study."""
    kept, whole = reduced.kept, reduced.whole
    channels, outputs = reduced.arrays["weight"].shape
    counts = prose.listing(
        f"{kept[name]:,}{f' of {whole[name]:,}' * (kept != whole)} {split}"
        for name, split in {"train": "training", "validation": "validation", "test": "test"}.items()
    )
    sentences = [
        f"The page holds this run's read-out ({channels:,} channels by {outputs:,} outputs) and its"
        f" features of {counts} images.",
        "Each feature is rounded to four bits."
        if reduced.rounded
        else "Each feature has four bits, as in the run's own bank.",
        "With fewer images than the study's networks had, your set's scores are noisier, and its"
        " gain may be smaller."
        if kept != whole
        else "No image is left out.",
        "The page draws its own batches, so its result can differ a little from Python's.",
    ]
    return " ".join(sentences)
