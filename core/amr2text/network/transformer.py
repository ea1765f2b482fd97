"""The encoder and decoder. One network serves the paper's models and a fine-tuned T5."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from structkit.core.amr2text.config import GeneratorConfig
from structkit.core.amr2text.network.layers import (
    BeamSlots,
    DecoderLayer,
    EncoderLayer,
    KeysValues,
    LayerCache,
    Shape,
)
from structkit.core.amr2text.network.packing import PackedLinear
from structkit.core.amr2text.network.path_encoders import (
    PathBatch,
    PathBias,
    PathEncoder,
    PathVocabulary,
    normal,
)
from structkit.core.nn.dropout import Dropout

PAD = 0
"""Pads sequences, and starts the output."""
EOS = 1
_ROLE_SCALE = 30.0  # T5's embeddings are large, and would hardly move at its learning rate
_MARK_SCALE = 100.0


@dataclass(frozen=True, slots=True)
class Sources:
    """A batch of graphs, as the encoder reads it."""

    tokens: Tensor  # [graphs, length]
    paths: PathBatch | None = None
    marks: Tensor | None = None  # [graphs, length, marks of a token]; 0 is no mark


@dataclass(slots=True)
class DecoderState:
    """The key-value cache. It starts with one hypothesis for each graph."""

    layers: list[LayerCache]
    source_bias: Tensor  # [graphs, 1, 1, source length]
    length: int = 0
    slots: BeamSlots | None = None

    def select(self, origins: Sequence[Sequence[int]]) -> None:
        """Keep the cache rows that `origins` lists for each graph, and drop a graph with none."""
        device = self.source_bias.device
        staying = [graph for graph, rows in enumerate(origins) if rows]
        width = max(map(len, origins))
        slots = [
            place * width + slot
            for place, graph in enumerate(staying)
            for slot in range(len(origins[graph]))
        ]
        self.slots = BeamSlots(torch.tensor(slots, device=device), width)
        hypotheses = torch.tensor([row for rows in origins for row in rows], device=device)
        for layer in self.layers:
            if layer.past is not None:
                layer.past = _select_rows(layer.past, hypotheses)
        if len(staying) < len(origins):
            graphs = torch.tensor(staying, device=device)
            self.source_bias = self.source_bias[graphs]
            for layer in self.layers:
                layer.source = _select_rows(layer.source, graphs)


def _select_rows(memory: KeysValues, rows: Tensor) -> KeysValues:
    keys, values = memory
    return keys.index_select(0, rows), values.index_select(0, rows)


def _padding_bias(tokens: Tensor) -> Tensor:
    return torch.where(tokens != PAD, 0.0, -torch.inf)[:, None, None]


class RelativePositions(nn.Module):
    """T5's attention bias: near distances have a bucket each, and far ones share by logarithm."""

    def __init__(self, shape: Shape, both_ways: bool) -> None:
        super().__init__()
        self.shape, self.both_ways = shape, both_ways
        self.weight = nn.Parameter(torch.zeros(shape.buckets, shape.heads))

    def forward(self, ahead: Tensor) -> Tensor:
        """Turn key minus query positions [queries, keys] into [heads, queries, keys]."""
        buckets = self.shape.buckets // 2 if self.both_ways else self.shape.buckets
        near = buckets // 2
        distance = ahead.abs()
        share = (distance.clamp(min=near) / near).log() / math.log(self.shape.max_distance / near)
        far = (near + (share * (buckets - near)).long()).clamp(max=buckets - 1)
        bucket = torch.where(distance < near, distance, far)
        if self.both_ways:
            bucket = bucket + buckets * (ahead > 0)
        return functional.embedding(bucket, self.weight).permute(2, 0, 1)


