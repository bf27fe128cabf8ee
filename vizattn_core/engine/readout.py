"""A new last layer, for targets that the model does not know."""

import numpy as np
import torch
from torch import Tensor, nn

from vizattn_core.engine.devices import CPU, true_float32
from vizattn_core.engine.tasks import Task
from vizattn_core.engine.trials import EncodedTrials, tensors

STRENGTHS = (1e-3, 1e-2, 1e-1, 1.0, 10.0)  # the inverse of the penalty, as scikit-learn's C is
OPTIONS = {"maxiter": 500, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


def fit_readout(
    neck: nn.Module, task: Task, outputs: int, train: EncodedTrials, validation: EncodedTrials
) -> dict[str, np.ndarray]:
    """Minimise the task's loss, with the penalty that gives the lowest validation loss.

    For `Classify` this is logistic regression. It needs no learning rate.
    """
    from scipy.optimize import minimize

    shown = np.unique(np.hstack([train.displays, validation.displays]))
    source = train.activations
    with torch.no_grad(), true_float32(source.device):
        chunks = source.rows(shown).split(source.pass_size(neck))
        features = torch.cat([neck(source.h(rows).float()).cpu() for rows in chunks]).double()
    # One scale for all features: standardising each would blow up those that are nearly dead.
    centre, spread = features.mean(0), max(float(features.std(0, correction=0).mean()), 1e-12)
    x = (features - centre) / spread
    parts = {
        one: (torch.tensor(shown.searchsorted(one.displays)), tensors(one.columns, CPU))
        for one in (train, validation)
    }

    def mean_loss(layer: Tensor, trials: EncodedTrials) -> Tensor:  # (outputs, features + 1)
        rows, trial = parts[trials]
        logits = (x @ layer[:, :-1].T + layer[:, -1])[rows]
        return task.loss(logits if task.outputs is None else logits[:, task.outputs], trial).mean()

    @torch.enable_grad()
    def objective(values: np.ndarray, strength: float) -> tuple[float, np.ndarray]:
        layer = torch.tensor(values).view(outputs, -1).requires_grad_()
        # Two outputs count as the one difference between them, as in binary regression.
        penalty = layer[:, :-1].square().sum() / (1 if outputs == 2 else 2)
        loss = mean_loss(layer, train) + penalty / (strength * len(train))
        return loss.item(), torch.autograd.grad(loss, layer)[0].numpy().ravel()

    start = np.zeros(outputs * (x.shape[1] + 1))
    fits = (minimize(objective, start, (c,), "L-BFGS-B", True, options=OPTIONS) for c in STRENGTHS)
    layers = (torch.tensor(one.x).view(outputs, -1) for one in fits)
    best = min(layers, key=lambda layer: mean_loss(layer, validation).item())
    weight = best[:, :-1] / spread
    return {
        "weight": weight.float().numpy(),
        "bias": (best[:, -1] - weight @ centre).float().numpy(),
    }
