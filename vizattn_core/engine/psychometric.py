"""The psychometric curve, which turns evidence into the chance that the target is there."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# In log-odds for each standard deviation of evidence. More evidence must always speak for the
# target, or training would have no direction where the evidence starts out useless.
LEAST_SLOPE = 0.1


class Curve(NamedTuple):
    """The log-odds of the target are `slope * (evidence - midpoint)`."""

    slope: float
    midpoint: float


def fit_curve(evidence: Tensor, present: Tensor) -> Curve:
    """The likeliest rising curve. Its log-odds are the same for any scale and offset of evidence.

    As in Platt (1999), the labels are moved inward by one trial. So the curve is finite even for
    trials of one kind, or for two kinds that do not overlap.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    values, there = evidence.cpu().double().numpy(), present.cpu().to(torch.bool).numpy()
    labels = np.where(there, 1 - 1 / (there.sum() + 2), 1 / ((~there).sum() + 2))
    centre, spread = values.mean(), values.std() or 1.0
    standard = (values - centre) / spread

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = line[0] * standard + line[1]
        errors = expit(log_odds) - labels
        loss = np.mean(np.logaddexp(0, log_odds) - labels * log_odds)
        return loss, np.array([np.mean(errors * standard), np.mean(errors)])

    bounds = [(LEAST_SLOPE, None), (None, None)]
    slope, intercept = minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds).x
    return Curve(float(slope / spread), float(centre - intercept * spread / slope))