class Network(nn.Module):
    """Source, target and output embeddings are one table. A T5's stays frozen."""

    def __init__(self, shape: Shape, config: GeneratorConfig, paths: PathVocabulary | None) -> None:
        super().__init__()
        self.shape = shape
        self.path_encoder: PathEncoder | None = None
        self.path_bias: PathBias | None = None
        if paths is not None and config.paths == "bias":
            self.path_bias = PathBias(paths, shape.heads)
        elif paths is not None and config.paths not in ("baseline", "none", "bias"):
            self.path_encoder = PathEncoder(paths, shape.head_width, config.paths)
        table = normal(shape.vocabulary, shape.width, shape.width**-0.5)
        self.embedding = nn.Parameter(table, requires_grad=not shape.t5)
        if not shape.tied:
            self.unembedding = nn.Parameter(table.clone(), requires_grad=False)
        if shape.t5:
            self.roles = nn.Parameter(torch.zeros(shape.roles + 1, shape.width))
            self.encoder_positions = RelativePositions(shape, both_ways=True)
            self.decoder_positions = RelativePositions(shape, both_ways=False)
        if shape.marks:
            self.marks = nn.Parameter(torch.zeros(shape.marks, shape.width))
        self.encoder = nn.ModuleList(
            EncoderLayer(shape, config.dropout, self.path_encoder is not None)
            for _ in range(shape.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            DecoderLayer(shape, config.dropout) for _ in range(shape.decoder_layers)
        )
        self.encoder_norm, self.decoder_norm = shape.norm(), shape.norm()
        self.dropout = Dropout(config.dropout)

    @torch.no_grad()
    def initialize_role(self, role: int, pieces: list[int]) -> None:
        """Make a role's single token start out as the pieces that spell it."""
        self.roles[role + 1] = self.embedding[pieces].sum(0) / len(pieces) ** 0.5 / _ROLE_SCALE

    def encode(self, sources: Sources) -> DecoderState:
        """Read the graphs, and return the state before the first output token."""
        states = self.encoder_states(sources)
        caches = [
            LayerCache(layer.source_attention.keys_and_values(states))
            for layer in self.decoder
            if isinstance(layer, DecoderLayer)
        ]
        return DecoderState(caches, _padding_bias(sources.tokens))

    def encoder_states(self, sources: Sources) -> Tensor:
        """Return the encoder's output [graphs, length, width]."""
        source, paths = sources.tokens, sources.paths
        mask = source != PAD
        bias = _padding_bias(source)
        if self.shape.t5:
            positions = torch.arange(source.shape[1], device=source.device)
            bias = bias + self.encoder_positions(positions - positions[:, None])
            role = (source - self.shape.vocabulary + 1).clamp(min=0)  # roles follow the pieces
            pieces = self.embed(source * (role == 0), 0)
            roles = functional.embedding(role, self.roles) * _ROLE_SCALE
            x = torch.where(role[..., None] > 0, roles, pieces)
        else:
            x = self.embed(source, 0)
        if sources.marks is not None:
            marks = functional.embedding(sources.marks, self.marks, padding_idx=0)
            x = x + marks.sum(2) * _MARK_SCALE
        if self.path_bias is not None:
            bias = bias + self.path_bias(paths)
        vectors = None if self.path_encoder is None else self.path_encoder(paths)
        x = self.dropout(x)
        for layer in self.encoder:
            x = layer(x, mask, bias, vectors)
        states: Tensor = self.encoder_norm(x)
        return states

    def decode(self, tokens: Tensor, state: DecoderState) -> Tensor:
        """Return the hidden states of the next `tokens` [rows, length], and advance `state`."""
        positions = torch.arange(state.length + tokens.shape[1], device=tokens.device)
        ahead = positions - positions[state.length :, None]
        bias = torch.where(ahead > 0, -torch.inf, 0.0)
        if self.shape.t5:
            bias = bias + self.decoder_positions(ahead)
        x = self.dropout(self.embed(tokens, state.length))
        for layer, cache in zip(self.decoder, state.layers, strict=True):
            x = layer(x, cache, bias, state.source_bias, state.slots)
        state.length += tokens.shape[1]
        hidden: Tensor = self.decoder_norm(x)
        return hidden

    def output_table(self, tokens: Tensor | None = None) -> Tensor:
        """Return the output embeddings of these tokens, or of all."""
        table = self.embedding if self.shape.tied else self.unembedding
        return table if tokens is None else table.index_select(0, tokens)

    def logits(self, hidden: Tensor, table: Tensor) -> Tensor:
        """Return a score for each row of an `output_table`."""
        return functional.linear(hidden * self.shape.output_scale, table).float()

    def output_layer(self, tokens: Tensor) -> Callable[[Tensor], Tensor]:
        """Return `logits` for these tokens, as a function to call at every step of a search."""
        table = self.output_table(tokens)
        if not any(isinstance(module, PackedLinear) for module in self.modules()):
            return lambda hidden: self.logits(hidden, table)
        packed = PackedLinear(table)
        return lambda hidden: packed.forward(hidden * self.shape.output_scale)

    def loss(
        self, sources: Sources, target: Tensor, smoothing: float, shortlist: Tensor | None
    ) -> Tensor:
        """Return the summed cross-entropy of `target` [graphs, length], which ends in EOS.

        A `shortlist` has every target token, in rising order. Only those tokens then compete.
        """
        previous = functional.pad(target[:, :-1], (1, 0), value=PAD)
        hidden = self.decode(previous, self.encode(sources)).flatten(0, 1)
        real = (target.flatten() != PAD).nonzero()[:, 0]
        logits = self.logits(hidden.index_select(0, real), self.output_table(shortlist))
        gold = target.flatten()[real]
        if shortlist is not None:
            gold = torch.searchsorted(shortlist, gold)
        return functional.cross_entropy(logits, gold, reduction="sum", label_smoothing=smoothing)

    def embed(self, tokens: Tensor, start: int) -> Tensor:
        """Return the vectors of `tokens` [rows, length], whose positions count from `start`."""
        vectors = functional.embedding(tokens, self.embedding)
        if self.shape.t5:
            return vectors
        width, device = self.shape.width, tokens.device
        rates = 10_000.0 ** (-torch.arange(0, width, 2, device=device) / width)
        angles = torch.arange(start, start + tokens.shape[1], device=device)[:, None] * rates
        return vectors * math.sqrt(width) + torch.cat([angles.sin(), angles.cos()], 1)
