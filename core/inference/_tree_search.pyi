import numpy as np
from numpy.typing import NDArray

_Doubles = NDArray[np.float64]
_Ints = NDArray[np.int32]

def class_maxima(
    labels: NDArray[np.float32], penalties: NDArray[np.float32], parity: int, scores: _Doubles
) -> None: ...
def best_labels(
    labels: NDArray[np.float32],
    class_of: _Ints,
    parity: int,
    scores: _Doubles,
    classes: _Ints,
    found: NDArray[np.int64],
) -> None: ...
def completions(
    scores: _Doubles, moves: _Ints, final: int, total: bool, table: _Doubles
) -> None: ...
def best_paths(
    scores: _Doubles,
    lengths: NDArray[np.int64],
    moves: _Ints,
    final: int,
    table: _Doubles,
    classes: _Ints,
) -> None: ...
def sample_paths(
    scores: _Doubles, moves: _Ints, table: _Doubles, draws: _Doubles, classes: _Ints
) -> None: ...
