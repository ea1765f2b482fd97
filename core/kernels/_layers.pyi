from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from structkit.core.kernels.quantisation import Floats, PackedMatrix
from structkit.core.kernels.weights import BiLSTM, PointerLayer

class Compiled:
    def linear(self, packed: PackedMatrix, x: Floats, base: Floats | None, out: Floats) -> None: ...
    def lstm(
        self,
        layer: BiLSTM,
        x: Floats,
        gates: Floats | None,
        rows: NDArray[np.int64] | None,
        lengths: NDArray[np.int64],
        out: Floats,
    ) -> None: ...
    def add_pointed_at(
        self,
        pointers: dict[str, float],
        layer: PointerLayer,
        x: Floats,
        lengths: NDArray[np.int64],
        scratch: Sequence[Floats],
    ) -> None: ...
    def score_pairs(
        self,
        hidden_layer: PackedMatrix,
        output_layer: PackedMatrix,
        x: Floats,
        lengths: NDArray[np.int64],
        scratch: Sequence[Floats],
        out: Floats,
    ) -> None: ...
    def pointers(
        self,
        layer: dict[str, float],
        projections: Floats,
        lengths: NDArray[np.int64],
        keys: Floats,
        queries: Floats,
        distances: Floats,
    ) -> None: ...
    def characters(
        self,
        table: Floats,
        bias: Floats,
        characters: NDArray[np.int64],
        lengths: NDArray[np.int64],
        out: Floats,
    ) -> None: ...
    def tanh(self, x: Floats) -> None: ...
    def gelu(self, x: Floats) -> None: ...

def supported() -> dict[str, Compiled]: ...
