"""Weights in 8 bits, laid out for the compiled products.

Each output has its own scale: the weights [0.5, -0.25, 0.1] become [127, -64, 25] steps of
0.5 / 127. The kernels round each row of inputs to codes from 0 to 127, and sum the products of
codes and steps as whole numbers.

AVX2 adds eight such products in 16 bits. So that this can never overflow, a scale is widened
until the steps of one sign add up to at most 258 among any such eight (258 * 127 < 2**15). For
trained weights that costs about a third of a bit. Every instruction set uses the same steps.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]

QUAD, BLOCK, PANEL, PANELS = 4, 16, 16, 2  # as in kernels.h
_LARGEST_STEP = 127
_LARGEST_SUM = 258 - 4  # rounding may add half a step to each of the eight
_CACHE_LINE = 64


@dataclass(frozen=True, slots=True)
class PackedMatrix:
    """An affine layer. `weights` is `[panels, quads, PANEL, QUAD]`; kernels.h has the rest."""

    n_in: int
    weights: NDArray[np.int8]
    scales: Floats
    totals: Floats
    bias: Floats

    @property
    def n_out(self) -> int:
        return len(self.scales)


def pack(weights: NDArray[Any], bias: NDArray[Any] | None = None) -> PackedMatrix:
    """Round the `[outputs, inputs]` weights of a layer, and arrange them for the kernels."""
    n_out, n_in = weights.shape
    bias = np.zeros(n_out) if bias is None else bias
    if bias.shape != (n_out,) or not weights.size:
        raise ValueError(f"weights {weights.shape} do not fit a bias {bias.shape}")
    width, depth = _round_up(n_out, PANELS * PANEL), _round_up(n_in, BLOCK)
    padded = np.zeros((width, depth), np.float32)
    padded[:n_out, :n_in] = weights

    largest_sums = np.maximum(_largest_sum(padded), _largest_sum(-padded))
    scales = np.maximum(np.abs(padded).max(1) / _LARGEST_STEP, largest_sums / _LARGEST_SUM)
    scales = np.maximum(scales, np.float32(1e-20))
    steps = np.rint(padded / scales[:, None]).astype(np.int8)

    arranged = steps.reshape(width // PANEL, PANEL, depth // QUAD, QUAD).swapaxes(1, 2)
    by_output = (_aligned(row, np.float32) for row in (scales[:n_out], steps[:n_out].sum(1), bias))
    return PackedMatrix(n_in, _aligned(arranged, np.int8), *by_output)


def _largest_sum(weights: Floats) -> Floats:
    """Return each output's largest sum of the positive weights that share 16 bits.

    Those are the first two weights of each of a block's four quads, or else the last two.
    """
    positive = np.maximum(weights, 0)
    pairs = (positive[:, ::2] + positive[:, 1::2]).reshape(len(weights), -1, BLOCK // QUAD, 2)
    sums = pairs[:, :, 0] + pairs[:, :, 1] + pairs[:, :, 2] + pairs[:, :, 3]
    largest: Floats = sums.reshape(len(weights), -1).max(1)
    return largest


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: type[np.generic] = np.float32) -> NDArray[Any]:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


def _aligned(values: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    copy = aligned_empty(values.shape, dtype)
    copy[...] = values
    return copy
