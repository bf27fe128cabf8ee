"""95% intervals that allow for sets sharing categories and test images.

Two Bayesian bootstraps (Rubin 1981) are run. One reweights whole sets, and sees all that a set has
to itself, such as its training. The other reweights categories, and images within them, with the
same weights in every set: it sees the luck that sets share. Where sets overlap, the two variances
are added, which errs on the wide side. Sets that share no category share no luck, and the first
bootstrap already holds their images' noise, so it is used alone. Weights never reach zero, so even
a set of two keeps its members.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from vizattn_core.measures.estimates import Estimate, student


class Draws(NamedTuple):
    """A statistic under each of a `Resampler`'s weightings. The first is the data as they are."""

    values: np.ndarray
    sets: int  # distinct sets behind it
    fitted: int  # coefficients that were fitted to them
    size: float = np.inf  # categories in the median set
    overlap: bool = True  # whether any two of the sets share a category

    def weighted(self, weights: np.ndarray) -> "Draws":
        """A weighted sum of the coefficients that `Resampler.solve` found."""
        return self._replace(values=self.values @ weights)

    def estimate(self) -> Estimate:
        value, df = float(self.values[0]), self.sets - self.fitted
        if df < 1:
            return Estimate(value, np.nan, np.nan)
        by_image, by_set = self.values[1:].reshape(2, -1).std(1)
        # Weights understate the spread of a few: of a set's categories, and of the sets.
        shared = by_image**2 * (1 + 1 / self.size)
        own = by_set**2 * (self.sets + 1 + self.fitted) / df
        error = np.sqrt(shared + own) if self.overlap else by_set * np.sqrt((self.sets + 1) / df)
        return student(value, error, df)


class Resampler:
    """Weightings of the test images, whose categories are `labels`, and of the sets `members`."""

    def __init__(
        self, labels: np.ndarray, members: Sequence[Sequence[int]], draws: int = 500, seed: int = 0
    ) -> None:
        rng, counts = np.random.default_rng(seed), np.bincount(labels)
        chosen = np.array([np.isin(np.arange(len(counts)), one) for one in members])
        self.weightings = 1 + 2 * draws
        self.sizes = chosen.sum(1)
        self._inside = chosen[:, labels]  # (sets, images)
        images = rng.standard_exponential((len(labels), draws), np.float32)
        totals = sparse.csr_array(labels == np.arange(len(counts))[:, None]) @ images
        categories = counts[:, None] * rng.standard_exponential(totals.shape)
        images *= (categories / totals).astype(np.float32)[labels]
        self._image_weights = images  # (images, draws)
        self._totals = {False: chosen @ categories, True: ~chosen @ categories}  # by `outside`
        # A set that was drawn twice is one piece of evidence, so its copies share a weight.
        self._chosen, self._distinct = np.unique(chosen, axis=0, return_inverse=True)
        sets = rng.standard_exponential((draws, len(members)))[:, self._distinct]
        self._set_weights = np.vstack([np.ones((1 + draws, len(members))), sets])

    def means(
        self, values: ArrayLike, outside: bool = False, images: ArrayLike | None = None
    ) -> np.ndarray:
        """Each set's mean of `values` over its own images, or all others, as (weightings, sets).

        `values` and the mask `images` are (sets, images), or (images,) if the same for all sets.
        """
        used = self._inside ^ outside
        if images is not None:
            used = used & np.asarray(images)
        kept = np.where(used, np.asarray(values, np.float32), 0)
        # A set's own images are few of all.
        sums = (kept if outside else sparse.csr_array(kept)) @ self._image_weights
        totals = self._totals[outside] if images is None else used @ self._image_weights
        with np.errstate(invalid="ignore"):  # nothing lies outside the set of all categories
            plain, resampled = kept.sum(1, dtype=float) / used.sum(1), sums / totals
        return np.vstack([plain, resampled.T, np.tile(plain, (resampled.shape[1], 1))])

    def solve(
        self, y: np.ndarray, x: np.ndarray, sets: np.ndarray, weights: ArrayLike = 1
    ) -> Draws:
        """Least squares under every weighting at once, as (weightings, columns).

        `y` is (weightings, sets), `x` is (1 or weightings, sets, columns), and `sets` numbers them.
        Those with a missing value are left out.
        """
        used, columns = np.isfinite(x).all((0, 2)) & np.isfinite(y).all(0), x.shape[2]
        x, count = x[:, used], len(set(self._distinct[sets[used]]))
        if not count or np.linalg.matrix_rank(x[0], rtol=1e-9) < columns:
            return Draws(np.full((len(y), columns), np.nan), 0, columns)
        weighted = x.mT * (self._set_weights[:, sets] * np.asarray(weights))[:, None, used]
        fitted = np.linalg.solve(weighted @ x, weighted @ y[:, used, None])[..., 0]
        own = self._distinct[sets[used]]
        overlap = bool(self._chosen[np.unique(own)].sum(0).max() > 1)
        if not overlap:  # a term that varies only within each set, such as depth, uses up no set
            means = [x[0, own == one].mean(0) for one in set(own)]
            columns = int(np.linalg.matrix_rank(means, rtol=1e-9))
        return Draws(fitted, count, columns, float(np.median(self.sizes[sets[used]])), overlap)

    def average(self, y: np.ndarray, sets: np.ndarray) -> Draws:
        """The mean over sets under every weighting."""
        return self.solve(y, np.ones((1, len(sets), 1)), sets).weighted(np.ones(1))
