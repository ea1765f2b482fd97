"""Pre-norm Transformer layers, in the classic form and in T5's."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn import functional

from structkit.core.amr2text.network.path_attention import PathAttention
from structkit.core.nn.config import PositiveCount
from structkit.core.nn.dropout import Dropout

KeysValues: TypeAlias = tuple[Tensor, Tensor]
"""Each is [rows, heads, length, head width]."""


class Shape(Struct, frozen=True, kw_only=True):
    """A network's sizes. With `buckets` it is a T5: relative positions, RMS norms, no biases."""

    vocabulary: PositiveCount
    width: PositiveCount
    heads: PositiveCount
    head_width: PositiveCount
    feed_forward: PositiveCount
    encoder_layers: PositiveCount
    decoder_layers: PositiveCount
    activation: Literal["relu", "gated-gelu"] = "relu"
    buckets: int = 0
    max_distance: int = 0
    epsilon: float = 1e-6
    tied: bool = True
    output_scale: float = 1.0
    roles: int = 0
    """A T5's added tokens, one for each role of the bracketed input."""
    marks: int = 0
    """The embeddings that a T5 adds to the pieces of a glossed input, for role and depth."""

    @property
    def t5(self) -> bool:
        return self.buckets > 0

    def norm(self) -> nn.Module:
        return (nn.RMSNorm if self.t5 else nn.LayerNorm)(self.width, self.epsilon)


@dataclass(frozen=True, slots=True)
class BeamSlots:
    """Each hypothesis's place in a padded grid that has `width` slots for each graph."""

    index: Tensor  # [hypotheses], into the flattened grid
    width: int


@dataclass(slots=True)
class LayerCache:
    """What a decoder layer keeps: `source` has a row per graph, `past` a row per hypothesis."""

    source: KeysValues
    past: KeysValues | None = None


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads, inner = shape.heads, shape.heads * shape.head_width
        self.scale = 1.0 if shape.t5 else shape.head_width**-0.5
        self.query = nn.Linear(shape.width, inner, bias=not shape.t5)
        self.key_value = nn.Linear(shape.width, 2 * inner, bias=not shape.t5)
        self.output = nn.Linear(inner, shape.width, bias=not shape.t5)

    def keys_and_values(self, x: Tensor) -> KeysValues:
        """Return the keys and values of `x` [rows, length, width]."""
        keys, values = self.key_value(x).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return keys.contiguous(), values.contiguous()

    def forward(
        self, x: Tensor, memory: KeysValues, bias: Tensor, slots: BeamSlots | None = None
    ) -> Tensor:
        """Attend from `x` [rows, length, width]. With `slots`, `memory` has a row per graph."""
        keys, values = memory
        query = self.query(x)
        if slots is not None:
            grid = query.new_zeros(len(keys) * slots.width, *query.shape[1:])
            query = grid.index_copy_(0, slots.index, query)
        shape = query.shape
        query = query.view(len(keys), -1, self.heads, keys.shape[-1]).transpose(1, 2)
        weights = torch.add(bias, query @ keys.mT, alpha=self.scale).softmax(-1)
        mixed = (weights.to(values.dtype) @ values).transpose(1, 2).reshape(shape)
        if slots is not None:
            mixed = mixed.index_select(0, slots.index)
        attended: Tensor = self.output(mixed)
        return attended


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gated = shape.activation == "gated-gelu"
        hidden_width = 2 * shape.feed_forward if self.gated else shape.feed_forward
        self.up = nn.Linear(shape.width, hidden_width, bias=not shape.t5)
        self.down = nn.Linear(shape.feed_forward, shape.width, bias=not shape.t5)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.up(x)
        if self.gated:
            gate, linear = hidden.chunk(2, -1)
            hidden = functional.gelu(gate, approximate="tanh") * linear
        else:
            hidden = hidden.relu()
        result: Tensor = self.down(hidden)
        return result


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape, dropout: float, with_paths: bool) -> None:
        super().__init__()
        self.attention = PathAttention(shape.width, shape.heads) if with_paths else Attention(shape)
        self.feed_forward = FeedForward(shape)
        self.norms = nn.ModuleList(shape.norm() for _ in range(2))
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, mask: Tensor, bias: Tensor, paths: Tensor | None) -> Tensor:
        normed = self.norms[0](x)
        if isinstance(self.attention, PathAttention):
            x = x + self.dropout(self.attention(normed, paths, mask))
        else:
            x = x + self.dropout(
                self.attention(normed, self.attention.keys_and_values(normed), bias)
            )
        return torch.add(x, self.dropout(self.feed_forward(self.norms[1](x))))


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.attention, self.source_attention = Attention(shape), Attention(shape)
        self.feed_forward = FeedForward(shape)
        self.norms = nn.ModuleList(shape.norm() for _ in range(3))
        self.dropout = Dropout(dropout)

    def forward(
        self,
        x: Tensor,
        cache: LayerCache,
        bias: Tensor,
        source_bias: Tensor,
        slots: BeamSlots | None,
    ) -> Tensor:
        """Read the next positions of the output, and add them to `cache`."""
        normed = self.norms[0](x)
        keys, values = self.attention.keys_and_values(normed)
        if cache.past is not None:
            past_keys, past_values = cache.past
            keys = torch.cat([past_keys, keys], 2)
            values = torch.cat([past_values, values], 2)
        cache.past = keys, values
        x = x + self.dropout(self.attention(normed, cache.past, bias))
        attended = self.source_attention(self.norms[1](x), cache.source, source_bias, slots)
        x = x + self.dropout(attended)
        return torch.add(x, self.dropout(self.feed_forward(self.norms[2](x))))
