"""What attention did for each member of a set, and for single images."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd


def member_scores(
    members: Sequence[int], labels: np.ndarray, before: np.ndarray, after: np.ndarray
) -> pd.DataFrame:
    """A row a member: its accuracy under two lists of answers, and its rival under the second.

    The rival is the commonest wrong answer, or −1 if there is none. `rival_share` is the share of
    the member's images that get that answer.
    """
    rows = []
    for member in members:
        own = labels == member
        wrong = Counter(after[own & (after != member)].tolist())
        rival, count = max(sorted(wrong.items()), key=lambda item: item[1], default=(-1, 0))
        accuracies = (np.mean(answers[own] == member) for answers in (before, after))
        rows.append((member, *accuracies, rival, count / own.sum()))
    return pd.DataFrame(rows, columns=["member", "before", "after", "rival", "rival_share"])


def changed_images(
    members: Sequence[int], labels: np.ndarray, before: np.ndarray, after: np.ndarray
) -> dict[str, np.ndarray]:
    """The test images that attention fixed and broke: the set's first, and varied in category."""
    outside, found = ~np.isin(labels, members), {}
    for kind, right, wrong in (("fixed", after, before), ("broke", before, after)):
        images = np.flatnonzero((right == labels) & (wrong != labels))
        turn = pd.Series(images).groupby(labels[images]).cumcount()
        found[kind] = images[np.lexsort([turn, outside[images]])]
    return found
