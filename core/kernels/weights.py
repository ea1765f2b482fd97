"""The weights of the layers that have several matrices, laid out for the kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structkit.core.kernels.quantisation import Floats, PackedMatrix, pack

POINTER_REACH = 96
"""Words to either side that a pointer sees, so that its cost is linear in a sentence's length."""
POINTER_NEAR = 16
"""Distances beyond this are not told apart."""
POINTER_DISTANCES = 2 * POINTER_NEAR + 1
POINTER_DISTANCE_SCALE = 3.0
"""Brings probabilities up to the size of the vectors beside them."""


@dataclass(frozen=True, slots=True)
class BiLSTM:
    """The forward and the backward direction's weights. The `inputs` hold the biases.

    A layer that `is_residual` adds its input to its output.
    """

    inputs: tuple[PackedMatrix, PackedMatrix]
    recurrents: tuple[PackedMatrix, PackedMatrix]
    is_residual: bool = False

    def __post_init__(self) -> None:
        gates = {matrix.n_out for matrix in (*self.inputs, *self.recurrents)}
        gates |= {4 * matrix.n_in for matrix in self.recurrents}
        require_fit(len(gates) == 1 and self.n_in == self.inputs[1].n_in, "an LSTM's gates")
        require_fit(self.n_in == self.n_out or not self.is_residual, "a residual LSTM's inputs")

    @property
    def n_in(self) -> int:
        return self.inputs[0].n_in

    @property
    def n_out(self) -> int:
        return 2 * self.recurrents[0].n_in


@dataclass(frozen=True, slots=True)
class CharacterCNN:
    """`table[place, character]` is what a character adds to the features at a window's place."""

    table: Floats
    bias: Floats

    @classmethod
    def of(
        cls, embeddings: NDArray[Any], weights: NDArray[Any], bias: NDArray[Any]
    ) -> "CharacterCNN":
        """Fold `[characters, size]` embeddings into `[features, window * size]` weights."""
        n_characters, size = embeddings.shape
        require_fit(bias.shape == (len(weights),), "the characters' bias")
        by_input = weights.astype(np.float32).reshape(len(weights), -1, size).transpose(2, 1, 0)
        table = np.zeros((by_input.shape[1], n_characters, len(weights)), np.float32)
        # A matrix product would add in an order that depends on the processor.
        for inputs, own in zip(embeddings.astype(np.float32).T, by_input.copy(), strict=True):
            table += inputs[:, None] * own[:, None, :]
        return cls(table, bias.astype(np.float32))


@dataclass(frozen=True, slots=True)
class PointerLayer:
    """Pointers whose queries and keys have `size` numbers, and the layers before and after them.

    The three parts of what pointers find differ in size, so each has a product of its own. In one
    product, their rounding errors would outweigh those of all other layers together.
    """

    size: int
    projection: PackedMatrix
    keys: PackedMatrix
    queries: PackedMatrix
    distances: PackedMatrix

    @classmethod
    def of(
        cls, size: int, projection: PackedMatrix, weights: NDArray[Any], bias: NDArray[Any]
    ) -> "PointerLayer":
        """Split the `weights` of the layer that reads what the pointers find."""
        require_fit(weights.shape == (projection.n_in, projection.n_out), "the pointers' layers")
        by_pointer = weights.reshape(len(weights), -1, 2 * size + POINTER_DISTANCES)
        parts = np.split(by_pointer, [size, 2 * size], 2)
        return cls(
            size, projection, *(pack(part.reshape(len(weights), -1), bias) for part in parts)
        )


def require_fit(holds: object, what: str) -> None:
    """Refuse shapes that the C code, which checks nothing, would overrun."""
    if not holds:
        raise ValueError(f"{what} do not fit")
