"""An attention LSTM over boosted features, and its beam search.

The LSTM reads the words so far and the image's mean feature. Its state then asks where to look,
and the state and the attended features together choose the next word. Attention comes after the
recurrence, as in the spatial model of Lu et al. (2017), so in training it is one matrix product for
all the words of all an image's captions.

Shapes: B images, R regions, C captions an image, T words, K beams, D width, V vocabulary.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding, pad
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from vizattn_chapters.captioner.layer import BoostedAttention
from vizattn_chapters.captioner.store import edits
from vizattn_chapters.captioner.vocabulary import END, PAD, START, UNKNOWN

EDITS = edits(__file__)


class Captioner(nn.Module):
    def __init__(
        self, boost: BoostedAttention, vocabulary_size: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.boost = boost
        width = boost.width
        # Once trained, this is one shift and scale a channel, the same for all places and images,
        # which the next layers could absorb. So it hides nothing that ε does, but it lets one
        # learning rate suit every ε: without it, a gain of 4 merely trains badly.
        self.standardise = nn.BatchNorm2d(width, affine=False)
        self.embed = nn.Embedding(vocabulary_size, width)
        self.gist = nn.Linear(width, width)
        self.lstm = nn.LSTMCell(width, hidden)
        self.query = nn.Linear(hidden, width)
        self.key = nn.Linear(width, width)
        self.merge = nn.Sequential(nn.Linear(hidden + width, width), nn.LayerNorm(width))
        self.output = nn.Linear(width, vocabulary_size)
        self.dropout = nn.Dropout(dropout)
        nn.init.normal_(self.embed.weight, std=0.3)

    def encode(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        boosted = self.boost(features.to(self.key.weight.device))
        regions = self.standardise(boosted).flatten(2).mT  # (B, R, D)
        return regions, self.key(regions), self.gist(regions.mean(1))

    @staticmethod
    def attend(queries: Tensor, keys: Tensor) -> Tensor:
        """Top-down attention: (B, any, D) queries to (B, any, R) weights that add up to one."""
        return (queries @ keys.mT / keys.shape[-1] ** 0.5).softmax(-1)

    def logits(self, hidden: Tensor, seen: Tensor) -> Tensor:
        return self.output(self.merge(self.dropout(torch.cat([hidden, seen], -1))))

    def read(self, inputs: Tensor, batch_sizes: list[int]) -> Tensor:
        """Run the LSTM over packed words. nn.LSTM's packed backward pass is slower on a CPU."""
        hidden = cell = inputs.new_zeros(batch_sizes[0], self.lstm.hidden_size)
        states = []
        for step in inputs.split(batch_sizes):
            hidden, cell = self.lstm(step, (hidden[: len(step)], cell[: len(step)]))
            states.append(hidden)
        return torch.cat(states)

    def forward(self, features: Tensor, captions: Tensor) -> Tensor:
        """The loss of each word of `captions` (B, C, T), which are START, words, END, then PAD."""
        regions, keys, gist = self.encode(features)
        packed = pack_places(captions[..., 1:] != PAD)
        captions = captions.to(regions.device)
        inputs, targets = captions[..., :-1].flatten(), captions[..., 1:].flatten()
        places = packed.data.to(regions.device)
        per_image = len(targets) // len(captions)
        # Not index_select: where an index repeats, its gradient on CUDA differs from run to run.
        steps = self.embed(inputs[places]) + embedding(places // per_image, gist)
        hidden = self.read(steps, packed.batch_sizes.tolist())  # (words, hidden)
        queries = regions.new_zeros(len(targets), regions.shape[-1])
        queries = queries.index_copy(0, places, self.query(hidden))
        seen = self.attend(queries.unflatten(0, (-1, per_image)), keys) @ regions  # (B, C·T, D)
        logits = self.logits(hidden, seen.flatten(0, 1).index_select(0, places))
        return cross_entropy(logits, targets[places], reduction="none")

    @torch.inference_mode()
    def beam_search(self, features: Tensor, beams: int, max_words: int) -> tuple[Tensor, Tensor]:
        """Each image's likeliest caption (B, T), padded with END, and its attention (B, T, R)."""
        regions, keys, gist = self.encode(features)
        count = len(regions)
        image = torch.arange(count, device=regions.device)[:, None]
        words = image.new_full((count, beams, 1), START)
        looks = regions.new_zeros(count, beams, 0, regions.shape[1])
        totals = regions.new_full((count, beams), -torch.inf)
        totals[:, 0] = 0  # the beams start alike, so only one may be extended
        hidden = cell = regions.new_zeros(count, beams, self.lstm.hidden_size)
        for length in range(max_words):
            step = (self.embed(words[..., -1]) + gist[:, None]).flatten(0, 1)
            state = self.lstm(step, (hidden.flatten(0, 1), cell.flatten(0, 1)))
            hidden, cell = (part.unflatten(0, (count, beams)) for part in state)
            look = self.attend(self.query(hidden), keys)  # (B, K, R)
            odds = self.logits(hidden, look @ regions).log_softmax(-1)  # (B, K, V)
            for barred in (PAD, START, UNKNOWN):
                odds[..., barred] = -torch.inf
            if length == 0:  # a caption has at least one word
                odds[..., END] = -torch.inf
            ended = words[..., -1] == END  # a finished caption stays in the beam at no cost
            odds[ended] = -torch.inf
            odds[..., END][ended] = 0
            totals, best = (totals[..., None] + odds).flatten(1).topk(beams)
            parent, word = best // odds.shape[-1], best % odds.shape[-1]
            hidden, cell = hidden[image, parent], cell[image, parent]
            words = torch.cat([words[image, parent], word[..., None]], 2)
            looks = torch.cat([looks, look[:, :, None]], 2)[image, parent]
            if (word[:, 0] == END).all():
                break
        spare = max_words - looks.shape[2]
        return pad(words[:, 0, 1:], (0, spare), value=END), pad(looks[:, 0], (0, 0, 0, spare))


def pack_places(is_word: Tensor) -> PackedSequence:
    """The flat indices of the real words of (B, C, T), step by step, so padding costs nothing."""
    places = torch.arange(is_word.numel()).view(-1, is_word.shape[-1])
    lengths = is_word.sum(-1).flatten()
    return pack_padded_sequence(
        places[lengths > 0], lengths[lengths > 0], batch_first=True, enforce_sorted=False
    )
