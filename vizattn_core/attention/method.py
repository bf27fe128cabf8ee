"""The method: the attention network, its loss, and the loop that trains any mechanism."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from vizattn_core.attention.images import Images
from vizattn_core.attention.stopping import Progress
from vizattn_core.attention.tasks import Recipe, Task, Trained, Weights

OnEpoch = Callable[[list[float], list[float]], object]


class AttentionNetwork(nn.Module):
    """From h to logits. Each mechanism is followed by a frozen stage; usually there is one."""

    def __init__(self, mechanisms: Sequence[nn.Module], stages: Sequence[nn.Module]) -> None:
        super().__init__()
        self.mechanisms, self.stages = nn.ModuleList(mechanisms), nn.ModuleList(stages)
        self.eval()

    def forward(self, h: Tensor) -> Tensor:  # (images, *positions, channels)
        for attend, stage in zip(self.mechanisms, self.stages, strict=True):
            h = stage(attend(h).clone())  # a stage may work in place
        return h  # (images, outputs)

    def attended(self, h: Tensor, place: int) -> Tensor:
        """h as it leaves the mechanism at this place."""
        earlier = AttentionNetwork(list(self.mechanisms)[:place], list(self.stages)[:place])
        return self.mechanisms[place](earlier(h))

    def train(self, mode: bool = True) -> "AttentionNetwork":
        super().train(mode)
        self.stages.eval()
        return self

    @torch.no_grad()
    def constrain(self) -> None:
        for mechanism in self.mechanisms:
            getattr(mechanism, "constrain", lambda: None)()

    def weights(self) -> Weights:
        values = [p.detach().cpu().numpy().copy() for p in self.mechanisms.parameters()]
        z = values[0] if len(values) == 1 else np.concatenate([one.ravel() for one in values])
        buffers = self.mechanisms.named_buffers()
        return Weights(z, {name: one.cpu().numpy().copy() for name, one in buffers})

    @torch.no_grad()
    def load(self, weights: Weights) -> "AttentionNetwork":
        parameters = list(self.mechanisms.parameters())
        pieces = torch.tensor(weights.z).flatten().split([p.numel() for p in parameters])
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.copy_(piece.view_as(parameter))
        for name, values in weights.buffers.items():
            self.mechanisms.get_buffer(name).copy_(torch.tensor(values))
        return self


def train_plainly(
    network: AttentionNetwork,
    images: Images,
    task: Task,
    recipe: Recipe,
    on_epoch: OnEpoch | None = None,
) -> Trained:
    """Train the network's mechanisms, and leave them at their best epoch."""
    if task.start:
        network.load(task.start)
    trained = [p for p in network.mechanisms.parameters() if p.requires_grad]
    optimizer = torch.optim.Adam(trained, recipe.learning_rate, fused=True)
    progress = Progress(task.name, recipe.max_epochs, recipe.patience)
    rng = np.random.default_rng(task.seed)
    weights, ruled_out = images.weights(task.category_weights), images.ruled_out(task.allowed)
    validation = images.rows(task.validation_rows).split(recipe.batch_size)
    reduced = recipe.precision == "bfloat16"

    def summed_loss(rows: Tensor) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=reduced):
            logits = network(images.h(rows).float()).float()
        if ruled_out is not None:  # otherwise the softmax runs over all the model's outputs
            logits = logits.masked_fill(ruled_out[rows], -torch.inf)
        return (weights[rows] * cross_entropy(logits, images.labels[rows], reduction="none")).sum()

    best = network.weights()
    while not progress.finished:
        network.train()
        losses = []
        for rows in images.rows(rng.permutation(task.train_rows)).split(recipe.batch_size):
            with torch.enable_grad():
                loss = summed_loss(rows)
                optimizer.zero_grad()
                (loss / len(rows)).backward()
            optimizer.step()
            network.constrain()
            losses.append(loss.detach())
        network.eval()
        with torch.no_grad():
            val_loss = _mean([summed_loss(rows) for rows in validation], task.validation_rows)
        if progress.record(_mean(losses, task.train_rows), val_loss):
            best = network.weights()
        if on_epoch:
            on_epoch(list(progress.loss), list(progress.val_loss))
    network.load(best)
    return Trained(best.z, np.array(progress.loss), np.array(progress.val_loss), best.buffers)


def _mean(sums: list[Tensor], rows: np.ndarray) -> float:
    return sum(torch.stack(sums).tolist()) / len(rows)  # one wait for a GPU, not one a batch
