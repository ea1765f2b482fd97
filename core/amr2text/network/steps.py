"""Running the decoder one token at a time, for hypotheses that branch and end.

On a CPU, copying the key-value cache for each step's survivors costs more than attending to it.
So `CpuSteps` writes each key and value once, into a table, and a hypothesis is a list of that
table's entries. `TorchSteps` computes the same on any device.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from structkit.core.amr2text.codecs.examples import Example, batch_sources, cut_batches
from structkit.core.amr2text.network import _attention
from structkit.core.amr2text.network.layers import Attention, DecoderLayer
from structkit.core.amr2text.network.transformer import PAD, Network

_ENCODER_TOKENS = 400  # in one pass; small batches need little padding
_ENTRIES_PER_TOKEN = 4  # of the source; the tables grow if the search writes more


class TorchSteps:
    """Starts with one hypothesis for each graph."""

    def __init__(self, network: Network, examples: Sequence[Example]) -> None:
        self.network = network
        self.state = network.encode(batch_sources(examples, network.embedding.device))

    def advance(self, tokens: Tensor) -> Tensor:
        """Read a token for each hypothesis, and return the hidden states [hypotheses, width]."""
        return self.network.decode(tokens[:, None], self.state)[:, 0]

    def select(self, origins: Sequence[Sequence[int]]) -> None:
        """Go on from the hypotheses that `origins` lists for each graph; drop a graph with none."""
        self.state.select(origins)


class CpuSteps:
    """Does what `TorchSteps` does, for a network in evaluation mode."""

    def __init__(self, network: Network, examples: Sequence[Example]) -> None:
        self.network = network
        self.layers = [layer for layer in network.decoder if isinstance(layer, DecoderLayer)]
        lengths = [len(example.source) for example in examples]
        encoded = []
        for batch in cut_batches(range(len(examples)), lengths, _ENCODER_TOKENS):
            sources = batch_sources([examples[index] for index in batch], network.embedding.device)
            encoded.append(network.encoder_states(sources)[sources.tokens != PAD])
        states = torch.cat(encoded)
        self.source_tables = [_entries(layer.source_attention, states) for layer in self.layers]
        self.source_entries = np.full((len(examples), max(lengths)), -1, np.int64)
        is_token = np.arange(max(lengths)) < np.array(lengths)[:, None]
        self.source_entries[is_token] = np.arange(len(states))

        size = _ENTRIES_PER_TOKEN * len(states)
        self.past_tables = [_resized(table[:0], size) for table in self.source_tables]
        self.past_entries = np.empty((len(examples), 0), np.int64)

    def advance(self, tokens: Tensor) -> Tensor:
        network, position = self.network, self.past_entries.shape[1]
        new_entries = self._free_entries(len(tokens))
        self.past_entries = np.column_stack([self.past_entries, new_entries])

        heads = network.shape.heads
        source_bias = np.zeros((heads, self.source_entries.shape[1]), np.float32)
        bias = np.zeros((heads, position + 1), np.float32)
        if network.shape.t5:
            bias += network.decoder_positions(torch.arange(-position, 1)[None])[:, 0].numpy()

        x = network.embed(tokens[:, None], position)[:, 0]
        tables = zip(self.layers, self.past_tables, self.source_tables, strict=True)
        for layer, past, source in tables:
            normed = layer.norms[0](x)
            past[new_entries] = _entries(layer.attention, normed)
            x += _attend(layer.attention, normed, past, self.past_entries, bias)
            normed = layer.norms[1](x)
            x += _attend(layer.source_attention, normed, source, self.source_entries, source_bias)
            x += layer.feed_forward(layer.norms[2](x))
        hidden: Tensor = network.decoder_norm(x)
        return hidden

    def select(self, origins: Sequence[Sequence[int]]) -> None:
        rows = [row for rows in origins for row in rows]
        self.past_entries, self.source_entries = self.past_entries[rows], self.source_entries[rows]

    def _free_entries(self, count: int) -> NDArray[np.int64]:
        """Return the first entries that no hypothesis uses, making the tables larger if need be."""
        size = len(self.past_tables[0])
        is_free = np.ones(size + count, bool)
        is_free[self.past_entries] = False
        free = np.flatnonzero(is_free)[:count]
        if free[-1] >= size:
            self.past_tables = [_resized(table, 2 * (size + count)) for table in self.past_tables]
        return free


def _entries(attention: Attention, x: Tensor) -> NDArray[np.float32]:
    """Return the keys and values of `x` as [rows, key or value, heads, head width]."""
    projected: Tensor = attention.key_value(x)
    return projected.view(len(x), 2, attention.heads, -1).numpy()


def _resized(table: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    resized = np.empty((size, *table.shape[1:]), np.float32)
    resized[: len(table)] = table
    return resized


def _attend(
    attention: Attention,
    x: Tensor,
    table: NDArray[np.float32],
    entries: NDArray[np.int64],
    bias: NDArray[np.float32],
) -> Tensor:
    queries = attention.query(x).view(len(x), attention.heads, -1).numpy()
    mixed = np.zeros_like(queries)
    _attention.attend(queries, table, entries, attention.scale, bias, np.empty_like(bias), mixed)
    attended: Tensor = attention.output(torch.from_numpy(mixed).flatten(1))
    return attended
