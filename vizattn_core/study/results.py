"""Networks' answers as tables: a row a network, or a row a trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vizattn_core.sets import Categories, CategorySet
from vizattn_core.sets.measures import set_accuracies
from vizattn_core.study.networks import COLUMNS, Network


def results_table(
    scored: Sequence[tuple[Network, np.ndarray]], categories: Categories, labels: np.ndarray
) -> pd.DataFrame:
    """Each network comes with the baseline's answers to the same images."""

    def row(network: Network, baseline: np.ndarray) -> tuple:
        chosen, members = network.category_set, network.category_set.members
        before = set_accuracies(baseline, labels, members)
        after = set_accuracies(network.predictions, labels, members)
        return (
            *(chosen.name, chosen.repeat, len(members)),
            categories.answering(baseline, labels).difficulty(members),
            categories.mean_similarity(members),
            *(*before, *after, *np.subtract(after, before), network.epochs),
            " ".join("_".join(categories.ids[member].split()) for member in members),
        )

    return pd.DataFrame([row(*one) for one in scored], columns=list(COLUMNS))


def image_table(
    files: Sequence[str], labels: np.ndarray, names: Sequence[str], displays: Sequence[list]
) -> pd.DataFrame:
    """What each test image shows. `displays` are as in `Bank.test_displays`."""
    table = pd.DataFrame({"image": range(len(files)), "file": files})
    table["category"] = np.array(names, object)[labels]
    if displays:
        others, their_labels, places = zip(*displays, strict=True)
        table["distractors"] = list(map("; ".join, others))
        table["distractor_categories"] = ["; ".join(names[i] for i in one) for one in their_labels]
        table["place"] = places
    return table


def trial_table(
    chosen: CategorySet,
    logits: np.ndarray,
    baseline: np.ndarray,
    labels: np.ndarray,
    names: Sequence[str],
) -> pd.DataFrame:
    """One network's answer to each test image, beside the baseline's."""
    from scipy.special import softmax

    columns = {"in_set": np.isin(labels, chosen.members)}
    for prefix, values in [("", logits), ("base_", baseline)]:
        columns[f"{prefix}answer"] = np.array(names, object)[values.argmax(1)]
        columns[f"{prefix}correct"] = values.argmax(1) == labels
        columns[f"{prefix}probability"] = softmax(values, 1)[np.arange(len(labels)), labels]
    return pd.DataFrame(columns)
