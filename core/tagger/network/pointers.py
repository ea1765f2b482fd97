"""Attention heads that are taught where to point, such as from each word to its head.

A recurrent layer finds it hard to count its way to a far word. Between two such layers, this one
tells each word what it points at, how far off that is, and which words point at it. The idea of
supervising attention with syntax is that of Strubell et al. (EMNLP 2018).

In "Owls hunt mice", the pointer to heads is taught the offsets +1, 0 and -1: the root points at
itself. Once it has learnt them, "Owls" finds the key of "hunt" and the distance +1, and "hunt"
also finds the sum of the queries of all three words, since all three point at it.
"""

import torch
from torch import Tensor, nn

from structkit.core.kernels.weights import POINTER_DISTANCE_SCALE as _DISTANCE_SCALE
from structkit.core.kernels.weights import POINTER_DISTANCES as _DISTANCES
from structkit.core.kernels.weights import POINTER_NEAR as _NEAR
from structkit.core.kernels.weights import POINTER_REACH as REACH

NOWHERE = REACH + 1  # an offset that teaches nothing, like any other that is out of reach
_BLOCK = 256
_NEVER = -1e4


class Pointers(nn.Module):
    """Works on a grid of packed sentences, as the encoders do; no pointer leaves its sentence."""

    def __init__(self, n_features: int, n_pointers: int, size: int) -> None:
        super().__init__()
        self.n_pointers, self.size = n_pointers, size
        width = n_pointers * (2 * size + _DISTANCES)
        # Model files store the input and output projections under these names.
        self.ask = nn.Linear(n_features, width)
        self.tell = nn.Linear(width, n_features)

    def forward(
        self, x: Tensor, is_word: Tensor, offsets: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return what to add to `x`, and each pointer's loss.

        `offsets` is `[steps, rows, pointers]`.
        """
        projected = self.ask(x).unflatten(2, (self.n_pointers, -1)).permute(1, 2, 0, 3)
        queries, keys, by_distance = projected.split([self.size, self.size, _DISTANCES], 3)
        found = torch.zeros_like(projected)  # [rows, pointers, steps, features]
        present = is_word.permute(1, 2, 0)
        sentences = (~present).cumsum(2).where(present, -1)
        steps = torch.arange(len(x), device=x.device)
        loss = x.new_zeros(self.n_pointers, dtype=torch.float32)
        for start in range(0, len(x), _BLOCK):
            block = slice(start, start + _BLOCK)
            near = slice(max(0, start - REACH), block.stop + REACH)
            distances = steps[near] - steps[block, None]
            allowed = sentences[..., block, None] == sentences[..., None, near]
            allowed &= distances.abs() <= REACH
            scores = (queries[:, :, block] * self.size**-0.5) @ keys[:, :, near].mT
            buckets = (distances.clamp(-_NEAR, _NEAR) + _NEAR).expand_as(scores)
            scores = (scores + by_distance[:, :, block].gather(3, buckets)).where(allowed, _NEVER)
            if offsets is not None:
                wanted = offsets[block].permute(1, 2, 0)
                places = (wanted + steps[block, None].T - near.start).clamp(0, scores.shape[3] - 1)
                right = scores.float().log_softmax(3).gather(3, places[..., None])[..., 0]
                loss = loss - right.where(wanted.abs() <= REACH, 0).sum((0, 2))
            # Empty slots attend to one another, which no word reads.
            attention = scores.softmax(3).to(found.dtype)
            by_bucket = torch.zeros_like(by_distance[:, :, block]).scatter_add(
                3, buckets, attention
            )
            found[:, :, block, : self.size] = attention @ keys[:, :, near]
            found[:, :, near, self.size : -_DISTANCES] += attention.mT @ queries[:, :, block]
            found[:, :, block, -_DISTANCES:] = _DISTANCE_SCALE * by_bucket
        return self.tell(found.permute(2, 0, 1, 3).flatten(2)).tanh() * is_word, loss
