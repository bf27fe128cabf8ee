"""The playground in the built book, where the page itself trains."""

from collections.abc import Sequence
from pathlib import Path

from vizattn_chapters.playground.choices import branches, labels, placement
from vizattn_chapters.playground.reduced import reduce_study
from vizattn_chapters.shared.published import PROPERTIES
from vizattn_core import Network, NotApplicableError, Study
from vizattn_core.chapter import Chapter
from vizattn_core.report import prose
from vizattn_core.report.widget import Widget

HERE = Path(__file__).parent

RATES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
RECIPE = {"learning_rate", "batch_size", "max_epochs", "patience", "seed"}
MIN_IMPROVEMENT = 0.001  # as in the package's rule for stopping


def page_form(study: Study, studied: Sequence[Network], chapter: Chapter) -> str:
    """HTML that trains with no kernel, on features that this writes to the chapter's results."""
    try:
        arrays, images = reduce_study(study)
    except NotApplicableError as reason:
        return (
            f'<p class="va-warning"><strong>This page cannot train.</strong> {prose.plain(reason)}'
            " To train a set of your own, open this notebook in JupyterLab, as described below.</p>"
        )
    categories, settings = study.categories, study.settings
    data = {
        "file": chapter.save_for_page("features", arrays),
        "names": labels(categories),
        "branches": list(branches(categories).items()),
        "channels": len(arrays["weight"]),
        "recipe": settings.model_dump(include=RECIPE) | {"min_improvement": MIN_IMPROVEMENT},
        "rates": sorted({*RATES, settings.learning_rate}),
        "figures": dict(zip(PROPERTIES, placement(study, studied, study.table([])), strict=True)),
        "caption": "Your set with attention (★) and with restriction (━), among the study's"
        " networks. Each line is the regression on the experiment that varied that property, whose"
        " points are coloured.",
        "reduction": f"The page holds the read-out, and the features of {images}, with four bits"
        " for each feature. Where it has fewer images than the run, your set's scores are noisier,"
        " and its gain may be smaller. The page draws its own batches, so its result can differ a"
        " little from Python's.",
    }
    files = HERE / "trainer.js", HERE / "playground.js", HERE / "playground.css"
    return Widget("playground", data, *files).static_html()
