"""The answer of the thesis's experiments, and how this run's set-up differs from the thesis's."""

from collections.abc import Mapping, Sequence

import pandas as pd

from vizattn_chapters.shared.comparisons import agreement, is_about_the_gain
from vizattn_chapters.shared.part_one import CLAUSES
from vizattn_chapters.shared.published import LEARNING_RATE
from vizattn_core import Network, Study, measures
from vizattn_core.report import prose, verdicts


def answer(fits: Mapping[str, measures.Fit]) -> str:
    """When attention helps most, and which of the thesis's directions that repeats."""
    clauses = [
        verdicts.by_sign(fit.slope(name), *CLAUSES[name], "")
        for name, fit in fits.items()
        if is_about_the_gain(fit, name)
    ]
    if when := prose.listing(filter(None, clauses)):
        return f"On a single photo, attention helps most {when}. {agreement(fits)}"
    return agreement(fits)


def setups(study: Study, networks: Sequence[Network]) -> pd.DataFrame:
    """How the two studies were set up, row by row."""
    settings, described = study.settings, study.describe()
    sizes = [len(network.category_set.members) for network in networks]
    capped = sum(network.epochs >= settings.max_epochs for network in networks)
    rows = [
        (
            "Model",
            described["model"],
            "Keras's VGG16 at 224 px, cut after its last convolutional block; z is element-wise"
            " (7×7×512); 1,000 outputs; baseline top-1 0.646",
        ),
        (
            "Images",
            described["images"],
            "1,000 categories, about 1,300 training and 50 test images each",
        ),
        ("Trained weights", f"{networks[0].z.size:,}", "25,088"),
        ("Learning rate", f"{settings.learning_rate:g}", f"{LEARNING_RATE:g}"),
        ("Batch size", str(settings.batch_size), "256"),
        ("Categories in a set", f"{min(sizes)} to {max(sizes)}", "2 to 256"),
        (
            "Networks at the epoch cap",
            f"{capped} of {len(networks)}, at {settings.max_epochs}",
            "6 of 85, at 300",
        ),
    ]
    return pd.DataFrame(rows, columns=["What", "This run", "The thesis"])
