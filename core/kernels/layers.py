"""The layers of a tagger's network, compiled. They release the GIL.

All of them take `[words, features]` for sentences that follow one another:

>>> kernels = Kernels()
>>> doubling = pack(np.array([[2.0, 0.0], [0.0, 2.0]]))
>>> kernels.linear(doubling, np.array([[0.0, 1.5]], np.float32)).round(2).tolist()
[[0.0, 3.0]]

Every instruction set gives the same bits, and a sentence gets the same bits in any company.
"""

import math
import os
from typing import NamedTuple

import numpy as np

from structkit.core.base.errors import UsageError, suggest
from structkit.core.kernels import _layers
from structkit.core.kernels.buffers import Buffers
from structkit.core.kernels.quantisation import Floats, PackedMatrix, pack
from structkit.core.kernels.weights import (
    POINTER_DISTANCE_SCALE,
    POINTER_DISTANCES,
    POINTER_NEAR,
    POINTER_REACH,
    BiLSTM,
    CharacterCNN,
    PointerLayer,
    require_fit,
)
from structkit.core.structures.columns import Indices

__all__ = ["Kernels", "pack"]

INSTRUCTION_SETS = _layers.supported()
"""Those that this processor has, fastest first."""
_CHOICE = "STRUCTKIT_INSTRUCTIONS"
_WORDS_IN_CACHE = 96
"""Words that go through several layers together, whose results stay in the processor's cache."""


class Found(NamedTuple):
    """For each word, pointer after pointer: the mean of the `keys` that it points at, the sum of
    the `queries` that point at it, and the scaled share of each of its `distances`.
    """

    keys: Floats
    queries: Floats
    distances: Floats


class Kernels:
    """The layers in one instruction set: the named one, STRUCTKIT_INSTRUCTIONS, or the fastest."""

    def __init__(self, instructions: str | None = None) -> None:
        self.name = (
            instructions or os.environ.get(_CHOICE) or next(iter(INSTRUCTION_SETS))
        ).lower()
        if self.name not in INSTRUCTION_SETS:
            cause = f"{_CHOICE} is '{self.name}', which this processor does not have."
            raise UsageError(cause, suggest("", INSTRUCTION_SETS))
        self._compiled = INSTRUCTION_SETS[self.name]
        self.buffers = Buffers()

    def linear(self, matrix: PackedMatrix, x: Floats, base: Floats | None = None) -> Floats:
        """Return `x @ weights.T` plus the bias or, in its place, plus `base`."""
        require_fit(x.shape[1] == matrix.n_in, "a layer's inputs")
        out = self.buffers.empty(len(x), matrix.n_out)
        require_fit(base is None or base.shape == out.shape, "a layer's outputs")
        self._compiled.linear(matrix, x, base, out)
        return out

    def lstm(self, layer: BiLSTM, x: Floats, lengths: Indices) -> Floats:
        """Return both directions' hidden states, side by side."""
        require_fit(x.shape[1] == layer.n_in, "an LSTM's inputs")
        _require_lengths(lengths, len(x))
        out = self.buffers.empty(len(x), layer.n_out)
        self._compiled.lstm(layer, x, None, None, lengths, out)
        return out

    def input_gates(self, layer: BiLSTM, x: Floats) -> list[Floats]:
        """Return for each direction the part of an LSTM's gates that depends on a word alone."""
        return [self.linear(matrix, x) for matrix in layer.inputs]

    def lstm_from_gates(
        self, layer: BiLSTM, x: Floats, gates: Floats, rows: Indices, lengths: Indices
    ) -> Floats:
        """Return what `lstm` does for `x[rows]`. `gates` has the `input_gates` side by side."""
        require_fit(x.shape[1] == layer.n_in, "an LSTM's inputs")
        require_fit(gates.shape == (len(x), 4 * layer.n_out), "an LSTM's gates")
        require_fit(0 <= rows.min() <= rows.max() < len(gates), "the rows of gates")
        _require_lengths(lengths, len(rows))
        out = self.buffers.empty(len(rows), layer.n_out)
        self._compiled.lstm(layer, x, gates, rows, lengths, out)
        return out

    def pointers(self, projections: Floats, size: int, lengths: Indices) -> Found:
        """Return what each word learns from its pointers, as the network's `Pointers` describes.

        A row of `projections` has, for each pointer, a query and a key of `size` numbers and a
        score for each distance.
        """
        count, rest = divmod(projections.shape[1], 2 * size + POINTER_DISTANCES)
        require_fit(size > 0 and not rest, "the pointers' projections")
        _require_lengths(lengths, len(projections))
        sizes = (size, size, POINTER_DISTANCES)
        found = Found(*(self.buffers.empty(len(projections), count * own) for own in sizes))
        self._compiled.pointers(_pointer_settings(count, size), projections, lengths, *found)
        return found

    def add_pointed_at(self, layer: PointerLayer, x: Floats, lengths: Indices) -> None:
        """Project the words, run their `pointers`, and add tanh of a layer over what those find."""
        require_fit(x.shape[1] == layer.projection.n_in, "the pointers' inputs")
        _require_lengths(lengths, len(x))
        n_rows = max(_WORDS_IN_CACHE, int(lengths.max()))
        found = (layer.keys.n_in, layer.queries.n_in, layer.distances.n_in)
        widths = (layer.projection.n_out, *found, x.shape[1], x.shape[1])
        scratch = [self.buffers.empty(n_rows, width) for width in widths]
        settings = _pointer_settings(layer.keys.n_in // layer.size, layer.size)
        self._compiled.add_pointed_at(settings, layer, x, lengths, scratch)

    def score_pairs(
        self, hidden: PackedMatrix, output: PackedMatrix, x: Floats, lengths: Indices
    ) -> Floats:
        """Return `output(gelu(hidden(pair)))` for each word's vector beside the next word's.

        A sentence's last word has zeros beside it.
        """
        require_fit(hidden.n_in == 2 * x.shape[1], "the pairs of words")
        require_fit(output.n_in == hidden.n_out, "the last layer's inputs")
        _require_lengths(lengths, len(x))
        scratch = [self.buffers.empty(_WORDS_IN_CACHE, size) for size in (hidden.n_in, output.n_in)]
        out = self.buffers.empty(len(x), output.n_out)
        self._compiled.score_pairs(hidden, output, x, lengths, scratch, out)
        return out

    def characters(self, layer: CharacterCNN, characters: Indices, lengths: Indices) -> Floats:
        """Return tanh of each word's highest features, over the windows around its characters."""
        require_fit(
            0 <= characters.min() <= characters.max() < layer.table.shape[1], "the characters"
        )
        _require_lengths(lengths, len(characters))
        out = np.empty((len(lengths), len(layer.bias)), np.float32)
        self._compiled.characters(layer.table, layer.bias, characters, lengths, out)
        return out

    def tanh(self, x: Floats) -> Floats:
        """Apply tanh in place, and return `x`."""
        self._compiled.tanh(x)
        return x

    def gelu(self, x: Floats) -> Floats:
        """Apply GELU in place, and return `x`."""
        self._compiled.gelu(x)
        return x


def _pointer_settings(count: int, size: int) -> dict[str, float]:
    """Return the fields of `Pointers` in kernels.h."""
    return {
        "count": count,
        "size": size,
        "reach": POINTER_REACH,
        "near": POINTER_NEAR,
        "query_scale": 1 / math.sqrt(size),
        "distance_scale": POINTER_DISTANCE_SCALE,
    }


def _require_lengths(lengths: Indices, n_rows: int) -> None:
    require_fit(lengths.min() > 0 and lengths.sum() == n_rows, "the lengths")
