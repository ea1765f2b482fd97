import numpy as np
from numpy.typing import NDArray

def hash_texts(texts: list[str]) -> NDArray[np.uint64]: ...
def join_keys(
    keys: NDArray[np.uint64], values: NDArray[np.uint64], cuts: NDArray[np.int64], offset: int
) -> None: ...

class KeyIndex:
    def __init__(self, keys: NDArray[np.uint64], first: int) -> None: ...
    def find(self, wanted: NDArray[np.uint64], out: NDArray[np.int32]) -> None: ...

def add_scores(
    features: NDArray[np.int32],
    starts: NDArray[np.int32],
    labels: NDArray[np.uint16],
    weights: NDArray[np.float32],
    scores: NDArray[np.float32],
) -> None: ...
def add_slopes(
    features: NDArray[np.int32],
    starts: NDArray[np.int32],
    labels: NDArray[np.uint16],
    slopes: NDArray[np.float32],
    gradient: NDArray[np.float32],
) -> None: ...
def best_paths(
    scores: NDArray[np.float32], cuts: NDArray[np.int64], transitions: NDArray[np.float32]
) -> NDArray[np.int64]: ...
def add_gradient(
    features: NDArray[np.int32],
    cuts: NDArray[np.int64],
    gold: NDArray[np.uint16],
    starts: NDArray[np.int32],
    labels: NDArray[np.uint16],
    weights: NDArray[np.float32],
    transitions: NDArray[np.float32],
    rule_scores: NDArray[np.float32] | None,
    gradient: NDArray[np.float32],
    transition_gradient: NDArray[np.float64],
) -> float: ...
