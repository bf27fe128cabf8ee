"""Supervised training of one captioner. Every epoch is stored, so an interrupted run goes on."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from vizattn_chapters.captioner.captioner import Captioner
from vizattn_chapters.captioner.features import Features
from vizattn_chapters.captioner.settings import Recipe
from vizattn_chapters.captioner.store import Arrays, edits
from vizattn_core import VizattnError
from vizattn_core.storage import recall, save_arrays

EDITS = edits(__file__)
KIND = "captioner"
WARM_UP = 0.2  # the share of the first epoch over which the rate rises
SLOW = 0.1  # nats. An epoch that lowers the dev loss by less divides the rate by 3
STILL = 0.001  # nats. At a divided rate, an epoch that lowers it by less is the last


class Split(NamedTuple):
    features: Features | Tensor  # indexed by rows, gives (B, channels, H, W)
    captions: Tensor  # (images, C, T)


def train(
    model: Captioner, data: Split, dev: Split, recipe: Recipe, seed: int, checkpoint: Path
) -> np.ndarray:
    """Train until the dev loss stops falling, and leave `model` at the epoch where it was least.

    Returns each epoch's train and dev loss.
    """
    learned = {name: p for name, p in model.named_parameters() if p.requires_grad}
    optimiser = torch.optim.Adam(learned.values(), fused=True)
    state: Arrays = {"losses": np.empty((0, 2))}
    if stored := recall(checkpoint, KIND):
        state = stored.arrays
        model.load_state_dict(_unpack(state, "last/"))
        moments = {i: _unpack(state, f"adam/{i}/") for i in range(len(learned))}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})

    for epoch in range(len(state["losses"]), recipe.epochs):
        if (share := next_share(state["losses"][:, 1])) is None:
            break
        # Seeding each epoch makes a resumed run the same as an unbroken one.
        own_seed = int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0])
        torch.manual_seed(own_seed)
        losses = [_run_epoch(model, optimiser, data, recipe, epoch, share), mean_loss(model, dev)]
        if not np.isfinite(losses).all():
            raise VizattnError(
                f"The loss is not finite at epsilon {model.boost.epsilon}, seed {seed}. "
                "Lower caption_learning_rate."
            )
        state["losses"] = np.vstack([state["losses"], losses])
        state |= _pack(model.state_dict(), "last/")
        if state["losses"][:, 1].argmin() == epoch:
            state |= _pack(model.state_dict(), "best/")
        for i, moment in optimiser.state_dict()["state"].items():
            state |= _pack(moment, f"adam/{i}/")
        save_arrays(checkpoint, KIND, state)

    model.load_state_dict(_unpack(state, "best/"))
    model.eval()
    return state["losses"]


def next_share(dev_losses: np.ndarray) -> float | None:
    """The share of the learning rate for the epoch after these, or None if training is over."""
    gains = -np.diff(np.minimum.accumulate(dev_losses))
    if (gains[:-1] < SLOW).any() and gains[-1] < STILL:
        return None
    return 3.0 ** -int(np.sum(gains < SLOW))


# cuDNN's quickest gradients differ from run to run, and so would a resumed run's results.
@torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
def _run_epoch(
    model: Captioner,
    optimiser: torch.optim.Optimizer,
    data: Split,
    recipe: Recipe,
    epoch: int,
    share: float,
) -> float:
    model.train()
    batches = torch.randperm(len(data.captions)).split(recipe.batch_size)
    total = 0.0
    for step, rows in enumerate(tqdm(batches, f"Epoch {epoch + 1}", leave=False, disable=None)):
        warmth = min(1, (epoch + (step + 0.5) / len(batches)) / WARM_UP)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share * warmth
        loss = model(data.features[rows], data.captions[rows]).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        total += loss.item()
        if not math.isfinite(total):
            break
    return total / len(batches)


@torch.inference_mode()
def mean_loss(model: Captioner, data: Split) -> float:
    """Cross-entropy, in nats a word."""
    model.eval()
    batches = torch.arange(len(data.captions)).split(25)
    return torch.cat([model(data.features[b], data.captions[b]) for b in batches]).mean().item()


def _pack(tensors: dict[str, Tensor], prefix: str) -> Arrays:
    return {prefix + name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def _unpack(arrays: Arrays, prefix: str) -> dict[str, Tensor]:
    names = (name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): torch.tensor(arrays[name]) for name in names}
